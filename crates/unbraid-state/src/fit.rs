//! How well a rule fits the events of a run, and whether that has changed.

use serde::{Deserialize, Serialize};
use unbraid_core::cases::Sizes;

use crate::Update;

/// A run is held to the median of so many before it.
const COMPARED_RUNS: usize = 30;
/// A run with fewer events, such as one late file, says nothing of shares and sizes.
const TELLING_EVENTS: u64 = 100;
/// The share of the events that have a case may fall by so much of itself.
const COVERAGE_LOSS: f64 = 0.15;
/// The share of the cases that have one event may rise by so much. Ids that no longer agree raise it further.
const MORE_SINGLES: f64 = 0.3;
/// The share of the cases that were known may fall by this factor, where it is usually at least one in so many.
const FEWER_CONTINUED: f64 = 10.0;
/// The median case may grow or shrink by this factor. A day cuts the cases that a first load has whole.
const SIZE_FACTOR: f64 = 5.0;
/// A case swallows others if it is so many times as large as the largest of a usual run, or takes in so many times as many
/// known cases as one usually does and at least this many.
const GIANT_FACTOR: f64 = 10.0;
const SWALLOWED_CASES: u64 = 20;
/// The templates may grow by this share in one run, and by this many in any case.
const NEW_TEMPLATES: (f64, u64) = (0.25, 5);

/// The figures of one run. Its cases are those that have a new event, with all their events so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// Its number, from 1.
    pub run: u32,
    /// Its events.
    pub events: u64,
    /// The share of those that have a case.
    pub coverage: f64,
    /// The cases that it started.
    pub new_cases: u64,
    /// The known cases that it added to.
    pub continued_cases: u64,
    /// Those of both that have one event.
    pub single_event_cases: u64,
    /// The events of the middle case.
    pub median_size: u64,
    /// The events of the largest case.
    pub max_size: u64,
    /// The known cases that joined older ones.
    pub merges: u64,
    /// The most of them that joined a single case.
    pub largest_merge: u64,
    /// The templates of its text logs,
    pub templates: u64,
    /// and those of them that no earlier run had.
    pub new_templates: u64,
}

impl Fit {
    /// For a run of so many events, of which some are `uncorrelated`.
    #[doc(hidden)]
    pub fn new(run: u32, events: u64, uncorrelated: u64, update: &Update) -> Self {
        let Sizes { cases, single, median, max, .. } = update.sizes;
        Self {
            run,
            events,
            coverage: (1e4 * (events - uncorrelated) as f64 / events.max(1) as f64).round() / 1e4,
            new_cases: cases - update.continued,
            continued_cases: update.continued,
            single_event_cases: single,
            median_size: median,
            max_size: max,
            merges: update.merged,
            largest_merge: update.most_merged,
            ..Self::default()
        }
    }

    fn singles(&self) -> f64 {
        self.single_event_cases as f64 / (self.new_cases + self.continued_cases).max(1) as f64
    }

    fn continued(&self) -> f64 {
        self.continued_cases as f64 / (self.new_cases + self.continued_cases).max(1) as f64
    }

    /// Each way in which the rule fits it worse than the `earlier` runs, in words.
    #[doc(hidden)]
    pub fn drift(&self, earlier: &[Self]) -> Vec<String> {
        let telling = earlier.iter().rev().filter(|fit| fit.events >= TELLING_EVENTS);
        let telling = Vec::from_iter(telling.take(COMPARED_RUNS));
        let usual = |figure: fn(&Self) -> f64| {
            let mut all = Vec::from_iter(telling.iter().copied().map(figure));
            all.sort_by(f64::total_cmp);
            all.get(all.len() / 2).copied()
        };
        let (mut drift, share) = (Vec::new(), |share: f64| format!("{:.0}%", 100.0 * share));

        let merged = usual(|fit| fit.largest_merge as f64).unwrap_or(0.0);
        let largest = usual(|fit| fit.max_size as f64).unwrap_or(f64::INFINITY);
        if self.largest_merge >= SWALLOWED_CASES
            && self.largest_merge as f64 > GIANT_FACTOR * merged
        {
            drift.push(format!("one case takes in {} known cases", self.largest_merge));
        } else if self.max_size >= TELLING_EVENTS && self.max_size as f64 > GIANT_FACTOR * largest {
            drift.push(format!(
                "one case has {} events, and the largest of a run usually has {largest}",
                self.max_size
            ));
        }
        let known = self.templates - self.new_templates;
        if known > 0
            && self.new_templates > NEW_TEMPLATES.1.max((NEW_TEMPLATES.0 * known as f64) as u64)
        {
            drift.push(format!(
                "{} templates are new, beside {known} known ones",
                self.new_templates
            ));
        }
        if self.events < TELLING_EVENTS {
            return drift;
        }
        let coverage =
            usual(|fit| fit.coverage).filter(|it| self.coverage < (1.0 - COVERAGE_LOSS) * it);
        drift.extend(coverage.map(|usual| {
            format!(
                "{} of the events have a case, and usually {} do",
                share(self.coverage),
                share(usual)
            )
        }));
        let singles = usual(Self::singles).filter(|usual| self.singles() > usual + MORE_SINGLES);
        drift.extend(singles.map(|usual| {
            format!(
                "{} of the cases have one event, and usually {} do",
                share(self.singles()),
                share(usual)
            )
        }));
        let continued = usual(Self::continued).filter(|usual| {
            FEWER_CONTINUED * usual >= 1.0 && FEWER_CONTINUED * self.continued() < *usual
        });
        drift.extend(continued.map(|usual| {
            format!(
                "{} of the cases are known ones, and usually {} are",
                share(self.continued()),
                share(usual)
            )
        }));
        let size = self.median_size as f64;
        let median = usual(|fit| fit.median_size as f64)
            .filter(|usual| size > 0.0 && (size / usual).max(usual / size) > SIZE_FACTOR);
        drift.extend(
            median.map(|usual| format!("the median case has {size} events, and usually {usual}")),
        );
        drift
    }
}
