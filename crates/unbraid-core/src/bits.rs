//! Sets of small numbers, at a bit for each.

/// The positions of the set bits of `word`, lowest first.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// How many steps ahead a walk fetches the place that it will jump to.
pub const AHEAD: usize = 24;

/// A set of small numbers. A bit for each stays in the cache where a table of them would not.
#[derive(Clone, Debug)]
pub struct BitSet(
    /// It has one word more, which stands for all numbers past the end.
    Vec<u64>,
);

impl BitSet {
    /// Some `numbers` below `end`.
    pub fn new(end: usize, numbers: impl Iterator<Item = u32>) -> Self {
        let mut words = vec![0; end.div_ceil(64) + 1];
        numbers.for_each(|number| words[number as usize / 64] |= 1 << (number % 64));
        Self(words)
    }

    /// Whether `number` is in the set.
    #[inline]
    pub fn has(&self, number: u32) -> bool {
        self.0[(number as usize / 64).min(self.0.len() - 1)] >> (number % 64) & 1 == 1
    }

    /// Its numbers, ascending.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone {
        (0..).zip(&self.0).flat_map(|(at, &word)| ones(word).map(move |bit| 64 * at + bit as u32))
    }

    /// It has the numbers past the end too.
    pub(crate) fn complement(self) -> Self {
        Self(self.0.into_iter().map(|word| !word).collect())
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self(self.0.into_iter().zip(other.0).map(|(a, b)| a & b).collect())
    }
}

/// A set of small numbers that knows the place of each among them. It takes a bit and a half for a number.
#[derive(Clone, Debug, Default)]
pub(crate) struct RankedSet {
    words: Vec<u64>,
    /// For each word, the bits that are set before it, and then all of them.
    before: Vec<u32>,
}

impl RankedSet {
    pub(crate) fn new(words: Vec<u64>) -> Self {
        let before =
            |sum: &mut u32, word: &u64| Some(std::mem::replace(sum, *sum + word.count_ones()));
        Self { before: words.iter().chain([&0]).scan(0, before).collect(), words }
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// How many numbers the words before this one have.
    #[inline]
    pub(crate) fn before(&self, word: usize) -> usize {
        self.before.get(word).map_or(0, |&before| before as usize)
    }

    pub(crate) fn len(&self) -> usize {
        self.before(self.words.len())
    }

    /// How many of its numbers are smaller, if it has this one.
    #[inline]
    pub(crate) fn rank(&self, number: usize) -> Option<u32> {
        let (at, bit) = (number / 64, 1 << (number % 64));
        let word = self.words.get(at)?;
        let rank = self.before[at] + (word & (bit - 1)).count_ones();
        std::hint::select_unpredictable(word & bit != 0, Some(rank), None)
    }
}
