//! Whether each case is one run of a process, and not several, as the orders of a customer are.
//!
//! Take two events of one case. If they are of different runs, they are strangers: they have the same activity as
//! often as any two events, and lie as far apart. So whatever strangers do at a known rate, and the pairs in the
//! cases do less often, bounds the share of strangers among those. One minus that share is the precision.

use crate::parameters::LUCK;
use crate::sample::Sample;

/// The events of a sample are divided into so many periods.
const PERIODS: usize = 8;
/// Two events are far apart if their periods differ by so many. The wider distance serves long cases, and the other small logs.
const FAR: [usize; 2] = [4, 6];

/// The activities of each case, in order.
pub(crate) fn traces(sample: &Sample, activities: &[usize]) -> Vec<Vec<usize>> {
    let mut traces =
        Vec::from_iter(sample.sizes.iter().map(|&size| Vec::with_capacity(size as usize)));
    sample
        .cases
        .iter()
        .zip(activities)
        .for_each(|(&case, &activity)| traces[case as usize].push(activity));
    traces
}

/// The precision that activities show which a run has at most once. There are so many `kinds` of them.
///
/// With `in_bursts`, an activity that repeats at once counts once, as when its start and its end are both logged. The
/// `given` ones do not count.
pub(crate) fn by_activity(
    traces: &[Vec<usize>],
    kinds: usize,
    in_bursts: bool,
    given: &[usize],
) -> f64 {
    // For each activity: its events, their partners, and those of the partners that have it too.
    let (mut events, mut partners, mut repeats) =
        (vec![0.0; kinds], vec![0.0; kinds], vec![0.0; kinds]);
    let (mut counts, mut steps) = (vec![0.0; kinds], Vec::new());
    for trace in traces {
        steps.clone_from(trace);
        if in_bursts {
            steps.dedup();
        }
        for (at, &activity) in steps.iter().enumerate() {
            // The neighbours of a burst differ from it in any case, so they show nothing.
            let neighbours =
                usize::from(in_bursts && at > 0) + usize::from(in_bursts && at + 1 < steps.len());
            events[activity] += 1.0;
            partners[activity] += (steps.len() - 1 - neighbours) as f64;
            repeats[activity] += 2.0 * counts[activity];
            counts[activity] += 1.0;
        }
        steps.iter().for_each(|&activity| counts[activity] = 0.0);
    }
    let all = events.iter().sum::<f64>();
    let expected = |activity: usize| partners[activity] * events[activity] / all;
    // Where many activities repeat, some never do by luck.
    let repeating = repeats.iter().filter(|&&repeats| repeats > 0.0).count();
    let luck = LUCK * (2.0 + repeating as f64).ln();
    let shown = |activity: usize| 1.0 - (repeats[activity] + luck) / (expected(activity) + luck);
    let mut shown = Vec::from_iter((0..kinds).map(shown));
    given.iter().for_each(|&activity| shown[activity] = 0.0);
    let of_case =
        |trace: &Vec<usize>| trace.iter().map(|&activity| shown[activity]).fold(0.0, f64::max);
    let weighted =
        traces.iter().map(|trace| pairs(trace.len() as f64) * of_case(trace)).sum::<f64>();
    weighted / traces.iter().map(|trace| pairs(trace.len() as f64)).sum::<f64>()
}

/// The precision that the times show, if cases are brief beside the log. Each case has so many `runs` at least.
pub(crate) fn by_time(sample: &Sample, runs: &[f64]) -> f64 {
    let mut cases = vec![[0.0; PERIODS]; sample.sizes.len()];
    for (at, &case) in sample.cases.iter().enumerate() {
        cases[case as usize][at * PERIODS / sample.cases.len()] += 1.0;
    }
    let sizes = sample.sizes.iter().map(|&size| f64::from(size));
    let in_runs = sizes.clone().zip(runs).map(|(size, runs)| pairs(size) / runs).sum::<f64>()
        / sizes.clone().map(pairs).sum::<f64>();
    let shown = |distance: usize| {
        let far = |counts: &[f64; PERIODS]| {
            let later = |period: usize| counts[period + distance..].iter().sum::<f64>();
            (0..PERIODS - distance).map(|period| counts[period] * later(period)).sum::<f64>()
        };
        let chance = 2.0 * far(&[1.0 / PERIODS as f64; PERIODS]);
        // Each event counts alike. By their pairs the largest cases would decide, and those are the longest too.
        let events: f64 = cases
            .iter()
            .zip(sizes.clone())
            .map(|(counts, size)| size * far(counts) / pairs(size))
            .sum();
        1.0 - (events + 1.0) / (chance * sample.cases.len() as f64 + 1.0)
    };
    FAR.map(shown).into_iter().fold(0.0, f64::max).min(in_runs)
}

/// For each case, one more than how often it starts over: it goes from a usual end to a usual start, after a pause.
/// A step within a run is as often shorter than the usual one as longer, so those cancel out. `moments` has the time of each event.
pub(crate) fn runs(
    sample: &Sample,
    traces: &[Vec<usize>],
    activities: &[usize],
    moments: &[i64],
) -> Vec<f64> {
    let shares = |end: fn(&[usize]) -> Option<&usize>| {
        let mut shares = vec![0.0; activities.iter().max().map_or(0, |last| last + 1)];
        traces
            .iter()
            .filter_map(|trace| end(trace))
            .for_each(|&activity| shares[activity] += 1.0 / traces.len() as f64);
        shares
    };
    let (starts, ends) = (shares(<[_]>::first), shares(<[_]>::last));
    let step = |[a, b]: [usize; 2]| {
        let restart = if activities[a] == activities[b] {
            0.0
        } else {
            ends[activities[a]] * starts[activities[b]]
        };
        (sample.cases[a], restart, moments[b].saturating_sub(moments[a]))
    };
    let steps = Vec::from_iter(sample.steps(&sample.cases).map(step));
    let usual = quantile(steps.iter().filter(|step| step.1 < 0.5).map(|step| step.2), 0.5);
    let mut restarts = vec![0.0; traces.len()];
    for (case, restart, pause) in steps {
        restarts[case as usize] += restart * (pause - usual).signum() as f64;
    }
    restarts.into_iter().map(|restarts: f64| 1.0 + restarts.max(0.0)).collect()
}

/// What this share of the values do not pass.
pub(crate) fn quantile<T: Ord + Copy + Default>(values: impl Iterator<Item = T>, share: f64) -> T {
    let mut values = Vec::from_iter(values);
    let at = (share * values.len() as f64) as usize;
    if at < values.len() { *values.select_nth_unstable(at).1 } else { T::default() }
}

/// The pairs among so many things.
pub(crate) fn pairs(count: f64) -> f64 {
    count * (count - 1.0) / 2.0
}

/// The chance that two things are of one kind, given how many there are of each.
pub(crate) fn alike(counts: impl IntoIterator<Item = u32>) -> f64 {
    let sum = |(same, all): (f64, f64), count| (same + pairs(count), all + count);
    let (same, all) = counts.into_iter().map(f64::from).fold((0.0, 0.0), sum);
    same / pairs(all).max(1.0)
}
