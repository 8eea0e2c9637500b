//! The sender and the receiver.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Events, TimeTally};
use crate::receiver::{allocated, pack};
use crate::verify::{C2mb, Encoded};
use crate::{Column, MemoryQuota, Receiver, Result};

/// Where an event is. Its number is known only once the splits before it have been counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The number of its split.
    pub split: u32,
    /// Its row in that split.
    pub row: u32,
}

impl From<Position> for u64 {
    fn from(Position { split, row }: Position) -> Self {
        Self::from(split) << 32 | Self::from(row)
    }
}

impl From<u64> for Position {
    fn from(packed: u64) -> Self {
        Self { split: (packed >> 32) as u32, row: packed as u32 }
    }
}

/// The times of a batch.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Times {
    /// For each event, microseconds since 1970 or [`NO_TIME`](super::NO_TIME). Empty if the times
    /// are only counted.
    pub micros: Vec<i64>,
    /// How their texts parsed.
    pub tally: TimeTally,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) rows: u32,
    pub(super) times: Times,
}

#[derive(Serialize, Deserialize)]
struct EventBlock<'a> {
    batch: Option<(Position, Batch)>,
    /// A block for the C²MB, in which an event's number is its position.
    #[serde(borrow, with = "serde_bytes")]
    messages: &'a [u8],
}

/// Packs a batch of `rows` events that starts at `first`.
pub fn pack_events(
    first: Position,
    rows: usize,
    columns: &[Column<'_>],
    times: Times,
) -> Result<Vec<u8>> {
    let attributes = columns.iter().map(Column::attribute);
    let messages = &Encoded::new(first.into(), columns).block(0, attributes)?;
    pack(&EventBlock { batch: Some((first, Batch { rows: rows as u32, times })), messages })
}

/// Receives the blocks of [`pack_events`].
#[derive(Debug, Default)]
pub struct CaseBuffer {
    cells: C2mb,
    batches: BTreeMap<Position, Batch>,
    time_bytes: usize,
}

impl CaseBuffer {
    /// Numbers the events, and empties the buffer. `first_splits` has the first split of each file,
    /// unless a first pass has settled which columns lose a `.0`.
    pub fn finish(&mut self, first_splits: Option<&[u32]>) -> Result<Events> {
        if let Some(first_splits) = first_splits {
            let starts = first_splits.iter().map(|&split| Position { split, row: 0 }.into());
            self.cells.drop_point_zero(&starts.collect::<Vec<_>>());
        }
        let batches = self.take_batches();
        Events::new(&mut self.cells, batches)
    }

    fn take_batches(&mut self) -> BTreeMap<Position, Batch> {
        self.time_bytes = 0;
        std::mem::take(&mut self.batches)
    }
}

impl Receiver for CaseBuffer {
    fn within(room: MemoryQuota) -> Self {
        Self { cells: C2mb::within(room), ..Self::default() }
    }

    fn absorb(&mut self, block: &[u8]) -> Result<()> {
        let EventBlock { batch, messages } = postcard::from_bytes(block)?;
        self.time_bytes += batch.as_ref().map_or(0, |(_, batch)| allocated(&batch.times.micros));
        self.batches.extend(batch);
        if messages.is_empty() { Ok(()) } else { self.cells.absorb(messages) }
    }

    fn spill(&mut self) -> Result<Vec<Vec<u8>>> {
        let batches = self.take_batches();
        let batches = batches
            .into_iter()
            .map(|batch| pack(&EventBlock { batch: Some(batch), messages: &[] }));
        let cells = self.cells.spill()?.into_iter();
        batches
            .chain(cells.map(|cell| pack(&EventBlock { batch: None, messages: &cell })))
            .collect()
    }

    fn size(&self) -> usize {
        self.cells.size() + self.time_bytes
    }
}
