//! `unbraid label`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use unbraid_engine::{LabelSummary, LabelTarget};

use crate::flags::{Format, Input, Printing, Timing, Where, values};
use crate::process::Failure;
use crate::terminal::{count, counted, json_text, printable, tell, wrote};

/// Write the log with a case id on each event
///
/// A rule is a key (order_id), a reference (span = parent), or several joined by AND and OR. A case
/// is a connected group of the events that it correlates, and its id is "case-" and the number of
/// its first event.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid label events.csv --out cases.csv
  unbraid label events.csv --rule order_id --out cases.csv
  unbraid label logs/ --rule 'order_id OR invoice_id = paid_invoice' \\
    --out cases.xes
  unbraid label export/ --out log.xes
  unbraid label app.jsonl --rule 'host AND pid' --max-gap 30m --pm4py \\
    --out cases.parquet")]
pub(crate) struct Arguments {
    /// What makes events one case [default: the recipe's, or the first rule of `discover`]
    #[arg(long)]
    rule: Option<String>,

    /// Split a case at each pause longer than this, such as 30m or 7d
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_gap: Option<Duration>,

    /// Where to write: .csv, .tsv, .jsonl or .xes, each perhaps with .gz; .parquet; OCEL as .jsonocel or .sqlite; or a folder
    #[arg(long, short, alias = "output", value_name = "FILE|DIR", value_parser = values::stored(), help_heading = "Output")]
    out: PathBuf,

    /// Write pm4py's columns case:concept:name, concept:name and time:timestamp, and not case_id
    #[arg(long, help_heading = "Output")]
    pm4py: bool,

    /// Leave out the events that have no case
    #[arg(long, help_heading = "Output")]
    drop_uncorrelated: bool,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let Self { input, place, out, .. } = &self;
        let mut recipe = self.timing.over(input.recipe()?);
        if self.rule.is_some() {
            recipe.drop_rule();
            recipe.rule.clone_from(&self.rule);
        }
        let rule_flag = if self.rule.is_some() { "--rule" } else { "--recipe: rule" };
        super::on_log::run(
            input,
            &recipe,
            place,
            async |log, finder, claimed| {
                let given = recipe.rule.as_ref().map(|text| log.rule(text)).transpose();
                let given = given.map_err(Failure::usage(rule_flag))?;
                let mut options = self.timing.options(&log, &recipe)?;
                options.max_gap = self.max_gap.or(options.max_gap);
                options.pm4py = self.pm4py;
                options.drop_uncorrelated = self.drop_uncorrelated;
                options.spreadsheet_safe = self.printing.spreadsheet_safe;
                let target = claimed.labels.insert(LabelTarget::claim(out).await?);
                let Some(rule) = given else {
                    return Ok(finder.label_discovered_into(&log, &options, target).await?);
                };
                Ok(finder.label_into(&log, &rule, &options, target).await?)
            },
            |out, summary| {
                tell(&summary.notes, &summary.warnings);
                print(out, summary, &self)
            },
        )?;
        wrote(out);
        Ok(())
    }
}

fn print(out: &mut dyn Write, summary: &LabelSummary, arguments: &Arguments) -> io::Result<()> {
    let &LabelSummary { events, cases, uncorrelated, single_event_cases: single, .. } = summary;
    let (rule, sizes) = (&summary.rule, [summary.min_size, summary.median_size, summary.max_size]);
    match arguments.printing.format() {
        Format::Json => json_text(out, summary),
        Format::Csv(csv) => {
            let header =
                "rule,events,cases,uncorrelated,single_event_cases,min_size,median_size,max_size";
            csv.write(out, header, [(rule, events, cases, uncorrelated, single, sizes)])
        }
        Format::Table => {
            let left_out =
                if arguments.drop_uncorrelated && uncorrelated > 0 { ", left out" } else { "" };
            let [min, median, max] = sizes.map(count);
            writeln!(out, "rule     {}", printable(rule))?;
            writeln!(out, "events   {}", count(events))?;
            writeln!(out, "cases    {}, of which {} with one event", count(cases), count(single))?;
            writeln!(out, "sizes    smallest {min}, median {median}, largest {max}")?;
            if summary.shared > 0 {
                writeln!(
                    out,
                    "shared   {}, in several cases each",
                    counted(summary.shared, "event")
                )?;
            }
            writeln!(out, "no case  {}{left_out}", counted(uncorrelated, "event"))
        }
    }
}
