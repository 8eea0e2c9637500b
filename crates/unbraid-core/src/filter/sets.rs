//! The set of columns that hold each value of one bucket.

use foldhash::HashMap;

use super::tally::Tag;
use crate::values::{Bucket, Interner, Page, ValueId};
use crate::{MemoryQuota, Result};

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

/// How many values have each set, over any number of buckets.
///
/// A set is a bitmap of which only the non-empty words are kept, so a log of thousands of
/// columns costs no more for each value than a narrow one.
#[derive(Debug, Default)]
pub(super) struct Sets {
    interner: Interner,
    /// For each value of the current bucket, the window of the first column in which it was seen.
    first: Vec<Window>,
    /// The bits of its other windows, by value and window index.
    further: HashMap<(ValueId, u32), u64>,
    narrow: HashMap<Window, u64>,
    wide: HashMap<Vec<Window>, u64>,
}

impl Sets {
    /// A bucket with each value only once for each tag.
    pub(super) fn sift(&mut self, bucket: Bucket, room: &MemoryQuota) -> Result<Bucket> {
        let (mut ids, mut kept) = (Vec::new(), Bucket::default());
        bucket.drain(room, |page| {
            self.intern(&page, &mut ids)?;
            page.sift(&mut kept, |tag, at| self.mark(Tag(tag), ids[at]))
        })?;
        self.interner.clear();
        self.first.clear();
        self.further.clear();
        Ok(kept)
    }

    pub(super) fn add(mut self, bucket: Bucket, room: &MemoryQuota) -> Result<Self> {
        let mut ids = Vec::new();
        self.interner.expect(bucket.len());
        bucket.drain(room, |page| {
            self.intern(&page, &mut ids)?;
            for (tag, run) in page.runs() {
                ids[run].iter().for_each(|&id| _ = self.mark(Tag(tag), id));
            }
            room.check(self.interner.size() + size_of_val(&self.first[..]))
        })?;
        self.count();
        self.interner.clear();
        Ok(self)
    }

    /// Each set, with its number of values.
    pub(super) fn into_counts(self) -> impl Iterator<Item = (Vec<Tag>, u64)> {
        let narrow = self.narrow.into_iter().map(|(window, values)| (vec![window], values));
        let tags = |windows: Vec<Window>| windows.into_iter().flat_map(Window::tags).collect();
        narrow.chain(self.wide).map(move |(windows, values)| (tags(windows), values))
    }

    fn intern(&mut self, page: &Page, ids: &mut Vec<ValueId>) -> Result<()> {
        self.interner.intern(&page.texts(), ids)?;
        self.first.resize(self.interner.len(), Window { index: 0, bits: 0 });
        Ok(())
    }

    /// Whether the value did not have the tag before.
    #[inline(always)]
    fn mark(&mut self, tag: Tag, id: ValueId) -> bool {
        let (index, bit) = (tag.0 / 64, 1 << (tag.0 % 64));
        let first = &mut self.first[id.index()];
        let before = first.bits;
        if (first.index == index) | (before == 0) {
            *first = Window { index, bits: before | bit };
            return before & bit == 0;
        }
        let bits = self.further.entry((id, index)).or_default();
        std::mem::replace(bits, *bits | bit) & bit == 0
    }

    /// Counts the sets of the current bucket, and forgets them.
    fn count(&mut self) {
        let mut further: Vec<_> = self.further.drain().collect();
        further.sort_unstable();
        for others in further.chunk_by(|a, b| a.0.0 == b.0.0) {
            let first = &mut self.first[others[0].0.0.index()];
            let others = others.iter().map(|&((_, index), bits)| Window { index, bits });
            let mut windows: Vec<_> = others.chain([*first]).collect();
            windows.sort_unstable();
            *self.wide.entry(windows).or_default() += 1;
            first.bits = 0;
        }
        for window in self.first.drain(..).filter(|window| window.bits != 0) {
            *self.narrow.entry(window).or_default() += 1;
        }
    }
}
