//! The steps of the search, in order.

use std::cell::LazyCell;

use itertools::Either;
use rayon::prelude::*;
use unbraid_core::{AttributeId, Result, Rule, Term};

use crate::activity::Activities;
use crate::candidate::{Candidate, merge_equal};
use crate::conjunction::conjunctions;
use crate::dataset::Dataset;
use crate::disjunction::{disjunctions, union};
use crate::draw::SCREEN;
use crate::gap::with_gaps;
use crate::judge::Judge;
use crate::lanes::in_two_lanes;
use crate::leading::leading_types;
use crate::parameters::{BETTER_ACTIVITY, LIKE_ACTIVITY, REGULAR};
use crate::reference::{Reference, references, tuples};
use crate::{ActivityChoice, Key, SearchSpec};

/// So many rules show which column is the activity.
const WITNESSES: usize = 24;

/// A key whose cases have more events than this is screened before they are linked.
pub const LONG: u64 = 10_000;

/// The keys and the references of a log.
pub(crate) struct Search<'a> {
    dataset: &'a Dataset<'a>,
    spec: &'a SearchSpec,
    references: Vec<Reference>,
    /// They are not yet weighed.
    atoms: Vec<Candidate>,
    /// The pairs of columns whose integers seem to overlap by chance.
    pub(crate) by_chance: Vec<Rule>,
}

/// The rules under one reading of the log.
pub(crate) struct Outcome {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) keys: Vec<Key>,
    /// Whether any convinces.
    pub(crate) is_found: bool,
}

/// What some rules say of a column as the activity.
struct ActivityTrial {
    activities: Activities,
    /// The most bits that any saves, for each event of the log.
    saving: f64,
    /// Whether any convinces.
    convinces: bool,
}

impl<'a> Search<'a> {
    /// `judge` has the likeliest activity.
    pub(crate) fn new(
        judge: Judge<'_>,
        dataset: &'a Dataset<'a>,
        spec: &'a SearchSpec,
    ) -> Result<Self> {
        let (references, by_chance) = references(judge, &spec.pairs)?;
        let (mut keys, rarest) =
            (Vec::new(), judge.activities.map_or(u64::MAX, |activities| activities.rarest));
        for (&id, column) in &dataset.columns {
            // Two cases cannot convince, and are worth showing only in a small log.
            let fewest = if column.cells > SCREEN as u64 { 3 } else { 2 };
            // Very long cases take long to link. They need an activity that each has once, or else must be brief.
            let is_hopeless = column.cells > LONG * column.distinct
                && rarest > 2 * column.distinct
                && !has_its_time(dataset, id);
            if (fewest..column.cells).contains(&column.distinct) && !is_hopeless {
                keys.push(Term(vec![[id; 2]]));
            }
        }
        // References take longer, so they go first.
        let rules = references.iter().map(Either::Left).chain(keys.into_iter().map(Either::Right));
        let mut atoms = in_two_lanes(rules, |rule| {
            rule.either(|it| it.candidate(dataset), |key| Candidate::new(dataset, &[key]))
        })?;
        atoms.rotate_left(references.len());
        Ok(Self { dataset, spec, references, atoms: merge_equal(dataset, atoms), by_chance })
    }

    /// The activity and its rules. That is the `likeliest` column, unless it is only a guess and another says far
    /// more, or unless only another shows a case.
    pub(crate) fn with_activity(&self, likeliest: Activities) -> Result<(Activities, Outcome)> {
        let first = likeliest.attribute;
        let mut others = LazyCell::new(|| self.trials(first));
        let mut best = likeliest;
        if let ActivityChoice::Guess(_) = self.spec.activity {
            let own = self.trial(best, 0);
            let is_number =
                |id| self.dataset.columns.get(&id).is_some_and(|column| column.spread.is_some());
            let least = (BETTER_ACTIVITY * own.saving).max(REGULAR / 2.0);
            // A count of a case's steps has the best order of all, but is no activity.
            let takes_numbers = own.saving == 0.0 || is_number(first);
            let is_better = |trial: &ActivityTrial| {
                trial.saving > least && (takes_numbers || !is_number(trial.activities.attribute))
            };
            best = take_best(LazyCell::force_mut(&mut others), is_better).unwrap_or(own.activities);
        }
        let outcome = self.outcome(Some(&best))?;
        if !outcome.is_found
            && !matches!(self.spec.activity, ActivityChoice::Given(_))
            && let Some(other) =
                take_best(LazyCell::force_mut(&mut others), |trial| trial.convinces)
        {
            let second = self.outcome(Some(&other))?;
            if second.is_found {
                return Ok((other, second));
            }
        }
        Ok((best, outcome))
    }

    /// For the columns that may be the activity, other than the `first`.
    fn trials(&self, first: AttributeId) -> Vec<ActivityTrial> {
        let Dataset { columns, stand_ins, count, .. } = self.dataset;
        let others = Activities::candidates(columns, stand_ins, *count).into_iter();
        let is_words = |id| columns.get(&id).is_none_or(|column| column.is_words);
        // Other values than words name things, such as hosts that report in turn, or count. Those follow an order too. So they do
        // not replace a column that is named as the activity, and must be spread over the log to replace a guess.
        let is_guess = matches!(self.spec.activity, ActivityChoice::Guess(_));
        let may_replace = |id| is_words(id) || is_guess && !has_its_time(self.dataset, id);
        let others = others.filter(|&id| id != first && may_replace(id));
        // A column with more values than a rule has cases is sooner the case, and the rule its activity.
        let trial = |activities: Activities| {
            let values = activities.symbols();
            self.trial(activities, values)
        };
        others.map(|id| trial(Activities::new(self.dataset, id))).collect()
    }

    /// By the rules with at least so many `cases`.
    fn trial(&self, activities: Activities, cases: usize) -> ActivityTrial {
        let mut witnesses = Vec::from_iter(
            self.atoms.iter().filter(|atom| atom.sample.all_cases() >= cases as f64),
        );
        witnesses.sort_by(|a, b| b.sample.all_cases().total_cmp(&a.sample.all_cases()));
        let (judge, mut saving, mut convinces) =
            (Judge { dataset: self.dataset, activities: Some(&activities) }, 0.0, false);
        let screened = witnesses.into_par_iter().take(WITNESSES).map(|atom| atom.screened(judge));
        for witness in screened.collect::<Vec<_>>() {
            if witness.weighed.is_significant {
                saving = witness.weighed.saving.max(saving);
                convinces |= witness.doubt(judge).is_none();
            }
        }
        ActivityTrial { activities, saving, convinces }
    }

    /// Whether any column names the rows of another.
    pub(crate) fn has_pointers(&self) -> bool {
        self.atoms.iter().any(|atom| atom.points)
    }

    /// The atoms and the composites that are worth keeping, weighed.
    pub(crate) fn outcome(&self, activities: Option<&Activities>) -> Result<Outcome> {
        let judge = Judge { dataset: self.dataset, activities };
        let mut units: Vec<_> =
            self.atoms.par_iter().map(|atom| atom.clone().weighed_by(judge)).collect();
        let key = |unit: &Candidate, column| Key {
            column,
            score: unit.score(),
            evidence: unit.weighed.evidence,
            doubt: unit.doubt(judge),
        };
        let keys = units
            .iter()
            .flat_map(|unit| unit.keys().map(move |column| key(unit, column)))
            .collect();
        units.extend(conjunctions(judge, &units)?);
        units.extend(tuples(judge, &self.references, &self.spec.pairs)?);
        let mut units = merge_equal(self.dataset, units);
        units.sort_by(|a, b| b.score().total_cmp(&a.score()));
        let mut candidates = disjunctions(judge, &units)?;
        candidates.extend(union(judge, &candidates)?);
        if activities.is_some() {
            candidates.extend(with_gaps(judge, &units)?);
            candidates.extend(leading_types(judge)?);
        }
        let candidates = merge_equal(self.dataset, candidates);
        Ok(Outcome {
            is_found: candidates.iter().any(|candidate| candidate.doubt(judge).is_none()),
            candidates,
            keys,
        })
    }
}

/// Whether most events in the second half of the log have values that the first half lacks.
fn has_its_time(dataset: &Dataset<'_>, attribute: AttributeId) -> bool {
    let track = dataset.events.track(attribute);
    let values = Vec::from_iter(dataset.spread.iter().filter_map(|&event| track.of(event).first()));
    let (early, late) = values.split_at(values.len() / 2);
    let early: foldhash::HashSet<_> = early.iter().collect();
    2 * late.iter().filter(|value| early.contains(value)).count() < late.len()
}

/// Of those that are `wanted`, the likeliest that says nearly as much as any.
fn take_best(
    all: &mut Vec<ActivityTrial>,
    wanted: impl Fn(&ActivityTrial) -> bool,
) -> Option<Activities> {
    let most =
        all.iter().filter(|trial| wanted(trial)).map(|trial| trial.saving).fold(0.0, f64::max);
    let at = all.iter().position(|trial| wanted(trial) && LIKE_ACTIVITY * trial.saving >= most)?;
    Some(all.remove(at).activities)
}
