//! A net, with all that a checkpoint holds.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use unbraid_common::{Disposition, Reject};
use unbraid_log::TimeColumns;
use unbraid_log::live::wall_clock;
use unbraid_net::stream::{Event, Mapper};
use unbraid_net::{Net, PlaceId, Role, Row, Time, format_time};

use crate::checkpoint::{Checkpoint, CheckpointFile};
use crate::held::HeldLine;
use crate::ledger::{Cursor, Ledger, RecordStatus};
use crate::options::micros;
use crate::outlet::{OutputWriter, Written};
use crate::reading::Outcome;
use crate::records::{Provenance, Records};
use crate::space::WhenFull;
use crate::summary::{Notifier, spoken};
use crate::{Error, NetFile, NetOptions, Result};

/// A run looks at the wall after so many records.
const RECORDS_PER_LOOK: u32 = 256;
const MAX_UNKNOWN_TYPES: usize = 20;
/// Clocks differ by a second, which is worth no warning.
const USUAL_SKEW: i64 = 1_000_000;

pub(crate) struct Run {
    pub(crate) mapper: Mapper,
    pub(crate) outlet: OutputWriter,
    pub(crate) ledger: Ledger,
    pub(crate) options: Arc<NetOptions>,
    pub(crate) notifier: Notifier,
    net: Arc<Net>,
    net_digest: u64,
    checkpoint: Option<CheckpointFile>,
    /// Whether all waits have been run out since the last event.
    is_finished: bool,
    /// Whether it differs from its checkpoint.
    pub(crate) has_changed: bool,
    /// How many events it has taken, or has known from its checkpoint.
    pub(crate) arrivals: u64,
    /// How many of the last events were dated in the future. They are no arrivals.
    pub(crate) early_in_a_row: u64,
    /// What the wall clock showed at the last look.
    wall: Time,
    is_stopping: Arc<AtomicBool>,
    since_look: u32,
    known_faults: usize,
    has_missed_id: bool,
    has_met_early: bool,
}

impl Run {
    /// Goes on from the checkpoint, if there is one. The output is not touched before [`Self::begin`].
    pub(crate) fn open(
        file: &NetFile,
        options: Arc<NetOptions>,
        mut outlet: OutputWriter,
        notifier: Notifier,
        is_stopping: Arc<AtomicBool>,
    ) -> Result<(Self, Written)> {
        let (net, lateness) = (Arc::clone(&file.net), micros(options.lateness));
        let opened = options
            .checkpoint
            .as_ref()
            .map(|checkpoint| CheckpointFile::open(checkpoint, options.checkpoint_every));
        let (mut checkpoint, kept) = opened.transpose()?.unzip();
        if options.waits_for_space {
            let wait = WhenFull::Wait {
                notifier: notifier.clone(),
                is_stopping: Arc::clone(&is_stopping),
            };
            outlet.set_when_full(&wait);
            checkpoint.iter_mut().for_each(|file| file.when_full = wait.clone());
        }
        let (mut mapper, ledger, written, is_finished) =
            match checkpoint.as_ref().zip(kept.flatten()) {
                None => (Mapper::new(net, lateness), Ledger::default(), Written::default(), false),
                Some((
                    checkpoint,
                    Checkpoint { net: digest, mapper, ledger, written, is_finished },
                )) => {
                    let mapper = Mapper::restore(net, lateness, mapper)
                        .map_err(|error| checkpoint.error(error))?;
                    if let Some(why) = outlet.misfit(&written) {
                        return Err(checkpoint.error(why));
                    }
                    if let Some(newest) = mapper.newest() {
                        notifier.note(format!(
                            "going on from the checkpoint, after {} events and at {}",
                            ledger.total(),
                            format_time(newest)
                        ));
                    }
                    if digest != file.digest {
                        notifier.note(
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
            notifier,
            net: Arc::clone(&file.net),
            net_digest: file.digest,
            checkpoint,
            is_finished,
            has_changed: true,
            is_stopping,
            arrivals: 0,
            early_in_a_row: 0,
            wall: Time::MIN,
            since_look: 0,
            known_faults: 0,
            has_missed_id: false,
            has_met_early: false,
        };
        Ok((run, written))
    }

    /// Gives the tables their rows, and the output what it had at the checkpoint.
    pub(crate) fn begin(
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
            self.notifier.note(format!(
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
    pub(crate) fn note_rows(&mut self, table: PlaceId, rows: &[Row]) -> bool {
        let digest = xxhash_rust::xxh3::xxh3_64(&postcard::to_allocvec(rows).unwrap_or_default());
        self.ledger.tables.insert(self.mapper.engine().net()[table].name.clone(), digest)
            != Some(digest)
    }

    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Moves `cursor` past a record of `source`, and tells whether that came after the checkpoint.
    #[inline]
    pub(crate) fn is_new(
        &mut self,
        cursor: &mut Cursor,
        source: &str,
        records: &dyn Records,
    ) -> Result<bool> {
        let Some(checkpoint) = &self.checkpoint else {
            cursor.count();
            return Ok(true);
        };
        let status = self.ledger.advance(cursor, &records.text(), records.is_flawed());
        match status {
            RecordStatus::Changed => return Err(changed(checkpoint, source)),
            RecordStatus::Taken => self.arrivals += 1,
            RecordStatus::Grown => self.notifier.warn(format!(
                "an earlier run took the last line of {source} before it was finished; \
                 such a line waits only under --keep-waiting, and only until a later event comes"
            )),
            RecordStatus::New => {}
        }
        Ok(status != RecordStatus::Taken)
    }

    pub(crate) fn reach_end(&self, cursor: &Cursor, source: &str) -> Result<()> {
        self.checkpoint
            .as_ref()
            .filter(|_| self.ledger.is_cut(cursor))
            .map_or(Ok(()), |checkpoint| Err(changed(checkpoint, source)))
    }

    /// All up to `cursor` has been taken.
    #[inline]
    pub(crate) fn pass(&mut self, cursor: &Cursor, is_unfinished: bool) -> Result<()> {
        self.ledger.pass(cursor, is_unfinished);
        self.since_look += 1;
        if self.since_look < RECORDS_PER_LOOK && !self.options.checkpoint_every.is_zero() {
            return Ok(());
        }
        self.since_look = 0;
        self.save_if_due()
    }

    /// Whether a later run is expected, which may find more of an unfinished line.
    pub(crate) fn expects_more(&self) -> bool {
        self.options.keeps_waiting && self.checkpoint.is_some()
    }

    /// Keeps the unfinished record at `cursor` for that run.
    pub(crate) fn hold(
        &mut self,
        cursor: &Cursor,
        outcome: Outcome,
        provenance: Provenance<'_>,
        text: Vec<u8>,
    ) {
        if outcome.time().is_some() {
            self.notifier.note(format!(
                "the last line of {} has no line break and may be unfinished, so its event waits until a later one comes",
                provenance.source
            ));
        }
        self.ledger.hold(cursor, HeldLine::new(&self.net, outcome, provenance, text));
        self.has_changed = true;
    }

    /// Takes the held events that would be late if the clock came to `time`.
    #[inline]
    pub(crate) fn release_held_until(&mut self, time: Time) -> Result<()> {
        if !self.ledger.holds_any() {
            return Ok(());
        }
        self.release_held(|line| line.time().is_some_and(|own| own <= time))
    }

    fn release_held(&mut self, is_due: impl Fn(&HeldLine) -> bool) -> Result<()> {
        for line in self.ledger.release(is_due) {
            self.take(line.outcome(&self.net), line.provenance(), &|| line.text[..].into())?;
        }
        Ok(())
    }

    /// Gives the net an event, or lists it among the rejects. `text` gives it as it was written.
    #[inline]
    pub(crate) fn take<'a>(
        &mut self,
        outcome: Outcome,
        provenance: Provenance<'_>,
        text: &dyn Fn() -> Cow<'a, [u8]>,
    ) -> Result<Disposition> {
        let time = outcome.time();
        let reason = match self.offer(outcome, provenance)? {
            Disposition::Rejected(reason) => reason,
            disposition => return Ok(disposition),
        };
        // An event that could be read is rejected only for being late.
        if let Some(time) = time {
            let (lateness, summary) = (self.lateness(time), &mut self.outlet.summary);
            summary.late += 1;
            summary.most_lateness =
                summary.most_lateness.max(Duration::from_micros(lateness.unsigned_abs()));
        }
        let Provenance { source, line, number, .. } = provenance;
        let place = line.map_or(format!(", event {number}"), |line| format!(", line {line}"));
        self.outlet.reject(
            &Reject {
                source: source.to_owned(),
                line,
                reason: reason.clone(),
                bytes: text().into_owned(),
            },
            &place,
        );
        self.outlet.check().map(|()| Disposition::Rejected(reason))
    }

    /// Gives the net an event, or says why not.
    #[inline]
    pub(crate) fn offer(
        &mut self,
        outcome: Outcome,
        provenance: Provenance<'_>,
    ) -> Result<Disposition> {
        self.has_changed = true;
        let reason = match outcome {
            Outcome::Event(place, mut event) => {
                if self.options.roles.time == TimeColumns::None {
                    event.time =
                        self.mapper.newest().map_or(event.time, |newest| newest.max(event.time));
                }
                if !self.mapper.is_late(event.time) {
                    return self.push(place, event, provenance).map(|()| Disposition::Stored);
                }
                let lateness = self.lateness(event.time);
                let newest = format_time(event.time + lateness);
                format!("it is {} late: time has come to {newest}", spoken(lateness))
            }
            Outcome::Unknown(kind) if self.options.rejects_unknown => {
                format!("the net has no input \"{kind:.60}\"")
            }
            Outcome::Unknown(kind) => {
                self.pass_over(kind);
                return Ok(Disposition::PassedOver);
            }
            Outcome::Bad(reason) => reason,
        };
        Ok(Disposition::Rejected(reason))
    }

    #[inline]
    fn push(
        &mut self,
        place: PlaceId,
        mut event: Event,
        Provenance { source, line, number, is_live }: Provenance<'_>,
    ) -> Result<()> {
        let unnamed = || format!("{source}:{}", line.unwrap_or(number)).as_str().into();
        if self.options.has_causes
            && event.name.is_none()
            && let Some(id) = &self.options.id
            && !std::mem::replace(&mut self.has_missed_id, true)
        {
            self.notifier.warn(format!(
                "an event has no {id}, so as a cause it is named by its place in {source}"
            ));
        }
        event.name = self.options.has_causes.then(|| event.name.take().unwrap_or_else(unnamed));
        self.outlet.summary.taken += 1;
        self.options.counter.set(self.outlet.summary.taken);
        self.is_finished = false;
        if is_live && self.is_early(event.time) {
            self.warn_of_early(source, event.time);
            self.early_in_a_row += 1;
            self.mapper.hold(place, event);
            return Ok(());
        }
        self.release_held_until(event.time)?;
        (self.arrivals, self.early_in_a_row) = (self.arrivals + 1, 0);
        self.mapper.push(place, event, &mut self.outlet)?;
        self.outlet.check()
    }

    /// Whether a live event of this time would take the clock past the wall clock, which would make all events
    /// of the present late.
    #[inline]
    fn is_early(&mut self, time: Time) -> bool {
        if time <= self.wall || self.options.idle.is_none() {
            return false;
        }
        self.wall = wall_clock();
        time > self.wall && self.mapper.newest() <= Some(self.wall) && !self.options.sorts()
    }

    fn warn_of_early(&mut self, source: &str, time: Time) {
        let lead = time - self.wall;
        if lead > USUAL_SKEW && !std::mem::replace(&mut self.has_met_early, true) {
            self.notifier.warn(format!(
                "{source}: an event is dated {} in the future; such events wait until their time has come \
                 (see --timezone and --idle)",
                spoken(lead)
            ));
        }
    }

    /// By how much an event of this time is late.
    fn lateness(&self, time: Time) -> i64 {
        self.mapper.newest().unwrap_or(time) - time
    }

    fn pass_over(&mut self, kind: String) {
        let summary = &mut self.outlet.summary;
        summary.passed_over += 1;
        if let Some(count) = summary.unknown_types.get_mut(&kind) {
            *count += 1;
        } else if summary.unknown_types.len() < MAX_UNKNOWN_TYPES {
            self.notifier.note(format!(
                "passing over events of the type \"{kind:.60}\", which is no input of the net"
            ));
            summary.unknown_types.insert(kind, 1);
        }
    }

    /// Writes what has been derived, and warns of expressions that have failed.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.report_faults();
        self.outlet.flush()
    }

    fn report_faults(&mut self) {
        for fault in self.mapper.engine().faults(self.known_faults) {
            self.known_faults += 1;
            self.notifier.warn(format!("an expression failed, and gave null: {fault}"));
        }
    }

    pub(crate) fn save_if_due(&mut self) -> Result<()> {
        let is_due = self
            .checkpoint
            .as_ref()
            .is_some_and(|checkpoint| checkpoint.is_due() || self.outlet.is_far_ahead());
        if is_due { self.save() } else { Ok(()) }
    }

    /// Flushes, and writes the checkpoint if there is one.
    pub(crate) fn save(&mut self) -> Result<()> {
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
    pub(crate) fn end(&mut self) -> Result<()> {
        let (expects_more, has_gone_on) = (self.expects_more(), self.outlet.summary.taken > 0);
        self.release_held(|line| !expects_more || has_gone_on && !line.is_of_this_run)?;
        // No later event would release those that wait to be sorted.
        if !expects_more || self.options.sorts() {
            self.mapper.release(Time::MAX, &mut self.outlet)?;
            self.has_changed = true;
        }
        if !self.options.keeps_waiting && !self.is_finished {
            self.outlet.input_end = self.mapper.newest();
            self.mapper.finish(&mut self.outlet)?;
            (self.is_finished, self.has_changed) = (true, true);
        }
        self.save()
    }

    /// With no checkpoint to hold them, the events that wait for late ones go through the net now. Those from
    /// the future do not, since every timer before them would fire.
    pub(crate) fn stop(&mut self) -> Result<()> {
        if self.checkpoint.is_none() {
            let newest = self.mapper.newest().unwrap_or(Time::MIN);
            self.mapper.release(newest, &mut self.outlet)?;
            if let waiting @ 1.. = self.mapper.waiting() {
                self.notifier.warn(format!(
                    "stopped before the time had come for {waiting} of the events (see --checkpoint)"
                ));
            }
        }
        self.save()
    }
}

fn changed(checkpoint: &CheckpointFile, source: &str) -> Error {
    checkpoint.error(format!(
        "{source} has changed since, and not only by growing; remove the checkpoint to start from the beginning"
    ))
}
