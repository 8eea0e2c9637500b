//! Tries a format on all times of a log, where a sample fits several.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::DateTime;
use itertools::Itertools;
use unbraid_core::cases::TimeTally;
use unbraid_formats::time::is_repeated_somewhere;

use crate::log::{Clock, Reader, SplitSize};
use crate::{Error, Log, Result};

/// Makes a pass over the times of a log.
#[async_trait]
pub trait TimeCounter: Sync {
    /// How they parse under `clock`.
    async fn tally(&self, log: &Log, clock: &Clock) -> Result<TimeTally>;
}

/// Reads one split after another in this process. The log must have been opened with
/// [`keeps_everything`](crate::ReadOptions::keeps_everything), which makes its splits exact.
#[derive(Debug)]
pub struct SerialCounter;

#[async_trait]
impl TimeCounter for SerialCounter {
    async fn tally(&self, log: &Log, clock: &Clock) -> Result<TimeTally> {
        let reader = Arc::new(Reader::new(log, clock.wants().collect(), None));
        let mut tally = TimeTally::default();
        for split in SplitSize::new(&log.files, 1, None).guess(&log.files) {
            for batch in Arc::clone(&reader).read(split).await? {
                tally.add(clock.tally(&batch?.columns, false).tally);
            }
        }
        Ok(tally)
    }
}

/// Fails if too many of the times that `clock` has read did not parse, or if they need a zone to be in order. It is
/// for a run whose result has them.
pub fn check_times(log: &Log, clock: &Clock, tally: &TimeTally) -> Result<()> {
    if tally.parsed > 0 && tally.in_other_format == tally.parsed {
        return Err(Error::UnusedTimeFormat(clock.style.format.clone()));
    }
    check_hour(log, clock, tally)?;
    let column = names(log, clock);
    let Some(example) = tally.example.clone().filter(|_| tally.has_too_many_failures()) else {
        return Ok(());
    };
    Err(match tally.parsed {
        0 => Error::UnknownTimeFormat { column, example },
        parsed => {
            Error::UnreadTimes { column, example, failed: tally.failed, all: tally.failed + parsed }
        }
    })
}

/// Fails if the times go through an hour twice, and have no zone that would tell the two apart.
pub(super) fn check_hour(log: &Log, clock: &Clock, tally: &TimeTally) -> Result<()> {
    // Those between two batches have not been looked up yet.
    let time =
        tally.telling_setbacks().map(|step| step.time).find(|&time| is_repeated_somewhere(time));
    time.and_then(DateTime::from_timestamp_micros).map_or(Ok(()), |time| {
        Err(Error::RepeatedHour { column: names(log, clock), time: time.naive_utc().to_string() })
    })
}

fn names(log: &Log, clock: &Clock) -> String {
    clock.columns().into_iter().map(|at| &log.columns[at].shape.name).join(",")
}

/// Says that times in the hour that clocks repeat may be wrong, if they may.
pub fn hour_warning(tally: &TimeTally) -> Option<String> {
    (!tally.second_pass().1).then(|| {
        format!(
            "{} times lie in the hour that clocks repeat, and the rows are not in an order that tells which came first, \
             so some may be an hour off",
            tally.repeated.len()
        )
    })
}
