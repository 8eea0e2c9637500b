//! `unbraid evaluate`.

use std::io::{self, Write};
use std::time::Duration;

use unbraid_engine::{Evaluation, RuleQuality};

use super::on_log::Discovers;
use crate::flags::{Format, Input, Printing, Timing, Where, column, values};
use crate::process::Failure;
use crate::terminal::{count, json_text, ratio, table, tell};

/// Measure how well rules give the cases that a column is known to hold
///
/// Precision, recall and F1 count pairs of events that share a case. Accuracy is the paper's: the
/// share of all pairs that are rightly together or apart, which is near 1 for most rules.
#[derive(clap::Args)]
#[command(after_help = "Example:
  unbraid evaluate spans.csv --truth trace_id --rule 'span = parent' \\
    --rule host")]
pub(crate) struct Arguments {
    /// The column of the true case
    #[arg(long, value_name = "COL")]
    truth: String,

    /// A rule to measure; may be repeated [default: the recipe's, or those of `discover` without the true column]
    #[arg(long)]
    rule: Vec<String>,

    /// Split a case at each pause longer than this, such as 30m or 7d
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_gap: Option<Duration>,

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
        let Self { truth, rule: texts, max_gap, printing, timing, input, place } = &self;
        let mut recipe = timing.over(input.recipe()?);
        if !texts.is_empty() {
            recipe.drop_rule();
        }
        let rule_flag = if texts.is_empty() { "--recipe: rule" } else { "--rule" };
        let texts: Vec<_> = texts.iter().chain(&recipe.rule).collect();
        super::on_log::run(
            input,
            &recipe,
            place,
            if texts.is_empty() { Discovers::Yes } else { Discovers::No },
            async |log, finder, _| {
                let (truth, mut options) =
                    (column(&log, "--truth", truth)?, timing.options(&log, &recipe)?);
                options.max_gap = max_gap.or(options.max_gap);
                if texts.is_empty() {
                    return Ok(finder.evaluate_discovered(&log, &truth, &options).await?);
                }
                let rules = texts.iter().map(|text| log.rule(text)).collect::<Result<Vec<_>, _>>();
                let rules = rules.map_err(Failure::usage(rule_flag))?;
                Ok(finder.evaluate(&log, &truth, &rules, &options).await?)
            },
            |out, evaluation| {
                tell(&evaluation.notes, &evaluation.warnings);
                print(out, evaluation, printing.format())
            },
        )?;
        Ok(())
    }
}

fn print(out: &mut dyn Write, evaluation: &Evaluation, format: Format) -> io::Result<()> {
    let rules = &evaluation.rules;
    let row = |quality: &RuleQuality| {
        let [precision, recall, f1, accuracy] =
            [quality.precision, quality.recall, quality.f1, quality.accuracy].map(ratio);
        [
            quality.rule.clone(),
            count(quality.cases),
            count(quality.true_cases),
            precision,
            recall,
            f1,
            accuracy,
        ]
    };
    let headings = ["<rule", ">cases", ">true cases", ">precision", ">recall", ">F1", ">accuracy"];
    match format {
        Format::Json => json_text(out, evaluation),
        Format::Csv(csv) => {
            csv.write(out, "rule,accuracy,precision,recall,f1,cases,true_cases", rules)
        }
        Format::Table if rules.is_empty() => writeln!(out, "No rule links any events."),
        Format::Table => writeln!(out, "{}", table(headings, rules.iter().map(row))),
    }
}
