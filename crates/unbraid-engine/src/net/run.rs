//! A net, with all that a checkpoint holds.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use unbraid_common::{Fate, Reject};
use unbraid_net::stream::{Event, Mapper};
use unbraid_net::{PlaceId, Role, Row, Time, format_time};

use super::checkpoint::{Checkpoint, CheckpointFile};
use super::ledger::{Changed, Cursor, Ledger};
use super::options::micros;
use super::outlet::{Outlet, Written};
use super::reading::Outcome;
use super::summary::{Voice, spoken};
use super::{NetFile, NetOptions};
use crate::{Error, Result, TimeColumns};

/// A run looks at the wall after so many records.
const RECORDS_PER_LOOK: u32 = 256;
const MAX_UNKNOWN_TYPES: usize = 20;

/// Where an event comes from.
#[derive(Clone, Copy)]
pub(super) struct Whence<'a> {
    pub(super) source: &'a str,
    pub(super) line: Option<u64>,
    /// How many records of its source have come, with it.
    pub(super) number: u64,
}

pub(super) struct Run {
    pub(super) mapper: Mapper,
    pub(super) outlet: Outlet,
    pub(super) ledger: Ledger,
    pub(super) options: Arc<NetOptions>,
    pub(super) voice: Voice,
    net_digest: u64,
    checkpoint: Option<CheckpointFile>,
    /// Whether all waits have been run out since the last event.
    is_finished: bool,
    /// Whether it differs from its checkpoint.
    pub(super) has_changed: bool,
    /// How many events it has taken, or has known from its checkpoint.
    pub(super) arrivals: u64,
    is_stopping: Arc<AtomicBool>,
    since_look: u32,
    known_faults: usize,
    has_missed_id: bool,
}

impl Run {
    /// Goes on from the checkpoint, if there is one. The output is not touched before [`Self::begin`].
    pub(super) fn open(
        file: &NetFile,
        options: Arc<NetOptions>,
        outlet: Outlet,
        voice: Voice,
        is_stopping: Arc<AtomicBool>,
    ) -> Result<(Self, Written)> {
        let (net, lateness) = (Arc::clone(&file.net), micros(options.lateness));
        let opened = options
            .checkpoint
            .as_ref()
            .map(|it| CheckpointFile::open(it, options.checkpoint_every));
        let (checkpoint, kept) = opened.transpose()?.unzip();
        let (mut mapper, ledger, written, is_finished) =
            match checkpoint.as_ref().zip(kept.flatten()) {
                None => (Mapper::new(net, lateness), Ledger::default(), Written::default(), false),
                Some((
                    checkpoint,
                    Checkpoint { net: digest, mapper, ledger, written, is_finished },
                )) => {
                    let mapper = Mapper::restore(net, lateness, mapper)
                        .map_err(|it| checkpoint.error(it))?;
                    if let Some(why) = outlet.misfit(&written) {
                        return Err(checkpoint.error(why));
                    }
                    if let Some(newest) = mapper.newest() {
                        voice.note(format!(
                            "going on from the checkpoint, after {} events and at {}",
                            ledger.total(),
                            format_time(newest)
                        ));
                    }
                    if digest != file.digest {
                        voice.note(
                            "the net or its parameters have changed since the checkpoint"
                                .to_owned(),
                        );
                    }
                    (mapper, ledger, written, is_finished)
                }
            };
        mapper.engine().set_max_firings(options.max_firings);
        let run = Self {
            mapper,
            outlet,
            ledger,
            options,
            voice,
            net_digest: file.digest,
            checkpoint,
            is_finished,
            has_changed: true,
            is_stopping,
            arrivals: 0,
            since_look: 0,
            known_faults: 0,
            has_missed_id: false,
        };
        Ok((run, written))
    }

    /// Gives the tables their rows, and the output what it had at the checkpoint.
    pub(super) fn begin(
        &mut self,
        tables: Vec<(PlaceId, Vec<Row>)>,
        written: &Written,
    ) -> Result<()> {
        let has_started = self.mapper.engine().now().is_some();
        let mut changes = Vec::new();
        for (table, rows) in tables {
            let is_new = self.note_rows(table, &rows);
            match has_started {
                false => self.mapper.engine().load(table, rows)?,
                true => changes.extend(
                    (is_new && self.mapper.engine().net()[table].role == Role::Table)
                        .then_some((table, rows)),
                ),
            }
        }
        self.outlet.rewind(written)?;
        for (table, rows) in changes {
            self.mapper.engine().replace(table, rows, &mut self.outlet)?;
            self.voice.note(format!(
                "the table {} has changed since the checkpoint",
                self.mapper.engine().net()[table].name
            ));
        }
        if let Some(start) = self.options.start.filter(|_| !has_started) {
            self.mapper.engine().advance(start, &mut self.outlet)?;
        }
        self.save()
    }

    /// Tells whether these rows differ from those that the origin of a table had last.
    pub(super) fn note_rows(&mut self, table: PlaceId, rows: &[Row]) -> bool {
        let digest = xxhash_rust::xxh3::xxh3_64(&postcard::to_allocvec(rows).unwrap_or_default());
        self.ledger.tables.insert(self.mapper.engine().net()[table].name.clone(), digest)
            != Some(digest)
    }

    #[inline]
    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Moves `cursor` past a record of `source`, and tells whether that came after the checkpoint.
    #[inline]
    pub(super) fn is_new<'a>(
        &mut self,
        cursor: &mut Cursor,
        source: &str,
        text: impl FnOnce() -> Cow<'a, [u8]>,
    ) -> Result<bool> {
        let Some(checkpoint) = &self.checkpoint else {
            cursor.count();
            return Ok(true);
        };
        let is_new =
            self.ledger.is_new(cursor, &text()).map_err(|Changed| changed(checkpoint, source))?;
        self.arrivals += u64::from(!is_new);
        Ok(is_new)
    }

    pub(super) fn reach_end(&self, cursor: &Cursor, source: &str) -> Result<()> {
        self.checkpoint
            .as_ref()
            .filter(|_| self.ledger.is_cut(cursor))
            .map_or(Ok(()), |it| Err(changed(it, source)))
    }

    /// All up to `cursor` has been taken.
    #[inline]
    pub(super) fn pass(&mut self, cursor: &Cursor) -> Result<()> {
        self.ledger.pass(cursor);
        self.since_look += 1;
        if self.since_look < RECORDS_PER_LOOK && !self.options.checkpoint_every.is_zero() {
            return Ok(());
        }
        self.since_look = 0;
        self.save_if_due()
    }

    /// `text` gives it as it was written.
    #[inline]
    pub(super) fn take<'a>(
        &mut self,
        outcome: Outcome,
        whence: Whence<'_>,
        text: &dyn Fn() -> Cow<'a, [u8]>,
    ) -> Result<Fate> {
        self.has_changed = true;
        let reason = match outcome {
            Outcome::Event(place, mut event) => {
                if self.options.roles.time == TimeColumns::None {
                    event.time = self.mapper.newest().map_or(event.time, |it| it.max(event.time));
                }
                if !self.mapper.is_late(event.time) {
                    return self.push(place, event, whence).map(|()| Fate::Stored);
                }
                self.lateness(event.time)
            }
            Outcome::Unknown(kind) if self.options.rejects_unknown => {
                format!("the net has no input \"{kind:.60}\"")
            }
            Outcome::Unknown(kind) => {
                self.pass_over(kind);
                return Ok(Fate::Stored);
            }
            Outcome::Bad(reason) => reason,
        };
        let Whence { source, line, number } = whence;
        let place = line.map_or(format!(", event {number}"), |it| format!(", line {it}"));
        self.outlet.reject(
            &Reject {
                source: source.to_owned(),
                line,
                reason: reason.clone(),
                bytes: text().into_owned(),
            },
            &place,
        );
        self.outlet.check().map(|()| Fate::Rejected(reason))
    }

    #[inline]
    fn push(
        &mut self,
        place: PlaceId,
        mut event: Event,
        Whence { source, line, number }: Whence<'_>,
    ) -> Result<()> {
        let unnamed = || format!("{source}:{}", line.unwrap_or(number)).as_str().into();
        if self.options.has_causes
            && event.name.is_none()
            && let Some(id) = &self.options.id
            && !std::mem::replace(&mut self.has_missed_id, true)
        {
            self.voice.warn(format!(
                "an event has no {id}, so as a cause it is named by its place in {source}"
            ));
        }
        event.name = self.options.has_causes.then(|| event.name.take().unwrap_or_else(unnamed));
        self.outlet.summary.taken += 1;
        self.options.counter.set(self.outlet.summary.taken);
        (self.is_finished, self.arrivals) = (false, self.arrivals + 1);
        self.mapper.push(place, event, &mut self.outlet)?;
        self.outlet.check()
    }

    /// Counts a late event, and says why it is late.
    fn lateness(&mut self, time: Time) -> String {
        let (newest, summary) = (self.mapper.newest().unwrap_or(time), &mut self.outlet.summary);
        summary.late += 1;
        summary.most_lateness =
            summary.most_lateness.max(Duration::from_micros(newest.abs_diff(time)));
        format!("it is {} late: time has come to {}", spoken(newest - time), format_time(newest))
    }

    fn pass_over(&mut self, kind: String) {
        let summary = &mut self.outlet.summary;
        summary.passed_over += 1;
        if let Some(count) = summary.unknown_types.get_mut(&kind) {
            *count += 1;
        } else if summary.unknown_types.len() < MAX_UNKNOWN_TYPES {
            self.voice.note(format!(
                "passing over events of the type \"{kind:.60}\", which is no input of the net"
            ));
            summary.unknown_types.insert(kind, 1);
        }
    }

    /// Writes what has been derived, and warns of expressions that have failed.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.report_faults();
        self.outlet.flush()
    }

    fn report_faults(&mut self) {
        for fault in self.mapper.engine().faults(self.known_faults) {
            self.known_faults += 1;
            self.voice.warn(format!("an expression failed, and gave null: {fault}"));
        }
    }

    pub(super) fn save_if_due(&mut self) -> Result<()> {
        let is_due =
            self.checkpoint.as_ref().is_some_and(|it| it.is_due() || self.outlet.is_far_ahead());
        if is_due { self.save() } else { Ok(()) }
    }

    /// Flushes, and writes the checkpoint if there is one.
    pub(super) fn save(&mut self) -> Result<()> {
        self.flush()?;
        let Some(file) = self.checkpoint.as_mut().filter(|_| self.has_changed) else {
            return Ok(());
        };
        let (began, written) = (Instant::now(), self.outlet.sync()?);
        let (net, mapper, is_finished) = (self.net_digest, self.mapper.state(), self.is_finished);
        self.has_changed = false;
        file.write(&Checkpoint { net, mapper, ledger: &self.ledger, written, is_finished }, began)
    }

    /// No more events will come.
    pub(super) fn end(&mut self) -> Result<()> {
        if !self.options.keeps_waiting && !self.is_finished {
            self.mapper.finish(&mut self.outlet)?;
            (self.is_finished, self.has_changed) = (true, true);
        }
        // No later event would release those that wait to be sorted.
        if self.options.lateness == Duration::MAX {
            self.mapper.release(Time::MAX, &mut self.outlet)?;
            self.has_changed = true;
        }
        self.stop()
    }

    /// With no checkpoint to hold them, the events that wait for late ones go through the net now.
    pub(super) fn stop(&mut self) -> Result<()> {
        if self.checkpoint.is_none() {
            self.mapper.release(Time::MAX, &mut self.outlet)?;
        }
        self.save()
    }
}

fn changed(checkpoint: &CheckpointFile, source: &str) -> Error {
    checkpoint.error(format!(
        "{source} has changed since, and not only by growing; remove the checkpoint to start from the beginning"
    ))
}
