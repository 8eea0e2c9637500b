//! OR: ids that are handed on from step to step.

use super::candidate::{Candidate, MARGIN};

use super::contact::Contact;
use super::form::Form;
use super::judge::Judge;
use crate::Result;
use crate::cases::{Cases, NO_CASE};

/// So many rules are grown,
const SEEDS: usize = 6;
/// each by trying at most so many additions.
const TRIALS: usize = 16;
/// An addition is clean if at most this share of its links join two cases of the same kind.
const CLEAN: f64 = 0.02;
/// A clean addition is taken unless it lowers the score to this share, since a rare branch may save
/// less than the noise.
const TOLERANCE: f64 = 0.9;

/// Grows the best of the `units`, which are in order, by those that continue their cases. It gives
/// the grown rules, and the units that are no mere piece of one.
pub(super) fn disjunctions(judge: Judge<'_>, units: &[Candidate]) -> Result<Vec<Candidate>> {
    let mut records: Vec<_> = units.iter().map(|it| (it.merit(), it.linked)).collect();
    let (mut grown, mut is_piece) = (Vec::new(), vec![false; units.len()]);
    let mut seeds = 0;
    for (at, seed) in units.iter().enumerate() {
        if is_piece[at] || seed.form != Form::Id || !seed.weighed.is_significant || seeds == SEEDS {
            continue;
        }
        seeds += 1;
        let Some((view, cases)) = grow(judge, seed, units, &records)? else { continue };
        for (unit, is_piece) in units.iter().zip(&mut is_piece) {
            // A unit of which each case has several, as an order has parcels, is a view of its own.
            if !*is_piece
                && unit.print != view.print
                && Contact::new(judge, &unit.sample, &cases).is_whole_in()
            {
                *is_piece =
                    !Contact::new(judge, &view.sample, &judge.ground.cases(unit)?).holds_several();
            }
        }
        for (unit, record) in units.iter().zip(&mut records) {
            if view.terms.contains(&unit.terms[0]) && view.merit() > record.0 {
                *record = (view.merit(), view.linked);
            }
        }
        grown.push(view);
    }
    let apart = units.iter().zip(is_piece).filter(|(_, is_piece)| !is_piece);
    Ok(grown.into_iter().chain(apart.map(|(unit, _)| unit.clone())).collect())
}

impl Contact {
    /// Whether every group lies whole in one case.
    fn is_whole_in(&self) -> bool {
        self.groups > 0.0 && self.touching == self.groups && self.attached + self.merges == 0.0
    }
}

/// Adds one unit at a time, the cleanest first. `None` if there is none to add. `records` has, for
/// each unit, the merit and the linked events of the best rule so far that it is in.
fn grow(
    judge: Judge<'_>,
    seed: &Candidate,
    units: &[Candidate],
    records: &[(f64, u64)],
) -> Result<Option<(Candidate, Cases)>> {
    let ground = judge.ground;
    let (mut view, mut cases) = (seed.clone(), ground.cases(seed)?);
    let (mut best_part, mut most_linked) = (seed.merit(), seed.linked);
    let mut untried: Vec<_> =
        units.iter().zip(records).filter(|it| it.0.form == Form::Id).collect();
    for _ in 0..TRIALS {
        let option = |(at, (unit, _)): (usize, &(&Candidate, _))| {
            let contact = Contact::new(judge, &unit.sample, &cases);
            let links = contact.attached + contact.merges;
            let reach = contact.touching * unit.sample.weight / view.sample.all_cases();
            let is_related = contact.touching >= 0.2 * contact.groups || reach >= 0.2;
            let clash = contact.collisions / links;
            (links > 0.0 && is_related && clash < 0.75).then_some((
                clash,
                links * unit.sample.weight,
                at,
            ))
        };
        let options = untried.iter().enumerate().filter_map(option);
        let cleanest = options
            .min_by(|a, b| a.0.max(CLEAN).total_cmp(&b.0.max(CLEAN)).then(b.1.total_cmp(&a.1)));
        let Some((clash, _, at)) = cleanest else { break };
        let (unit, &(merit, linked)) = untried.remove(at);

        let (joined, added) = ground.link(cases.clone().into(), &unit.terms)?;
        let mut larger = Candidate::of_cases(ground, [&view.terms[..], &added].concat(), &joined);
        larger.points = view.points || unit.points;
        let larger = larger.weighed_by(judge);
        // The two are compared on the same events, unless the addition made giants of most.
        let Cases(before) = &cases;
        let group =
            |at| Some(before[larger.sample.events[at] as usize]).filter(|&it| it != NO_CASE);
        let same = larger.sample.regroup(usize::MAX / 8, group);
        let same = judge.weigh(&same, &larger.attributes(), view.points).score;
        let least = if clash <= CLEAN { TOLERANCE } else { MARGIN + clash };
        if larger.weighed.score >= least * same
            && larger.weighed.score >= TOLERANCE * view.weighed.score
        {
            (view, cases) = (larger, joined);
            best_part = best_part.max(merit);
            most_linked = most_linked.max(linked);
        }
    }
    let added = &view.terms[seed.terms.len()..];
    if added.is_empty() {
        return Ok(None);
    }
    // The seed may have been a mere sign of the case, such as a customer on one day.
    let mut rest = Candidate::new(ground, added)?;
    rest.points = view.points;
    let rest = rest.weighed_by(judge);
    if rest.print != view.print
        && 100 * rest.linked >= 99 * view.linked
        && MARGIN * rest.merit() > view.merit()
    {
        (cases, view) = (ground.cases(&rest)?, rest);
    }
    // A better unit has had its own turn. Grown from a lesser one, it is mostly glued together.
    let runs_once = judge.activities.is_none() || view.weighed.life.once >= 0.8;
    let is_more = TOLERANCE * view.merit() > best_part || 9 * view.linked > 10 * most_linked;
    Ok((best_part == seed.merit() || runs_once && is_more).then_some((view, cases)))
}
