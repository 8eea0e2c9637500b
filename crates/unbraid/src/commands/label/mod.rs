//! `unbraid label`.

mod print;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use unbraid_engine::{
    CaseId, LabelOptions, LabelSummary, LabelTarget, Recipe, State, StateOptions,
};

use super::on_log;
use super::on_log::Discovers;
use crate::flags::{Input, Printing, Timing, Where, values};
use crate::process::Failure;
use crate::terminal::{Inert, tell, wrote};

/// Write the log with a case id on each event
///
/// A rule is a key (order_id), a reference (span = parent), or several joined by AND and OR. A case
/// is a connected group of the events that it correlates, and its id is "case-" and the number of
/// its first event, or with --case-id value one of its own ids.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid label events.csv --out cases.csv
  unbraid label events.csv --rule order_id --out cases.csv
  unbraid label logs/ --rule 'order_id OR invoice_id = paid_invoice' \\
    --out cases.xes
  unbraid label export/ --out log.xes
  unbraid label app.jsonl --rule 'host AND pid' --max-gap 30m --pm4py \\
    --out cases.parquet
  unbraid label incoming/ --state state/ --out cases/")]
pub(crate) struct Arguments {
    /// What makes events one case [default: the recipe's, or the first rule of `discover`]
    #[arg(long)]
    rule: Option<String>,

    /// Split a case at each pause longer than this, such as 30m or 7d
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_gap: Option<Duration>,

    /// Where to write: .csv, .tsv, .jsonl or .xes, each perhaps with .gz; .parquet; OCEL as .jsonocel or .sqlite; a folder; or - for standard output
    #[arg(long, short, alias = "output", value_name = "FILE|DIR", help_heading = "Output")]
    out: PathBuf,

    /// The format of standard output, as the extension of a file, such as jsonl [default: csv]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    out_format: Option<String>,

    /// Call a case by the number of its first event, or by one of its own ids, as in order=4711 [default: number]
    #[arg(long, value_enum, value_name = "KIND", help_heading = "Output")]
    case_id: Option<CaseIdName>,

    /// Write a subfolder such as day=2024-03-01 for each value of these columns, as Spark does
    #[arg(long, value_name = "COL,...", value_delimiter = ',', help_heading = "Output")]
    partition_by: Vec<String>,

    /// Write pm4py's columns case:concept:name, concept:name and time:timestamp, and not case_id
    #[arg(long, help_heading = "Output")]
    pm4py: bool,

    /// Leave out the events that have no case
    #[arg(long, help_heading = "Output")]
    drop_uncorrelated: bool,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    earlier: Earlier,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum CaseIdName {
    Number,
    Value,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Continuing from earlier runs")]
struct Earlier {
    /// Label only the files that are new, and keep the ids of known cases in this folder; implies --case-id value
    #[arg(long, value_name = "DIR", value_parser = values::stored())]
    state: Option<PathBuf>,

    /// Forget a case once its last event is this much older than the new ones, such as 90d [default: never]
    #[arg(long, value_name = "DURATION", value_parser = values::duration, requires = "state")]
    retire_after: Option<Duration>,

    /// If the rule fits worse than in earlier runs, write nothing and exit with 3
    #[arg(long, requires = "state")]
    fail_on_drift: bool,

    /// Leave out the versions of a Delta table that rewrite rows which have been labelled
    #[arg(long, requires = "state")]
    skip_changes: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let mut recipe = self.timing.over(self.input.recipe()?);
        if self.rule.is_some() {
            recipe.drop_rule();
            recipe.rule.clone_from(&self.rule);
        }
        recipe.max_gap = self.max_gap.or(recipe.max_gap);
        self.check()?;
        let summary = match &self.earlier.state {
            Some(state) => self.continue_from(state, recipe)?,
            None => self.label(&recipe)?,
        };
        if summary.state.is_some_and(|run| self.earlier.fail_on_drift && !run.drift.is_empty()) {
            return Err(Failure::Drift);
        } else if !self.is_piped() {
            wrote(&self.out);
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Failure> {
        let is_binary = |format: &String| {
            ["parquet", "sqlite", "gz"].iter().any(|end| format.to_lowercase().ends_with(end))
        };
        let misuse = match &self.out_format {
            Some(_) if !self.is_piped() => {
                "--out-format is for --out -; a file goes by its extension"
            }
            Some(format) if is_binary(format) && io::stdout().is_terminal() => {
                "--out-format: that is not text, and standard output is a terminal"
            }
            _ if self.earlier.state.is_some() && self.case_id == Some(CaseIdName::Number) => {
                "--case-id: numbers start anew in each run, so --state needs value"
            }
            _ => return Ok(()),
        };
        Err(Failure::Misuse(misuse.to_owned()))
    }

    fn label(&self, recipe: &Recipe) -> Result<LabelSummary, Failure> {
        on_log::run(
            &self.input,
            recipe,
            &self.place,
            if recipe.rule.is_none() { Discovers::Yes } else { Discovers::No },
            async |log, finder, claimed| {
                let given = recipe.rule.as_ref().map(|text| log.rule(text)).transpose();
                let given = given.map_err(Failure::usage(self.rule_flag()))?;
                let options = self.options(self.timing.options(&log, recipe)?);
                let target = claimed.labels.insert(self.target().await?);
                let Some(rule) = given else {
                    return Ok(finder.label_discovered_into(&log, &options, target).await?);
                };
                Ok(finder.label_into(&log, &rule, &options, target).await?)
            },
            |out, summary| self.report(out, summary),
        )
    }

    fn continue_from(&self, state: &Path, recipe: Recipe) -> Result<LabelSummary, Failure> {
        let mut wishes = StateOptions::default();
        let Earlier { retire_after, fail_on_drift, skip_changes, .. } = self.earlier;
        (wishes.retire_after, wishes.stops_at_drift, wishes.skips_changes) =
            (retire_after, fail_on_drift, skip_changes);
        wishes.keeps_spellings = self.input.keep_spellings;
        on_log::run_on(
            async |work, claimed| {
                let state = claimed.state.insert(State::open(state, wishes).await?);
                let target = claimed.labels.insert(self.target().await?);
                let batch = state.batch(self.input.paths(), recipe, target, work).await;
                batch.map_err(|error| self.input.blame(error))
            },
            &self.place,
            async |mut batch, finder, claimed| {
                tell(batch.log.notes(), &[]);
                let timing = if batch.is_repeat() { &Timing::default() } else { &self.timing };
                batch.recipe = timing.over(batch.recipe);
                let given = batch.recipe.rule.as_ref().map(|text| batch.log.rule(text));
                given.transpose().map_err(Failure::usage(self.rule_flag()))?;
                let options = self.options(timing.options(&batch.log, &batch.recipe)?);
                let (Some(state), Some(target)) = (&mut claimed.state, &mut claimed.labels) else {
                    unreachable!("both were claimed before the batch was opened");
                };
                let labelled = finder.label_batch(batch, &options, state, target).await;
                labelled.map_err(|error| match Failure::from(error) {
                    failure if failure.is_closed_pipe() => Failure::Other(
                        "standard output was closed early, so the state is as it was".to_owned(),
                    ),
                    failure => failure,
                })
            },
            |out, summary| self.report(out, summary),
        )
    }

    fn rule_flag(&self) -> &'static str {
        if self.rule.is_some() { "--rule" } else { "--recipe: rule" }
    }

    /// Adds those of the output.
    fn options(&self, mut options: LabelOptions) -> LabelOptions {
        if self.case_id == Some(CaseIdName::Value) {
            options.case_id = CaseId::Value;
        }
        options.partition_by.clone_from(&self.partition_by);
        options.pm4py = self.pm4py;
        options.drop_uncorrelated = self.drop_uncorrelated;
        options.spreadsheet_safe = self.printing.spreadsheet_safe;
        options
    }

    fn is_piped(&self) -> bool {
        self.out.as_os_str() == "-"
    }

    async fn target(&self) -> Result<LabelTarget, Failure> {
        if !self.is_piped() {
            return Ok(LabelTarget::claim(&self.out).await?);
        }
        let format = self.out_format.as_deref().unwrap_or("csv");
        LabelTarget::stream("standard output", format, Inert::new(io::stdout())).map_err(|_| {
            let formats =
                "csv, tsv, jsonl, xes or jsonocel, perhaps with .gz; or parquet or sqlite";
            Failure::Misuse(format!("--out-format: must be {formats}"))
        })
    }

    /// Where standard output has the log, the summary goes to standard error.
    fn report(&self, out: &mut dyn Write, summary: &LabelSummary) -> io::Result<()> {
        tell(&summary.notes, &summary.warnings);
        let mut errors = io::stderr();
        print::print(if self.is_piped() { &mut errors } else { out }, summary, self)
    }
}
