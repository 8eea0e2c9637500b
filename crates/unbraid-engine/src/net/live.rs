//! Time, messages and polled tables in a live run.

use std::time::Instant;

use unbraid_common::Fate;
use unbraid_formats::read_message;
use unbraid_net::{PlaceId, Row, Time};

use super::options::micros;
use super::reading::{Outcome, Reading};
use super::run::{Run, Whence};
use crate::incoming::wall_clock;
use crate::{Envelope, Result};

/// A stream whose time is this near to that of the wall is no replay.
const REAL_TIME: i64 = 300_000_000;
/// A message may be so far ahead of both the wall and the newest event.
const MAX_AHEAD: i64 = 86_400_000_000;

/// Tells the time of a stream that has gone quiet.
pub(super) struct Pace {
    /// When the last event came, and the newest time then.
    heard: (Instant, Option<Time>),
    arrivals: u64,
}

impl Pace {
    pub(super) fn new(run: &Run) -> Self {
        Self { heard: (Instant::now(), run.mapper.newest()), arrivals: 0 }
    }

    /// The time that the stream has come to, if it is quiet.
    fn estimate(&mut self, run: &Run) -> Option<Time> {
        if self.arrivals != run.arrivals || self.heard.1.is_none() {
            (self.heard, self.arrivals) = ((Instant::now(), run.mapper.newest()), run.arrivals);
        }
        let quiet = self.heard.0.elapsed().checked_sub(run.options.idle?)?;
        Some(self.heard.1?.saturating_add(micros(quiet)))
    }

    /// Fires what has fallen due, and writes what has been derived.
    pub(super) fn tick(&mut self, run: &mut Run) -> Result<()> {
        let before = run.mapper.engine().now();
        if let Some(time) = self.estimate(run) {
            run.mapper.idle(time, &mut run.outlet)?;
        }
        run.has_changed |= run.mapper.engine().now() != before;
        run.flush()?;
        run.save_if_due()
    }

    /// A table has these rows now. A change starts the clock only if the net takes changes as events.
    pub(super) fn poll(&mut self, run: &mut Run, table: PlaceId, rows: Vec<Row>) -> Result<()> {
        if !run.note_rows(table, &rows) {
            return Ok(());
        }
        let is_event = run.mapper.engine().net().places().any(|it| it.1.changes_of == Some(table));
        let (lateness, wall) = (micros(run.options.lateness), wall_clock());
        // A replay's clock stays where it is, or its next events would be late.
        let time = match run.mapper.newest() {
            None => is_event.then(|| wall - run.options.idle.map_or(0, micros).min(MAX_AHEAD)),
            Some(_) => self.estimate(run).filter(|it| it.abs_diff(wall) < REAL_TIME as u64),
        };
        if let Some(time) = time {
            run.mapper.idle(time, &mut run.outlet)?;
            run.mapper.engine().advance(time - lateness.min(MAX_AHEAD), &mut run.outlet)?;
        }
        run.has_changed = true;
        match run.mapper.engine().now() {
            Some(_) => run.mapper.engine().replace(table, rows, &mut run.outlet)?,
            None => run.mapper.engine().load(table, rows)?,
        }
        Ok(())
    }
}

/// Takes the events of a message, and returns what became of each, with its line.
pub(super) fn receive(
    run: &mut Run,
    reading: &Reading,
    message: &Envelope<'_>,
) -> Result<Vec<(u64, Fate)>> {
    let is_repeat = message.key.is_some_and(|key| run.ledger.is_repeat(key, message.body));
    let mut fates = Vec::new();
    for record in read_message(message.body) {
        let (line, text) = record
            .as_ref()
            .map_or_else(|it| (it.line, &it.bytes[..]), |it| (it.line, it.original.as_bytes()));
        if is_repeat {
            fates.push((line, Fate::Duplicate));
            continue;
        }
        // One wrong date would make all later events late.
        let limit = run.mapper.newest().unwrap_or(Time::MIN).max(wall_clock()) + MAX_AHEAD;
        let outcome = match reading.record(&record) {
            Outcome::Event(_, event) if event.time > limit => {
                Outcome::Bad("its time is more than a day in the future (see --start)".to_owned())
            }
            outcome => outcome,
        };
        run.ledger.received += 1;
        let whence = Whence { source: message.source, line: None, number: run.ledger.received };
        fates.push((line, run.take(outcome, whence, &|| text.into())?));
    }
    Ok(fates)
}
