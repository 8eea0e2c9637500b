//! What a user is told about the times that a job has read.

use unbraid_log::infer::hour_warning;

use crate::plan::Census;

pub(crate) const COALESCE: &str =
    "if systems have a column each for it, join them by --derive 'x=coalesce(a, b)'";

pub(crate) fn time_warnings(Census { events, times }: &Census, has_times: bool) -> Vec<String> {
    let (failed, all) = (times.failed, times.failed + times.parsed);
    let failed = times.example.iter().map(|example| {
        format!("{failed} of {all} times failed to parse, such as {example:?} (see --time-format)")
    });
    let lacking = events - all - times.placeholders;
    let missing = (has_times && lacking > 0).then(|| {
        format!("{lacking} of {events} events have no time, and so no sure place in their case; {COALESCE}")
    });
    let unknown = (times.placeholders > 0).then(|| {
        format!(
            "{} of {events} events have a placeholder such as 0 or 1753-01-01 for their time, and are taken to have none",
            times.placeholders
        )
    });
    failed.chain(missing).chain(unknown).chain(hour_warning(times)).collect()
}

pub(crate) fn time_notes(Census { times, .. }: &Census) -> Vec<String> {
    let other = (times.in_other_format > 0).then(|| {
        format!(
            "read {} times in another format than the rest of their column (see --time-format)",
            times.in_other_format
        )
    });
    let (later, is_sure) = times.second_pass();
    let repeated = (is_sure && !times.repeated.is_empty()).then(|| {
        let (all, later) = (times.repeated.len(), later.len());
        format!("{all} times lie in the hour that clocks repeat; by the order of the rows, {later} are after the change")
    });
    other.into_iter().chain(repeated).collect()
}
