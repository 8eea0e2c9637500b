//! From the rules that are left to a short list of distinct views.

use std::sync::Arc;

use rayon::prelude::*;
use unbraid_core::Result;
use unbraid_core::cases::Cases;

use crate::candidate::{Candidate, Shape};
use crate::contact::{Contact, are_periods, spacing};
use crate::doubt::Doubt;
use crate::draw::SCREEN;
use crate::judge::{Evidence, Judge};
use crate::lanes::in_two_lanes;
use crate::parameters::{
    AS_AN_ID, FEW_PARTS, MARGIN, OWN_VIEW, PRECISE, SAME_CASES, SAME_EVENTS, WHOLE_ROW,
};

/// The most views that are listed,
pub(crate) const LISTED: usize = 8;
/// and the most that near misses bring them up to.
const WITH_NEAR_MISSES: usize = 4;

pub(crate) struct Ranked {
    pub(crate) candidate: Candidate,
    pub(crate) cases: Arc<Cases>,
    pub(crate) doubt: Option<Doubt>,
    pub(crate) is_rival: bool,
    /// The positions of the views that it nests inside.
    pub(crate) inside: Vec<usize>,
}

/// The best views, in descending order of score: those that convince, those that do beside them, and near misses.
/// Only a whole may come before a part that scores higher.
pub(crate) fn rank(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Vec<Ranked>> {
    let mut all = Vec::from_iter(
        candidates
            .iter()
            .filter(|candidate| candidate.linked > 0)
            .map(|candidate| (candidate.doubt(judge), candidate)),
    );
    let class = |doubt: Option<Doubt>| doubt.map(|doubt| doubt != Doubt::Sparse);
    // Of rules with nothing to show, those with the most cases are the nearest misses.
    all.sort_by(|a, b| b.1.sample.all_cases().total_cmp(&a.1.sample.all_cases()));
    all.sort_by(|a, b| class(a.0).cmp(&class(b.0)).then(b.1.score().total_cmp(&a.1.score())));
    let is_found = all.first().is_some_and(|entry| entry.0.is_none());
    // Beside the cases of the log, a rule for a few events is a view of its own, and made-up ones are of no interest.
    if is_found {
        all.iter_mut().for_each(|entry| entry.0 = entry.0.filter(|&doubt| doubt != Doubt::Sparse));
        all.retain(|entry| entry.0.is_none() || entry.1.shape() != Shape::Conjunction);
    }
    let convincing = all.partition_point(|entry| entry.0.is_none());
    all.truncate((convincing + 1).clamp(WITH_NEAR_MISSES, LISTED));

    let views = in_two_lanes(all, |(doubt, candidate)| {
        let (candidate, cases) = (candidate.clone(), candidate.cases(judge.dataset)?);
        Ok(Ranked { candidate, cases, doubt, is_rival: false, inside: Vec::new() })
    })?;
    let samples: Vec<_> = views.iter().map(|view| view.candidate.sample.part(SCREEN)).collect();
    let contacts = (samples.par_iter())
        .map(|a| views.iter().map(|b| Contact::new(judge, a, &b.cases)).collect())
        .collect();
    let mut ranking = Ranking { views, contacts };
    // Those before `placed` have been first, and each is a part of the one before it.
    for placed in 1..convincing.min(LISTED) {
        let whole =
            (placed..convincing.min(LISTED)).find(|&at| ranking.is_whole_of_first(judge, at));
        let Some(whole) = whole else { break };
        ranking.put_first(whole);
    }
    for lower in 0..convincing.min(LISTED) {
        ranking.views[lower].doubt = (0..lower).find_map(|higher| ranking.rivalry(lower, higher));
        let differs = ranking.contacts[lower][0].holds_several()
            || ranking.contacts[0][lower].holds_several();
        ranking.views[lower].is_rival = differs && ranking.views[lower].doubt.is_none();
    }
    Ok(ranking.listed())
}

struct Ranking {
    views: Vec<Ranked>,
    /// How each view lies across each.
    contacts: Vec<Vec<Contact>>,
}

impl Ranking {
    fn nests(&self, fine: usize, coarse: usize) -> bool {
        self.contacts[fine][coarse].is_inside() && self.contacts[coarse][fine].holds_several()
    }

    /// The share of one view's events that are in a case of another.
    fn covered(&self, view: usize, by: usize) -> f64 {
        self.contacts[view][by].shared / self.contacts[view][by].events
    }

    /// A part is always more regular than its whole, which has the steps of its parts mixed up. So a whole that is
    /// surely a single run comes first, though it scores less.
    fn is_whole_of_first(&self, judge: Judge<'_>, at: usize) -> bool {
        let (whole, part) = (&self.views[at].candidate, &self.views[0]);
        let Evidence { once, brief, .. } = whole.weighed.evidence;
        let Contact { merges, touching, .. } = self.contacts[at][0];
        let kept = whole.score() / part.candidate.score();
        let is_as_good = MARGIN * kept >= 1.0;
        // Rules that are joined by OR can make a whole of anything, but a system has issued a key.
        self.nests(0, at)
            && self.covered(0, at) >= SAME_EVENTS
            && match whole.shape() {
                Shape::Key => once.min(brief) >= AS_AN_ID && is_as_good,
                Shape::Root | Shape::Leading => {
                    let usual = spacing(judge, &whole.sample, &part.cases);
                    brief >= PRECISE
                        && !whole.is_batch
                        && merges < FEW_PARTS * touching
                        && (kept >= WHOLE_ROW && usual.pause <= usual.part
                            || is_as_good && usual.pause <= usual.group)
                        && !are_periods(judge, &self.views[at].cases, &part.cases)
                }
                _ => false,
            }
    }

    fn put_first(&mut self, at: usize) {
        self.views[..=at].rotate_right(1);
        self.contacts[..=at].rotate_right(1);
        self.contacts.iter_mut().for_each(|row| row[..=at].rotate_right(1));
    }

    /// A view of the same events as a better one must nest with it, or be about as good.
    fn rivalry(&self, lower: usize, higher: usize) -> Option<Doubt> {
        let [own, other] = [lower, higher].map(|at| &self.views[at]);
        if other.doubt.is_some() || self.covered(lower, higher) < SAME_EVENTS {
            return None;
        }
        match [(lower, higher), (higher, lower)].map(|(a, b)| self.contacts[a][b].holds_several()) {
            // One of several processes is a view of its own.
            [false, false]
                if self.contacts[higher][lower].touching
                    >= SAME_CASES * self.contacts[higher][lower].groups =>
            {
                Some(Doubt::Variation)
            }
            // A reference gives its keys no meaning of their own, as the spans with one parent have none.
            [false, true]
                if other.candidate.shape() == Shape::Reference
                    || own.candidate.score() < OWN_VIEW.0 * other.candidate.score() =>
            {
                Some(Doubt::Fragment)
            }
            [true, true] if own.candidate.score() < OWN_VIEW.1 * other.candidate.score() => {
                Some(Doubt::Crossing)
            }
            _ => None,
        }
    }

    fn listed(self) -> Vec<Ranked> {
        let views = &self.views;
        let (mut order, mut misses): (Vec<_>, Vec<_>) =
            (0..views.len()).partition(|&at| views[at].doubt.is_none());
        // Beside a convincing view, a near miss is shown if it has a little to say, or holds that one.
        if let Some(&first) = order.first() {
            misses.retain(|&at| {
                let holds = self.nests(first, at) && views[at].candidate.sample.all_cases() >= 10.0;
                holds || views[at].candidate.score() >= 0.01 * views[first].candidate.score()
            });
        }
        order.extend(misses.into_iter().take(WITH_NEAR_MISSES.saturating_sub(order.len()).max(1)));
        let inside =
            |&fine: &usize| (0..order.len()).filter(|&at| self.nests(fine, order[at])).collect();
        let inside: Vec<_> = order.iter().map(inside).collect();
        let mut views: Vec<_> = self.views.into_iter().map(Some).collect();
        let listed = order.into_iter().zip(inside);
        listed.filter_map(|(at, inside)| Some(Ranked { inside, ..views[at].take()? })).collect()
    }
}
