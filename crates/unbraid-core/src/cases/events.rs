//! A whole log's cells, by the number of their event.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::buffer::Batch;
use super::{Cases, NO_CASE, Position, TimeTally, gaps, link};
use crate::bits::ones;
use crate::interner::Interner;
use crate::verify::{C2mb, Cells};
use crate::{AttributeId, CaseRule, Error, Result};

/// An event with one of its values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub(super) event: u32,
    pub(super) value: u32,
}

/// What a [`CaseBuffer`](super::CaseBuffer) received.
#[derive(Debug)]
pub struct Events {
    pub(super) values: Interner,
    /// Batches in order, each of which knows the number of its first event.
    columns: BTreeMap<AttributeId, Vec<Cells>>,
    splits: Vec<(u32, Range<usize>)>,
    micros: Vec<i64>,
    tally: TimeTally,
}

impl Events {
    pub(super) fn new(cells: C2mb, batches: BTreeMap<Position, Batch>) -> Result<Self> {
        let (values, columns) = cells.into_parts();
        let (splits, micros, tally) = Default::default();
        let mut events = Self { values, columns, splits, micros, tally };
        let mut first_event = BTreeMap::new();
        for (position, Batch { rows, times }) in batches {
            let start = events.count();
            first_event.insert(u64::from(position), start as u64);
            match events.splits.last_mut() {
                Some((split, range)) if *split == position.split => range.end += rows as usize,
                _ => events.splits.push((position.split, start..start + rows as usize)),
            }
            events.micros.extend(times.micros);
            let (total, batch) = (&mut events.tally, times.tally);
            total.parsed += batch.parsed;
            total.failed += batch.failed;
            total.checksum = total.checksum.wrapping_add(batch.checksum);
            total.example = total.example.take().or(batch.example);
        }
        if events.count() >= NO_CASE as usize {
            return Err(Error::Capacity("events"));
        }
        for cells in events.columns.values_mut().flatten() {
            cells.first_event = *first_event.get(&cells.first_event).ok_or(Error::DamagedBlock)?;
        }
        Ok(events)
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
        let mut cases = link::cases(self, rule)?;
        if let Some(gap) = max_gap {
            if self.micros.len() != self.count() {
                return Err(Error::DamagedBlock);
            }
            gaps::split(&mut cases, &self.micros, gap);
        }
        Ok(cases)
    }

    /// The place of each event in the order of an attribute: as numbers if all its values are, and
    /// else as text. Ties keep their input order, and events with no value come last.
    pub fn ranks(&self, order: AttributeId) -> Vec<u32> {
        let cells = self.cells(order);
        let mut place = vec![u32::MAX; self.values.len()];
        cells.iter().for_each(|cell| place[cell.value as usize] = 0);
        let mut used = Vec::new();
        self.values.for_each(|id, text| {
            if place[id.index()] == 0 {
                let number = str::from_utf8(text).ok().and_then(|it| it.parse::<f64>().ok());
                used.push((number, text.to_vec(), id.index()));
            }
        });
        let numeric = used.iter().all(|(number, ..)| number.is_some());
        used.sort_unstable_by(|a, b| {
            // A float cannot tell long integers apart, and their digits can.
            let by_number = a.0.zip(b.0).filter(|_| numeric).map(|(a, b)| a.total_cmp(&b));
            by_number.unwrap_or(Ordering::Equal).then_with(|| a.1.cmp(&b.1))
        });
        (0..).zip(used).for_each(|(at, (.., id))| place[id] = at);

        let mut sorted: Vec<_> = (0..self.count() as u32).map(|event| (u32::MAX, event)).collect();
        cells.iter().for_each(|cell| sorted[cell.event as usize].0 = place[cell.value as usize]);
        sorted.sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        (0..).zip(sorted).for_each(|(rank, (_, event))| ranks[event as usize] = rank);
        ranks
    }

    /// The values of an attribute, in the order of their events.
    pub(super) fn cells(&self, attribute: AttributeId) -> Vec<Cell> {
        let batches = self.columns.get(&attribute).map_or(&[][..], Vec::as_slice);
        let mut cells = Vec::with_capacity(batches.iter().map(|it| it.values.len()).sum());
        for Cells { first_event, present, values, lengths } in batches {
            let words = (*first_event as usize..).step_by(64).zip(present);
            let events = words.flat_map(|(first, &word)| ones(word).map(move |bit| first + bit));
            let cell = |(event, value): (usize, &crate::interner::ValueId)| Cell {
                event: event as u32,
                value: value.0,
            };
            match lengths {
                None => cells.extend(events.zip(values).map(cell)),
                Some(lengths) => {
                    let repeat = |(event, &length)| std::iter::repeat_n(event, length as usize);
                    cells.extend(events.zip(lengths).flat_map(repeat).zip(values).map(cell));
                }
            }
        }
        cells
    }
}
