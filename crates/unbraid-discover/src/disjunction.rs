//! OR: ids that are handed on from step to step.

use std::sync::Arc;

use rayon::prelude::*;
use unbraid_core::cases::{Cases, NO_CASE};
use unbraid_core::{AttributeId, Result};

use crate::candidate::Candidate;
use crate::contact::Contact;
use crate::doubt::Doubt;
use crate::draw::{FULL, SCREEN};
use crate::form::Form;
use crate::judge::Judge;
use crate::lanes::in_two_lanes;
use crate::parameters::{COVERAGE, MARGIN, PRECISE};
use crate::sample::Sample;

/// So many rules are grown,
const SEEDS: usize = 6;
/// each by trying at most so many additions, and until so many have failed.
const TRIALS: usize = 16;
const FAILURES: usize = 4;
/// An addition is clean if at most this share of its links join two cases of the same kind,
const CLEAN: f64 = 0.02;
/// and is not tried at this share.
const HOPELESS: f64 = 0.75;
/// A clean addition is taken unless it lowers the score to this share, since a rare branch may save
/// less than the noise.
const TOLERANCE: f64 = 0.9;

/// A rule that can be added to another.
struct Unit<'a> {
    candidate: &'a Candidate,
    few: Sample,
    /// The score of the best rule so far that has grown through it.
    grown: f64,
    /// Whether it is a mere piece of a grown rule.
    is_piece: bool,
}

/// Grows the best of the `candidates`, which are in order, by those that continue their cases. It
/// gives the grown rules, and the candidates that are no mere piece of one.
pub(crate) fn disjunctions(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Vec<Candidate>> {
    let (mut units, mut grown): (Vec<_>, _) =
        (candidates.par_iter().map(Unit::new).collect(), Vec::new());
    let mut seeds = 0;
    for (at, seed) in candidates.iter().enumerate() {
        if units[at].is_piece || !is_id(seed) || !seed.weighed.is_significant || seeds == SEEDS {
            continue;
        }
        seeds += 1;
        let Some((view, cases)) = grow(judge, seed, &units)? else { continue };
        in_two_lanes(&mut units, |unit| {
            // A rule that convinces does not give way to one that does not.
            let may_yield = view.doubt(judge).is_none() || unit.candidate.doubt(judge).is_some();
            unit.is_piece = unit.is_piece || may_yield && unit.is_piece_of(judge, &view, &cases)?;
            if view.terms.contains(&unit.candidate.terms[0]) {
                unit.grown = unit.grown.max(view.score());
            }
            Ok(())
        })?;
        grown.push(view);
    }
    grown.extend(units.iter().filter(|unit| !unit.is_piece).map(|unit| unit.candidate.clone()));
    Ok(grown)
}

/// Whether its links can be part of a rule.
fn is_id(unit: &Candidate) -> bool {
    unit.form == Form::Id && !unit.is_of_counters && !unit.is_coincidence()
}

/// The best rule that lacks only coverage, with those of other processes, which share no events with it.
pub(crate) fn union(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Option<Candidate>> {
    let is_sound = |candidate: &&Candidate| {
        candidate.form == Form::Id && matches!(candidate.doubt(judge), None | Some(Doubt::Sparse))
    };
    let mut sound = Vec::from_iter(candidates.iter().filter(is_sound));
    sound.sort_by(|a, b| b.score().total_cmp(&a.score()));
    let Some((first, others)) = sound.split_first() else { return Ok(None) };
    let (mut terms, mut cases, mut last) = (first.terms.clone(), first.cases(judge.dataset)?, None);
    for other in others {
        if Contact::new(judge, &other.sample, &cases).shared == 0.0 {
            let joined = judge.dataset.linker.link(Some((&terms, &cases)), &other.terms)?;
            (terms, cases) = (joined.terms.clone(), Arc::clone(&joined.cases));
            last = Some(joined);
        }
    }
    let union = last.map(|linked| Candidate::of_cases(judge.dataset, &linked));
    // Parts that leave much out may be the two ends of one process.
    let is_enough =
        |union: &Candidate| first.doubt(judge).is_none() || 1.0 - union.coverage() < COVERAGE;
    Ok(union.filter(is_enough).map(|union| union.weighed_by(judge)))
}

/// What a unit would do to a rule's cases.
enum Prospect {
    /// It would add nothing, or only glue cases together, and that will not change.
    Never,
    /// It shares too few events with them so far.
    NotYet,
    /// It would make so many links, of which this share join two cases of the same kind.
    Links { count: f64, clash: f64 },
}

impl<'a> Unit<'a> {
    fn new(candidate: &'a Candidate) -> Self {
        Self { candidate, few: candidate.sample.part(SCREEN), grown: 0.0, is_piece: false }
    }

    /// A unit of which each case has several, as an order has parcels, is a view of its own.
    fn is_piece_of(&self, judge: Judge<'_>, view: &Candidate, cases: &Cases) -> Result<bool> {
        let Contact { groups, touching, attached, merges, .. } =
            Contact::new(judge, &self.few, cases);
        let is_whole_in = groups > 0.0 && touching == groups && attached + merges == 0.0;
        let are_more = self.few.all_cases() > 1.5 * view.sample.all_cases();
        if !is_whole_in || are_more || self.candidate.fingerprint == view.fingerprint {
            return Ok(false);
        }
        let own = self.candidate.cases(judge.dataset)?;
        Ok(!Contact::new(judge, &view.sample.part(SCREEN), &own).holds_several())
    }

    fn prospect(&self, judge: Judge<'_>, view: &Candidate, cases: &Cases) -> Prospect {
        let (mut sample, mut contact) = (&self.few, Contact::new(judge, &self.few, cases));
        if contact.touching > 0.0 && contact.attached + contact.merges == 0.0 {
            // It may still mend a rare case.
            sample = &self.candidate.sample;
            contact = Contact::new(judge, sample, cases);
        }
        let links = contact.attached + contact.merges;
        let reach = contact.touching * sample.case_weight / view.sample.all_cases();
        let is_related = contact.touching >= 0.2 * contact.groups || reach >= 0.2;
        match contact.collisions / links {
            _ if links == 0.0 && contact.touching == contact.groups => Prospect::Never,
            _ if links == 0.0 || !is_related => Prospect::NotYet,
            HOPELESS.. => Prospect::Never,
            clash => Prospect::Links { count: links * sample.case_weight, clash },
        }
    }
}

/// Adds one unit at a time, the cleanest first. `None` if that gives nothing worth a view.
fn grow(
    judge: Judge<'_>,
    seed: &Candidate,
    units: &[Unit<'_>],
) -> Result<Option<(Candidate, Arc<Cases>)>> {
    let dataset = judge.dataset;
    let (mut view, mut cases) = (seed.clone(), seed.cases(dataset)?);
    let (mut best_part, mut most_linked, mut failures) = (seed.score(), seed.linked, 0);
    let mut untried: Vec<_> =
        units.iter().filter(|unit| is_id(unit.candidate) && !unit.candidate.has_giant()).collect();
    for _ in 0..TRIALS {
        if failures == FAILURES {
            break;
        }
        let prospects = untried.par_iter().map(|&unit| (unit, unit.prospect(judge, &view, &cases)));
        let open: Vec<_> = prospects.filter(|it| !matches!(it.1, Prospect::Never)).collect();
        untried = open.iter().map(|it| it.0).collect();
        let options = open.into_iter().filter_map(|(unit, prospect)| match prospect {
            Prospect::Links { count, clash } => Some((clash.max(CLEAN), count, unit)),
            Prospect::Never | Prospect::NotYet => None,
        });
        let cleanest = options.min_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let Some((clash, _, unit)) = cleanest else { break };
        untried.retain(|&other| !std::ptr::eq(other, unit));
        // A better rule has grown through that unit, and would have taken this seed if it belonged there.
        if unit.grown > view.score() {
            continue;
        }

        let joined = dataset.linker.link(Some((&view.terms, &cases)), &unit.candidate.terms)?;
        let mut larger = Candidate::of_cases(dataset, &joined);
        larger.points = view.points && unit.candidate.points;
        if larger.has_giant() && !view.has_giant() {
            failures += 1;
            continue;
        }
        let sample = (larger.sample.clone(), larger.attributes());
        let (larger, within) = rayon::join(
            || larger.weighed_by(judge),
            || score_within(judge, sample, &cases, view.points),
        );
        let least = if clash <= CLEAN { TOLERANCE } else { MARGIN + clash };
        if larger.weighed.score >= (TOLERANCE * view.weighed.score).max(least * within) {
            (view, cases) = (larger, joined.cases);
            (best_part, most_linked) =
                (best_part.max(unit.candidate.score()), most_linked.max(unit.candidate.linked));
        } else {
            failures += 1;
        }
    }
    let added = &view.terms[seed.terms.len()..];
    if added.is_empty() {
        return Ok(None);
    }
    // The seed may have been a mere sign of the case, such as a customer on one day.
    let mut rest = Candidate::new(dataset, added)?;
    rest.points = view.points;
    if rest.fingerprint != view.fingerprint && 100 * rest.linked >= 99 * view.linked {
        let rest = rest.weighed_by(judge);
        if MARGIN * rest.score() > view.score() {
            (cases, view) = (rest.cases(dataset)?, rest);
        }
    }
    // A better unit has had its own turn. Grown from a lesser one, it is mostly glued together.
    let runs_once = judge.activities.is_none() || view.weighed.evidence.once >= PRECISE;
    let is_more = TOLERANCE * view.score() > best_part || 9 * view.linked > 10 * most_linked;
    Ok((best_part == seed.score() || runs_once && is_more).then_some((view, cases)))
}

/// The score of smaller cases on the very events by which a larger rule with these columns is scored.
fn score_within(
    judge: Judge<'_>,
    (sample, columns): (Sample, Vec<AttributeId>),
    Cases(smaller): &Cases,
    points: bool,
) -> f64 {
    let case = |at| Some(smaller[sample.events[at] as usize]).filter(|&case| case != NO_CASE);
    judge.weigh(&sample.regroup(sample.events.len().max(FULL), case), &columns, points).score
}
