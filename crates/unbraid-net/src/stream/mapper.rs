//! Gives an engine events in the order of their times, though they come a little out of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Event;
use crate::{Column, Engine, Error, Net, PlaceId, Sink, Snapshot, Time};

/// An engine behind a buffer. An event waits there until one has come that is newer by the lateness.
#[derive(Debug)]
pub struct Mapper {
    engine: Engine,
    lateness: i64,
    /// By their times, then by their series, and then by their turns in that.
    waiting: BTreeMap<(Time, u64, i64), (PlaceId, Event)>,
    series: u64,
    turn: i64,
    /// Whether the events of this series come last to first.
    is_reversed: bool,
    newest: Option<Time>,
}

/// All of a [`Mapper`] that changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapperState {
    engine: Option<Snapshot>,
    /// Each with the number of its place among those below.
    waiting: Vec<(usize, Event)>,
    places: Vec<(String, Vec<Column>)>,
    newest: Option<Time>,
}

impl Mapper {
    /// `lateness` is in microseconds.
    pub fn new(net: Arc<Net>, lateness: i64) -> Self {
        Self {
            engine: Engine::new(net),
            lateness,
            waiting: BTreeMap::new(),
            series: 0,
            turn: 0,
            is_reversed: false,
            newest: None,
        }
    }

    /// Goes on from a state, as [`Engine::restore`] does.
    pub fn restore(net: Arc<Net>, lateness: i64, state: MapperState) -> Result<Self, Error> {
        let mut mapper = Self { newest: state.newest, ..Self::new(Arc::clone(&net), lateness) };
        if let Some(snapshot) = state.engine {
            mapper.engine = Engine::restore(Arc::clone(&net), snapshot)?;
        }
        for (place, event) in state.waiting {
            let (name, columns) = state.places.get(place).cloned().unwrap_or_default();
            let place = net.all_places().find(|(_, place)| {
                place.name == name && place.columns == columns && event.row.len() == columns.len()
            });
            let place = place.map(|(id, _)| id);
            mapper.hold(place.ok_or(Error::OtherNet { place: name })?, event);
        }
        Ok(mapper)
    }

    /// Its state between two events.
    pub fn state(&self) -> MapperState {
        MapperState {
            engine: self.engine.snapshot(),
            waiting: self.waiting.values().map(|(place, event)| (place.0, event.clone())).collect(),
            places: self
                .engine
                .net()
                .places
                .iter()
                .map(|place| (place.name.clone(), place.columns.clone()))
                .take_while(|_| !self.waiting.is_empty())
                .collect(),
            newest: self.newest,
        }
    }

    /// The engine behind it.
    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// The latest time that it knows of.
    pub fn newest(&self) -> Option<Time> {
        self.newest.max(self.engine.now())
    }

    /// Whether an event of this time comes too late: by more than the lateness, or after the clock has passed it.
    #[inline]
    pub fn is_late(&self, time: Time) -> bool {
        Some(time)
            < self.engine.now().max(self.newest.map(|newest| newest.saturating_sub(self.lateness)))
    }

    /// Takes an event that is not late, and runs the net on those that need wait no longer.
    #[inline]
    pub fn push(&mut self, place: PlaceId, event: Event, sink: &mut dyn Sink) -> Result<(), Error> {
        let newest = self.newest.map_or(event.time, |newest| newest.max(event.time));
        self.newest = Some(newest);
        if self.lateness == 0 && self.waiting.is_empty() {
            return self.apply(place, event, sink);
        }
        self.hold(place, event);
        self.release(newest.saturating_sub(self.lateness), sink)
    }

    /// Time has come to `time` with no event. The clock moves only as far as something is due.
    pub fn idle(&mut self, time: Time, sink: &mut dyn Sink) -> Result<(), Error> {
        let time = time.saturating_sub(self.lateness);
        self.release(time, sink)?;
        while let Some(due) = self.engine.next_due().filter(|due| *due <= time) {
            self.engine.advance_through(due, sink)?;
        }
        Ok(())
    }

    /// Counts the [held](Self::hold) events up to `time` as if they had just been pushed. Tells whether there were any.
    pub fn admit(&mut self, time: Time, sink: &mut dyn Sink) -> Result<bool, Error> {
        let last =
            self.waiting.range(..=(time, u64::MAX, i64::MAX)).next_back().map(|(key, _)| key.0);
        let Some(newest) = last.filter(|_| last > self.newest()) else { return Ok(false) };
        self.newest = Some(newest);
        self.release(newest.saturating_sub(self.lateness), sink).map(|()| true)
    }

    /// How many events have not gone through the net yet.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// No more events will come.
    pub fn finish(&mut self, sink: &mut dyn Sink) -> Result<(), Error> {
        self.release(Time::MAX, sink)?;
        if self.engine.now().is_some() { self.engine.finish(sink) } else { Ok(()) }
    }

    /// Runs the net on the events that have come, up to this time.
    pub fn release(&mut self, time: Time, sink: &mut dyn Sink) -> Result<(), Error> {
        while let Some(first) = self.waiting.first_entry().filter(|entry| entry.key().0 <= time) {
            let (place, event) = first.remove();
            self.apply(place, event, sink)?;
        }
        Ok(())
    }

    /// Takes an event that is not late, and does not let it move the clock. It waits until time has come to it.
    pub fn hold(&mut self, place: PlaceId, event: Event) {
        self.turn += if self.is_reversed { -1 } else { 1 };
        self.waiting.insert((event.time, self.series, self.turn), (place, event));
    }

    /// Among events that wait with one time, those that come from now on go last: as they come, or `is_reversed`.
    pub fn start_series(&mut self, is_reversed: bool) {
        (self.series, self.is_reversed) = (self.series + 1, is_reversed);
    }

    #[inline]
    fn apply(&mut self, place: PlaceId, event: Event, sink: &mut dyn Sink) -> Result<(), Error> {
        self.engine.advance(event.time, sink)?;
        match event.change {
            Some(change) => self.engine.change(place, change, event.row, sink),
            None => self.engine.put(place, event.row, event.name, sink),
        }
    }
}
