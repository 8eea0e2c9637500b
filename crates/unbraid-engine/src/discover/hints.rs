//! What a sample and the names say of each column.

use unbraid_core::discover::Hint;
use unbraid_formats::time::{FormatGuess, TimeFormat, Zone};

use crate::Log;
use crate::label::is_named_id;
use crate::log::Sample;

/// A bare number is a time only within so many seconds of the events' own.
const NEAR: u64 = 5 * 365 * 86_400;

/// One for each selected column. `clock` has the positions of the event's time.
pub(super) async fn hints(log: &Log, clock: &[usize]) -> Vec<Hint> {
    let mut columns = log.selected.clone();
    columns.extend(clock.iter().filter(|at| !log.selected.contains(at)));
    let sample = Sample::with_values(log, &columns).await;
    // The format of a column of times, and one of them.
    let time = |at: usize| {
        let values = sample.values(at);
        FormatGuess::new(&values[..values.len().min(16)])?;
        let format = FormatGuess::new(&values).filter(|it| it.share >= 0.9)?.formats.remove(0);
        let time = format.parse(values[values.len() / 2], None, &Zone::default())?;
        Some((format, time.timestamp()))
    };
    let now = clock.first().and_then(|&at| time(at));
    let hint = |&at: &usize| {
        let is_time = match time(at) {
            // Any ten digits are an epoch, so even the clock may be an id that only rises.
            Some((TimeFormat::Epoch(_), seconds)) => {
                !clock.contains(&at) && now.as_ref().is_some_and(|it| it.1.abs_diff(seconds) < NEAR)
            }
            time => time.is_some() || clock.contains(&at),
        };
        let is_named_id = is_named_id(&log.columns[at].shape.name);
        Hint { is_time, is_clock: clock.contains(&at), is_named_id }
    };
    log.selected.iter().map(hint).collect()
}
