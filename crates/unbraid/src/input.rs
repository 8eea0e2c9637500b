//! The flags that say what the log is.

use std::num::NonZeroU64;
use std::path::PathBuf;

use unbraid_engine::{Error, Log, ReadOptions};

use crate::failure::{Failure, say};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// Parquet or delimited text: files, folders or glob patterns, local or s3://
    #[arg(value_name = "LOG", required = true, help_heading = None)]
    logs: Vec<PathBuf>,

    /// Read TEXT as null, in every column or only in COL; may be repeated
    ///
    /// Only blank text is null by default. Write =TEXT for a text that holds an equals sign.
    #[arg(long, value_name = "[COL=]TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// Correlate only these columns; * and ? match any text and any character
    #[arg(long, value_name = "COL,...")]
    columns: Vec<String>,

    /// Leave these columns out; * and ? match any text and any character
    #[arg(long, value_name = "COL,...")]
    ignore: Vec<String>,

    /// The character between cells, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,

    /// The line that names the columns, from 1 [default: detected]
    #[arg(long, value_name = "N")]
    header_line: Option<NonZeroU64>,
}

impl Input {
    pub(crate) async fn open(&self) -> Result<Log, Failure> {
        let mut options = ReadOptions::default();
        options.separator = self.separator;
        options.header_line = self.header_line;
        let mut log = Log::open(&self.logs, &options).await?;
        log.notes().iter().for_each(|note| say(&format!("note: {note}")));

        let blame = |flag| move |cause| Failure::Usage { flag, cause };
        if !self.columns.is_empty() {
            let names = names(&log, &self.columns);
            log = log.select(&names).map_err(blame("--columns"))?;
        }
        let names = names(&log, &self.ignore);
        log = log.ignore(&names).map_err(blame("--ignore"))?;
        self.null.iter().try_fold(log, |log, it| with_null(log, it)).map_err(blame("--null"))
    }
}

/// The names in lists that commas separate. A list that is the name of a column is that name.
fn names<'a>(log: &Log, lists: &'a [String]) -> Vec<&'a str> {
    let split = |list: &'a String| {
        let most = if log.columns().any(|name| name == list) { 1 } else { usize::MAX };
        list.splitn(most, ',').filter(|name| !name.trim().is_empty())
    };
    lists.iter().flat_map(split).collect()
}

/// Applies `TEXT`, `=TEXT` or `COL=TEXT`, where COL may hold an equals sign too.
fn with_null(log: Log, flag: &str) -> Result<Log, Error> {
    let mut cuts = flag.match_indices('=').map(|(at, _)| (&flag[..at], &flag[at + 1..]));
    let named = cuts.find(|(column, _)| log.columns().any(|name| name == *column));
    match named.or(flag.split_once('=')) {
        None => Ok(log.with_null(flag)),
        Some(("", text)) => Ok(log.with_null(text)),
        Some((column, text)) => log.with_null_in(column, text),
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("must be \"tab\", or one ASCII character that is not a quote or a line break"),
    }
}
