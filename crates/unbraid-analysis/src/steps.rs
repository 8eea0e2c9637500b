//! Which activity directly follows which, and after how long.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::traces::{TraceEvent, Traces};

/// Lengths of time, in microseconds and ascending.
#[derive(Default)]
pub(crate) struct Durations(Vec<u64>);

impl FromIterator<u64> for Durations {
    fn from_iter<I: IntoIterator<Item = u64>>(micros: I) -> Self {
        let mut micros = Vec::from_iter(micros);
        micros.sort_unstable();
        Self(micros)
    }
}

impl Durations {
    pub(crate) fn all(&self) -> &[u64] {
        &self.0
    }

    /// The greatest that at most this `share` of the others lie below.
    pub(crate) fn quantile(&self, share: f64) -> Option<u64> {
        Some(self.0[(self.0.len().checked_sub(1)? as f64 * share) as usize])
    }

    /// Of an even number, the mean of the middle two.
    pub(crate) fn median(&self) -> Option<f64> {
        Some(f64::midpoint(self.quantile(0.5)? as f64, self.0[self.0.len() / 2] as f64))
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.iter().map(|&micros| u128::from(micros)).sum::<u128>() as f64
    }
}

/// All the times that one activity directly follows another.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) count: u64,
    /// Where both events have a time.
    pub(crate) waits: Durations,
}

/// By the codes of the earlier and the later activity.
pub(crate) type Steps = HashMap<[u32; 2], Step>;

pub(crate) fn steps(traces: &Traces) -> Steps {
    steps_by(traces, |[before, after]| before.until(after))
}

/// With another measure of the `wait` between two events.
pub(crate) fn steps_by(traces: &Traces, wait: impl Fn(&[TraceEvent; 2]) -> Option<u64>) -> Steps {
    let mut steps = Steps::default();
    for events @ [before, after] in
        (0..traces.count()).flat_map(|case| traces.events(case).array_windows())
    {
        let step = steps.entry([before.activity, after.activity]).or_default();
        step.count += 1;
        step.waits.0.extend(wait(events));
    }
    let waits = Vec::from_iter(steps.values_mut().map(|step| &mut step.waits.0));
    waits.into_par_iter().for_each(|waits| waits.par_sort_unstable());
    steps
}
