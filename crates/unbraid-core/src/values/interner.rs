//! Numbers distinct values in the order in which they first come.

use std::hash::BuildHasher;
use std::hint::{black_box, select_unpredictable};

use foldhash::quality::RandomState;
use prefetch_index::prefetch_index;

use super::ValueId;
use super::arena::Arena;
use crate::receiver::allocated;
use crate::texts::{Text, Texts};
use crate::{Error, Result};

/// The longest value that fits in a slot.
const INLINE: usize = 11;
/// Marks the `tail` of a slot whose value is in the arena.
const IN_ARENA: u32 = 1 << 31;
/// How many lookups wait for memory at a time.
const CHUNK: usize = 32;
const MIN_SLOTS: usize = 256;
/// A table that fits the cache is kept a quarter full, since a collision is then its main cost.
const SPARSE_SLOTS: usize = 1 << 15;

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
/// A general hash map reads three places in a row for each lookup: control byte, slot, text. Here a
/// short value is compared inside its slot, and a slot is fetched many lookups before it is needed.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    /// Empty, or a power of two long and at most three quarters full.
    slots: Vec<Slot>,
    /// The values at which it grows.
    capacity: usize,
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
        allocated(&self.slots) + self.arena.size()
    }

    /// Forgets the values, and keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.slots.fill(Slot::default());
        self.arena.clear();
        self.len = 0;
    }

    /// Before its first value, skips the growth that so many texts are likely to cause while it is small.
    pub(crate) fn expect(&mut self, texts: usize) {
        if self.slots.is_empty() {
            self.resize((4 * texts).next_power_of_two().clamp(MIN_SLOTS, 2 * SPARSE_SLOTS));
        }
    }

    /// Replaces the contents of `ids` with the id of each text.
    pub(crate) fn intern(&mut self, texts: &Texts<'_>, ids: &mut Vec<ValueId>) -> Result<()> {
        ids.resize(texts.len(), ValueId::default());
        let (mut reader, mut wanted) = (texts.reader(), [Slot::default(); CHUNK]);
        let mut long = [Text::default(); CHUNK];
        for ids in ids.chunks_mut(CHUNK) {
            while self.len + ids.len() > self.capacity {
                self.grow()?;
            }
            // Until a slot has its id, that field holds its home.
            let (wanted, mut any_long) = (&mut wanted[..ids.len()], false);
            for (slot, long) in wanted.iter_mut().zip(&mut long) {
                let text = reader.read()?;
                *slot = self.slot_for(text);
                slot.id = ValueId(self.home(self.hash(*slot)) as u32);
                prefetch_index(&self.slots, slot.id.index());
                if !slot.is_inline() {
                    (*long, any_long) = (text, true);
                }
            }
            if any_long {
                self.insert_any(wanted, &long, ids)?;
            } else {
                self.len = insert_inline(&mut self.slots, self.len as u32, wanted, ids) as usize;
            }
        }
        Ok(())
    }

    pub(crate) fn find(&self, text: &[u8]) -> Option<ValueId> {
        let slot = self.slot_for(text.into());
        let at =
            (self.len > 0).then(|| self.search(text.into(), slot, self.home(self.hash(slot))))?;
        (self.slots[at].tail != 0).then_some(self.slots[at].id)
    }

    /// The values that are `wanted`, in no order.
    pub(crate) fn texts(
        &self,
        wanted: impl Fn(ValueId) -> bool,
    ) -> impl Iterator<Item = (ValueId, Vec<u8>)> {
        self.slots.iter().filter(move |slot| slot.tail != 0 && wanted(slot.id)).map(|slot| {
            let word = (u128::from(slot.tail) << 64 | u128::from(slot.head)).to_le_bytes();
            let inline = || &word[..usize::from(word[INLINE])];
            (slot.id, if slot.is_inline() { inline() } else { slot.in_arena(&self.arena) }.to_vec())
        })
    }

    /// The slot that `text` would have, without its id and its arena position.
    #[inline(always)]
    fn slot_for(&self, text: Text<'_>) -> Slot {
        let id = ValueId::default();
        match text.word().filter(|_| text.len <= INLINE) {
            Some(word) => {
                Slot { head: word as u64, tail: (word >> 64) as u32 | (text.len as u32) << 24, id }
            }
            None => {
                let hash = self.hasher.hash_one(text.bytes());
                Slot { head: hash >> 32 << 32, tail: IN_ARENA | text.len as u32, id }
            }
        }
    }

    #[inline(always)]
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

    /// The place of a text, or else the free one where it belongs, from `at` on.
    #[inline(always)]
    fn search(&self, text: Text<'_>, wanted: Slot, mut at: usize) -> usize {
        loop {
            let slot = self.slots[at];
            let same = slot.tail == wanted.tail
                && if wanted.is_inline() {
                    slot.head == wanted.head
                } else {
                    slot.head >> 32 == wanted.head >> 32
                        && slot.in_arena(&self.arena) == text.bytes()
                };
            if same || slot.tail == 0 {
                return at;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// `texts` need be right only for the slots that are not inline.
    fn insert_any(
        &mut self,
        wanted: &[Slot],
        texts: &[Text<'_>],
        ids: &mut [ValueId],
    ) -> Result<()> {
        if self.slots.len() > SPARSE_SLOTS {
            // By now a slot has arrived, and tells where a long value is.
            for slot in wanted {
                let found = self.slots[slot.id.index()];
                let likely = found.head >> 32 == slot.head >> 32;
                self.arena.prefetch(if likely { found.head as u32 } else { 0 });
            }
        }
        for ((&slot, &text), id) in wanted.iter().zip(texts).zip(ids) {
            let at = self.search(text, slot, slot.id.index());
            if self.slots[at].tail == 0 {
                let place = if slot.is_inline() { 0 } else { self.arena.push(text)? };
                let (head, id) = (slot.head | u64::from(place), ValueId(self.len as u32));
                self.slots[at] = Slot { head, id, ..slot };
                self.len += 1;
            }
            *id = self.slots[at].id;
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        // A slot keeps 32 bits of its hash, which tell apart no more places than this.
        if self.slots.len() as u64 >= 1 << 32 {
            return Err(Error::Capacity("distinct values"));
        }
        self.resize(MIN_SLOTS.max(2 * self.slots.len()));
        Ok(())
    }

    fn resize(&mut self, len: usize) {
        self.capacity = if len <= SPARSE_SLOTS { len / 4 } else { len / 4 * 3 };
        for slot in std::mem::replace(&mut self.slots, vec![Slot::default(); len]) {
            if slot.tail != 0 {
                let mut at = self.home(self.hash(slot));
                while self.slots[at].tail != 0 {
                    at = (at + 1) & (len - 1);
                }
                self.slots[at] = slot;
            }
        }
    }
}

/// The same as [`Interner::insert_any`] for slots that are all inline, given and giving the next id.
/// Whether a value is new is hard to predict, so no branch depends on that.
#[inline(never)]
fn insert_inline(slots: &mut [Slot], mut next: u32, wanted: &[Slot], ids: &mut [ValueId]) -> u32 {
    for (&wanted, id) in wanted.iter().zip(ids) {
        let mut at = wanted.id.index();
        let found = loop {
            let slot = slots[at];
            let differs = u64::from(slot.tail ^ wanted.tail) | (slot.head ^ wanted.head);
            // One of the two is 0 if the slot is free or the same. The compiler would test each.
            if black_box(differs.min(slot.tail.into())) == 0 {
                break slot;
            }
            at = (at + 1) & (slots.len() - 1);
        };
        *id = select_unpredictable(found.tail == 0, ValueId(next), found.id);
        next += u32::from(found.tail == 0);
        slots[at] = Slot { id: *id, ..wanted };
    }
    next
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
    fn ids_survive_growth() {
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
            prop_assert_eq!(interner.len(), expected.len());
            prop_assert_eq!(interner.find(&[9]), None);
            let mut kept = Vec::from_iter(interner.texts(|_| true));
            kept.retain(|(id, text)| expected.get(text) == Some(&id.index()));
            prop_assert_eq!(kept.len(), expected.len());
            for (text, id) in expected {
                prop_assert_eq!(interner.find(text), Some(ValueId(id as u32)));
            }
        }
    }
}
