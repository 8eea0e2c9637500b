//! The receiver of the first pass.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::overlap::Overlaps;
use super::shard::{ValueBlock, ValueColumn};
use super::tally::{Tag, Tally};
use crate::interner::{Interner, ValueId};
use crate::paged::Paged;
use crate::receiver::{allocated, pack};
use crate::texts::TextWriter;
use crate::{Receiver, Result};

/// The most text in one spilled block, give or take a value.
const SPILL_BYTES: usize = 16 << 20;

/// Some of the 64 tags from `64 * index` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C, packed(4))]
struct Window {
    index: u32,
    bits: u64,
}

impl Window {
    fn tags(self) -> impl Iterator<Item = Tag> {
        crate::bits::ones(self.bits).map(move |bit| Tag(self.index * 64 + bit as u32))
    }
}

/// The distinct values of one shard, each with the set of columns that hold it.
///
/// A set is a bitmap of which only the non-empty words are kept, so a log of thousands of
/// columns costs no more for each value than a narrow one.
#[derive(Debug, Default)]
pub struct ValueTable {
    interner: Interner,
    /// For each value, the window of the first column in which it was seen.
    first: Paged<Window>,
    /// The bits of every other window, by value and window index.
    further: HashMap<(ValueId, u32), u64>,
    tally: Tally,
    ids: Vec<ValueId>,
}

impl ValueTable {
    /// Counts the values, and empties the table.
    pub fn finish(&mut self) -> Tally {
        let Self { first, further, mut tally, .. } = std::mem::take(self);
        let mut narrow = HashMap::<Window, u64>::default();
        let mut wide = HashMap::<Vec<Window>, u64>::default();
        let mut further: Vec<_> = further.into_iter().collect();
        further.sort_unstable();
        let mut further = further.chunk_by(|a, b| a.0.0 == b.0.0).peekable();
        for (id, window) in (0..).map(ValueId).zip(first.iter()) {
            let Some(others) = further.next_if(|others| others[0].0.0 == id) else {
                *narrow.entry(window).or_default() += 1;
                continue;
            };
            let others = others.iter().map(|&((_, index), bits)| Window { index, bits });
            let mut windows: Vec<_> = others.chain([window]).collect();
            windows.sort_unstable();
            *wide.entry(windows).or_default() += 1;
        }

        let narrow = narrow.into_iter().map(|(window, values)| (vec![window], values));
        for (windows, values) in narrow.chain(wide) {
            let tags: Vec<_> = windows.into_iter().flat_map(Window::tags).collect();
            tags.iter().for_each(|&tag| tally.counts.entry(tag).or_default().distinct += values);
            if tags.len() > 1 {
                tally.shared.push((tags, values));
            }
        }
        shorten(&mut tally);
        tally
    }

    fn mark(&mut self, tag: Tag) {
        let (index, bit) = (tag.0 / 64, 1 << (tag.0 % 64));
        self.first.fill_to(self.interner.len(), Window { index, bits: 0 });
        for &id in &self.ids {
            let first = &mut self.first[id.index()];
            if first.index == index {
                first.bits |= bit;
            } else {
                *self.further.entry((id, index)).or_default() |= bit;
            }
        }
    }
}

/// Replaces the sets by their pairs where those are fewer. Columns of small integers can give
/// nearly every value a set of its own, while 5,000 columns of 0 and 1 give two sets but
/// millions of pairs. Either way the driver receives little.
fn shorten(tally: &mut Tally) {
    let tags: Vec<Tag> = tally.counts.keys().copied().collect();
    if tally.shared.iter().map(|(set, _)| set.len()).sum::<usize>() > tags.len().pow(2) {
        let position = |tag| tags.partition_point(|&other| other < tag) as u32;
        let sets = (tally.shared.drain(..))
            .map(|(set, values)| (set.into_iter().map(position).collect(), values));
        tally.shared = Overlaps::new(tags.len(), sets.collect())
            .pairs()
            .map(|(a, b, values)| (vec![tags[a as usize], tags[b as usize]], values))
            .collect();
    }
    tally.shared.sort_unstable();
}

impl Receiver for ValueTable {
    fn absorb(&mut self, bytes: &[u8]) -> Result<()> {
        let block: ValueBlock<'_> = postcard::from_bytes(bytes)?;
        self.tally.received += block.replaces.unwrap_or(bytes.len() as u64);
        for (split, tally) in block.splits {
            self.tally.splits.entry(split).or_default().add(&tally);
        }
        for column in block.columns {
            self.tally.counts.entry(column.tag).or_default().occurrences += column.occurrences;
            self.interner.intern(&column.values, &mut self.ids)?;
            self.mark(column.tag);
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<Vec<Vec<u8>>> {
        let Self { interner, first, further, tally, .. } = std::mem::take(self);
        let column = |tag, occurrences, values: TextWriter| ValueColumn {
            tag,
            occurrences,
            values: values.finish(),
        };
        let counts = tally.counts.into_iter();
        let mut blocks = vec![pack(&ValueBlock {
            splits: tally.splits.into_iter().collect(),
            columns: counts
                .map(|(tag, n)| column(tag, n.occurrences, Default::default()))
                .collect(),
            replaces: Some(tally.received),
        })?];

        let values = interner.values();
        let further = further.into_iter().map(|((id, index), bits)| (id, Window { index, bits }));
        let mut windows = (0..).map(ValueId).zip(first.iter()).chain(further).peekable();
        while windows.peek().is_some() {
            let (mut held, mut bytes) = (BTreeMap::<Tag, TextWriter>::new(), 0);
            while let Some((id, window)) = windows.next_if(|_| bytes < SPILL_BYTES) {
                for tag in window.tags() {
                    held.entry(tag).or_default().push(&values[id.index()]);
                    bytes += values[id.index()].len();
                }
            }
            let columns = held.into_iter().map(|(tag, values)| column(tag, 0, values)).collect();
            blocks.push(pack(&ValueBlock { splits: Vec::new(), columns, replaces: Some(0) })?);
        }
        Ok(blocks)
    }

    fn size(&self) -> usize {
        self.interner.size()
            + self.first.size()
            + allocated(&self.ids)
            + self.further.capacity() * (size_of::<((ValueId, u32), u64)>() + 1)
    }
}
