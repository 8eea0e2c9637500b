//! From sets of columns to the overlap of each pair.

/// Weighted sets of the members `0..n`. The overlap of two members is the total weight of the
/// sets that hold both.
#[derive(Debug)]
pub(super) struct Overlaps {
    sets: Vec<(Vec<u32>, u64)>,
    /// For each member, the sets that hold it.
    holding: Vec<Vec<usize>>,
}

impl Overlaps {
    pub(super) fn new(members: usize, mut sets: Vec<(Vec<u32>, u64)>) -> Self {
        sets.retain(|(set, _)| set.len() > 1);
        let mut holding = vec![Vec::new(); members];
        for (index, (set, _)) in sets.iter_mut().enumerate() {
            set.sort_unstable();
            set.iter().for_each(|&member| holding[member as usize].push(index));
        }
        Self { sets, holding }
    }

    /// Each pair that overlaps, in order, with its overlap.
    ///
    /// A set of n members has n²/2 pairs. They are worked out for one member at a time, so that
    /// memory stays linear and a caller who has seen enough can stop.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (u32, u32, u64)> {
        let mut totals = vec![0; self.holding.len()];
        (0..).zip(&self.holding).flat_map(move |(first, holding)| {
            for (set, weight) in holding.iter().map(|&index| &self.sets[index]) {
                let later = &set[set.partition_point(|&member| member <= first)..];
                later.iter().for_each(|&second| totals[second as usize] += weight);
            }
            (0..)
                .zip(&mut totals)
                .filter(|(_, total)| **total > 0)
                .map(|(second, total)| (first, second, std::mem::take(total)))
                .collect::<Vec<_>>()
        })
    }
}
