//! Which columns hold the time and the activity.

use unbraid_formats::time::{FormatGuess, TimeFormat, is_time_of_day};

use crate::Log;
use crate::log::Sample;

/// The names that XES and OCEL give them.
const TIME_NAMES: [&str; 2] = ["time:timestamp", "ocel:timestamp"];
const ACTIVITY_NAMES: [&str; 2] = ["concept:name", "ocel:activity"];
/// Parts of names, the most telling first.
const TIME_HINTS: [&str; 5] = ["timestamp", "time", "dat", "start", "_at"];
const ACTIVITY_HINTS: [&str; 9] =
    ["activity", "action", "operation", "event", "task", "step", "name", "type", "status"];

fn hint(name: &str, hints: &[&str]) -> usize {
    let name = name.to_lowercase();
    hints.iter().position(|it| name.contains(it)).map_or(0, |at| hints.len() - at)
}

/// The column that reads as a time in the most events, and changes the most; then the time of day
/// beside it, if it has only dates.
pub(super) fn time(log: &Log, sample: &Sample<'_>, candidates: &[usize]) -> Vec<usize> {
    let rank = |at: usize| {
        let (name, values) = (&log.columns[at].shape.name, sample.values(at));
        // Most columns show at once that they are not times.
        FormatGuess::new(&values[..values.len().min(16)])?;
        let guess = FormatGuess::new(&values).filter(|it| it.share >= 0.5)?;
        let hint = hint(name, &TIME_HINTS).max(usize::from(name.eq_ignore_ascii_case("ts")));
        // Any ten digits are an epoch, so a column of ids needs more to be taken for one.
        if matches!(guess.format, TimeFormat::Epoch(_)) && hint == 0 && !values.is_sorted() {
            return None;
        }
        let filled = guess.share * values.len() as f64 / sample.rows() as f64;
        let varied = sample.counts(at).len() as f64 / values.len() as f64;
        let is_standard = TIME_NAMES.contains(&name.as_str());
        let [filled, varied] = [filled * 10.0, varied * 3.0].map(|it| it.round() as u8);
        Some(((is_standard, filled, varied, hint), guess.is_date))
    };
    let ranked = candidates.iter().rev().filter_map(|&at| Some((rank(at)?, at)));
    let Some(((_, is_date), date)) = ranked.max_by_key(|((rank, _), _)| *rank) else {
        return Vec::new();
    };
    let is_time_of_day = |at: &usize| {
        let values = sample.values(*at);
        10 * values.iter().filter(|it| is_time_of_day(it)).count() > 9 * values.len()
    };
    let beside = [date + 1, date.wrapping_sub(1)].into_iter().filter(|at| candidates.contains(at));
    std::iter::once(date).chain(beside.filter(is_time_of_day).take(usize::from(is_date))).collect()
}

/// The column of words that nearly every event has, and that repeat. Its name decides among those.
pub(super) fn activity(log: &Log, sample: &Sample<'_>, candidates: &[usize]) -> Option<usize> {
    let rank = |at: usize| {
        let (name, counts) = (&log.columns[at].shape.name, sample.counts(at));
        let cells: usize = counts.values().sum();
        let words = counts.keys().filter(|it| it.contains(char::is_alphabetic)).count();
        let is_standard = ACTIVITY_NAMES.contains(&name.as_str());
        let hint = hint(name, &ACTIVITY_HINTS);
        let repeats = counts.len() <= 20.max(cells / 2);
        let fits = 2 * cells > sample.rows() && repeats && (2 * words > counts.len() || hint > 0);
        let plain = counts.keys().filter(|it| !it.contains(|c: char| c.is_ascii_digit())).count();
        let is_full = 10 * cells >= 9 * sample.rows();
        let is_wordy = 2 * plain > counts.len();
        let is_surely = hint == ACTIVITY_HINTS.len();
        (is_standard || is_surely || fits).then_some((
            is_standard,
            is_surely,
            is_full,
            counts.len() > 1,
            hint > 0,
            is_wordy,
            hint,
            plain,
        ))
    };
    let ranked = candidates.iter().rev().filter_map(|&at| Some((rank(at)?, at)));
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, at)| at)
}
