//! `unbraid rules`.

mod explain;
mod print;

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use unbraid_engine::{Findings, MAX_PARTITIONS, ResultFolder, RuleFinder, Threshold};

use self::print::Format;
use crate::failure::{Failure, interruption, say};
use crate::input::Input;
use crate::table::counted;

/// How long the tasks of an interrupted run get to stop writing, before its files are removed.
const GRACE: Duration = Duration::from_millis(500);

/// Find the key and reference rules that correlate the events of a log
///
/// A key (order_id) correlates events that have the same value in one column. A reference
/// (span = parent) correlates an event with those whose value in one column is its value in
/// the other. A rule is listed if its value ratio is at least alpha and its PI ratio is at most
/// beta.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid rules events.csv
  unbraid rules 'logs/*.parquet' --null NULL --ignore amount,time --format json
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

    /// How many tasks run side by side [default: one for each core]
    #[arg(long, value_name = "N", allow_negative_numbers = true,
        value_parser = clap::value_parser!(u16).range(1..=MAX_PARTITIONS as i64))]
    partitions: Option<u16>,

    /// How to print the rules
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,

    /// Also write the rules and every instance as Parquet, to a folder of their own
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,

    /// Also show why each candidate was pruned, the parts with their loads, and the plans
    #[arg(long, help_heading = "Output")]
    explain: bool,

    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Failure> {
    // The folder outlives the runtime, so that no task writes to it while it is cleaned up.
    let mut folder = None;
    let runtime = tokio::runtime::Runtime::new()?;
    let findings = runtime.block_on(find(&arguments, &mut folder));
    let findings = match findings {
        Ok(findings) => findings,
        Err(failure) => {
            runtime.shutdown_timeout(GRACE);
            return Err(failure);
        }
    };
    if folder.take().is_some() {
        // Signals stay caught, and printing may block.
        let interrupted = runtime.block_on(async { interruption() })?;
        runtime.spawn(async { std::process::exit(interrupted.await.code().into()) });
    }

    let mut out = BufWriter::new(std::io::stdout().lock());
    print::print(&mut out, &findings, arguments.format, arguments.explain)?;
    out.flush()?;
    summarize(&findings, &arguments);
    Ok(())
}

async fn find(
    arguments: &Arguments,
    folder: &mut Option<ResultFolder>,
) -> Result<Findings, Failure> {
    let log = arguments.input.open().await?;
    let mut finder = RuleFinder::new()
        .with_alpha(arguments.alpha)
        .with_beta(arguments.beta)
        .on_progress(crate::progress::bar());
    if let Some(partitions) = arguments.partitions.and_then(|it| NonZeroUsize::new(it.into())) {
        finder = finder.with_partitions(partitions);
    }
    let Some(path) = &arguments.out else {
        return Ok(finder.find(&log).await?);
    };
    let interrupted = interruption()?;
    let folder = folder.insert(ResultFolder::claim(path)?);
    tokio::select! {
        findings = finder.find_into(&log, folder) => Ok(findings?),
        failure = interrupted => Err(failure),
    }
}

fn summarize(findings: &Findings, arguments: &Arguments) {
    if findings.events == 0 {
        say("note: the log has no events");
    } else if arguments.format == Format::Table {
        let hint = findings.rules.is_empty() && !arguments.explain;
        say(&format!(
            "{} of {}, in {}{}",
            counted(findings.rules.len() as u64, "interesting rule"),
            counted(findings.stats.candidates, "candidate"),
            counted(findings.events, "event"),
            if hint { "; --explain shows why each was pruned" } else { "" },
        ));
    }
    if let Some(path) = &arguments.out {
        say(&format!("wrote the rules and their instances to {}", path.display()));
    }
}
