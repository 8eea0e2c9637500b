//! Counts of which symbol follows which, and the bits that they save.

/// Bits saved, with their variance were there nothing to save.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Saving {
    pub(crate) bits: f64,
    pub(crate) variance: f64,
}

impl Saving {
    /// The bits, less so many standard deviations.
    pub(crate) fn at_least(self, deviations: f64) -> f64 {
        (self.bits - deviations * self.variance.sqrt()).max(0.0)
    }
}

/// A first-order Markov chain.
pub(crate) struct Chain {
    symbols: usize,
    counts: Vec<u32>,
    /// The transitions that occur.
    seen: Vec<[usize; 2]>,
    /// For each symbol, the transitions from it, and how many of those differ.
    from: Vec<(u32, u32)>,
    /// For each symbol, the transitions to it.
    to: Vec<u32>,
    total: u32,
    /// For each symbol, how often it repeats at once, which is no transition, and how often it occurs.
    stays: Vec<(u32, u32)>,
}

impl Chain {
    pub(crate) fn new(symbols: usize) -> Self {
        let (counts, seen) = (vec![0; symbols * symbols], Vec::new());
        Self {
            symbols,
            counts,
            seen,
            from: vec![(0, 0); symbols],
            to: vec![0; symbols],
            total: 0,
            stays: vec![(0, 0); symbols],
        }
    }

    /// The chain of each case's activities, from a start to an end. An activity that repeats at once is
    /// counted apart, and saves bits only by being rare: runs of one activity are what a column gives
    /// that only tells the activity.
    pub(crate) fn of_cases(
        cases: &[u32],
        count: usize,
        activities: &[usize],
        kinds: usize,
    ) -> Self {
        let (mut chain, edge) = (Self::new(kinds + 2), kinds);
        let mut last = vec![edge; count];
        for (&case, &activity) in cases.iter().zip(activities) {
            let before = std::mem::replace(&mut last[case as usize], activity);
            let (stays, all) = &mut chain.stays[activity];
            (*stays, *all) = (*stays + u32::from(before == activity), *all + 1);
            if before != activity {
                chain.add(before, activity);
            }
        }
        // The end is coded backwards. As a transition it would be likelier in a case of few runs.
        last.into_iter().for_each(|activity| chain.add(edge + 1, activity));
        chain
    }

    #[inline]
    pub(crate) fn add(&mut self, from: usize, to: usize) {
        let count = &mut self.counts[from * self.symbols + to];
        if *count == 0 {
            self.seen.push([from, to]);
            self.from[from].1 += 1;
        }
        *count += 1;
        self.from[from].0 += 1;
        self.to[to] += 1;
        self.total += 1;
    }

    /// The chance of a transition with Witten and Bell's smoothing, were `left_out` of them not seen.
    fn chance(&self, [from, to]: [usize; 2], left_out: u32) -> f64 {
        let count = self.counts[from * self.symbols + to] - left_out;
        let (all, kinds) = self.from[from];
        let kinds = f64::from((kinds - u32::from(count == 0) * left_out).max(1));
        let anywhere = (f64::from(self.to[to] - left_out) + 0.5)
            / (f64::from(self.total) + 0.5 * self.symbols as f64);
        (f64::from(count) + kinds * anywhere) / (f64::from(all - left_out) + kinds)
    }

    /// What is saved by coding each transition with all the others, and not with those of `chance`.
    /// No transition helps to code itself, so the saving of a chain of chance is about 0.
    pub(crate) fn saving(&self, chance: &Self) -> Saving {
        let mut saving = Saving::default();
        // No swap can move the only event of an activity, so chance would have its steps too.
        let is_movable = |symbol: &usize| self.stays[*symbol].1 != 1;
        for &step @ [from, to] in self.seen.iter().filter(|step| step.iter().all(is_movable)) {
            let count = f64::from(self.counts[from * self.symbols + to]);
            let bits = (self.chance(step, 1) / chance.chance(step, 0)).log2();
            saving.bits += count * bits;
            saving.variance += count * bits * bits;
        }
        for (&(stays, all), &(by_chance, _)) in self.stays.iter().zip(&chance.stays) {
            let all = f64::from(all);
            if stays < by_chance {
                let bits = surprise(all, f64::from(stays) / all, f64::from(by_chance) / all);
                saving.bits += (bits - 2.0).max(0.0);
            }
        }
        saving
    }
}

/// The bits saved in coding `trials` that succeed at `rate`, by knowing that it is not `chance`.
pub(crate) fn surprise(trials: f64, rate: f64, chance: f64) -> f64 {
    let part =
        |rate: f64, chance: f64| if rate > 0.0 { rate * (rate / chance).log2() } else { 0.0 };
    trials * (part(rate, chance) + part(1.0 - rate, 1.0 - chance))
}
