//! Labelling that continues from earlier runs.

use std::path::Path;
use std::time::Duration;

use chrono::DateTime;
use itertools::Itertools;
use unbraid_formats::Problem;
use unbraid_log::{CaseId, LabelOptions, Log, Recipe, Result, WorkDir, sources_of};
use unbraid_state::{Fit, Selection, StateFolder, Task};

use crate::label::{NO_EVENTS, NO_PAIRS, RunSummary};
use crate::result::Series;
use crate::{LabelSummary, LabelTarget, RuleFinder};

/// A folder in which runs keep their cases, their recipe and the files that they have labelled. One process at a time has it.
#[derive(Debug)]
pub struct State {
    folder: StateFolder,
    options: StateOptions,
}

/// How a run continues from a [`State`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StateOptions {
    /// A case may be forgotten once its last event is this much older than those of the latest runs.
    pub retire_after: Option<Duration>,
    /// If the rule fits worse than it did, the run writes no output and leaves the state as it was.
    pub stops_at_drift: bool,
    /// Leaves out a version of a Delta table that rewrites rows which have been labelled. Otherwise that is an error.
    pub skips_changes: bool,
    /// Takes ids that look like known ones in another spelling for other ids, from now on. Otherwise those are an error.
    pub keeps_spellings: bool,
}

/// The events that a run has to label.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Those events.
    pub log: Log,
    /// How they were read. The state will keep it.
    pub recipe: Recipe,
    selection: Selection,
    /// On the files that were left out.
    notes: Vec<String>,
}

impl Batch {
    /// Whether it is that of an earlier run. Its recipe must then stay as it is.
    pub fn is_repeat(&self) -> bool {
        matches!(self.selection.task, Task::Repeat(_))
    }
}

impl State {
    /// Takes a local path or an S3 URL, which must be new, empty or a state.
    pub async fn open(path: impl AsRef<Path>, options: StateOptions) -> Result<Self> {
        Ok(Self { folder: StateFolder::open(path.as_ref()).await?, options })
    }

    /// Lets other runs in. On a file system dropping it does that too.
    pub async fn close(&mut self) -> Result<()> {
        Ok(self.folder.close().await?)
    }

    /// Opens those of the `inputs` that no run has labelled. With none, it opens those of the run that last wrote to
    /// `target`, just as that did.
    ///
    /// They are read by the state's recipe, with what the `given` one sets in its place. The rule cannot be changed.
    pub async fn batch(
        &self,
        inputs: &[impl AsRef<Path>],
        mut given: Recipe,
        target: &LabelTarget,
        work: &WorkDir,
    ) -> Result<Batch> {
        let (sources, notes) = sources_of(inputs).await?;
        let empty = sources.first().map(|first| Problem::Empty.in_file(first.path.display()));
        let output = target.location()?;
        let selection =
            self.folder.select(sources, output.as_ref(), self.options.skips_changes).await?;
        if let Some(error) = empty.filter(|_| selection.sources.is_empty()) {
            return Err(error.into());
        }
        let run = if let Task::Repeat(run) = selection.task { Some(run) } else { None };
        let recipe = match self.folder.recipe(run).await? {
            Some(kept) => {
                let kept = Recipe::from_toml(&kept)?;
                given.respell.take_if(|given| given.is_empty() && self.options.keeps_spellings);
                let changed = given.over(kept.clone())?;
                if run.is_some() { kept } else { changed }
            }
            None => given,
        };
        let mut log =
            recipe.open_batch(&selection.sources, selection.task == Task::Continue, work).await?;
        if selection.task == Task::Nothing {
            log = log.filter("false").await?;
        }
        Ok(Batch { log, recipe, selection, notes })
    }
}

impl RuleFinder {
    /// Labels a `batch` as a part of all that the `state` has seen, and commits the output and the state together. A first
    /// run whose recipe has no rule takes the first of [`Self::discover`].
    pub async fn label_batch(
        &self,
        batch: Batch,
        options: &LabelOptions,
        state: &mut State,
        target: &mut LabelTarget,
    ) -> Result<LabelSummary> {
        let outcome = self.continue_from(state, batch, options, target).await;
        // What cannot be removed now is removed by the next run.
        let _ = state.folder.tidy().await;
        target.finish(outcome).await
    }

    async fn continue_from(
        &self,
        State { folder, options: wishes }: &mut State,
        Batch { log, mut recipe, selection, notes }: Batch,
        options: &LabelOptions,
        target: &mut LabelTarget,
    ) -> Result<LabelSummary> {
        let mut options = options.clone();
        (options.case_id, options.for_state) = (CaseId::Value, true);
        let (output, mut first) = (target.location()?, None);
        if let Some(earlier) = target.series().filter(|_| options.partition_by.is_empty()) {
            options.partition_by.clone_from(&earlier.partition_by);
        }
        let (rule, log, options) = match &recipe.rule {
            Some(text) => (&log.rule(text)?, &log, &options),
            None => {
                let first = first.insert(self.first_rule(&log, &options).await?);
                recipe.nulls.extend(first.discovery.rules[0].nulls.iter().cloned());
                (&first.rule, &first.log, &first.options)
            }
        };
        (recipe.rule, recipe.max_gap) = (Some(rule.to_string()), options.max_gap.or(log.max_gap));
        let mut ledger = folder.ledger(selection.task);
        ledger.retire_after = wishes.retire_after;
        let (run, mut earlier) = (ledger.run, folder.fits());
        let mut written = self.write_parts(log, rule, options, target, Some(ledger)).await?;

        let (learnt, summary) = (&mut written.learnt, &mut written.summary);
        let (known_templates, committed) = (recipe.templates(), earlier.len() as u32);
        recipe.keep(&learnt.log, learnt.settled.clone(), run == 1);
        recipe.nulls = recipe.nulls.iter().chain(&learnt.nulls).unique().cloned().collect();
        let mut update = learnt.update.take();
        if let Some(update) = update.as_mut().filter(|_| !wishes.keeps_spellings) {
            folder.check_spellings(update)?;
        }
        let fit = update.as_ref().map(|update| {
            let mut fit = Fit::new(run, summary.events, summary.uncorrelated, update);
            fit.templates = recipe.templates();
            fit.new_templates = fit.templates.saturating_sub(known_templates);
            fit
        });
        let fit = fit.or(earlier.drain(run as usize - 1..).next());
        let drift = fit
            .as_ref()
            .filter(|_| update.is_some())
            .map(|fit| fit.drift(&earlier))
            .unwrap_or_default();
        let is_stopped = wishes.stops_at_drift && !drift.is_empty();
        summary.notes.splice(..0, notes);
        tell(summary, &selection, target);
        let goes_on = fit.as_ref().is_some_and(|fit| fit.continued_cases > 0);
        summary.warnings.retain(|warning| !(goes_on && warning == NO_PAIRS));
        summary.warnings.extend(drift.iter().map(|drift| format!("the rule has drifted: {drift}")));
        let retired =
            update.as_ref().and_then(|it| DateTime::from_timestamp_micros(it.retired_before?));
        summary.notes.extend(
            retired
                .filter(|_| !is_stopped)
                .map(|it| format!("retired cases that ended before {it:?}")),
        );
        summary.state = Some(RunSummary {
            committed: update.is_some() && !is_stopped,
            repeated: matches!(selection.task, Task::Repeat(_)),
            fit: fit.clone(),
            drift,
            earlier,
        });
        let summary = summary.clone();
        if !is_stopped {
            let state = folder.id(update.as_ref()).unwrap_or_default().to_owned();
            let is_resumed = output.as_ref().is_some_and(|output| folder.was_writing(output));
            let series = Series { state, run, committed, is_resumed, ..Series::default() };
            let added = update.zip(fit).map(|(update, fit)| (update, fit, recipe.to_toml()));
            let publish = async { written.publish(target, Some(series)).await.map(drop) };
            folder.commit(selection, added, output.as_ref(), publish).await?;
        }
        Ok(match first {
            Some(first) => first.explain(summary),
            None => summary,
        })
    }
}

/// Says what became of the files that were not new.
fn tell(summary: &mut LabelSummary, selection: &Selection, target: &LabelTarget) {
    let copies = selection.copies.iter().map(|copy| copy.display());
    summary.warnings.extend(
        copies.map(|copy| {
            format!("{copy}: left out, as it is a copy of a file that has been labelled")
        }),
    );
    match selection.task {
        Task::Continue if selection.known == 0 => {}
        Task::Continue => {
            let rest =
                if target.is_folder() { "" } else { ", so the output has only the new events" };
            summary
                .notes
                .push(format!("earlier runs have labelled {} of the files{rest}", selection.known));
        }
        Task::Repeat(run) => summary.notes.push(format!(
            "nothing is new, so this is the output of run {run} again, by the recipe of that run"
        )),
        Task::Nothing => {
            summary.warnings.retain(|warning| warning != NO_EVENTS);
            summary.notes.push("nothing is new, so the output has no new events".to_owned());
        }
    }
}
