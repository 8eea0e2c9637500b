//! How records get from one round to the next.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{SplitLayout, Store};
use crate::filter::shard_of;
use crate::texts::append_text;
use crate::{Error, Result};

/// Records are handed over so many at a time.
const CHUNK: usize = 1 << 12;

/// What records say. All but cells are numbers, and go to the range of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Kind {
    /// An event, its sides and a value.
    Cells,
    /// A node and a neighbour. Each edge comes in both directions.
    Edges,
    /// A node, and the first and the number of some events that it stands for.
    Groups,
    /// A node and its new name.
    Names,
    /// A node and the new name of a neighbour.
    Halves,
    /// A new name and a node that took it.
    Children,
    /// A node and its case, or whatever an outbox sends.
    Cases,
    /// A hash that spreads them, the case of an event, and its true case.
    Crossings,
}

/// A file of records for every shard or range, one after another.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ShuffleFile {
    pub(super) level: usize,
    pub(super) kind: Kind,
    pub(super) name: String,
    /// Where each slot's records start, and then where the last end.
    pub(super) starts: Vec<u64>,
}

/// A task's share of some shuffle files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ShuffleReader(Vec<(String, Range<u64>)>);

impl ShuffleReader {
    pub(super) fn new(shuffle_files: &[ShuffleFile], slots: &Range<usize>) -> Self {
        let shares = shuffle_files
            .iter()
            .map(|file| (&file.name, file.starts[slots.start]..file.starts[slots.end]));
        Self(
            shares
                .filter(|share| !share.1.is_empty())
                .map(|(name, at)| (name.clone(), at))
                .collect(),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.iter().map(|(_, range)| range.end - range.start).sum()
    }

    pub(super) fn read_bytes(
        &self,
        store: &dyn Store,
        mut visit: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.0.iter().try_for_each(|(name, range)| visit(store.get(name, range.clone())?))
    }

    pub(super) fn read<const N: usize>(
        &self,
        shape: &SplitLayout,
        store: &dyn Store,
        mut visit: impl FnMut(&[[u64; N]]) -> Result<()>,
    ) -> Result<()> {
        let (width, mut records) = (shape.number_bytes(), Vec::new());
        self.read_bytes(store, |bytes| {
            if bytes.len() % (N * width) != 0 {
                return Err(Error::DamagedBlock);
            }
            bytes.chunks(CHUNK * N * width).try_for_each(|chunk| {
                let record = |at| std::array::from_fn(|n| number(&chunk[at + n * width..], width));
                records.clear();
                records.extend((0..chunk.len()).step_by(N * width).map(record));
                visit(&records)
            })
        })
    }
}

/// The number in the first `width` bytes.
#[inline]
pub(super) fn number(bytes: &[u8], width: usize) -> u64 {
    match bytes.first_chunk() {
        Some(&word) => u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * width),
        None => bytes[..width].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

/// Gathers records of one kind, and stores a shuffle file whenever they are enough.
pub(super) struct ShuffleWriter {
    shape: SplitLayout,
    level: usize,
    kind: Kind,
    slots: Vec<Vec<u8>>,
    bytes: usize,
    shuffle_files: Vec<ShuffleFile>,
}

impl ShuffleWriter {
    pub(super) fn new(shape: SplitLayout, level: usize, kind: Kind) -> Self {
        let slots =
            vec![Vec::new(); if kind == Kind::Cells { shape.shards } else { shape.ranges() }];
        Self { shape, level, kind, slots, bytes: 0, shuffle_files: Vec::new() }
    }

    #[inline]
    pub(super) fn send<const N: usize>(
        &mut self,
        store: &dyn Store,
        record: [u64; N],
    ) -> Result<()> {
        self.send_to(store, (record[0] / self.shape.width) as usize, record)
    }

    #[inline]
    pub(super) fn send_to<const N: usize>(
        &mut self,
        store: &dyn Store,
        slot: usize,
        record: [u64; N],
    ) -> Result<()> {
        let width = self.shape.number_bytes();
        self.write(store, slot, |bytes| {
            for number in record {
                bytes.extend_from_slice(&number.to_le_bytes());
                bytes.truncate(bytes.len() - 8 + width);
            }
        })
    }

    /// Sends a cell to the shard of its value, which the `record` has behind room for the `number`.
    #[inline]
    pub(super) fn send_cell(
        &mut self,
        store: &dyn Store,
        number: u64,
        record: &mut [u8],
    ) -> Result<()> {
        let width = self.shape.number_bytes();
        record[..width].copy_from_slice(&number.to_le_bytes()[..width]);
        let shard = shard_of(record[width..].into(), self.shape.shards);
        self.write(store, shard, |to| append_text(to, record))
    }

    #[inline]
    fn write(
        &mut self,
        store: &dyn Store,
        slot: usize,
        append: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let bytes = self.slots.get_mut(slot).ok_or(Error::DamagedBlock)?;
        let before = bytes.len();
        append(bytes);
        self.bytes += bytes.len() - before;
        if self.bytes >= self.shape.shuffle_file_bytes { self.flush(store) } else { Ok(()) }
    }

    pub(super) fn finish(mut self, store: &dyn Store) -> Result<Vec<ShuffleFile>> {
        if self.bytes > 0 {
            self.flush(store)?;
        }
        Ok(self.shuffle_files)
    }

    fn flush(&mut self, store: &dyn Store) -> Result<()> {
        let (mut bytes, mut starts) =
            (Vec::with_capacity(std::mem::take(&mut self.bytes)), vec![0]);
        for slot in &mut self.slots {
            // It is freed, since the next shuffle file may fill other slots.
            bytes.extend(std::mem::take(slot));
            starts.push(bytes.len() as u64);
        }
        let (level, kind) = (self.level, self.kind);
        self.shuffle_files.push(ShuffleFile { level, kind, name: store.put(bytes)?, starts });
        Ok(())
    }
}
