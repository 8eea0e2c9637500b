//! Chance that is the same on every run and every machine.

/// Steele, Lea and Flood's SplitMix64.
#[derive(Debug)]
pub struct Random(u64);

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The lot of an event. Samples take the lowest, so that those of similar rules are alike.
#[inline]
pub fn lot(event: u32) -> u64 {
    Random::new(u64::from(event).wrapping_mul(STEP)).next()
}

impl Random {
    /// The same `seed` gives the same numbers.
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(STEP);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// The next number under `bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next()) * bound as u128) >> 64) as usize
    }

    /// Shuffles the items at these places among them.
    pub fn shuffle<T>(&mut self, items: &mut [T], places: &[u32]) {
        for last in 1..places.len() {
            items.swap(places[last] as usize, places[self.below(last + 1)] as usize);
        }
    }
}
