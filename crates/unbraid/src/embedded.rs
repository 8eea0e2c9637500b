//! The flags of the commands on a log, for a program that runs such jobs in its own process. Nothing here prints.
//!
//! The Python package turns its keyword arguments into these flags. So each has one meaning and one check, in both.

use std::ffi::OsString;
use std::time::Duration;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use unbraid_engine::{BatchReader, LabelOptions, Log, Recipe, RuleFinder, WorkDir};

pub use crate::commands::nulls::null_warnings;
use crate::flags::{Cluster, Input, Timing, Where, values};
pub use crate::process::Failure;
pub use crate::terminal::progress::Observer;
use crate::terminal::progress::doing;

/// How a log is read and shaped, and where its jobs run.
#[derive(Parser)]
#[command(no_binary_name = true)]
pub struct Settings {
    #[arg(long, value_parser = values::duration)]
    max_gap: Option<Duration>,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

/// Runs jobs in this process or on a cluster.
pub struct Connection {
    /// It has the runner.
    pub finder: RuleFinder,
    cluster: Option<Cluster>,
}

impl Settings {
    /// From flags, and then the names of the logs.
    pub fn new(arguments: Vec<OsString>) -> Result<Self, Failure> {
        Self::try_parse_from(arguments).map_err(|error| {
            let flag =
                error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
            let flag = flag.split([' ', '[']).next().unwrap_or_default();
            Failure::Misuse(match (error.kind(), std::error::Error::source(&error)) {
                (ErrorKind::ValueValidation, Some(cause)) => format!("{flag}: {cause}"),
                (ErrorKind::MissingRequiredArgument, _) => format!("{flag} is needed too"),
                (kind, _) => format!("{flag}: {kind}"),
            })
        })
    }

    /// `saved` with these flags in place of what it says. It loses its rule unless it `keeps_rule`.
    pub fn recipe(&self, saved: Recipe, keeps_rule: bool) -> Recipe {
        let mut recipe = self.timing.over(self.input.over(saved));
        if !keeps_rule {
            recipe.drop_rule();
        }
        recipe.max_gap = self.max_gap.or(recipe.max_gap);
        recipe
    }

    /// Data that a program `has_in_memory` is staged there too, unless the flags call for a folder.
    pub fn work_dir(&self, has_in_memory: bool) -> Result<WorkDir, Failure> {
        self.place.work_dir_or(if has_in_memory { WorkDir::in_memory } else { WorkDir::default })
    }

    /// Opens the logs by their names or, if there are any `streams`, reads one for each name.
    pub async fn open(
        &self,
        streams: Vec<BatchReader>,
        recipe: &Recipe,
        work: &WorkDir,
    ) -> Result<Log, Failure> {
        let log = match streams.is_empty() {
            true => Log::open_in(self.input.paths(), &recipe.read, work).await?,
            false => {
                Log::from_batches(
                    self.names().into_iter().zip(streams).collect(),
                    &recipe.read,
                    work,
                )
                .await?
            }
        };
        recipe.shape(log).await.map_err(|error| self.input.blame(error))
    }

    /// Those of the logs, with no password.
    pub fn names(&self) -> Vec<String> {
        self.input.names()
    }

    /// For a log that `recipe` has shaped.
    pub fn options(&self, log: &Log, recipe: &Recipe) -> Result<LabelOptions, Failure> {
        self.timing.options(log, recipe)
    }

    /// `observer` hears of the progress of its jobs.
    pub async fn connect(&self, observer: Observer) -> Result<Connection, Failure> {
        let cluster = self.place.connect_with(observer.clone()).await?;
        let mut finder = self.place.finder(cluster.as_ref());
        if cluster.is_none() {
            finder = finder.on_progress(move |progress| {
                observer(doing(progress), progress.done, progress.total)
            });
        }
        Ok(Connection { finder, cluster })
    }
}

impl Connection {
    /// Waits until any cluster has been told of the jobs that have ended or were dropped.
    pub async fn close(self) {
        if let Some(cluster) = self.cluster {
            cluster.flush().await;
        }
    }
}
