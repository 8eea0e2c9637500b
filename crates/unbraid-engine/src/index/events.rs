//! Gives an event its type, its time and its id, from its attributes.

use unbraid_search::{Event, EventId, Reading};

use crate::Result;
use crate::incoming::EventClock;

/// A [`Reading`], ready for use.
#[derive(Debug, Default)]
pub(super) struct Maker {
    pub(super) types: Vec<String>,
    pub(super) clocks: Vec<EventClock>,
    id: Option<String>,
}

impl Maker {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let clocks = reading.times.iter().map(EventClock::new).collect::<Result<_>>()?;
        Ok(Self { types: reading.types.clone(), clocks, id: reading.id.clone() })
    }

    pub(super) fn kind<'a>(&self, event: &'a Event) -> Option<&'a str> {
        self.types.iter().find_map(|name| event.values(name).next())
    }

    /// As [`EventClock::read`], by the first clock that applies.
    pub(super) fn time<'a>(&self, event: &'a Event) -> Option<(&'a str, Option<i64>)> {
        let written =
            |name: &str| event.filled().find(|it| it.name == name).map(|it| it.text.trim());
        self.clocks.iter().find_map(|it| it.read(written))
    }

    /// The id that the event declares.
    pub(super) fn id(&self, event: &Event) -> Option<EventId> {
        let value = event.values(self.id.as_ref()?).next()?;
        Some(EventId::of(&[b"id", value.as_bytes()]))
    }
}
