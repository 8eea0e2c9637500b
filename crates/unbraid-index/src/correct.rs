//! Compares the rows of a log that comes again with their stored events.
//!
//! What a run states, such as a `--derive` or a `--timezone`, corrects the stored events. What it does
//! not state never does, and it must not make the log's new events differ from its old ones.

use std::collections::HashSet;

use unbraid_common::spelling::with_plain_spaces;
use unbraid_log::live::RepeatedHour;
use unbraid_log::task::spawned_blocking;
use unbraid_log::{Log, TimeColumns};
use unbraid_search::{Attribute, Corrections, Event, EventId, Reading, Value, Writer};

use crate::events::RoleExtractor;
use crate::rows::{Row, Rows, content, copies};
use crate::{Conflict, IndexOptions, IndexTarget, Result};

/// What a run says about events, as opposed to what is guessed or remembered.
pub(crate) struct ExplicitSettings {
    derived: Vec<String>,
    nulls: bool,
    kind: bool,
    time: bool,
}

impl ExplicitSettings {
    /// `log` has only the derived columns that it was given.
    pub(crate) fn new(options: &IndexOptions, log: &Log) -> Self {
        let roles = &options.roles;
        let sets = options.model.as_ref().map(|model| model.reading.clone()).unwrap_or_default();
        Self {
            derived: log.derivations().map(|(name, _)| name.to_owned()).collect(),
            nulls: !options.nulls.is_empty() || !sets.nulls.is_empty(),
            kind: roles.activity.is_some()
                || roles.settled.activities.is_some()
                || !sets.types.is_empty(),
            time: roles.time != TimeColumns::Guess
                || roles.settled.times.is_some()
                || roles.time_format.is_some()
                || roles.timezone.is_some()
                || !sets.times.is_empty(),
        }
    }

    pub(crate) fn has_any(&self) -> bool {
        !self.derived.is_empty() || self.nulls || self.kind || self.time
    }

    /// Fails if these first rows of a grown log were stored with settings that this run lacks.
    pub(crate) fn check_unchanged(
        &self,
        target: &IndexTarget,
        log: &Log,
        rows: &[Row],
        extractor: &RoleExtractor,
    ) -> Result<()> {
        for row in rows {
            let stored = target.with_writer(|writer| stored_events(writer, row, extractor))?;
            let comparable = stored.iter().filter(|(_, event)| is_comparable(log, event, row));
            let mut conflicts = comparable.map(|(_, event)| self.conflict(event, row, extractor));
            if let Some(Some(conflict)) = conflicts.next_back() {
                return Err(conflict.in_file(&row.event.source));
            }
        }
        Ok(())
    }

    fn conflict(&self, stored: &Event, row: &Row, extractor: &RoleExtractor) -> Option<Conflict> {
        let fresh = &row.event;
        let is_lacking = |old: &Attribute<'_>| {
            self.derived.iter().all(|name| name != old.name)
                && !fresh
                    .attributes()
                    .skip(row.cells)
                    .any(|new| new.name == old.name && new.text == old.text)
        };
        let has_same_cells =
            stored.attributes().skip(row.cells).eq(fresh.attributes().skip(row.cells));
        // A file with no activity gives its name as the type, and may have been renamed.
        let had_activity = || stored.filled().any(|cell| cell.value == Value::Of(&stored.kind));
        if let Some(old) = stored.attributes().skip(row.cells).find(is_lacking) {
            // It may be computed from a column that this run corrects.
            let follows = !self.derived.is_empty() && texts(fresh, old.name).next().is_some();
            (!follows && !self.nulls).then(|| Conflict::Derived(old.name.to_owned()))
        } else if !has_same_cells {
            None
        } else if !self.time && stored.time.zip(fresh.time).is_some_and(|(old, new)| old != new) {
            Some(Conflict::Time)
        } else {
            let differs =
                extractor.kind(fresh).is_some_and(|kind| kind != with_plain_spaces(&stored.kind));
            (!self.kind && differs && had_activity()).then_some(Conflict::Activity)
        }
    }

    /// What `stored` must become, if it is not right.
    fn corrected(&self, stored: &Event, row: &Row, extractor: &RoleExtractor) -> Option<Event> {
        let fresh = &row.event;
        let is_newly_null = |new: Attribute<'_>| {
            new.value == Value::Null
                && stored.filled().any(|old| old.name == new.name && old.text == new.text)
        };
        let has_other_cells =
            self.derived.iter().any(|name| !texts(stored, name).eq(texts(fresh, name)))
                || self.nulls && fresh.attributes().any(is_newly_null);
        let mut event = stored.clone();
        if has_other_cells {
            event = fresh.clone();
            (event.id, event.time) = (stored.id, stored.time);
            (event.kind, event.source) = (stored.kind.clone(), stored.source.clone());
            // The stored event may have a derived column of which this run knows nothing.
            let is_unknown = |old: &Attribute<'_>| {
                self.derived.iter().all(|name| name != old.name)
                    && texts(fresh, old.name).next().is_none()
            };
            stored
                .attributes()
                .skip(row.cells)
                .filter(is_unknown)
                .for_each(|old| event.push_attribute(old));
        }
        let has_other_kind = has_other_cells && extractor.kind(stored) != extractor.kind(fresh);
        if has_other_kind || self.kind && extractor.kind(fresh).is_some() {
            event.kind.clone_from(&fresh.kind);
        }
        let time = |event| extractor.time(event, &mut RepeatedHour::default());
        let has_other_time = has_other_cells && time(stored) != time(fresh);
        if has_other_time || self.time && (fresh.time.is_some() || extractor.clocks.is_empty()) {
            event.time = fresh.time;
        }
        (has_other_cells || event != *stored).then_some(event)
    }
}

/// Gathers the events that must replace stored ones, and then replaces them all at once.
pub(crate) struct Corrector<'a> {
    target: &'a IndexTarget,
    explicit: &'a ExplicitSettings,
    corrections: Option<Corrections>,
    /// The numbers of the events that they replace.
    numbers: HashSet<u32>,
    /// The digests of the rows that are no longer open.
    closed: HashSet<EventId>,
}

impl<'a> Corrector<'a> {
    pub(crate) fn new(target: &'a IndexTarget, explicit: &'a ExplicitSettings) -> Self {
        Self {
            target,
            explicit,
            corrections: None,
            numbers: HashSet::new(),
            closed: HashSet::new(),
        }
    }

    pub(crate) fn count(&self) -> u64 {
        self.numbers.len() as u64
    }

    /// Takes the digest of a row that had no line break, and what replaces it if it was half written.
    pub(crate) fn close_open_row(
        &mut self,
        digest: EventId,
        whole: Option<(u32, Event)>,
    ) -> Result<()> {
        self.closed.insert(digest);
        whole.map_or(Ok(()), |(number, event)| self.push(number, &event))
    }

    /// Reads one file again, after the rows that `digest` stands for.
    pub(crate) async fn compare(
        &mut self,
        source: &Log,
        extractor: &RoleExtractor,
        digest: EventId,
    ) -> Result<()> {
        let mut rows = Rows::new(source, extractor, digest);
        while let Some(batch) = rows.next().await? {
            for row in &batch {
                for (number, stored) in
                    self.target.with_writer(|writer| stored_events(writer, row, extractor))?
                {
                    if is_comparable(source, &stored, row)
                        && let Some(event) = self.explicit.corrected(&stored, row, extractor)
                    {
                        self.push(number, &event)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, number: u32, event: &Event) -> Result<()> {
        let corrections = match &mut self.corrections {
            Some(corrections) => corrections,
            none => none.insert(Corrections::new(self.target.index())?),
        };
        if self.numbers.insert(number) {
            corrections.push(number, event)?;
        }
        Ok(())
    }

    /// Returns how many events it has replaced.
    pub(crate) async fn apply(self) -> Result<u64> {
        let (count, target) = (self.count(), self.target.clone());
        let Self { corrections, closed, .. } = self;
        if corrections.is_none() && closed.is_empty() {
            return Ok(0);
        }
        let apply = move |writer: &mut Writer| {
            corrections.map_or(Ok(()), |corrections| writer.correct(&corrections))?;
            writer.update_sources(|sources| {
                sources.open_rows.retain(|row| !closed.contains(&row.digest))
            })
        };
        spawned_blocking(move || target.with_writer(apply)).await??;
        Ok(count)
    }
}

/// A warning for each column that `log` derives in another way than the index did `before`.
pub(crate) fn other_derivations(before: &Reading, log: &Log) -> Vec<String> {
    let is_changed = |(name, sql): &&(String, String)| {
        let now: Vec<_> = log.derivations().filter(|(other, _)| other == name).collect();
        !now.is_empty() && now.iter().all(|(_, other)| other != sql)
    };
    let warning = |(name, sql): &(String, String)| {
        format!(
            "events that this run has not read keep {name:?} as {}; to correct them, index their \
             logs again with this --derive",
            sql.trim()
        )
    };
    before.derived.iter().filter(is_changed).map(warning).collect()
}

/// The events that are stored for a row, with their numbers. Where several logs start with it, they are
/// those of the files of its name, or else the first.
fn stored_events(
    writer: &mut Writer,
    row: &Row,
    extractor: &RoleExtractor,
) -> unbraid_search::Result<Vec<(u32, Event)>> {
    let mut numbers = copies(writer, row.previous, row.digest);
    let is_by_place = !numbers.is_empty();
    if !is_by_place {
        numbers.extend(extractor.id(&row.event).and_then(|id| writer.number(id)));
    }
    let mut events = Vec::new();
    for number in numbers {
        events.extend(writer.event(number)?.map(|event| (number, event)));
    }
    // Another row may declare the same id.
    events.retain(|(_, event)| {
        is_by_place || content(event, row.cells) == content(&row.event, row.cells)
    });
    let is_own = |(_, event): &(u32, Event)| event.source == row.event.source;
    if events.iter().any(is_own) {
        events.retain(is_own)
    } else {
        events.truncate(1)
    }
    Ok(events)
}

/// What is derived from the name of a file stays as it is when the file is renamed.
fn is_comparable(log: &Log, stored: &Event, row: &Row) -> bool {
    stored.source == row.event.source || !log.is_input(log.source())
}

fn texts<'a>(event: &'a Event, name: &'a str) -> impl Iterator<Item = &'a str> {
    event.attributes().filter(move |cell| cell.name == name).map(|cell| cell.text)
}
