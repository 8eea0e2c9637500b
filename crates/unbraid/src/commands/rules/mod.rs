//! `unbraid rules`.

mod explain;
mod print;

use std::path::PathBuf;

use unbraid_engine::{Algorithm, Findings, ResultFolder, Threshold};

use super::nulls::while_warning_of_nulls;
use crate::flags::{Format, Input, Printing, Where, values};
use crate::process::Failure;
use crate::terminal::{counted, note, say, wrote};

/// Find the key and reference rules that correlate the events of a log
///
/// A key (order_id) correlates events that have the same value in one column. A reference
/// (span = parent) correlates an event with those whose value in one column is its value in
/// the other. A rule is listed if its value ratio is at least alpha and its PI ratio is at most
/// beta.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid rules events.csv
  unbraid rules 'logs/*.parquet' --null NULL --ignore amount,ts --format json
  unbraid rules logs/ --out result --explain")]
pub(crate) struct Arguments {
    /// The least value ratio, from 0 to 1
    ///
    /// For a key that is distinct values over non-null cells. For a reference it is shared values
    /// over the larger distinct count. Raise it to drop flags and chance overlaps.
    #[arg(long, value_name = "A", default_value_t = Threshold::ALPHA, allow_negative_numbers = true)]
    alpha: Threshold,

    /// The greatest PI ratio, from 0 to 1
    ///
    /// That is process instances over events with a value. At 0.5, an instance of a key has two
    /// events or more on average.
    #[arg(long, value_name = "B", default_value_t = Threshold::BETA, allow_negative_numbers = true)]
    beta: Threshold,

    /// The algorithm; hvc is the paper's baseline, which gives the same answer slowly
    #[arg(long, value_name = "NAME", default_value = "rf-grap", value_parser = ["rf-grap", "hvc"])]
    algorithm: String,

    /// How rules are shared out among tasks; hash is for measuring what METIS saves
    #[arg(long, value_name = "NAME", default_value = "metis", value_parser = ["metis", "hash"], hide_short_help = true)]
    partitioner: String,

    #[command(flatten)]
    printing: Printing,

    /// Also write the rules and every instance as Parquet, to a folder of their own, local or on S3
    #[arg(long, short, alias = "output", value_name = "DIR", value_parser = values::stored(), help_heading = "Output")]
    out: Option<PathBuf>,

    /// Also show why each candidate was pruned, the parts with their loads, and the plans
    #[arg(long, help_heading = "Output")]
    explain: bool,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let findings = super::on_log::run(
            &self.input,
            &self.input.recipe()?.for_values(),
            &self.place,
            super::on_log::Discovers::No,
            async |log, finder, claimed| {
                let algorithm =
                    if self.algorithm == "hvc" { Algorithm::Hvc } else { Algorithm::RfGrap };
                let mut finder =
                    finder.with_alpha(self.alpha).with_beta(self.beta).with_algorithm(algorithm);
                if self.partitioner == "hash" {
                    finder = finder.with_hash_placement();
                }
                let finding = async {
                    let Some(path) = &self.out else { return finder.find(&log).await };
                    finder
                        .find_into(&log, claimed.folder.insert(ResultFolder::claim(path).await?))
                        .await
                };
                Ok(while_warning_of_nulls(&log, finding).await?)
            },
            |out, findings| {
                remark(findings);
                print::print(out, findings, self.printing.format(), self.explain)
            },
        )?;
        summarize(&findings, &self);
        // Its plans hold the footer of every file, and the process is about to end.
        std::mem::forget(findings);
        Ok(())
    }
}

fn remark(findings: &Findings) {
    if let Some(longest) = findings.stats.split.iter().max_by_key(|split| split.rounds) {
        match findings.stats.split.len() as u64 - 1 {
            0 => note(longest),
            others => note(format!("{longest}; {} split too", counted(others, "other rule"))),
        }
    }
    if findings.events == 0 {
        note("the log has no events");
    }
}

fn summarize(findings: &Findings, arguments: &Arguments) {
    if findings.events > 0 && arguments.printing.format() == Format::Table {
        let hint = findings.rules.is_empty() && !arguments.explain;
        say(&format!(
            "{} of {}, in {}{}",
            counted(findings.rules.len() as u64, "interesting rule"),
            counted(findings.stats.candidates, "candidate"),
            counted(findings.events, "event"),
            if hint { "; --explain shows why each was pruned" } else { "" },
        ));
    }
    arguments.out.iter().for_each(wrote);
}
