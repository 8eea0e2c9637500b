//! The times between the equal numbers of two sources, which tell a process from two counters.
//!
//! The lag of a step in a process mostly scatters around a usual value. That of two counters is a random walk, since each
//! tick adds to it.

/// Whether `lags`, in the order of their numbers, differ less from their neighbours than from the usual one. That is von Neumann's
/// ratio under 1, where scatter has 2. As Bartels does, it takes their ranks, so neither stray lags nor whole days mislead it.
pub fn wander(lags: &[i64]) -> bool {
    let ranks = ranks(&Vec::from_iter(lags.iter().map(|&lag| lag as f64)));
    let steps: f64 = ranks.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    steps < ranks.iter().map(|rank| rank * rank).sum()
}

/// For each, how many more are below it than above.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        below as f64 - (sorted.len() - sorted.partition_point(|other| other <= value)) as f64
    };
    values.iter().map(rank).collect()
}

/// Of two in the middle, the greater.
pub fn median<T: Ord + Copy + Default>(values: impl Iterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    if values.is_empty() { T::default() } else { *values.select_nth_unstable(middle).1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_wanders_and_its_steps_do_not() {
        let steps = Vec::from_iter((0..200).map(|at: i64| at * at * 7919 % 101 - 48));
        let add = |sum: &mut i64, step: &i64| Some(std::mem::replace(sum, *sum + step));
        assert!(wander(&Vec::from_iter(steps.iter().scan(0, add))));
        assert!(!wander(&steps) && !wander(&[5; 9]) && !wander(&[]));
        // In whole days, most lags of a slow walk are the same.
        assert!(wander(&[[0; 30], [0; 30], [1; 30]].concat()) && !wander(&[0, 0, 1].repeat(30)));
    }
}
