//! Sets of events, or of the correlations in a layer.

use fixedbitset::{Block, FixedBitSet};
use serde::{Deserialize, Serialize};

/// The numbers in one word of a set. Tallies and scores take those of several sets at once.
pub(crate) const WORD: usize = Block::BITS as usize;

/// A set of the `u32` that number events, which grows as they come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Words", from = "Words")]
pub(crate) struct Bits(pub(crate) FixedBitSet);

/// The size of a set, and its words.
type Words = (usize, Vec<Block>);

impl From<Bits> for Words {
    fn from(Bits(set): Bits) -> Self {
        (set.len(), set.as_slice().to_vec())
    }
}

impl From<Words> for Bits {
    fn from((size, words): Words) -> Self {
        Self(FixedBitSet::with_capacity_and_blocks(size, words))
    }
}

impl Bits {
    pub(crate) fn empty(size: usize) -> Self {
        Self(FixedBitSet::with_capacity(size))
    }

    /// Of the numbers below `size`, those that are `wanted`.
    pub(crate) fn of(size: usize, wanted: impl Fn(usize) -> bool) -> Self {
        let word = |start: usize| {
            (start..size.min(start + WORD))
                .fold(0, |word, at| word | Block::from(wanted(at)) << (at % WORD))
        };
        Self(FixedBitSet::with_capacity_and_blocks(size, (0..size).step_by(WORD).map(word)))
    }

    pub(crate) fn full(size: usize) -> Self {
        let mut all = Self::empty(size);
        all.0.insert_range(..);
        all
    }

    #[inline]
    pub(crate) fn has(&self, at: u32) -> bool {
        self.0.contains(at as usize)
    }

    /// Returns whether it is new.
    #[inline]
    pub(crate) fn insert(&mut self, at: u32) -> bool {
        self.0.grow(at as usize + 1);
        !self.0.put(at as usize)
    }

    pub(crate) fn remove(&mut self, at: u32) {
        if self.has(at) {
            self.0.remove(at as usize);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    pub(crate) fn keep(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    pub(crate) fn subtract(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }

    /// Its numbers, ascending.
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.ones().map(|number| number as u32)
    }

    /// Its words that are not empty, with their positions.
    pub(crate) fn words(&self) -> impl Iterator<Item = (usize, Block)> {
        self.0.as_slice().iter().copied().enumerate().filter(|&(_, word)| word != 0)
    }

    /// The numbers in both, ascending. The crate's own intersection tests them one by one.
    pub(crate) fn common<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> + 'a {
        let both = self.0.as_slice().iter().zip(other.0.as_slice()).map(|(a, b)| a & b);
        both.enumerate().filter(|&(_, word)| word != 0).flat_map(|(at, word)| ones(at, word))
    }
}

/// The numbers in the word at a position.
#[inline]
pub(crate) fn ones(at: usize, word: Block) -> impl Iterator<Item = u32> {
    unbraid_core::ones(word as u64).map(move |bit| (WORD * at + bit) as u32)
}

/// The numbers that at least two of the sets have.
pub(crate) fn in_several<'a>(sets: impl Iterator<Item = &'a Bits>) -> Bits {
    let (mut once, mut twice) = (Bits::default(), Bits::default());
    for set in sets {
        let mut again = set.clone();
        again.keep(&once);
        twice.add(&again);
        once.add(set);
    }
    twice
}
