//! The cases of a rule that is too large for one task.
//!
//! No task holds more than a fixed number of values or events, however the graph is shaped. Tasks
//! leave *shuffle files* of records for each other in a [`Store`], and run in rounds that a [`Contraction`]
//! plans.
//!
//! | Step | A task has | It gives |
//! |---|---|---|
//! | [`Scatter`] | splits of the log | each cell, to the shard of its value |
//! | link | a shard | an edge from each event to the last one that held its value |
//! | contract | a span of nodes | a new name for each node |
//! | rename | the same span | the edges between those names |
//! | spread | a span of names | the case of each node that took them |
//!
//! Contracting and renaming repeat until no edge is left. A task first joins what is connected within
//! its span. Each of those groups then takes the name of the node that comes first, in a random order,
//! among the ends of the edges that leave it. This is the randomised contraction of Bögeholz, Brand and
//! Todor (*In-database connected component analysis*). It leaves a constant share of the nodes in
//! expectation, so the rounds are logarithmic in the events. They end early once one task holds all.
//!
//! If no event has two cells, as under a key, each value is a case. One round then does it all.

mod contingency;
mod contract;
mod exchange;
mod link;
mod nodes;
mod rounds;
mod scatter;
mod shuffle_file;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::contingency::TableShare;
pub use self::exchange::{Exchange, Outbox, Parcel, Shard, ShardCell, ShardValues};
pub use self::rounds::{Contraction, Round};
pub use self::scatter::Scatter;
use self::shuffle_file::{ShuffleFile, ShuffleReader};
use crate::Result;
use crate::cases::Sizes;
use crate::random::lot;
use crate::verify::{Member, write_members};

/// What a task needs for each node of its span: a parent, a name, a first event and a size.
const NODE_BYTES: u64 = 28;
/// The same for a value, besides its text, when its table has just doubled.
const VALUE_BYTES: u64 = 80;

/// Storage that all tasks see.
pub trait Store {
    /// Keeps `bytes` under a new name.
    fn put(&self, bytes: Vec<u8>) -> io::Result<String>;

    /// A range of what was kept.
    fn get(&self, name: &str, range: Range<u64>) -> io::Result<Vec<u8>>;
}

/// How a rule is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplitLayout {
    events: u64,
    shards: usize,
    /// Records are addressed to ranges of so many events. A task's span is one range or more.
    width: u64,
    /// The bytes for a task's nodes or values.
    memory: u64,
    shuffle_file_bytes: usize,
    purpose: Purpose,
    /// So many cases are drawn.
    drawn: usize,
    /// Whether a number in a record has 64 bits.
    is_wide: bool,
}

/// What is wanted of a split rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// How large its instances are.
    Count,
    /// Also the instance of each correlated event.
    Members,
    /// The same for cases, which an event with a value and no partner has too.
    Labels,
}

impl SplitLayout {
    /// For tasks of `memory` bytes, and a rule with at most so many distinct `values`, which have so
    /// much `text`.
    pub fn new(events: u64, values: u64, text: u64, memory: u64, purpose: Purpose) -> Self {
        let shuffle_file_bytes = (memory / 48).clamp(1 << 20, 32 << 20) as usize;
        // The rest is for shuffle files on their way in and out.
        let memory = (memory / 4 * 3).clamp(2 * NODE_BYTES, NODE_BYTES << 31);
        let ranges = events.div_ceil(memory / (NODE_BYTES + 1)).max(1);
        let shards = (values * VALUE_BYTES + text).div_ceil(memory).max(1) as usize;
        // Each task's share of a shuffle file should be worth a read.
        let shuffle_file_bytes = shuffle_file_bytes.max(shards.max(ranges as usize) << 12);
        Self {
            events,
            shards,
            width: events.div_ceil(ranges).max(1),
            memory,
            shuffle_file_bytes,
            purpose,
            drawn: 0,
            is_wide: false,
        }
    }

    /// The same, if at least so many of the cases with the lowest [lots](crate::random::lot) are to be [known](CaseTally::drawn).
    pub fn drawing(self, cases: usize) -> Self {
        Self { drawn: cases, ..self }
    }

    /// The same for records whose numbers may be larger than those of events.
    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    /// Whether a task has room for so many `bytes`.
    pub fn holds(&self, bytes: usize) -> bool {
        bytes as u64 <= self.memory
    }

    /// The most tasks in one round.
    pub fn tasks(&self) -> usize {
        self.shards.max(self.ranges())
    }

    /// The ranges of events, which are the same for any rule of one log and one memory.
    pub fn ranges(&self) -> usize {
        self.events.div_ceil(self.width) as usize
    }

    fn events_in(&self, ranges: &Range<usize>) -> Range<u64> {
        ranges.start as u64 * self.width..self.events.min(ranges.end as u64 * self.width)
    }

    /// The bytes of a number in a record, which holds an event and two bits more.
    fn number_bytes(&self) -> usize {
        if self.is_wide { 8 } else { (self.events.max(1).ilog2() as usize + 3).div_ceil(8) }
    }
}

/// The work of one task in one round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    shape: SplitLayout,
    step: Step,
    /// How often the graph that it works on has been contracted.
    level: usize,
    /// As in the [`CaseTally`].
    has_sides: bool,
    /// Its shard, or the ranges of its span.
    slots: Range<usize>,
    inboxes: [ShuffleReader; 2],
}

/// What a round does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Turns cells into edges.
    Link,
    /// Turns cells into cases, where each value is one.
    Group,
    /// Gives nodes new names.
    Contract,
    /// Gives edges those names.
    Rename,
    /// Hands cases down to the nodes of the level before.
    Spread,
}

impl Task {
    /// Running it again leaves other shuffle files with the same records.
    pub fn run(&self, store: &dyn Store) -> Result<Receipt> {
        match self.step {
            Step::Link => link::link(self, store),
            Step::Group => link::group(self, store),
            Step::Contract => contract::contract(self, store),
            Step::Rename => contract::rename(self, store),
            Step::Spread => contract::spread(self, store),
        }
    }
}

/// What a task tells the driver.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    shuffle_files: Vec<ShuffleFile>,
    tally: CaseTally,
}

impl Receipt {
    /// The same from a task that has made whole `cases`, each with its first event and its size.
    pub fn with_cases(
        mut self,
        cases: impl Iterator<Item = [u64; 2]> + Clone,
        shape: SplitLayout,
    ) -> Self {
        self.tally.add_whole(cases, shape.drawn);
        self
    }
}

/// What has been counted of a split rule.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaseTally {
    /// The cells that were scattered.
    pub cells: u64,
    /// The events that had any.
    pub non_null: u64,
    /// Whether any was on one side of a reference, and so links only if its value is on the other side too.
    has_sides: bool,
    /// The bytes of all shuffle files.
    pub bytes: u64,
    /// For each size, the cases that have it and the first event of the first.
    by_size: BTreeMap<u64, (u64, u64)>,
    /// The first event and the size of some cases that have several.
    pub drawn: Vec<[u64; 2]>,
}

impl CaseTally {
    fn add_cases(&mut self, size: u64, cases: u64, first: u64) {
        let known = self.by_size.entry(size).or_insert((0, first));
        *known = (known.0 + cases, known.1.min(first));
    }

    /// Counts whole cases, each with its first event and its size, and draws so many.
    fn add_whole(&mut self, cases: impl Iterator<Item = [u64; 2]> + Clone, drawn: usize) {
        cases.clone().for_each(|[first, size]| self.add_cases(size, 1, first));
        self.draw(cases.filter(|case| case[1] > 1), drawn);
    }

    /// Keeps so many of those that are drawn and some more `cases`.
    fn draw(&mut self, cases: impl IntoIterator<Item = [u64; 2]>, drawn: usize) {
        let all = self.drawn.drain(..).chain(cases);
        self.drawn = all.k_smallest_relaxed_by_key(drawn, |case| lot(case[0] as u32)).collect();
    }

    fn add(&mut self, other: Self, drawn: usize) {
        self.cells += other.cells;
        self.non_null += other.non_null;
        self.has_sides |= other.has_sides;
        self.draw(other.drawn, drawn);
        other.by_size.into_iter().for_each(|(size, (n, first))| self.add_cases(size, n, first));
    }

    /// Each size with its cases, the least first.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u64)> {
        self.by_size.iter().map(|(&size, &(cases, _))| (size, cases))
    }

    /// How large the cases are.
    pub fn sizes(&self) -> Sizes {
        let counts = || self.counts();
        let (cases, mut seen) = (counts().map(|(_, cases)| cases).sum(), 0);
        let is_middle = |&(_, more): &(u64, u64)| {
            seen += more;
            2 * seen >= cases
        };
        let (&max, &(_, largest)) = self.by_size.last_key_value().unwrap_or((&0, &(0, 0)));
        Sizes {
            cases,
            events: counts().map(|(size, cases)| size * cases).sum(),
            single: self.by_size.get(&1).map_or(0, |size| size.0),
            min: counts().next().map_or(0, |size| size.0),
            median: counts().find(is_middle).map_or(0, |size| size.0),
            max,
            largest,
        }
    }
}

/// Where the cases of some consecutive events are, once the rounds are over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    shape: SplitLayout,
    events: Range<u64>,
    incoming: ShuffleReader,
}

impl Delivery {
    /// Those events.
    pub fn events(&self) -> Range<u64> {
        self.events.clone()
    }

    /// For each, the first event of its case, or `u64::MAX` if it has none.
    pub fn read(&self, store: &dyn Store) -> Result<Vec<u64>> {
        let mut cases = vec![u64::MAX; (self.events.end - self.events.start) as usize];
        self.incoming.read(&self.shape, store, |records: &[[u64; 2]]| {
            for [event, case] in records.iter().filter(|record| self.events.contains(&record[0])) {
                cases[(event - self.events.start) as usize] = *case;
            }
            Ok(())
        })?;
        Ok(cases)
    }

    /// The same as [`Verdict::members`](crate::verify::Verdict::members).
    pub fn members(&self, store: &dyn Store) -> Result<Vec<u8>> {
        let cases = self.events().zip(self.read(store)?).filter(|(_, label)| *label != u64::MAX);
        write_members(cases.map(|(event, instance)| Member { instance, event }))
    }
}

#[cfg(test)]
mod tests;
