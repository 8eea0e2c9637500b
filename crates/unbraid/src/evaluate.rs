//! `unbraid evaluate`.

use std::io::{self, Write};

use unbraid_engine::{Error, Evaluation, RuleQuality};

use crate::cluster::Where;
use crate::failure::{Failure, tell};
use crate::input::{Input, column};
use crate::table::{Format, count, csv_text, json_text, ratio, table};
use crate::timing::Timing;

/// Measure how well rules give the cases that a column is known to hold
///
/// Precision, recall and F1 count pairs of events that share a case. Accuracy is the paper's: the
/// share of all pairs that are rightly together or apart, which is near 1 for most rules.
#[derive(clap::Args)]
#[command(after_help = "Example:
  unbraid evaluate spans.csv --truth trace_id --rule 'span_id = parent_id' --rule host")]
pub(crate) struct Arguments {
    /// The column of the true case
    #[arg(long, value_name = "COL")]
    truth: String,

    /// A rule to measure; may be repeated [default: those that are found without the true column]
    #[arg(long)]
    rule: Vec<String>,

    /// How to print the figures
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments { truth, rule: texts, format, timing, input, place } = &arguments;
    let evaluation = crate::run::run(
        input,
        place,
        async |log, finder, _| {
            let (truth, mut texts) = (column(&log, "--truth", truth)?, texts.clone());
            if texts.is_empty() {
                let found = match log.clone().ignore(&[&truth]) {
                    Err(Error::NoColumns) => Vec::new(),
                    hidden => finder.find(&hidden?).await?.rules,
                };
                texts.extend(found.into_iter().map(|it| it.rule));
            }
            let rules = texts.iter().map(|text| log.rule(text)).collect::<Result<Vec<_>, _>>();
            let rules = rules.map_err(Failure::usage("--rule"))?;
            Ok(finder.evaluate(&log, &truth, &rules, &timing.options(&log)?).await?)
        },
        |out, evaluation| print(out, evaluation, *format),
    )?;
    tell(&evaluation.notes, &evaluation.warnings);
    Ok(())
}

fn print(out: &mut dyn Write, evaluation: &Evaluation, format: Format) -> io::Result<()> {
    let rules = &evaluation.rules;
    let row = |it: &RuleQuality| {
        let [precision, recall, f1, accuracy] =
            [it.precision, it.recall, it.f1, it.accuracy].map(ratio);
        [it.rule.clone(), count(it.cases), count(it.true_cases), precision, recall, f1, accuracy]
    };
    let headings = ["<rule", ">cases", ">true cases", ">precision", ">recall", ">F1", ">accuracy"];
    match format {
        Format::Json => json_text(out, evaluation),
        Format::Csv => csv_text(out, "rule,accuracy,precision,recall,f1,cases,true_cases", rules),
        Format::Table if rules.is_empty() => writeln!(out, "No rule is interesting."),
        Format::Table => writeln!(out, "{}", table(headings, rules.iter().map(row))),
    }
}
