//! Shuffle files for other work than a contraction, such as that of discovery.

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::link::read_cells;
use super::shuffle_file::{Kind, ShuffleFile, ShuffleReader, ShuffleWriter};
use super::{Delivery, Receipt, SplitLayout, Store};
use crate::bits::BitSet;
use crate::receiver::pack;
use crate::values::{Interner, ValueId};
use crate::{Error, Result};

/// Sends records of numbers to the ranges of a layout.
pub struct Outbox(ShuffleWriter);

impl Outbox {
    /// With nothing sent yet.
    pub fn new(shape: SplitLayout) -> Self {
        Self(ShuffleWriter::new(shape, 0, Kind::Cases))
    }

    /// Gives an event a number, which [`Delivery::read`] returns.
    #[inline]
    pub fn set(&mut self, store: &dyn Store, event: u32, number: u64) -> Result<()> {
        self.0.send(store, [event.into(), number])
    }

    /// Sends any record to a range, where [`Delivery::records`] has it.
    #[inline]
    pub fn send<const N: usize>(
        &mut self,
        store: &dyn Store,
        range: usize,
        record: [u64; N],
    ) -> Result<()> {
        self.0.send_to(store, range, record)
    }

    /// Stores what is left.
    pub fn finish(self, store: &dyn Store) -> Result<Receipt> {
        Ok(Receipt { shuffle_files: self.0.finish(store)?, ..Receipt::default() })
    }
}

/// All that some [`Outbox`]es or some [`Scatter`](super::Scatter)s have sent.
#[derive(Debug)]
pub struct Exchange {
    pub(super) shape: SplitLayout,
    pub(super) shuffle_files: Vec<ShuffleFile>,
}

impl Exchange {
    /// From the receipt of each.
    pub fn new(shape: SplitLayout, receipts: impl IntoIterator<Item = Receipt>) -> Self {
        let shuffle_files = receipts.into_iter().flat_map(|it| it.shuffle_files).collect();
        Self { shape, shuffle_files }
    }

    /// What an outbox has sent to each range.
    pub fn deliveries(&self) -> Vec<Delivery> {
        let delivery = |at: usize| Delivery {
            shape: self.shape,
            events: self.shape.events_in(&(at..at + 1)),
            incoming: ShuffleReader::new(&self.shuffle_files, &(at..at + 1)),
        };
        (0..self.shape.ranges()).map(delivery).collect()
    }

    /// What a scatter has sent to each shard.
    pub fn shards(&self) -> Vec<Shard> {
        let cells = |at: usize| ShuffleReader::new(&self.shuffle_files, &(at..at + 1));
        (0..self.shape.shards).map(|at| Shard { shape: self.shape, cells: cells(at) }).collect()
    }

    /// The names of its files.
    pub fn into_names(self) -> Vec<String> {
        self.shuffle_files.into_iter().map(|file| file.name).collect()
    }
}

impl Delivery {
    /// Visits its records of so many numbers each, in no order.
    pub fn records<const N: usize>(
        &self,
        store: &dyn Store,
        mut visit: impl FnMut(&[[u64; N]]),
    ) -> Result<()> {
        self.incoming.read(&self.shape, store, |records| {
            visit(records);
            Ok(())
        })
    }

    /// How many those are.
    pub fn count<const N: usize>(&self) -> usize {
        self.incoming.bytes() as usize / (N * self.shape.number_bytes())
    }
}

/// All the cells of some values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    shape: SplitLayout,
    cells: ShuffleReader,
}

/// A cell in a [`Shard`].
#[derive(Clone, Copy, Debug)]
pub struct ShardCell<'a> {
    /// Values are numbered from 0 as they first come, and alike in every visit.
    pub value: u32,
    /// The number of its event.
    pub event: u64,
    /// Its side of a reference.
    pub side: usize,
    pub(super) tagged: &'a [u8],
}

impl<'a> ShardCell<'a> {
    /// The cells that it stands for, if it was [sent as a count](super::Scatter::send_counts) and so has no event.
    pub fn count(&self) -> u32 {
        self.event as u32
    }

    /// The position of its term in the rule, and its text, if that term has one pair.
    pub fn term_and_text(&self) -> Result<(u32, &'a [u8])> {
        untagged(self.tagged)
    }
}

impl Shard {
    /// Visits every cell, in no order of their events.
    pub fn for_each(
        &self,
        store: &dyn Store,
        mut visit: impl FnMut(ShardCell<'_>) -> Result<()>,
    ) -> Result<ShardValues> {
        let mut values = Interner::default();
        read_cells(&self.shape, &self.cells, store, &mut values, |value, event, sides, tagged| {
            visit(ShardCell { value: value.0, event, side: (sides >> 1) as usize, tagged })
        })?;
        Ok(ShardValues(values))
    }
}

/// The values of a [`Shard`] that has been visited.
#[derive(Debug)]
pub struct ShardValues(Interner);

impl ShardValues {
    /// The text of each value that is `wanted`. Its term must have one pair.
    pub fn texts(&self, wanted: &BitSet) -> Result<HashMap<u32, String>> {
        let text = |(value, tagged): (ValueId, Vec<u8>)| {
            Ok((value.0, String::from_utf8_lossy(untagged(&tagged)?.1).into_owned()))
        };
        self.0.texts(|value| wanted.has(value.0)).map(text).collect()
    }
}

fn untagged(tagged: &[u8]) -> Result<(u32, &[u8])> {
    Ok(postcard::take_from_bytes(tagged)?)
}

/// A message that waits in a [`Store`], since it may be too large for a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    /// The name of its file.
    pub name: String,
    bytes: u64,
}

impl Parcel {
    /// Stores a `message`.
    pub fn new(store: &dyn Store, message: &impl Serialize) -> Result<Self> {
        let packed = pack(message)?;
        Ok(Self { bytes: packed.len() as u64, name: store.put(packed)? })
    }

    /// Reads it back.
    pub fn open<T: DeserializeOwned>(&self, store: &dyn Store) -> Result<T> {
        postcard::from_bytes(&store.get(&self.name, 0..self.bytes)?).map_err(Error::from)
    }
}
