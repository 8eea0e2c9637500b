//! Looks along a path for steps that can be repeated for ever, and leave more tokens each time.

/// On a path of up to so many states, all pairs are compared. On a longer one, all with the last.
const SHORT: usize = 256;

/// Steps that lead from the state `from` of a path to the state `to`, which has more tokens in `places`.
pub(super) struct Pump {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) places: Vec<String>,
}

/// The one that ends first. `gain` gives the places that grow between two states, if those are a pump.
pub(super) fn find(
    states: usize,
    mut gain: impl FnMut(usize, usize) -> Option<Vec<String>>,
) -> Option<Pump> {
    let ends = if states <= SHORT { 1..states } else { states - 1..states };
    let mut pairs = ends.flat_map(|to| (0..to).rev().map(move |from| (from, to)));
    pairs.find_map(|(from, to)| Some(Pump { from, to, places: gain(from, to)? }))
}

/// Whether to look when the bound of a place rises so. A place with no bound passes each power of two.
pub(super) fn is_milestone(before: u64, after: u64) -> bool {
    after > 1 && (after <= 4 || after.leading_zeros() < before.leading_zeros())
}
