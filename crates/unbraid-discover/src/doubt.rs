//! Whether a rule is a convincing case.

use serde::{Deserialize, Serialize};

use crate::activity::Activities;
use crate::candidate::{Candidate, Shape};
use crate::form::Form;
use crate::judge::{Judge, Weighed};
use crate::parameters::{AS_AN_ID, CLOSE, COVERAGE, PRECISE, REGULAR, SLICED};

/// Why a rule is not a convincing case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// One of its cases dwarfs the others.
    Giant,
    /// Most of its events are in cases of a single activity.
    OneActivity,
    /// Its cases are hardly more regular than those of chance.
    NoPattern,
    /// Its numbers are those of two counters.
    Counters,
    /// Its columns differ from case to case no more than attributes do.
    Coincidence,
    /// Its values are not ids, and nothing shows that they name single runs.
    NotAnId(Form),
    /// Nothing shows that each of its cases is a single run.
    SeveralRuns,
    /// It gives too few events a partner.
    Sparse,
    /// It has nearly the cases of a better rule.
    Variation,
    /// Its cases are pieces of those of a better rule, and say little by themselves.
    Fragment,
    /// It cuts across the cases of a better rule.
    Crossing,
}

impl Candidate {
    pub(crate) fn doubt(&self, judge: Judge<'_>) -> Option<Doubt> {
        let Weighed { evidence, is_significant, uniform, closer, neighbours, .. } = self.weighed;
        let (dataset, has_activities) = (judge.dataset, judge.activities.is_some());
        let is_conjunction = self.shape() == Shape::Conjunction;
        let is_clock = self.terms.iter().any(|term| dataset.columns[&term.0[0][0]].hint.is_clock);
        // Any column that follows the clock cuts the log into slices, which are brief whatever they hold.
        let is_slice = dataset.is_ordered && neighbours > SLICED && self.shape() != Shape::Root;
        // So does a gap, and attributes that come and go do so together.
        let has_own_times = self.gap.is_none() && !(is_conjunction && has_activities) && !is_slice;
        let runs_once = evidence.once >= PRECISE && !is_clock;
        let is_brief = evidence.brief >= PRECISE && has_own_times && !self.is_batch;
        let is_regular = match has_activities {
            // A foreign key has been shown by evidence of its own.
            true if self.shape() == Shape::Root => true,
            true => runs_once || evidence.order + evidence.mix >= REGULAR,
            // A few long series, as of machines that come and go, are close together too.
            false => {
                self.points
                    || closer >= CLOSE && self.sample.all_cases().powi(2) >= self.linked as f64
            }
        };
        let is_single = runs_once || is_brief || self.points && !has_activities;
        // An attribute stands for the id only if it leaves little doubt, and few events out.
        let names_cases =
            runs_once && evidence.once >= AS_AN_ID && self.coverage() >= 1.0 - COVERAGE;
        let doubts = [
            (self.has_giant(), Doubt::Giant),
            (uniform > 0.5, Doubt::OneActivity),
            (!is_significant || !is_regular, Doubt::NoPattern),
            (self.is_of_counters, Doubt::Counters),
            (self.form != Form::Id && !names_cases, Doubt::NotAnId(self.form)),
            (!is_single, Doubt::SeveralRuns),
            (self.is_coincidence(), Doubt::Coincidence),
            (self.is_detail(judge), Doubt::Sparse),
        ];
        doubts.into_iter().find_map(|(holds, doubt)| holds.then_some(doubt))
    }

    /// A program may fill its log with a few messages of its own, such as heartbeats. Those say little, so there it is
    /// enough if the events of a rule have their share of what the activities say.
    fn is_detail(&self, Judge { dataset, activities }: Judge<'_>) -> bool {
        let says_enough = |activities: &Activities| activities.share_in(&self.sample) >= COVERAGE;
        self.coverage() < COVERAGE && !(dataset.is_text && activities.is_some_and(says_enough))
    }

    /// Enough attributes single out anything. The parts of an id do more: they keep apart cases that would
    /// often have met, had each drawn its values by itself.
    pub(crate) fn is_coincidence(&self) -> bool {
        let evidence = self.weighed.evidence;
        let strangers = 1.0 - if evidence.once > 0.0 { evidence.once } else { evidence.brief };
        // That share is known only as well as the sample shows it, so a few cases kept apart prove no design.
        let error = (self.sample.sizes.len() as f64).sqrt().recip();
        self.shape() == Shape::Conjunction && 2.0 * (strangers + error) > self.namesakes
    }
}
