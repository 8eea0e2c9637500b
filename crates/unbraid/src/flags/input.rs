//! The flags that say what the log is.

use std::path::PathBuf;

use unbraid_engine::{Error, Log, ReadOptions, WorkDir};

use super::Layout;
use crate::process::Failure;
use crate::terminal::tell;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// Files, folders or glob patterns, local or s3://, or - for standard input
    ///
    /// CSV, Parquet, JSON, JSON Lines, xlsx, XES, OCEL, OpenTelemetry or Arrow, compressed or not.
    #[arg(value_name = "LOG", required = true, help_heading = None)]
    logs: Vec<PathBuf>,

    /// Correlate only these columns; * and ? match any text and any character
    #[arg(long, value_name = "COL,...")]
    columns: Vec<String>,

    /// Leave these columns out; * and ? match any text and any character
    #[arg(long, value_name = "COL,...")]
    ignore: Vec<String>,

    /// Add a column, such as id="replace(customer, 'Cust', '')"; may be repeated
    #[arg(long, value_name = "NAME=SQL", value_parser = derivation)]
    derive: Vec<(String, String)>,

    /// Keep only the events for which this holds, such as "level <> 'DEBUG'"; may be repeated
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    filters: Vec<String>,

    #[command(flatten)]
    layout: Layout,
}

impl Input {
    pub(crate) async fn open(&self, work: &WorkDir) -> Result<Log, Failure> {
        self.open_with(&self.read_options(), work).await
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        self.layout.read_options()
    }

    pub(crate) async fn open_with(
        &self,
        options: &ReadOptions,
        work: &WorkDir,
    ) -> Result<Log, Failure> {
        let log = Log::open_in(&self.logs, options, work).await?;
        tell(log.notes(), &[]);
        self.prepare(log).await
    }

    /// Gives a log the derived columns, the filters, the selection and the nulls.
    pub(crate) async fn prepare(&self, mut log: Log) -> Result<Log, Failure> {
        for (name, sql) in &self.derive {
            log = log.derive(name, sql).await.map_err(Failure::usage("--derive"))?;
        }
        for sql in &self.filters {
            log = log.filter(sql).await.map_err(Failure::usage("--where"))?;
        }
        if !self.columns.is_empty() {
            let names = names(&log, &self.columns);
            log = log.select(&names).map_err(Failure::usage("--columns"))?;
        }
        let names = names(&log, &self.ignore);
        log = log.ignore(&names).map_err(Failure::usage("--ignore"))?;
        self.nulls()
            .iter()
            .try_fold(log, |log, it| log.with_null_marker(it))
            .map_err(Failure::usage("--null"))
    }

    /// The same for a part of a stream, which need not have every column. Nulls are left to the index.
    pub(crate) async fn prepare_part(&self, mut log: Log) -> Result<Log, Error> {
        for (name, sql) in &self.derive {
            log = log.with_columns_for(sql)?.derive(name, sql).await?;
        }
        for sql in &self.filters {
            log = log.with_columns_for(sql)?.filter(sql).await?;
        }
        let (kept, ignored) = (names(&log, &self.columns), names(&log, &self.ignore));
        let kept: Vec<_> =
            kept.into_iter().filter(|it| log.clone().select(&[it]).is_ok()).collect();
        log = log.clone().select(&kept).unwrap_or(log);
        Ok(ignored.iter().fold(log, |log, it| log.clone().ignore(&[it]).unwrap_or(log)))
    }

    pub(crate) fn nulls(&self) -> &[String] {
        &self.layout.null
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.logs
    }

    /// The flags that give a command the same events and values, each with its value.
    pub(crate) fn flags(&self) -> Vec<(&'static str, String)> {
        self.layout
            .flags()
            .chain(self.derive.iter().map(|(name, sql)| ("--derive", format!("{name}={sql}"))))
            .chain(self.filters.iter().map(|sql| ("--where", sql.clone())))
            .chain(self.nulls().iter().map(|text| ("--null", text.clone())))
            .collect()
    }
}

/// The name of a column that `flag` gave.
pub(crate) fn column(log: &Log, flag: &'static str, name: &str) -> Result<String, Failure> {
    log.column(name).map(String::from).map_err(Failure::usage(flag))
}

fn derivation(text: &str) -> Result<(String, String), &'static str> {
    let cut = text
        .split_once('=')
        .filter(|(name, sql)| !name.trim().is_empty() && !sql.trim().is_empty());
    let (name, sql) = cut.ok_or("expected NAME=SQL")?;
    Ok((name.trim().trim_matches('"').to_owned(), sql.to_owned()))
}

/// The names in lists that commas separate. A list that is the name of a column is that name.
fn names<'a>(log: &Log, lists: &'a [String]) -> Vec<&'a str> {
    let split = |list: &'a String| {
        let most = if log.columns().any(|name| name == list) { 1 } else { usize::MAX };
        list.splitn(most, ',').filter(|name| !name.trim().is_empty())
    };
    lists.iter().flat_map(split).collect()
}
