//! How few cases are exceptions, and how many are a path of the process.

/// Fewer cases than this show no habit.
const FEWEST: u64 = 20;
/// Beyond one case, exceptions are at most one in so many.
const RARE: u64 = 40;
/// In a main branch they may be one in so many of its cases, as long as they are one in so many of all.
const RARE_IN_BRANCH: (u64, u64) = (15, 60);
/// A main branch has so many cases, and one in so many of all.
const MAIN_BRANCH: (u64, u64) = (300, 10);

/// For a log with so many cases.
#[derive(Clone, Copy)]
pub(crate) struct Rarity(pub(crate) u64);

impl Rarity {
    /// Whether so few among so many are exceptions.
    pub(crate) fn is_rare(self, few: u64, among: u64) -> bool {
        among >= FEWEST && few <= self.most(among)
    }

    /// How many among so many can be exceptions.
    pub(crate) fn most(self, among: u64) -> u64 {
        let is_main = among >= MAIN_BRANCH.0 && MAIN_BRANCH.1 * among >= self.0;
        let in_branch = (among / RARE_IN_BRANCH.0).min(self.0 / RARE_IN_BRANCH.1);
        1 + (among / RARE).max(if is_main { in_branch } else { 0 })
    }
}
