//! The sender of the first pass.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::front::{FrontCoded, FrontCoder, is_worthwhile};
use super::tally::{SplitTally, Tag};
use crate::normalize::{Endings, without_point_zero};
use crate::receiver::pack;
use crate::texts::{Text, TextWriter, Texts};
use crate::{Column, Result};

/// The values of one batch that belong to one shard.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ValueBlock<'a> {
    /// Splits, each with a tally of some of its rows. One block of each batch reports them.
    pub(super) splits: Vec<(u32, SplitTally)>,
    #[serde(borrow)]
    pub(super) columns: Vec<ValueColumn<'a>>,
    /// In a spilled block, the bytes of the blocks that it stands for.
    pub(super) replaces: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ValueColumn<'a> {
    pub(super) tag: Tag,
    /// How often the values of all shards occur in the batch. One of them is told.
    pub(super) occurrences: u64,
    /// The bytes of all those occurrences.
    pub(super) text: u64,
    #[serde(borrow)]
    pub(super) values: Packed<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Packed<'a> {
    Plain(#[serde(borrow)] Texts<'a>),
    FrontCoded(#[serde(borrow)] FrontCoded<'a>),
}

/// The values of one column that go to one shard.
enum Lane {
    Plain(TextWriter),
    FrontCoded(FrontCoder),
}

impl Lane {
    #[inline(always)]
    fn push(&mut self, value: Text<'_>) {
        match self {
            Self::Plain(texts) => texts.push_text(value),
            Self::FrontCoded(coder) => coder.push(value),
        }
    }

    /// `None` if it is empty.
    fn finish(self) -> Option<Packed<'static>> {
        match self {
            Self::Plain(texts) => (texts.len() > 0).then(|| Packed::Plain(texts.finish())),
            Self::FrontCoded(coder) => {
                (!coder.is_empty()).then(|| Packed::FrontCoded(coder.finish()))
            }
        }
    }
}

/// Divides the values in a batch of `split` among `shards`, and returns the block of each shard
/// that gets any. A value travels once for each dictionary entry, not once for each cell.
pub fn shard_values(
    split: u32,
    rows: usize,
    columns: &[Column<'_>],
    shards: usize,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let mut blocks: Vec<_> = (0..shards).map(|_| ValueBlock::default()).collect();

    let mut endings = vec![Endings::default(); columns.len()];
    for (column, endings) in columns.iter().zip(&mut endings) {
        // A lane for the plain values of each shard, then one for its values that ended in `.0`.
        let room = column.packed_bytes() / shards * 9 / 8;
        let is_coded = is_worthwhile((0..column.entries()).filter_map(|entry| column.value(entry)));
        let lane = |index| match (is_coded, if index < shards { room } else { 0 }) {
            (true, room) => Lane::FrontCoded(FrontCoder::with_capacity(room)),
            (false, room) => Lane::Plain(TextWriter::with_capacity(room)),
        };
        let mut lanes: Vec<_> = (0..2 * shards).map(lane).collect();
        // The occurrences and their bytes, of the same two kinds.
        let (mut plain, mut ending) = ([0; 2], [0; 2]);
        column.for_each_used(|entry, uses| {
            let Some(mut value) = column.value(entry) else { return };
            let add = |[cells, text]: [u64; 2], len| {
                [cells + u64::from(uses), text + u64::from(uses) * len as u64]
            };
            let mut first_lane = 0;
            match without_point_zero(value.bytes()).map(<[u8]>::len) {
                Some(len) => (value.len, first_lane, ending) = (len, shards, add(ending, len)),
                None => plain = add(plain, value.len),
            }
            lanes[first_lane + shard_of(value, shards)].push(value);
        });
        let mut totals = [plain, ending];
        for (index, values) in lanes.into_iter().map(Lane::finish).enumerate() {
            let Some(values) = values else { continue };
            endings.add(Endings::of(index >= shards));
            let tag = Tag::new(column.attribute(), index >= shards);
            let [occurrences, text] = std::mem::take(&mut totals[index / shards]);
            let column = ValueColumn { tag, occurrences, text, values };
            blocks[index % shards].columns.push(column);
        }
    }

    blocks[split as usize % shards].splits.push((split, SplitTally { rows: rows as u64, endings }));

    (blocks.into_iter().enumerate())
        .filter(|(_, block)| !block.splits.is_empty() || !block.columns.is_empty())
        .map(|(shard, block)| Ok((shard, pack(&block)?)))
        .collect()
}

/// The hash is the same on every platform, so that all senders agree. Only its top bits count, which
/// for a short value a product mixes well enough.
#[inline(always)]
pub(crate) fn shard_of(value: Text<'_>, shards: usize) -> usize {
    const ODD: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f];
    let hash = match value.word() {
        Some(word) => {
            (word as u64).wrapping_mul(ODD[0]) ^ ((word >> 64) as u64).wrapping_mul(ODD[1])
        }
        None => xxh3_64(value.bytes()),
    };
    (((hash >> 32) * shards as u64) >> 32) as usize
}
