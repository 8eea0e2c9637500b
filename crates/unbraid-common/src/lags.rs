//! The times between the equal numbers of two sources, which tell a process from two counters.
//!
//! The lag of a step in a process mostly scatters around a usual value. That of two counters is a random walk, since each
//! tick adds to it.

/// Whether `lags`, in the order of their numbers, differ less from their neighbours than from the usual one.
pub fn wander(lags: &[i64]) -> bool {
    let usual = median(lags.iter().copied());
    median(lags.windows(2).map(|pair| pair[0].abs_diff(pair[1])))
        < median(lags.iter().map(|lag| lag.abs_diff(usual)))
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
    }
}
