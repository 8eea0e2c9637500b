//! What every command on a log does: open it, do its work, clean up, and print.

use std::io::{self, BufWriter, Write};

use unbraid_engine::{Error, LabelTarget, Log, Recipe, ResultFolder, RuleFinder, State, WorkDir};

use crate::flags::{Input, Where};
use crate::process::{Failure, Interruption};
use crate::terminal::{note, progress};

/// The place of a result, once a command has claimed it.
#[derive(Default)]
pub(super) struct Claimed {
    pub(super) folder: Option<ResultFolder>,
    pub(super) labels: Option<LabelTarget>,
    pub(super) state: Option<State>,
}

impl Claimed {
    async fn clean_up(&mut self) -> Result<(), Error> {
        match (&mut self.folder, &mut self.labels) {
            (Some(folder), _) => folder.clean_up().await,
            (_, Some(target)) => target.clean_up().await,
            _ => Ok(()),
        }
    }
}

/// Whether a command discovers its rule. That reads the log several times, and so caches it unless memory is limited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Discovers {
    Yes,
    No,
}

pub(super) fn run<T>(
    input: &Input,
    recipe: &Recipe,
    place: &Where,
    discovers: Discovers,
    work: impl AsyncFnOnce(Log, RuleFinder, &mut Claimed) -> Result<T, Failure>,
    print: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
) -> Result<T, Failure> {
    let open = async |work_dir: &WorkDir, _: &mut Claimed| {
        if discovers == Discovers::Yes && place.memory_limit.is_none() {
            work_dir.cache_columns();
        }
        input.open(recipe, work_dir).await
    };
    run_on(open, place, work, print)
}

/// The same on whatever `open` gives.
pub(super) fn run_on<L, T>(
    open: impl AsyncFnOnce(&WorkDir, &mut Claimed) -> Result<L, Failure>,
    place: &Where,
    work: impl AsyncFnOnce(L, RuleFinder, &mut Claimed) -> Result<T, Failure>,
    print: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
) -> Result<T, Failure> {
    // The result outlives the runtime, so that no task writes to it while it is removed.
    let (mut claimed, work_dir) = (Claimed::default(), place.work_dir()?);
    let runtime = place.runtime()?;
    let mut interruption = runtime.block_on(async { Interruption::catch() })?;
    let outcome = runtime.block_on(async {
        let mut cluster = None;
        let running = async {
            let log = open(&work_dir, &mut claimed).await?;
            cluster = place.connect().await?;
            let finder = place.finder(cluster.as_ref());
            let finder =
                if cluster.is_none() { finder.on_progress(progress::bar()) } else { finder };
            work(log, finder, &mut claimed).await
        };
        let outcome = interruption.guard(place.memory_limit, running).await;
        if let Some(cluster) = cluster {
            cluster.flush().await;
        }
        let cleaning = async {
            if matches!(outcome, Err(Failure::Signal(_) | Failure::Memory { .. })) {
                claimed.clean_up().await?;
            }
            let cleaned = work_dir.clean_up().await;
            if let Some(state) = &mut claimed.state {
                state.close().await?;
            }
            Ok(cleaned?)
        };
        if let Err(error) = interruption.guard(None, cleaning).await {
            note(format!("unfinished files may be left: {error}"));
        }
        outcome
    });
    let result = match outcome {
        Ok(result) => result,
        Err(failure) => {
            runtime.shutdown_timeout(failure.grace());
            return Err(failure);
        }
    };
    drop(claimed);
    // Signals stay caught, and printing may block.
    runtime.spawn(async move { std::process::exit(interruption.next().await.code().into()) });

    let mut out = BufWriter::new(io::stdout().lock());
    print(&mut out, &result)?;
    out.flush()?;
    Ok(result)
}
