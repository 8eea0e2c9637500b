//! What a writer offers to a log that is read again: its stored events, and a way to correct them.

use super::{Writer, loose_pieces};
use crate::folder::repair;
use crate::state::State;
use crate::store::Appender;
use crate::{Corrections, Event, EventId, Result, Sources};

#[doc(hidden)]
impl Writer {
    /// The number of the event with this id.
    pub fn number(&self, id: EventId) -> Option<u32> {
        self.ids.get(id)
    }

    /// The event with this number, if there is one. It is fast for numbers that follow each other.
    pub fn event(&mut self, number: u32) -> Result<Option<Event>> {
        let state = self.index.read();
        if number as usize >= state.catalog.len() {
            return Ok(None);
        }
        let (first, events) = &mut self.frame;
        if !(*first..*first + events.len() as u32).contains(&number) {
            let frame = state.catalog.frame(number);
            (*first, *events) = (frame.first, state.journal.span(frame)?.1);
        }
        Ok(events.get((number - *first) as usize).cloned())
    }

    /// How many events have an id that was made [after](EventId::after) `previous`.
    pub fn successors(&self, previous: EventId) -> usize {
        self.ids.successors(previous)
    }

    /// Replaces events, all or none, and correlates all events again. It copies the whole journal.
    pub fn correct(&mut self, corrections: &Corrections) -> Result<()> {
        self.guarded(|this| {
            this.seal_now()?;
            let (folder, manifest) = (this.index.folder(), this.index.read().manifest.clone());
            let manifest = corrections.apply(&this.journal(), manifest)?;
            (this.ids, this.frame) = Default::default();
            this.appender = Appender::open(folder)?;
            *this.index.write() = State::load(folder, manifest)?;
            let state = this.index.read();
            this.ids = repair(folder, &state)?;
            (this.fixed, this.loose_memory) = loose_pieces(&state)?;
            Ok(())
        })
    }

    /// What the index knows of its logs.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Changes that, and returns once the change is durable.
    pub fn update_sources(&mut self, update: impl FnOnce(&mut Sources)) -> Result<()> {
        self.guarded(|this| {
            update(&mut this.sources);
            this.sources.write(this.index.folder())
        })
    }
}
