//! From the rules that are left to a short list of distinct views.

use super::candidate::{Candidate, Doubt};
use super::contact::Contact;
use super::judge::Judge;
use crate::Result;
use crate::cases::Cases;

/// The most views that are listed,
const LISTED: usize = 8;
/// and the most that near misses bring them up to.
const WITH_NEAR_MISSES: usize = 4;

pub(super) struct Ranked {
    pub(super) candidate: Candidate,
    pub(super) cases: Cases,
    pub(super) score: f64,
    pub(super) doubt: Option<Doubt>,
    /// The positions of the views that it nests inside.
    pub(super) inside: Vec<usize>,
}

/// The best views, in descending order of score, with those that convince first.
pub(super) fn rank(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Vec<Ranked>> {
    let scored = candidates.iter().map(|it| (it.doubt(judge), it.score(judge), it));
    let mut scored: Vec<_> = scored.filter(|(.., it)| !it.sample.events.is_empty()).collect();
    scored.sort_by(|a, b| a.0.is_some().cmp(&b.0.is_some()).then(b.1.total_cmp(&a.1)));
    let convincing = scored.partition_point(|it| it.0.is_none());
    scored.truncate(convincing.clamp(WITH_NEAR_MISSES, LISTED));

    let mut views = Vec::new();
    for (doubt, score, candidate) in scored {
        let cases = judge.ground.cases(candidate)?;
        views.push(Ranked {
            candidate: candidate.clone(),
            cases,
            score,
            doubt,
            inside: Vec::new(),
        });
    }
    let contacts: Vec<Vec<_>> = (views.iter())
        .map(|a| views.iter().map(|b| Contact::new(judge, &a.candidate.sample, &b.cases)).collect())
        .collect();
    let nests = |fine: usize, coarse: usize| {
        contacts[fine][coarse].is_inside() && contacts[coarse][fine].fan_out() >= 1.05
    };

    // A customer is little but one order after another, and ranks below the order.
    for coarse in 0..views.len() {
        for fine in (0..views.len()).filter(|&fine| nests(fine, coarse)) {
            let [inner, outer] = [fine, coarse].map(|at| &views[at].candidate);
            let fills = contacts[coarse][fine].shared >= 0.5 * outer.sample.events.len() as f64;
            let repeats = outer.weighed.life.once < 0.5 && inner.weighed.life.once >= 0.8;
            if fills && repeats && views[fine].doubt.is_none() {
                views[coarse].score = views[coarse].score.min(0.9 * views[fine].score);
            }
        }
    }

    let least = views.iter().filter(|it| it.doubt.is_none()).map(|it| it.score).reduce(f64::min);
    let is_listed = |it: &Ranked| {
        it.doubt.is_none() || least.is_none_or(|least| it.score < least && it.score > 0.0)
    };
    let mut views: Vec<_> = views.into_iter().enumerate().filter(|(_, it)| is_listed(it)).collect();
    views.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let order: Vec<_> = views.iter().map(|(at, _)| *at).collect();
    let nested = views.into_iter().map(|(fine, view)| {
        let inside = (0..order.len()).filter(|&at| nests(fine, order[at])).collect();
        Ranked { inside, ..view }
    });
    Ok(nested.collect())
}
