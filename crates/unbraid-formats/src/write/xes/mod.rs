//! XES. A part is a *run* of events in the order of the file, and the runs are merged into traces.
//!
//! Most of an event's XML is the same for every event, so a run stores it once, as its *tags*. An event is then a series of
//! pieces: the number of a tag, and the text that follows it.

mod merge;
mod run;

use bytes::Buf;
use chrono::SecondsFormat;

pub(super) use self::merge::merge;
pub(super) use self::run::run;
use crate::time::Time;

/// The attribute of a trace whose one event has no case.
pub const UNCORRELATED: &str = "uncorrelated";
/// The column of the events' own times. Each must be an [`xes_date`] already.
pub const TIMESTAMP: &str = "time:timestamp";

/// Where an event goes: keys ascend through the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventKey {
    case: u32,
    nanos: i128,
    rank: u32,
    is_uncorrelated: bool,
}

impl EventKey {
    const BYTES: usize = 25;
    const NAME: i128 = i128::MIN + 1;

    /// An event in the trace `case-N`. `rank` breaks ties, and an event with no time comes last.
    pub fn new(case: u32, time: Option<Time>, rank: u32, is_uncorrelated: bool) -> Self {
        let nanos = |time: Time| {
            i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos())
        };
        Self { case, nanos: time.map_or(i128::MAX, nanos), rank, is_uncorrelated }
    }

    /// For a row that is no event, and has attributes of the trace `case-N`.
    pub fn of_trace(case: u32, rank: u32) -> Self {
        Self { case, nanos: i128::MIN, rank, is_uncorrelated: false }
    }

    /// For a row whose one attribute is the name that this trace has in place of `case-N`.
    pub fn of_name(case: u32) -> Self {
        Self { case, nanos: Self::NAME, rank: 0, is_uncorrelated: false }
    }

    fn is_event(&self) -> bool {
        self.nanos > Self::NAME
    }

    #[inline]
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.case.to_le_bytes());
        bytes.extend(self.nanos.to_le_bytes());
        bytes.extend(self.rank.to_le_bytes());
        bytes.push(self.is_uncorrelated.into());
    }

    #[inline]
    fn read(mut bytes: &[u8]) -> Self {
        let (case, nanos, rank) = (bytes.get_u32_le(), bytes.get_i128_le(), bytes.get_u32_le());
        Self { case, nanos, rank, is_uncorrelated: bytes.get_u8() == 1 }
    }
}

/// A time as XES has it. Some readers insist on milliseconds.
pub fn xes_date(time: Time) -> String {
    // An offset cannot be written with seconds, which those of some zones once had.
    let has_seconds = time.offset().local_minus_utc() % 60 != 0;
    let time = if has_seconds { time.to_utc().fixed_offset() } else { time };
    let is_whole = time.timestamp_subsec_nanos() == 0;
    time.to_rfc3339_opts(
        if is_whole { SecondsFormat::Millis } else { SecondsFormat::AutoSi },
        false,
    )
}
