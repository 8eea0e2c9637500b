//! Files and streams as events.

mod check;
mod ending;
mod learn;
mod lines;
mod merge;
mod open;
mod order;
mod stream;

use std::borrow::Cow;
use std::sync::Arc;

use unbraid_formats::Flawed;
use unbraid_log::live::SetbackWatch;
use unbraid_net::Time;

pub(super) use self::merge::{Input, merge};
pub(super) use self::open::Opener;
use self::order::HourCheck;
pub(super) use self::stream::Stream;
use super::ledger::Cursor;
use super::reading::{Outcome, Reading};
use super::run::Run;
use crate::Result;
use crate::records::{Provenance, Records};

/// Records on their way to a run.
pub(super) struct Source {
    name: String,
    reading: Arc<Reading>,
    records: Box<dyn Records>,
    cursor: Cursor,
    /// What the present record holds.
    head: Vec<Outcome>,
    /// Whether it is part of a stream that is read as it comes.
    is_live: bool,
    setbacks: SetbackWatch,
    /// Of a file, until it has been called: fails if its times need a zone.
    check_hour: Option<HourCheck>,
}

impl Source {
    fn new(name: &str, reading: &Arc<Reading>, records: impl Records + 'static) -> Self {
        let (name, reading) = (name.to_owned(), Arc::clone(reading));
        Self {
            name,
            reading,
            records: Box::new(records),
            cursor: Cursor::default(),
            head: Vec::new(),
            is_live: false,
            setbacks: SetbackWatch::default(),
            check_hour: None,
        }
    }

    /// Moves to the next record that the run has not had, and tells whether there is one.
    #[inline]
    fn advance(&mut self, run: &mut Run) -> Result<bool> {
        while self.records.advance()? {
            let is_new = run.is_new(&mut self.cursor, &self.name, &*self.records)?;
            if is_new || self.cursor.is_in_preamble() {
                self.records.read(&self.reading, &mut self.head);
            }
            if let Some(time) = self.time() {
                self.cursor.end_preamble();
                if self.setbacks.sees(time) {
                    self.check_hour.take().map_or(Ok(()), |check| check())?;
                }
            }
            if is_new {
                return Ok(true);
            }
            self.head.clear();
        }
        Ok(false)
    }

    /// That of the present record, if it is an event.
    #[inline]
    fn time(&self) -> Option<Time> {
        self.head.first()?.time()
    }

    /// Gives the run the present record.
    #[inline]
    fn hand_over(&mut self, run: &mut Run) -> Result<()> {
        let provenance = Provenance {
            source: &self.name,
            line: self.records.line(),
            number: self.cursor.records(),
            is_live: self.is_live,
        };
        let is_unfinished = self.records.is_unfinished()?;
        if is_unfinished
            && run.expects_more()
            && let Some(outcome) = self.head.pop()
        {
            run.hold(&self.cursor, outcome, provenance, self.records.text().into_owned());
        }
        for outcome in self.head.drain(..) {
            run.take(outcome, provenance, &|| self.records.text())?;
        }
        run.pass(&self.cursor, is_unfinished)
    }

    /// The time of its first event.
    fn peek(mut self) -> Result<Option<Time>> {
        while self.time().is_none() && self.records.advance()? {
            self.head.clear();
            self.records.read(&self.reading, &mut self.head);
        }
        Ok(self.time())
    }
}

/// The rows that a reader set aside, after so many lines.
struct Flaws {
    rest: std::vec::IntoIter<Flawed>,
    present: Option<Flawed>,
    skipped_lines: u64,
}

impl Flaws {
    fn new(all: Vec<Flawed>, skipped_lines: u64) -> Self {
        Self { rest: all.into_iter(), present: None, skipped_lines }
    }
}

impl Records for Flaws {
    fn advance(&mut self) -> Result<bool> {
        self.present = self.rest.next();
        Ok(self.present.is_some())
    }

    fn line(&self) -> Option<u64> {
        self.present.as_ref().map(|flawed| flawed.line + self.skipped_lines)
    }

    fn text(&self) -> Cow<'_, [u8]> {
        self.present.as_ref().map_or(&[][..], |flawed| &flawed.bytes).into()
    }

    fn is_flawed(&self) -> bool {
        true
    }

    fn read(&self, _: &Reading, outcomes: &mut Vec<Outcome>) {
        outcomes.extend(self.present.iter().map(|flawed| Outcome::Bad(flawed.reason.clone())));
    }
}
