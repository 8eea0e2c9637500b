//! One attribute of a whole log.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::bits::{RankedSet, ones};
use crate::verify::Cells;
use crate::{Error, Result};

const RUN_WORDS: usize = 128;

/// An event with one of its values.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The number of the event.
    pub event: u32,
    /// The id of the value.
    pub value: u32,
}

/// The values of one attribute, in the order of their events. A null takes a bit and a half.
#[derive(Clone, Debug, Default)]
pub struct EventColumn {
    /// The events that have a value.
    present: RankedSet,
    values: Vec<u32>,
    /// For a list, where the values of each of those events start, and then their end.
    starts: Option<Vec<u32>>,
}

impl EventColumn {
    /// Joins batches, which are in order and know the number of their first event.
    pub(super) fn new(batches: Vec<Cells>, events: usize) -> Result<Self> {
        let cells = batches.iter().map(|batch| batch.values.len()).sum();
        u32::try_from(cells).map_err(|_| Error::Capacity("values in a column"))?;
        // A batch may end with a word that is partly past the last event.
        let mut all = vec![0; events.div_ceil(64) + 1];
        let mut track = Self {
            values: Vec::with_capacity(cells),
            starts: batches.iter().any(|batch| batch.lengths.is_some()).then(|| vec![0]),
            present: RankedSet::default(),
        };
        for Cells { first_event, present, values, lengths } in batches {
            let (first, shift) = (first_event as usize / 64, first_event % 64);
            let words = all.get_mut(first..=first + present.len());
            let words = words.ok_or(Error::DamagedBlock)?;
            for (at, word) in present.into_iter().enumerate() {
                let moved = u128::from(word) << shift;
                words[at] |= moved as u64;
                words[at + 1] |= (moved >> 64) as u64;
            }
            if let Some(starts) = &mut track.starts {
                let mut end = track.values.len() as u32;
                starts.extend(lengths.ok_or(Error::DamagedBlock)?.into_iter().map(|length| {
                    end += length;
                    end
                }));
            }
            track.values.extend(values.into_iter().map(|id| id.0));
        }
        Ok(Self { present: RankedSet::new(all), ..track })
    }

    /// For so many events, of which some have one of these cells.
    pub(super) fn of_cells(cells: impl Iterator<Item = Cell>, events: usize) -> Self {
        let mut present = vec![0; events.div_ceil(64) + 1];
        let mark = |cell: &Cell| present[cell.event as usize / 64] |= 1 << (cell.event % 64);
        let values = cells.inspect(mark).map(|cell| cell.value).collect();
        Self { present: RankedSet::new(present), values, starts: None }
    }

    /// With one value for each event.
    pub(super) fn full(values: Vec<u32>) -> Self {
        let mut present = vec![u64::MAX; values.len() / 64];
        present.extend([(1 << (values.len() % 64)) - 1, 0]);
        Self { present: RankedSet::new(present), values, starts: None }
    }

    /// Whether an event may have several values.
    pub fn is_list(&self) -> bool {
        self.starts.is_some()
    }

    /// Every value, as often as it occurs.
    pub fn values(&self) -> &[u32] {
        &self.values
    }

    /// The values of one event.
    #[inline]
    pub fn of(&self, event: u32) -> &[u32] {
        self.present.rank(event as usize).map_or(&[], |nth| self.nth(nth as usize))
    }

    /// The value of each of these events; of a list, the first. No branch depends on whether an event has one, so
    /// that their cache misses overlap.
    pub fn first_values(&self, events: &[u32]) -> Vec<Option<u32>> {
        if self.values.is_empty() {
            return vec![None; events.len()];
        }
        let mut firsts =
            Vec::from_iter(events.iter().map(|&event| self.present.rank(event as usize)));
        for first in &mut firsts {
            let value = self.values[self.start(first.unwrap_or(0) as usize)];
            *first = select_unpredictable(first.is_some(), Some(value), None);
        }
        firsts
    }

    /// The values of the nth event that has any.
    #[inline]
    fn nth(&self, nth: usize) -> &[u32] {
        match &self.starts {
            None => &self.values[nth..=nth],
            Some(starts) => &self.values[starts[nth] as usize..starts[nth + 1] as usize],
        }
    }

    /// A bit for each event, set if it has a value.
    pub(super) fn present(&self) -> &[u64] {
        self.present.words()
    }

    /// Visits every cell, in the order of the events.
    #[inline]
    pub fn for_each(&self, visit: impl FnMut(Cell)) {
        self.for_each_in(0..self.present().len(), visit);
    }

    #[inline(always)]
    fn for_each_in(&self, words: Range<usize>, mut visit: impl FnMut(Cell)) {
        let (mut nth, values) = (self.present.before(words.start), &self.values[..]);
        for (&word, at) in self.present()[words.clone()].iter().zip(words) {
            for event in ones(word).map(|bit| (64 * at + bit) as u32) {
                match self.starts {
                    None => visit(Cell { event, value: values[nth] }),
                    Some(_) => self.nth(nth).iter().for_each(|&value| visit(Cell { event, value })),
                }
                nth += 1;
            }
        }
    }

    /// The number of its runs of consecutive events, whose cells fit the cache.
    pub(super) fn runs(&self) -> usize {
        self.present().len().div_ceil(RUN_WORDS)
    }

    /// Replaces `cells` by those of one run whose value is `wanted`, with no branch on that. A run past the end has none.
    #[inline]
    pub(super) fn run(&self, run: usize, cells: &mut Vec<Cell>, wanted: impl Fn(u32) -> bool) {
        let words = [run, run + 1].map(|run| self.present().len().min(run * RUN_WORDS));
        let [first, end] = words.map(|word| self.start(self.present.before(word)));
        cells.resize(end - first, Cell { event: 0, value: 0 });
        let (places, mut kept) = (&mut cells[..], 0);
        self.for_each_in(words[0]..words[1], |cell| {
            places[kept] = cell;
            kept += usize::from(wanted(cell.value));
        });
        cells.truncate(kept);
    }

    /// Where the values start of the nth event that has any.
    #[inline]
    fn start(&self, nth: usize) -> usize {
        self.starts.as_ref().map_or(nth, |starts| starts[nth] as usize)
    }

    /// The same events, with the value that `map` gives each cell, if any.
    pub(super) fn filter_map(&self, mut map: impl FnMut(Cell) -> Option<u32>) -> Self {
        let mut present = vec![0; self.present().len()];
        let mut kept = Self { starts: self.is_list().then(Vec::new), ..Self::default() };
        self.for_each(|cell @ Cell { event, .. }| {
            if let Some(value) = map(cell) {
                let (word, bit) = (&mut present[event as usize / 64], 1 << (event % 64));
                if let Some(starts) = kept.starts.as_mut().filter(|_| *word & bit == 0) {
                    starts.push(kept.values.len() as u32);
                }
                *word |= bit;
                kept.values.push(value);
            }
        });
        kept.starts.iter_mut().for_each(|starts| starts.push(kept.values.len() as u32));
        Self { present: RankedSet::new(present), ..kept }
    }
}
