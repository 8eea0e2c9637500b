//! A rule under consideration.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use unbraid_core::Term;
use unbraid_core::cases::Cases;
use unbraid_core::{AttributeId, CaseRule, Result};

use crate::counters::Numbers;
use crate::dataset::Dataset;
use crate::draw::{Drawn, SCREEN};
use crate::form::Form;
use crate::judge::{Judge, Weighed};
use crate::linker::{Linked, fingerprint};
use crate::parameters::{GIANT, MARGIN, NOT_AN_ID, WITHOUT_KEYS};
use crate::precision::{alike, pairs, quantile};
use crate::sample::Sample;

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
    /// By the objects of a leading type, to which others are attached.
    Leading,
    /// By the foreign keys that lead to a row of a table.
    Root,
}

/// A rule that is not made of a candidate's terms, with its cases.
#[derive(Clone, Debug)]
pub(crate) struct Made {
    rule: CaseRule<AttributeId>,
    cases: Arc<Cases>,
    shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) terms: Vec<Term<AttributeId>>,
    pub(crate) form: Form,
    /// The longest pause within a case, if it splits its cases at longer ones.
    pub(crate) gap: Option<Duration>,
    /// Whether it is a key whose equal numbers are only those of two counters. It is known once it is weighed.
    pub(crate) is_of_counters: bool,
    /// Of a conjunction: with how many others a case would share its values, had it drawn each by itself.
    pub(crate) namesakes: f64,
    /// Whether one of its columns names the rows of another.
    pub(crate) points: bool,
    /// Whether each of its cases is made of rows that were collected after they happened.
    pub(crate) is_batch: bool,
    pub(crate) sample: Sample,
    /// Equal for equal cases.
    pub(crate) fingerprint: u64,
    /// The events that have a partner,
    pub(crate) linked: u64,
    /// and those of the largest case.
    pub(crate) largest: u64,
    /// The events that could have one.
    pub(crate) among: u64,
    /// The pairs of events that are in one case.
    pub(crate) links: f64,
    pub(crate) weighed: Weighed,
    /// Other rules that give the same cases.
    pub(crate) same: Vec<CaseRule<AttributeId>>,
    /// Of a reference with its keys, the reference alone.
    pub(crate) bare: Option<Box<Self>>,
    pub(crate) made: Option<Made>,
}

impl Candidate {
    /// A rule of those `terms` that are needed. It is not yet weighed.
    pub(crate) fn new(dataset: &Dataset<'_>, terms: &[Term<AttributeId>]) -> Result<Self> {
        Ok(Self::of_cases(dataset, &dataset.linker.link(None, terms)?))
    }

    /// The same for a rule whose cases are known.
    pub(crate) fn of_rule(
        dataset: &Dataset<'_>,
        rule: CaseRule<AttributeId>,
        cases: Arc<Cases>,
        shape: Shape,
    ) -> Self {
        let linked = Linked { fingerprint: fingerprint(&cases), cases, terms: Vec::new() };
        Self {
            made: Some(Made { rule, cases: Arc::clone(&linked.cases), shape }),
            ..Self::of_cases(dataset, &linked)
        }
    }

    pub(crate) fn cases(&self, dataset: &Dataset<'_>) -> Result<Arc<Cases>> {
        if let Some(made) = &self.made {
            return Ok(Arc::clone(&made.cases));
        }
        let relink = || Ok(dataset.linker.link_with_gap(&self.terms, self.gap)?.cases);
        dataset.linker.kept(self.fingerprint).map_or_else(relink, Ok)
    }

    /// The same rule, with its cases split at longer pauses. It is not yet weighed.
    pub(crate) fn split_at(&self, dataset: &Dataset<'_>, gap: Duration) -> Result<Self> {
        let linked = dataset.linker.link_with_gap(&self.terms, Some(gap))?;
        Ok(Self { gap: Some(gap), namesakes: self.namesakes, ..Self::of_cases(dataset, &linked) })
    }

    pub(crate) fn of_cases(
        dataset: &Dataset<'_>,
        Linked { cases, fingerprint, terms }: &Linked,
    ) -> Self {
        dataset.trials.fetch_add(1, Relaxed);
        let held = cases.size_by_first_event();
        let drawn = match dataset.excerpt {
            Some(excerpt) => excerpt.cases[fingerprint].drawn.clone(),
            None => Drawn::of_log(&held),
        };
        // The first pair of a term is its id, and any others qualify that.
        let ids = terms.iter().flat_map(|term| term.0[0]);
        let sample = Sample::new(dataset, cases, held, &drawn);
        let key =
            terms.first().filter(|term| terms.len() == 1 && term.is_key()).map(|term| &term.0[..]);
        Self {
            form: ids.map(|id| dataset.columns[&id].form).max().unwrap_or(Form::Id),
            gap: None,
            is_of_counters: false,
            namesakes: key
                .filter(|parts| parts.len() > 1)
                .map_or(0.0, |parts| namesakes(dataset, &sample, parts)),
            points: false,
            is_batch: false,
            fingerprint: *fingerprint,
            linked: drawn.linked,
            largest: drawn.largest,
            among: dataset.count as u64,
            links: drawn.links as f64,
            sample,
            weighed: Weighed::default(),
            same: Vec::new(),
            bare: None,
            made: None,
            terms: terms.clone(),
        }
    }

    pub(crate) fn rule(&self) -> CaseRule<AttributeId> {
        self.made
            .as_ref()
            .map_or_else(|| CaseRule::any_of(self.terms.clone()), |made| made.rule.clone())
    }

    pub(crate) fn attributes(&self) -> Vec<AttributeId> {
        let mut attributes: Vec<_> = self.terms.iter().flat_map(|term| term.0.concat()).collect();
        attributes.extend(self.made.iter().flat_map(|made| made.rule.attributes()));
        attributes.sort_unstable();
        attributes.dedup();
        attributes
    }

    pub(crate) fn shape(&self) -> Shape {
        if let Some(made) = &self.made {
            return made.shape;
        }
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
    pub(crate) fn keys(&self) -> impl Iterator<Item = AttributeId> {
        let rules = self.same.iter().map(CaseRule::terms).chain([&self.terms[..]]);
        rules.filter(|_| self.gap.is_none()).filter_map(|terms| match terms {
            [term] if term.0.len() == 1 && term.is_key() => Some(term.0[0][0]),
            _ => None,
        })
    }

    /// A reference loses its keys only if it is clearly better without them.
    pub(crate) fn weighed_by(mut self, judge: Judge<'_>) -> Self {
        self.weighed = judge.weigh(&self.sample, &self.attributes(), self.points);
        let is_of_counters = |id| {
            judge.dataset.columns[&id].is_counter()
                && Numbers::of_key(judge, id, &self.sample).are_of_counters()
        };
        self.is_of_counters = self.shape() == Shape::Key && is_of_counters(self.attributes()[0]);
        let bare = self.bare.take().map(|bare| bare.weighed_by(judge));
        bare.filter(|bare| bare.score() > WITHOUT_KEYS * self.score()).unwrap_or(self)
    }

    /// The same, weighed by a small sample.
    pub(crate) fn screened(&self, judge: Judge<'_>) -> Self {
        let (terms, same) = (self.terms.clone(), Vec::new());
        Self { terms, sample: self.sample.part(SCREEN), same, bare: None, made: None, ..*self }
            .weighed_by(judge)
    }

    pub(crate) fn score(&self) -> f64 {
        let counted = if self.form == Form::Id { 1.0 } else { NOT_AN_ID };
        self.weighed.score * counted / if self.gap.is_some() { MARGIN } else { 1.0 }
    }

    /// The share of the events that have a partner.
    pub(crate) fn coverage(&self) -> f64 {
        self.linked as f64 / self.among as f64
    }

    /// Whether one case has half of the events, or is a [`GIANT`]. A row of a table is one thing, however many parts it has.
    pub(crate) fn has_giant(&self) -> bool {
        let (largest, usual) =
            (self.largest as f64, quantile(self.sample.sizes.iter().copied(), 0.5));
        let is_giant = 2.0 * pairs(largest) > self.links && largest > GIANT * f64::from(usual);
        2 * self.largest >= self.linked || is_giant && self.shape() != Shape::Root
    }
}

fn namesakes(dataset: &Dataset<'_>, sample: &Sample, parts: &[[AttributeId; 2]]) -> f64 {
    let firsts = Vec::from_iter(sample.ends().into_iter().map(|[first, _]| first));
    let chance = |&[id, _]: &[AttributeId; 2]| {
        let mut counts = HashMap::default();
        dataset
            .values(id, &firsts)
            .into_iter()
            .for_each(|value| *counts.entry(value).or_insert(0) += 1);
        alike(counts.into_values())
    };
    sample.all_cases() * parts.iter().map(chance).product::<f64>()
}

/// Keeps the simplest of the candidates that give the same cases, and notes the others in it.
pub(crate) fn merge_equal(dataset: &Dataset<'_>, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by_cached_key(|candidate| {
        let attributes = candidate.attributes();
        let is_named = attributes.iter().all(|id| dataset.columns[id].hint.is_named_id);
        (
            candidate.form,
            candidate.gap,
            attributes.len(),
            candidate.terms.len(),
            !is_named,
            attributes,
        )
    });
    let mut merged = Vec::<Candidate>::new();
    for candidate in candidates {
        let Some(kept) = merged.iter_mut().find(|kept| kept.fingerprint == candidate.fingerprint)
        else {
            merged.push(candidate);
            continue;
        };
        kept.points |= candidate.points;
        if candidate.attributes() != kept.attributes() && candidate.gap.is_none() {
            kept.same.push(candidate.rule());
        }
        kept.same.extend(candidate.same);
    }
    merged
}
