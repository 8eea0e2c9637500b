//! A rule under consideration, and whether it convinces.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::form::Form;
use super::ground::Ground;
use super::judge::{Judge, Weighed};
use super::sample::Sample;
use crate::case_rule::Term;
use crate::cases::{Cases, Forest};
use crate::{AttributeId, CaseRule, Result};

/// What counts of the score of a column that holds no ids,
const NOT_AN_ID: f64 = 0.5;
/// for each column that qualifies another,
const QUALIFIED: f64 = 0.98;
/// and of a rule that does not convince.
const DOUBTED: f64 = 0.25;

/// Why a rule is not a convincing case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// Most of its events are in one case, or in cases of more than [`MAX_CASE`](super::MAX_CASE).
    Giant,
    /// It gives too few events a partner.
    Sparse,
    /// Most of its cases have a single activity.
    OneActivity,
    /// Its cases are hardly more regular than those of chance.
    NoPattern,
    /// Its cases neither start nor end, as with a resource or a host.
    Endless,
    /// Its values are not ids, and the evidence is not strong enough to make up for that.
    NotAnId(Form),
}

/// How a rule links events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// By one column.
    Key,
    /// By a tuple of columns.
    Conjunction,
    /// By a value that is in two columns.
    Reference,
    /// By a tuple that is in two sets of columns.
    TupleReference,
    /// By several ids.
    Disjunction,
}

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) terms: Vec<Term<AttributeId>>,
    pub(super) form: Form,
    /// Whether one of its columns names the rows of another.
    pub(super) points: bool,
    pub(super) sample: Sample,
    /// Equal for equal cases.
    pub(super) print: u64,
    /// The events that have a partner,
    linked: u64,
    /// and those of the largest case.
    largest: u64,
    pub(super) weighed: Weighed,
    /// Other rules that give the same cases.
    pub(super) same: Vec<CaseRule<AttributeId>>,
}

impl Ground<'_> {
    /// Adds `terms` to `forest`, and gives the cases with the terms that changed them.
    pub(super) fn link(
        &self,
        mut forest: Forest,
        terms: &[Term<AttributeId>],
    ) -> Result<(Cases, Vec<Term<AttributeId>>)> {
        let mut needed = Vec::new();
        for term in terms {
            if forest.add(self.events, term)? {
                needed.push(term.clone());
            }
        }
        Ok((forest.into_cases(), needed))
    }

    pub(super) fn cases(&self, candidate: &Candidate) -> Result<Cases> {
        self.events.cases(&candidate.rule(), None)
    }
}

impl Candidate {
    /// A rule of those `terms` that are needed. It is not yet weighed.
    pub(super) fn new(ground: &Ground<'_>, terms: &[Term<AttributeId>]) -> Result<Self> {
        let (cases, terms) = ground.link(Forest::new(ground.events.count()), terms)?;
        Ok(Self::of_cases(ground, terms, &cases))
    }

    pub(super) fn of_cases(
        ground: &Ground<'_>,
        terms: Vec<Term<AttributeId>>,
        cases: &Cases,
    ) -> Self {
        let sizes = cases.size_by_first_event();
        let linked = sizes.iter().filter(|&&size| size > 1).map(|&size| u64::from(size)).sum();
        // The first pair of a term is its id, and any others qualify that.
        let ids = terms.iter().flat_map(|term| term.0[0]);
        Self {
            form: ids.map(|id| ground.columns[&id].form).max().unwrap_or(Form::Id),
            points: false,
            print: xxh3_64(arrow::datatypes::ToByteSlice::to_byte_slice(&cases.0[..])),
            linked,
            largest: sizes.iter().copied().max().unwrap_or(0).into(),
            sample: Sample::new(ground, cases, sizes),
            weighed: Weighed::default(),
            same: Vec::new(),
            terms,
        }
    }

    pub(super) fn rule(&self) -> CaseRule<AttributeId> {
        CaseRule::any_of(self.terms.clone())
    }

    pub(super) fn attributes(&self) -> Vec<AttributeId> {
        let mut attributes: Vec<_> = self.terms.iter().flat_map(|it| it.0.concat()).collect();
        attributes.sort_unstable();
        attributes.dedup();
        attributes
    }

    pub(super) fn shape(&self) -> Shape {
        let widest = self.terms.iter().max_by_key(|term| !term.is_key());
        let covers_all =
            |term: &&Term<_>| self.attributes().iter().all(|id| term.0.as_flattened().contains(id));
        match widest.filter(covers_all).map(|term| (term.is_key(), term.0.len())) {
            Some((true, 1)) => Shape::Key,
            Some((true, _)) => Shape::Conjunction,
            Some((false, 1)) => Shape::Reference,
            Some((false, _)) => Shape::TupleReference,
            None => Shape::Disjunction,
        }
    }

    /// The columns that give its cases alone.
    pub(super) fn keys(&self) -> impl Iterator<Item = AttributeId> {
        let rules = self.same.iter().map(CaseRule::terms).chain([&self.terms[..]]);
        rules.filter_map(|terms| match terms {
            [term] if term.0.len() == 1 && term.is_key() => Some(term.0[0][0]),
            _ => None,
        })
    }

    pub(super) fn weighed_by(self, judge: Judge<'_>) -> Self {
        Self { weighed: judge.weigh(&self.sample, &self.attributes(), self.points), ..self }
    }

    /// Its score, whatever the doubts.
    pub(super) fn merit(&self) -> f64 {
        let qualifiers = self.terms.iter().map(|term| term.0.len() as i32 - 1).max().unwrap_or(0);
        let form = if self.form == Form::Id { 1.0 } else { NOT_AN_ID };
        self.weighed.score * form * QUALIFIED.powi(qualifiers)
    }

    pub(super) fn score(&self, judge: Judge<'_>) -> f64 {
        self.merit() * if self.doubt(judge).is_some() { DOUBTED } else { 1.0 }
    }

    pub(super) fn doubt(&self, judge: Judge<'_>) -> Option<Doubt> {
        let Weighed { evidence, life, is_significant, brevity, .. } = self.weighed;
        let ground = judge.ground;
        let (linked, events) = (self.linked as f64, ground.events.count() as f64);
        let share = self.sample.linked() / events;
        let is_giant = self.sample.linked() < 0.5 * linked || self.largest as f64 > 0.6 * linked;
        let is_clock = self.terms.iter().any(|it| ground.columns[&it.0[0][0]].hint.is_clock);
        let not_an_id = Doubt::NotAnId(self.form);
        let is_brief = brevity >= 3.0;

        let doubts = if judge.activities.is_some() {
            let bits = evidence.order + evidence.mix;
            let is_strong = bits >= 0.5 && life.once >= 0.8 && share >= 0.5 && !is_clock;
            vec![
                (is_giant, Doubt::Giant),
                (life.uniform > 0.6, Doubt::OneActivity),
                (share < 0.05, Doubt::Sparse),
                (!is_significant || bits < 0.2, Doubt::NoPattern),
                (life.once < 0.5 && life.bounds < 0.5 && !is_brief, Doubt::Endless),
                (self.form != Form::Id && !is_strong, not_an_id),
            ]
        } else {
            // Rows in no order can show a case only by what they share, as a product does too.
            let are_small = self.sample.all_cases() >= 2.0 * events.sqrt();
            let agree = !ground.is_ordered && are_small && evidence.agreement >= 0.25;
            vec![
                (is_giant || self.largest as f64 > 0.25 * linked, Doubt::Giant),
                (self.form != Form::Id, not_an_id),
                (share < 0.5, Doubt::Sparse),
                (!is_significant || !(is_brief || self.points || agree), Doubt::NoPattern),
            ]
        };
        doubts.into_iter().find(|it| it.0).map(|it| it.1)
    }
}

/// Keeps the simplest of the candidates that give the same cases, and notes the others in it.
pub(super) fn merge_equal(ground: &Ground<'_>, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by_cached_key(|it| {
        let attributes = it.attributes();
        let is_named = attributes.iter().all(|id| ground.columns[id].hint.is_named_id);
        (it.form, attributes.len(), it.terms.len(), !is_named, attributes)
    });
    let mut merged = Vec::<Candidate>::new();
    for candidate in candidates {
        let Some(kept) = merged.iter_mut().find(|it| it.print == candidate.print) else {
            merged.push(candidate);
            continue;
        };
        kept.points |= candidate.points;
        if candidate.attributes() != kept.attributes() {
            kept.same.push(candidate.rule());
        }
        kept.same.extend(candidate.same);
    }
    merged
}
