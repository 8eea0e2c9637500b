//! Numbers distinct values, so that everything after it works on integers.

mod arena;

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use self::arena::Arena;
use crate::paged::{PAGE, Paged};
use crate::texts::{Text, Texts};
use crate::{Error, Result};

/// The number of a value: 0 for the first one that an [`Interner`] saw, and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub(crate) u32);

impl ValueId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The longest value that fits in a slot.
const INLINE: usize = 11;
/// Marks the `tail` of a slot whose value is in the arena.
const IN_ARENA: u32 = 1 << 31;
/// How many lookups wait for memory at a time.
const AHEAD: usize = 32;
const MIN_SLOTS: usize = 256;

/// A place in the table. It is free if `tail` is 0, which no value gives since none is empty.
///
/// | Value | `head` | `tail` |
/// |---|---|---|
/// | up to 11 bytes | bytes 0 to 7 | bytes 8 to 10, then the length |
/// | longer | arena position, then 32 bits of hash | `IN_ARENA` and the length |
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    head: u64,
    tail: u32,
    id: ValueId,
}

impl Slot {
    #[inline]
    fn is_inline(self) -> bool {
        self.tail & IN_ARENA == 0
    }

    #[inline]
    fn in_arena(self, arena: &Arena) -> &[u8] {
        arena.get(self.head as u32, (self.tail & !IN_ARENA) as usize)
    }
}

/// A hash table from values to [`ValueId`]s, with open addressing and linear probing.
///
/// A table of ids outgrows the cache, so its speed is set by cache misses, and a general hash
/// map has three in a row for each lookup: control byte, slot, text. Here a short value is
/// compared inside its slot, and a slot is fetched many lookups before it is needed, so that
/// the misses overlap.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    /// Empty, or a power of two long and at most three quarters full.
    slots: Paged<Slot>,
    arena: Arena,
    len: usize,
    hasher: RandomState,
}

impl Interner {
    /// The number of distinct values so far.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn size(&self) -> usize {
        self.slots.size() + self.arena.size()
    }

    /// Replaces the contents of `ids` with the id of each text.
    pub(crate) fn intern(&mut self, texts: &Texts<'_>, ids: &mut Vec<ValueId>) -> Result<()> {
        ids.clear();
        let mut reader = texts.reader();
        let mut waiting = [(Text::default(), Slot::default(), 0); AHEAD];
        for step in 0..texts.len() + AHEAD {
            if step >= AHEAD {
                let (text, slot, hash) = waiting[step % AHEAD];
                ids.push(self.find_or_insert(text, slot, hash)?);
            }
            // Halfway through its wait a slot has arrived, and tells where a long value is.
            let (_, slot, hash) = waiting[(step + AHEAD / 2) % AHEAD];
            if !slot.is_inline() {
                let found = self.slots.get(self.home(hash)).unwrap_or_default();
                let likely = found.head >> 32 == slot.head >> 32;
                self.arena.prefetch(if likely { found.head as u32 } else { 0 });
            }
            if step < texts.len() {
                let text = reader.read()?;
                let slot = self.slot_for(text);
                let hash = self.hash(slot);
                // A search seldom passes four slots, which lie in at most two cache lines.
                self.slots.prefetch(self.home(hash), 3);
                waiting[step % AHEAD] = (text, slot, hash);
            }
        }
        Ok(())
    }

    /// Every value, in the order of its id.
    pub(crate) fn values(&self) -> Vec<Vec<u8>> {
        let mut values = vec![Vec::new(); self.len];
        self.for_each(|id, value| values[id.index()] = value.to_vec());
        values
    }

    /// Visits every value, in no particular order.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(ValueId, &[u8])) {
        for slot in self.slots.iter().filter(|slot| slot.tail != 0) {
            if slot.is_inline() {
                let bytes = (u128::from(slot.tail) << 64 | u128::from(slot.head)).to_le_bytes();
                visit(slot.id, &bytes[..usize::from(bytes[INLINE])]);
            } else {
                visit(slot.id, slot.in_arena(&self.arena));
            }
        }
    }

    /// The slot that `text` would have, without its id and its arena position.
    #[inline]
    fn slot_for(&self, text: Text<'_>) -> Slot {
        let id = ValueId::default();
        if text.len > INLINE {
            let hash = self.hasher.hash_one(text.bytes());
            return Slot { head: hash >> 32 << 32, tail: IN_ARENA | text.len as u32, id };
        }
        let word = text.onwards.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..text.len].copy_from_slice(text.bytes());
            padded
        });
        let word = u128::from_le_bytes(word) & ((1 << (8 * text.len)) - 1);
        Slot { head: word as u64, tail: (word >> 64) as u32 | (text.len as u32) << 24, id }
    }

    #[inline]
    fn hash(&self, slot: Slot) -> u32 {
        let inline = || self.hasher.hash_one(u128::from(slot.tail) << 64 | u128::from(slot.head));
        ((if slot.is_inline() { inline() } else { slot.head }) >> 32) as u32
    }

    /// Where a search starts. The top bits of the hash decide, so that doubling the table moves
    /// its slots in order.
    #[inline]
    fn home(&self, hash: u32) -> usize {
        scale(hash, self.slots.len())
    }

    #[inline]
    fn find_or_insert(&mut self, text: Text<'_>, mut new: Slot, hash: u32) -> Result<ValueId> {
        if self.len >= self.slots.len() / 4 * 3 {
            self.grow()?;
        }
        let mut at = self.home(hash);
        loop {
            let slot = self.slots[at];
            if slot.tail == 0 {
                break;
            }
            let same = slot.tail == new.tail
                && if new.is_inline() {
                    slot.head == new.head
                } else {
                    slot.head >> 32 == new.head >> 32 && slot.in_arena(&self.arena) == text.bytes()
                };
            if same {
                return Ok(slot.id);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        if !new.is_inline() {
            new.head |= u64::from(self.arena.push(text.bytes())?);
        }
        new.id = ValueId(self.len as u32);
        self.len += 1;
        self.slots[at] = new;
        Ok(new.id)
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        // A slot keeps 32 bits of its hash, which tell apart no more places than this.
        if self.slots.len() as u64 >= 1 << 32 {
            return Err(Error::Capacity("distinct values"));
        }
        // The new table is filled from its start as the old one is freed, page by page. A slot
        // that does not fit what exists of it, because its search wraps around, waits for the end.
        let len = MIN_SLOTS.max(2 * self.slots.len());
        let mut waiting = Vec::new();
        for page in std::mem::take(&mut self.slots).into_pages() {
            self.slots.fill_to(len.min(self.slots.len() + 2 * PAGE), Slot::default());
            for slot in page.into_iter().filter(|slot| slot.tail != 0) {
                let free = self.first_free(scale(self.hash(slot), len)..self.slots.len());
                free.map_or_else(|| waiting.push(slot), |at| self.slots[at] = slot);
            }
        }
        self.slots.fill_to(len, Slot::default());
        for slot in waiting {
            let home = self.home(self.hash(slot));
            let at = self.first_free((home..len).chain(0..home)).expect("the table has room");
            self.slots[at] = slot;
        }
        Ok(())
    }

    #[inline]
    fn first_free(&self, mut places: impl Iterator<Item = usize>) -> Option<usize> {
        places.find(|&at| self.slots[at].tail == 0)
    }
}

/// A hash as a number below `len`.
#[inline]
fn scale(hash: u32, len: usize) -> usize {
    ((u64::from(hash) * len as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;
    use crate::texts::TextWriter;

    #[test]
    fn ids_survive_growth_over_many_pages() {
        let mut texts = TextWriter::default();
        (0..150_000).for_each(|n| texts.push(format!("{n:0width$}", width = n % 24).as_bytes()));
        texts.push(&[1; 1 << 20]);
        let (texts, mut interner, mut ids) = (texts.finish(), Interner::default(), Vec::new());
        for _ in 0..2 {
            interner.intern(&texts, &mut ids).unwrap();
            assert!(ids.iter().map(|id| id.index()).eq(0..texts.len()));
        }
    }

    proptest! {
        #![proptest_config(seeded(64))]

        /// The lengths straddle the inline limit and the one-byte length; zero bytes look like
        /// padding.
        #[test]
        fn agrees_with_a_hash_map(
            calls in vec(vec(prop_oneof![20 => vec(0..2u8, 1..14), 1 => vec(7..8u8, 250..260)], 0..400), 1..4)
        ) {
            let (mut interner, mut ids) = (Interner::default(), Vec::new());
            let mut expected = HashMap::new();
            for call in &calls {
                let mut texts = TextWriter::default();
                call.iter().for_each(|text| texts.push(text));
                interner.intern(&texts.finish(), &mut ids).unwrap();
                prop_assert_eq!(ids.len(), call.len());
                for (text, id) in call.iter().zip(&ids) {
                    let next = expected.len();
                    prop_assert_eq!(*expected.entry(text).or_insert(next), id.index());
                }
            }
            let values = interner.values();
            prop_assert_eq!(values.len(), expected.len());
            for (text, id) in expected {
                prop_assert_eq!(&values[id], text);
            }
        }
    }
}
