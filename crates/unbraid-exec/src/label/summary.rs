//! What labelling tells the user.

use serde::Serialize;
use unbraid_core::cases::{LinkingValue, Sizes};
use unbraid_core::{CaseRule, quote_name};
use unbraid_log::Log;
use unbraid_state::Fit;

use crate::plan::Report;
use crate::time_notes::time_warnings;

pub(crate) const NO_EVENTS: &str = "the log has no events";
pub(crate) const NO_PAIRS: &str = "the rule correlates no two events";

/// The cases of a labelled log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabelSummary {
    /// The rule.
    pub rule: String,
    /// All events, with a case or not.
    pub events: u64,
    /// The cases.
    pub cases: u64,
    /// The events with no case.
    pub uncorrelated: u64,
    /// The events that several cases share. They count in the size of none.
    pub shared: u64,
    /// The cases of one event.
    pub single_event_cases: u64,
    /// The events of the smallest case.
    pub min_size: u64,
    /// The events of the middle case.
    pub median_size: u64,
    /// The events of the largest case.
    pub max_size: u64,
    /// The times that did not parse, if times were read.
    pub failed_times: Option<u64>,
    /// The work on the rule, if it did not fit the memory of one task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<crate::SplitStats>,
    /// How the run stands beside earlier ones, if it continued from a state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<RunSummary>,
    /// What was guessed.
    pub notes: Vec<String>,
    /// What may make the cases or the file other than the user expects.
    pub warnings: Vec<String>,
}

/// A run that continued from a state.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunSummary {
    /// Whether it had new events, and has added them to the state.
    pub committed: bool,
    /// Whether it had none, and gave the output of an earlier run again.
    pub repeated: bool,
    /// Its figures, or those of the run that it repeated. `None` if it did neither.
    pub fit: Option<Fit>,
    /// Each way in which the rule fits worse than it did.
    pub drift: Vec<String>,
    /// The figures of the runs before it, oldest first.
    pub earlier: Vec<Fit>,
}

impl LabelSummary {
    pub(super) fn new(log: &Log, rule: &CaseRule, report: &Report, has_times: bool) -> Self {
        let Sizes { cases, events, single, min, median, max, largest } = report.sizes;
        let mut warnings = time_warnings(&report.census, has_times);
        if report.sizes.has_giant() {
            let share = 100 * max / report.census.events;
            let held = held_by(log, &report.linking_values);
            let largest = report.largest.clone().unwrap_or(format!("case-{largest}"));
            warnings.push(format!("{largest} has {max} events, {share}% of the log, {held}"));
        } else if cases == single && events > 1 {
            warnings.push(NO_PAIRS.to_owned());
        } else if report.census.events == 0 {
            warnings.push(NO_EVENTS.to_owned());
        } else if cases == 0 {
            warnings.push("no event has a value in the rule's columns".to_owned());
        }
        Self {
            rule: rule.to_string(),
            events: report.census.events,
            cases,
            uncorrelated: report.census.events - events - report.shared,
            shared: report.shared,
            single_event_cases: single,
            min_size: min,
            median_size: median,
            max_size: max,
            failed_times: has_times.then_some(report.census.times.failed),
            split: None,
            state: None,
            notes: Vec::new(),
            warnings,
        }
    }
}

fn held_by(log: &Log, linking_values: &[LinkingValue]) -> String {
    let value = |LinkingValue { value, cells }: &LinkingValue| {
        let parts = value.iter().map(|(id, text)| {
            format!("{} = {text:?}", quote_name(&log.columns[id.index()].shape.name))
        });
        format!("{} ({cells} cells)", parts.collect::<Vec<_>>().join(" and "))
    };
    // The tasks of a split rule do not keep its values.
    let Some(most) = linking_values.first().map(|value| value.cells) else {
        return "perhaps through a placeholder; see --null".to_owned();
    };
    if most < 5 {
        return "as a chain in which no value stands out".to_owned();
    }
    let values: Vec<_> =
        linking_values.iter().filter(|value| 10 * value.cells >= most).map(value).collect();
    format!(
        "held together by {}; see --null for a placeholder, and --max-gap for a reused id",
        values.join(", ")
    )
}
