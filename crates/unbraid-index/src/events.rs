//! Gives an event its type, its time and its id, from its attributes.

use std::borrow::Cow;

use unbraid_common::spelling::with_plain_spaces;
use unbraid_log::Log;
use unbraid_log::infer::{RowOrder, TimeCounter, check_times};
use unbraid_log::live::{EventClock, RepeatedHour};
use unbraid_search::{Event, EventId, Reading, TimeAttribute};

use crate::Result;

/// A [`Reading`], ready for use.
#[derive(Debug, Default)]
pub(crate) struct RoleExtractor {
    pub(crate) types: Vec<String>,
    pub(crate) clocks: Vec<EventClock>,
    id: Option<String>,
    /// What its file has shown, if that is whole.
    pub(crate) order: RowOrder,
    pub(crate) hour: RepeatedHour,
    /// The place of that among the files of its log, if their ties are not all in the order of the rows.
    pub(crate) place: Option<u32>,
}

impl RoleExtractor {
    pub(crate) fn new(reading: &Reading) -> Result<Self> {
        let clocks = reading.times.iter().map(event_clock).collect::<Result<_>>()?;
        Ok(Self { types: reading.types.clone(), clocks, id: reading.id.clone(), ..Self::default() })
    }

    pub(crate) fn kind<'a>(&self, event: &'a Event) -> Option<Cow<'a, str>> {
        self.types.iter().find_map(|name| event.values(name).next()).map(with_plain_spaces)
    }

    /// As [`EventClock::read`], by the first clock that applies.
    pub(crate) fn time<'a>(
        &self,
        event: &'a Event,
        hour: &mut RepeatedHour,
    ) -> Option<(&'a str, Option<i64>)> {
        let written =
            |name: &str| event.filled().find(|cell| cell.name == name).map(|cell| cell.text.trim());
        self.clocks.iter().find_map(|clock| clock.read(written, hour))
    }

    /// Fails if too many times of a file cannot be read, or if they need a zone.
    pub(crate) async fn check_times(&self, file: &Log, counter: &dyn TimeCounter) -> Result<()> {
        let Some(clock) = EventClock::for_log(&self.clocks, file) else { return Ok(()) };
        check_times(file, &clock, &counter.tally(file, &clock).await?)?;
        Ok(self.order.hour(file, clock).await.map(drop)?)
    }

    /// The id that the event declares.
    pub(crate) fn id(&self, event: &Event) -> Option<EventId> {
        let value = event.values(self.id.as_ref()?).next()?;
        Some(EventId::of(&[b"id", value.as_bytes()]))
    }
}

/// The clock for a time of an index, whose sets a person may have written.
pub(crate) fn event_clock(attribute: &TimeAttribute) -> Result<EventClock> {
    Ok(EventClock::new(attribute).map_err(unbraid_search::Error::Model)?)
}
