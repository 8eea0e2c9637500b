//! A whole log's cells, by the number of their event.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;
use rayon::prelude::*;

use super::buffer::Batch;
use super::{
    Attached, Cases, Cell, EventColumn, Forest, Holders, NO_CASE, Position, TimeTally, attach, gaps,
};
use crate::texts::TextWriter;
use crate::values::{ValueId, Values};
use crate::verify::{C2mb, Cells};
use crate::{AttributeId, CaseRule, Error, Result, Term};

/// What a [`CaseBuffer`](super::CaseBuffer) received.
#[derive(Debug)]
pub struct Events {
    /// Their ids depend on the order in which blocks arrived, so no result may depend on them.
    values: Values,
    tracks: BTreeMap<AttributeId, EventColumn>,
    splits: Vec<(u32, Range<usize>)>,
    micros: Vec<i64>,
    tally: TimeTally,
}

impl Events {
    pub(super) fn new(cells: &mut C2mb, batches: BTreeMap<Position, Batch>) -> Result<Self> {
        let (values, columns) = cells.take_parts(true)?;
        let (tracks, splits, micros, tally) = Default::default();
        let mut events = Self { values, tracks, splits, micros, tally };
        let (mut first_event, mut micros) = (BTreeMap::new(), Vec::new());
        for (position, Batch { rows, times }) in batches {
            let start = events.count();
            first_event.insert(u64::from(position), start as u64);
            match events.splits.last_mut() {
                Some((split, range)) if *split == position.split => range.end += rows as usize,
                _ => events.splits.push((position.split, start..start + rows as usize)),
            }
            micros.push(times.micros);
            events.tally.add(times.tally);
        }
        if events.count() >= NO_CASE as usize {
            return Err(Error::Capacity("events"));
        }
        let track = |(attribute, mut batches): (AttributeId, Vec<Cells>)| {
            for cells in &mut batches {
                cells.first_event =
                    *first_event.get(&cells.first_event).ok_or(Error::DamagedBlock)?;
            }
            Ok((attribute, EventColumn::new(batches, events.count())?))
        };
        let join = || {
            let mut all = Vec::with_capacity(micros.iter().map(Vec::len).sum());
            micros.into_iter().for_each(|batch| all.extend(batch));
            all
        };
        let (micros, tracks) =
            rayon::join(join, || columns.into_par_iter().map(track).collect::<Result<_>>());
        (events.micros, events.tracks) = (micros, tracks?);
        if events.micros.len() == events.count() {
            for time in events.tally.second_pass().0 {
                events.micros[time.event as usize] = time.instants[1];
            }
        }
        Ok(events)
    }

    /// Events at these times, with no attribute yet.
    pub fn at(micros: Vec<i64>) -> Result<Self> {
        if micros.len() >= NO_CASE as usize {
            return Err(Error::Capacity("events"));
        }
        let (values, tracks, tally) = Default::default();
        Ok(Self { values, tracks, splits: vec![(0, 0..micros.len())], micros, tally })
    }

    /// Gives some events, which come in ascending order, a value each in an attribute.
    pub fn set(&mut self, attribute: AttributeId, cells: impl Iterator<Item = Cell>) {
        self.tracks.insert(attribute, EventColumn::of_cells(cells, self.count()));
    }

    /// Gives every event its value in an attribute.
    pub fn set_all(&mut self, attribute: AttributeId, values: Vec<u32>) {
        self.tracks.insert(attribute, EventColumn::full(values));
    }

    pub(super) fn take_micros(&mut self) -> Vec<i64> {
        std::mem::take(&mut self.micros)
    }

    /// For each value, the integer that it is, or else `None`.
    pub fn integers(&self) -> Vec<Option<i64>> {
        self.map_values(|text| str::from_utf8(text).ok()?.parse().ok())
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.splits.last().map_or(0, |(_, events)| events.end)
    }

    /// Each split that has any events, with their numbers.
    pub fn splits(&self) -> &[(u32, Range<usize>)] {
        &self.splits
    }

    /// How their times parsed.
    pub fn time_tally(&self) -> &TimeTally {
        &self.tally
    }

    /// Their cases under `rule`, each split wherever more than `max_gap` passes with no event.
    pub fn cases(&self, rule: &CaseRule<AttributeId>, max_gap: Option<Duration>) -> Result<Cases> {
        Ok(self.attached(rule, max_gap)?.cases)
    }

    /// The same, with the events that several cases share.
    pub fn attached(
        &self,
        rule: &CaseRule<AttributeId>,
        max_gap: Option<Duration>,
    ) -> Result<Attached> {
        let mut all = Attached::from(self.joined(rule, max_gap)?);
        rule.attaching_terms().try_for_each(|term| all.attach(self, term))?;
        if rule.attaches() {
            all.keep_unattached(self, rule.attached());
            all.renumber();
        }
        Ok(all)
    }

    /// Their cases before any event is attached.
    pub fn joined(&self, rule: &CaseRule<AttributeId>, max_gap: Option<Duration>) -> Result<Cases> {
        let mut cases = match rule.leader() {
            Some(&attribute) => attach::for_each_value(self, attribute),
            None => self.linked(rule.terms())?,
        };
        if let Some(gap) = max_gap {
            if self.micros.len() != self.count() {
                return Err(Error::DamagedBlock);
            }
            gaps::split(&mut cases, &self.micros, gap);
        }
        Ok(cases)
    }

    fn linked(&self, terms: &[Term<AttributeId>]) -> Result<Cases> {
        let (mut forest, mut scratch) = (Forest::new(self.count()), Holders::default());
        terms.iter().try_for_each(|term| forest.add(self, term, &mut scratch).map(drop))?;
        drop(scratch);
        Ok(forest.into_cases())
    }

    /// The place of each event in the order of an attribute: as numbers if all its values are, and
    /// else as text. Ties keep their input order, and events with no value come last.
    pub fn ranks(&self, order: AttributeId) -> Vec<u32> {
        let track = self.track(order);
        let mut place = vec![u32::MAX; self.values.len()];
        track.for_each(|cell| place[cell.value as usize] = 0);
        let mut used = Vec::new();
        for (id, text) in self.values.iter().filter(|(id, _)| place[id.index()] == 0) {
            let number = str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
            used.push((number, text, id.index()));
        }
        let numeric = used.iter().all(|(number, ..)| number.is_some());
        used.sort_unstable_by(|a, b| {
            // A float cannot tell long integers apart, and their digits can.
            let by_number = a.0.zip(b.0).filter(|_| numeric).map(|(a, b)| a.total_cmp(&b));
            by_number.unwrap_or(Ordering::Equal).then_with(|| a.1.cmp(b.1))
        });
        (0..).zip(used).for_each(|(at, (.., id))| place[id] = at);

        let mut sorted: Vec<_> = (0..self.count() as u32).map(|event| (u32::MAX, event)).collect();
        track.for_each(|cell| sorted[cell.event as usize].0 = place[cell.value as usize]);
        sorted.par_sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        (0..).zip(sorted).for_each(|(rank, (_, event))| ranks[event as usize] = rank);
        ranks
    }

    /// The values of an attribute, which are none if it was not sent.
    pub fn track(&self, attribute: AttributeId) -> &EventColumn {
        static EMPTY: LazyLock<EventColumn> = LazyLock::new(EventColumn::default);
        self.tracks.get(&attribute).unwrap_or(&EMPTY)
    }

    /// Reads these few values of an attribute as null from now on, and gives what it was.
    pub fn forget(&mut self, attribute: AttributeId, values: &[u32]) -> EventColumn {
        let rest = self
            .track(attribute)
            .filter_map(|cell| Some(cell.value).filter(|value| !values.contains(value)));
        self.tracks.insert(attribute, rest).unwrap_or_default()
    }

    /// One more than the greatest value.
    pub fn distinct(&self) -> usize {
        self.values.len()
    }

    /// The time of each event, or nothing if the times were not sent.
    #[inline]
    pub fn micros(&self) -> &[i64] {
        &self.micros
    }

    /// The values of some texts, whether or not any event has them.
    pub fn values_of(&mut self, texts: impl Iterator<Item = String>) -> Result<Vec<u32>> {
        let mut packed = TextWriter::default();
        texts.for_each(|text| packed.push(text.as_bytes()));
        Ok(self.values.intern(&packed)?.into_iter().map(|id| id.0).collect())
    }

    /// The values, in any attribute, whose text is `wanted`.
    pub fn values_where(&self, wanted: impl Fn(&[u8]) -> bool + Sync) -> impl Iterator<Item = u32> {
        let values = self.values.par_iter().filter(|(_, text)| wanted(text));
        values.map(|(id, _)| id.0).collect::<Vec<_>>().into_iter()
    }

    /// What `map` makes of the text of each value, in their order.
    pub fn map_values<T: Clone + Default + Send>(&self, map: impl Fn(&[u8]) -> T + Sync) -> Vec<T> {
        self.values.map(map)
    }

    /// The text of every value, in order.
    pub(super) fn all_texts(&self) -> Vec<&[u8]> {
        let mut texts = Vec::with_capacity(self.values.len());
        texts.extend(self.values.iter().map(|(_, text)| text));
        texts
    }

    /// The texts of some values.
    pub fn texts(&self, values: impl IntoIterator<Item = u32>) -> HashMap<u32, String> {
        let mut wanted: Vec<_> = values.into_iter().map(ValueId).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let texts = self.values.among(&wanted);
        texts.map(|(id, text)| (id.0, String::from_utf8_lossy(text).into_owned())).collect()
    }
}
