//! What an index and a net have in common when they take events one by one.

mod clock;
mod nulls;
mod pipe;

pub use unbraid_core::cases::RepeatedHour;

pub use self::clock::{EventClock, SetbackWatch, evident_time, time_attribute};
pub use self::nulls::Nulls;
pub use self::pipe::{FlushPolicy, Pipe};

/// A message with any number of events.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Envelope<'a> {
    /// What it came through.
    pub source: &'a str,
    /// What its sender calls it, which is the same when it is sent again.
    pub key: Option<&'a str>,
    /// JSON or XML.
    pub body: &'a [u8],
    /// Where its source goes on after it. The last one of each source is kept with the events.
    pub bookmark: Option<&'a str>,
    /// Unique to one arrival, and the same when that is offered again after a failure.
    pub arrival: Option<u128>,
}

impl<'a> Envelope<'a> {
    /// With no key.
    pub fn new(source: &'a str, body: &'a [u8]) -> Self {
        Self { source, key: None, body, bookmark: None, arrival: None }
    }

    /// With the key that its sender gave it, if any.
    pub fn with_key(self, key: Option<&'a str>) -> Self {
        Self { key, ..self }
    }
}

/// Microseconds since 1970.
pub fn wall_clock() -> i64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
}

/// Says that the attribute `name` was guessed to be the type.
pub fn type_note(name: &str) -> String {
    format!("took {name:?} as the type of events (see --activity)")
}
