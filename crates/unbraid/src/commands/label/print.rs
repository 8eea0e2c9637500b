//! The summary of `unbraid label`.

use std::io::{self, Write};

use unbraid_engine::{Fit, LabelSummary};

use super::Arguments;
use crate::flags::Format;
use crate::terminal::{count, counted, json_text, printable, table};

/// So many earlier runs are shown beside one.
const EARLIER_RUNS: usize = 6;

pub(super) fn print(
    out: &mut dyn Write,
    summary: &LabelSummary,
    arguments: &Arguments,
) -> io::Result<()> {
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
            writeln!(out, "no case  {}{left_out}", counted(uncorrelated, "event"))?;
            let Some(state) = &summary.state else { return Ok(()) };
            let earlier = &state.earlier[state.earlier.len().saturating_sub(EARLIER_RUNS)..];
            writeln!(out, "\n{}", runs(earlier.iter().chain(&state.fit)))
        }
    }
}

fn runs<'a>(fits: impl Iterator<Item = &'a Fit>) -> String {
    let headings = [
        ">run",
        ">events",
        ">coverage",
        ">new cases",
        ">continued",
        ">merges",
        ">median",
        ">largest",
        ">new templates",
    ];
    let row = |fit: &Fit| {
        [
            fit.run.to_string(),
            count(fit.events),
            format!("{:.1}%", 100.0 * fit.coverage),
            count(fit.new_cases),
            count(fit.continued_cases),
            count(fit.merges),
            count(fit.median_size),
            count(fit.max_size),
            if fit.templates == 0 { "-".to_owned() } else { count(fit.new_templates) },
        ]
    };
    table(headings, fits.map(row))
}
