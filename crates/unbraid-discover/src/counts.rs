//! What is kept of how often the values of a column occur. The counts of shards add up to those of the log.

use std::cmp::Reverse;
use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use prefetch_index::prefetch_index;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::AttributeId;
use unbraid_core::bits::{AHEAD, BitSet};
use unbraid_core::cases::{EventColumn, Events};
use xxhash_rust::xxh3::xxh3_64;

use crate::placeholder::{may_be_word, usual_texts};

/// So many of a column's commonest values may be placeholders.
pub(crate) const COMMONEST: usize = 8;
/// So many of its values show its form,
const EXAMPLES: usize = 200;
/// and so many how often a value occurs.
const COUNTED: usize = 10_000;

static USUAL: LazyLock<HashSet<u64>> =
    LazyLock::new(|| usual_texts().map(|text| lot(text.as_bytes())).collect());
static AFTER_ZERO: LazyLock<[u64; 3]> = LazyLock::new(|| [b"1", b"2", b"3"].map(|text| lot(text)));
/// The tops of all those lots, which rule out nearly every other at little cost.
static TOPS: LazyLock<BitSet> =
    LazyLock::new(|| BitSet::new(1 << 16, USUAL.iter().chain(&*AFTER_ZERO).copied().map(top)));

fn top(lot: u64) -> u32 {
    (lot >> 48) as u32
}

/// The lot of a value, by which it is also known. The lowest bit tells whether it may be a word.
#[inline]
pub(crate) fn lot(text: &[u8]) -> u64 {
    xxh3_64(text) & !1 | u64::from(may_be_word(text))
}

/// A value with its cells.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Counted<V> {
    pub(crate) lot: u64,
    pub(crate) cells: u32,
    pub(crate) value: V,
}

impl<V> Counted<V> {
    fn is_word(&self) -> bool {
        self.lot & 1 == 1
    }

    fn rank(&self) -> (Reverse<u32>, u64) {
        (Reverse(self.cells), self.lot)
    }
}

/// For some or all values of a column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ValueCounts<V = String> {
    /// Those whose texts may be needed.
    noted: Vec<Counted<V>>,
    /// The lowest lots, each with its cells.
    lowest: Vec<(u64, u32)>,
    pub(crate) cells: u64,
    pub(crate) distinct: usize,
    /// How many may be words.
    pub(crate) words: usize,
}

impl ValueCounts<u32> {
    pub(crate) fn new(all: impl Iterator<Item = Counted<u32>> + Clone) -> Self {
        let (mut counts, mut words, tops) = (Self::default(), Vec::new(), &*TOPS);
        let note = |it: &Counted<u32>| {
            counts.cells += u64::from(it.cells);
            counts.distinct += 1;
            counts.words += usize::from(it.is_word());
            if it.is_word() && counts.words <= COMMONEST {
                words.push(*it);
            }
            if tops.has(top(it.lot)) && (USUAL.contains(&it.lot) || AFTER_ZERO.contains(&it.lot)) {
                counts.noted.push(*it);
            }
        };
        let commonest =
            all.clone().inspect(note).k_smallest_relaxed_by_key(COMMONEST, Counted::rank);
        let lowest = Vec::from_iter(all.k_smallest_relaxed_by_key(COUNTED, |it| it.lot));
        counts.noted.extend(commonest.chain(words).chain(lowest.iter().take(EXAMPLES).copied()));
        counts.noted = counts.noted.into_iter().unique_by(|it| it.lot).collect();
        counts.lowest = lowest.iter().map(|it| (it.lot, it.cells)).collect();
        counts
    }

    /// Those whose texts it needs.
    pub(crate) fn values(&self) -> impl Iterator<Item = u32> {
        self.noted.iter().map(|it| it.value)
    }

    pub(crate) fn with_texts(self, texts: &HashMap<u32, String>) -> ValueCounts {
        let Self { noted, lowest, cells, distinct, words } = self;
        let with_text =
            |Counted { lot, cells, value }| Counted { lot, cells, value: texts[&value].clone() };
        ValueCounts {
            noted: noted.into_iter().map(with_text).collect(),
            lowest,
            cells,
            distinct,
            words,
        }
    }
}

impl ValueCounts {
    /// One for each of these columns. `lots` has that of each value.
    pub(crate) fn all(events: &Events, lots: &[u64], attributes: &[AttributeId]) -> Vec<Self> {
        // A column takes the scratch space that an earlier one has left.
        let spare = Mutex::new(Vec::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let counts = |&id| {
            let mut scratch: Vec<_> = spare().pop().unwrap_or_default();
            scratch.resize(lots.len(), 0);
            let counts = count(events.track(id), lots, &mut scratch);
            spare().push(scratch);
            counts
        };
        let all: Vec<_> = attributes.par_iter().with_max_len(1).map(counts).collect();
        let texts = events.texts(all.iter().flat_map(ValueCounts::values));
        all.into_iter().map(|counts| counts.with_texts(&texts)).collect()
    }

    /// Adds those of other values.
    pub(crate) fn add(&mut self, other: Self) {
        self.noted.extend(other.noted);
        self.lowest = self.lowest.drain(..).merge(other.lowest).take(COUNTED).collect();
        self.cells += other.cells;
        self.distinct += other.distinct;
        self.words += other.words;

        let last_example = self.lowest.get(EXAMPLES - 1).map_or(u64::MAX, |it| it.0);
        let suspects = HashSet::from_iter(self.ranked_suspects().map(|it| it.lot));
        self.noted.retain(|Counted { lot, .. }| {
            *lot <= last_example || suspects.contains(lot) || AFTER_ZERO.contains(lot)
        });
    }

    /// The values that may be placeholders, with their cells: the commonest few, the usual ones, and any few words that repeat.
    pub(crate) fn suspects(&self) -> Vec<(&str, u32)> {
        self.ranked_suspects().map(|it| (it.value.as_str(), it.cells)).collect()
    }

    fn ranked_suspects(&self) -> impl Iterator<Item = &Counted<String>> {
        let is_suspect = |(rank, it): &(usize, &Counted<String>)| {
            *rank < COMMONEST
                || USUAL.contains(&it.lot)
                || it.is_word() && it.cells > 1 && self.words <= COMMONEST
        };
        let ranked = self.noted.iter().sorted_by_key(|it| it.rank()).enumerate();
        ranked.filter(is_suspect).map(|(_, it)| it)
    }

    /// Some values at random, `but` none of these.
    pub(crate) fn examples(&self, but: &[(&str, u32)]) -> Vec<&str> {
        let lowest = self.noted.iter().k_smallest_by_key(EXAMPLES, |it| it.lot);
        let texts = lowest.map(|it| it.value.as_str());
        texts.filter(|text| but.iter().all(|other| other.0 != *text)).collect()
    }

    /// The 90th and the 99th percentile of the cells of a value.
    pub(crate) fn percentiles(&self) -> [u32; 2] {
        let cells = Vec::from_iter(self.lowest.iter().map(|it| it.1).sorted_unstable());
        [90, 99].map(|at| cells.get(cells.len() * at / 100).copied().unwrap_or(0))
    }

    /// Whether it has the numbers that follow 0.
    pub(crate) fn counts_from_zero(&self) -> bool {
        AFTER_ZERO.iter().all(|&lot| self.noted.iter().any(|it| it.lot == lot))
    }
}

/// Counts the values of a column. `scratch` is zeros before and after.
fn count(track: &EventColumn, lots: &[u64], scratch: &mut [u32]) -> ValueCounts<u32> {
    let values = track.values();
    for (at, &value) in values.iter().enumerate() {
        values.get(at + AHEAD).inspect(|&&later| prefetch_index(&*scratch, later as usize));
        scratch[value as usize] += 1;
    }
    let held = BitSet::new(lots.len(), values.iter().copied());
    let counted =
        |value| Counted { lot: lots[value as usize], cells: scratch[value as usize], value };
    let counts = ValueCounts::new(held.iter().map(counted));
    held.iter().for_each(|value| scratch[value as usize] = 0);
    counts
}
