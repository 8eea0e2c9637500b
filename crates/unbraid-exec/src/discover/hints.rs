//! What a sample and the names say of each column.

use unbraid_core::trim_point_zero;
use unbraid_discover::{Form, Hint};
use unbraid_formats::time::{FormatGuess, TimeFormat};
use unbraid_log::infer::{is_named_id, is_named_time};
use unbraid_log::{Log, Sample};

/// One for each selected column. `clock` has the positions of the event's time.
pub(super) async fn hints(log: &Log, clock: &[usize]) -> Vec<Hint> {
    let sample = Sample::with_values(log, &log.selected).await;
    let hint = |&at: &usize| {
        let (name, values) = (&log.columns[at].shape.name, sample.values(at));
        let guess = FormatGuess::new(&values[..values.len().min(16)])
            .and_then(|_| FormatGuess::new(&values));
        let is_time = match guess.filter(|guess| guess.share >= 0.9) {
            // Any ten digits are an epoch, so even the clock may be an id that only rises.
            Some(it) if matches!(it.formats[0], TimeFormat::Epoch(_)) => is_named_time(name),
            time => time.is_some() || clock.contains(&at),
        };
        // Integers that were written as floats are no amounts.
        let trimmed = Vec::from_iter(values.iter().copied().map(trim_point_zero));
        let form = if is_time { Form::Time } else { Form::of(&trimmed) };
        let sampled = (values.len() as u32, sample.counts(at).len() as u32);
        let (is_clock, is_list) = (clock.contains(&at), log.columns[at].shape.is_list);
        Hint { form, is_clock, is_list, is_named_id: is_named_id(name), sampled }
    };
    log.selected.iter().map(hint).collect()
}
