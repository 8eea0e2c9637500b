//! The flags that say what the log is.

use std::path::PathBuf;

use unbraid_engine::{Error, Log, Recipe, WorkDir, without_password};

use super::Layout;
use crate::process::Failure;
use crate::terminal::tell;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// Files, folders or glob patterns, local or s3://; a postgres:// URL; or - for standard input
    ///
    /// Text logs, CSV, Parquet, JSON, JSON Lines, xlsx, SQLite, XES, OCEL, OpenTelemetry or Arrow, compressed or not; or a Delta table.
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

    /// Compare ids as they are written, even where files seem to spell them differently, as 007 and 7; a state remembers that
    #[arg(long)]
    pub(crate) keep_spellings: bool,

    /// Read the files as related tables, whose rows give an event for each of their times; =false for one log of events [default: detected]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    tables: Option<bool>,

    #[command(flatten)]
    layout: Layout,
}

impl Input {
    /// The saved one, with these flags in place of what it says.
    pub(crate) fn recipe(&self) -> Result<Recipe, Failure> {
        Ok(self.over(self.layout.saved.read()?))
    }

    /// Puts these flags in place of what a recipe says.
    pub(crate) fn over(&self, recipe: Recipe) -> Recipe {
        let mut recipe = self.layout.over(recipe);
        let saved = recipe.derive.len();
        for given in &self.derive {
            match recipe.derive[..saved].iter_mut().rfind(|(name, _)| *name == given.0) {
                Some(replaced) => replaced.clone_from(given),
                None => recipe.derive.push(given.clone()),
            }
        }
        let Recipe { filters, columns, ignore, .. } = &mut recipe;
        for (saved, given) in
            [(filters, &self.filters), (columns, &self.columns), (ignore, &self.ignore)]
        {
            if !given.is_empty() {
                saved.clone_from(given);
            }
        }
        recipe.read.tables = self.tables.or(recipe.read.tables);
        if self.keep_spellings {
            recipe.respell = Some(Vec::new());
        }
        recipe
    }

    pub(crate) async fn open(&self, recipe: &Recipe, work: &WorkDir) -> Result<Log, Failure> {
        self.shape(Log::open_in(&self.logs, &recipe.read, work).await?, recipe).await
    }

    /// The same for a log that has been opened from these paths.
    pub(crate) async fn shape(&self, log: Log, recipe: &Recipe) -> Result<Log, Failure> {
        tell(log.notes(), &[]);
        recipe.shape(log).await.map_err(|error| self.blame(error))
    }

    /// Names the flag or the file that has a setting which fails.
    pub(crate) fn blame(&self, error: Error) -> Failure {
        match &error {
            Error::Setting { key, .. } if !self.has_flag(key) => self.layout.saved.blame(&error),
            Error::Setting { .. } => Failure::Misuse(format!("--{error}")),
            _ => error.into(),
        }
    }

    /// Whether the flag was given that sets this key of a recipe.
    fn has_flag(&self, key: &str) -> bool {
        match key {
            "derive" => !self.derive.is_empty(),
            "where" => !self.filters.is_empty(),
            "columns" => !self.columns.is_empty(),
            "ignore" => !self.ignore.is_empty(),
            "null" => !self.layout.null.is_empty(),
            _ => self.layout.saved.path().is_none(),
        }
    }

    /// Those of the flags for the same events and values that are one word each.
    pub(crate) fn switches(&self) -> impl Iterator<Item = String> {
        let spellings = self.keep_spellings.then(|| "--keep-spellings".to_owned());
        spellings.into_iter().chain(self.tables.map(|are_tables| format!("--tables={are_tables}")))
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.logs
    }

    /// The same as they may be shown, with no password.
    pub(crate) fn names(&self) -> Vec<String> {
        self.logs.iter().map(|path| without_password(&path.to_string_lossy())).collect()
    }

    /// The flags that give a command the same events and values, each with its value.
    pub(crate) fn flags(&self) -> Vec<(String, String)> {
        self.layout
            .flags()
            .chain(
                self.derive
                    .iter()
                    .map(|(name, sql)| ("--derive".to_owned(), format!("{name}={sql}"))),
            )
            .chain(self.filters.iter().map(|sql| ("--where".to_owned(), sql.clone())))
            .chain(self.layout.null.iter().map(|text| ("--null".to_owned(), text.clone())))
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
