//! The driver's side. It sees the sizes of shuffle files, and never a record.

use std::collections::BTreeMap;
use std::ops::Range;

use super::nodes::Nodes;
use super::shuffle_file::{Kind, ShuffleFile, ShuffleReader};
use super::{
    CaseTally, Delivery, Exchange, NODE_BYTES, Receipt, SplitLayout, Step, TableShare, Task,
};

/// Tasks that may run side by side.
#[derive(Debug)]
pub struct Round {
    /// What they do.
    pub step: Step,
    /// The tasks.
    pub tasks: Vec<Task>,
    /// The shuffle files that no later round reads.
    pub spent: Vec<String>,
}

/// Plans the rounds of one rule, each from the shuffle files that are waiting.
#[derive(Debug)]
pub struct Contraction {
    shape: SplitLayout,
    waiting: BTreeMap<(Kind, usize), Vec<ShuffleFile>>,
    /// For each level so far, the ranges of each span.
    spans: Vec<Vec<Range<usize>>>,
    tally: CaseTally,
}

impl Contraction {
    /// It must first receive the receipts of the [`Scatter`](super::Scatter)s.
    pub fn new(shape: SplitLayout) -> Self {
        Self { shape, waiting: BTreeMap::new(), spans: Vec::new(), tally: CaseTally::default() }
    }

    /// Takes the receipt of one attempt at each task.
    pub fn receive(&mut self, Receipt { shuffle_files, tally }: Receipt) {
        self.tally.add(tally, self.shape.drawn);
        for shuffle_file in shuffle_files {
            self.tally.bytes += shuffle_file.starts.last().unwrap_or(&0);
            self.waiting
                .entry((shuffle_file.kind, shuffle_file.level))
                .or_default()
                .push(shuffle_file);
        }
    }

    /// The next round, once all receipts of the last have been received.
    pub fn next_round(&mut self) -> Option<Round> {
        let level_of = |kind| self.waiting.keys().rfind(|key| key.0 == kind).map(|key| key.1);
        let has_sides = self.tally.has_sides;
        let is_key = self.tally.cells == self.tally.non_null && !has_sides;
        let steps = [
            (
                Kind::Cells,
                if is_key { Step::Group } else { Step::Link },
                [Kind::Cells, Kind::Cells],
            ),
            (Kind::Halves, Step::Rename, [Kind::Names, Kind::Halves]),
            (Kind::Edges, Step::Contract, [Kind::Edges, Kind::Groups]),
            (Kind::Groups, Step::Contract, [Kind::Edges, Kind::Groups]),
            (Kind::Children, Step::Spread, [Kind::Cases, Kind::Children]),
        ];
        let (level, step, kinds) = steps
            .into_iter()
            .find_map(|(cause, step, kinds)| Some((level_of(cause)?, step, kinds)))?;
        let shuffle_files =
            kinds.map(|kind| self.waiting.remove(&(kind, level)).unwrap_or_default());
        if step == Step::Contract {
            self.spans.push(self.divide(level, &shuffle_files[1]));
        }
        let slots = match step {
            Step::Link | Step::Group => {
                (0..self.shape.shards).map(|shard| shard..shard + 1).collect()
            }
            _ => self.spans[level].clone(),
        };
        let task = |slots| {
            let inboxes = shuffle_files
                .each_ref()
                .map(|shuffle_files| ShuffleReader::new(shuffle_files, &slots));
            let has_work = !inboxes.iter().all(ShuffleReader::is_empty);
            has_work.then_some(Task { shape: self.shape, step, level, has_sides, slots, inboxes })
        };
        let tasks = slots.into_iter().filter_map(task).collect();
        Some(Round {
            step,
            tasks,
            spent: shuffle_files.into_iter().flatten().map(|file| file.name).collect(),
        })
    }

    /// Spans that are as long as a task can hold, given the groups of a level.
    fn divide(&self, level: usize, groups: &[ShuffleFile]) -> Vec<Range<usize>> {
        let (SplitLayout { width, memory, .. }, record) =
            (self.shape, 3 * self.shape.number_bytes());
        let (mut spans, mut used) = (Vec::<Range<usize>>::new(), 0);
        for at in 0..self.shape.ranges() {
            let bytes: u64 =
                groups.iter().map(|group| group.starts[at + 1] - group.starts[at]).sum();
            let nodes = if level == 0 { width } else { width.min(bytes / record as u64) };
            let needed = nodes * NODE_BYTES + Nodes::bytes(width);
            match spans.last_mut() {
                Some(span) if used + needed <= memory => (span.end, used) = (at + 1, used + needed),
                _ => {
                    spans.push(at..at + 1);
                    used = needed;
                }
            }
        }
        spans
    }

    /// What has been counted, which is all once there is no next round.
    pub fn tally(&self) -> &CaseTally {
        &self.tally
    }

    /// Where the cases of these events are by then.
    pub fn delivery(&self, events: Range<u64>) -> Delivery {
        let width = self.shape.width;
        let ranges = (events.start / width) as usize..events.end.div_ceil(width) as usize;
        let shuffle_files = self.waiting.get(&(Kind::Cases, 0)).map_or(&[][..], Vec::as_slice);
        Delivery { shape: self.shape, events, incoming: ShuffleReader::new(shuffle_files, &ranges) }
    }

    /// The case of every event by then, and what has been counted.
    pub fn into_cases(mut self) -> (Exchange, CaseTally) {
        let shuffle_files = self.waiting.remove(&(Kind::Cases, 0)).unwrap_or_default();
        (Exchange { shape: self.shape, shuffle_files }, self.tally)
    }

    /// The contingency table, once it has received what each delivery gave on being [crossed](Delivery::cross).
    pub fn table_shares(&self) -> impl Iterator<Item = TableShare> {
        let files = self.waiting.get(&(Kind::Crossings, 0)).map_or(&[][..], Vec::as_slice);
        let share = |at| TableShare {
            shape: self.shape,
            incoming: ShuffleReader::new(files, &(at..at + 1)),
        };
        (0..self.shape.ranges()).map(share)
    }

    /// The deliveries of all events, in shares that a task can hold.
    pub fn deliveries(&self) -> impl Iterator<Item = Delivery> {
        (0..self.shape.ranges()).map(|at| self.delivery(self.shape.events_in(&(at..at + 1))))
    }
}
