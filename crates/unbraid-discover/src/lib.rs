//! Finds the rules that give the best cases, with no labels.
//!
//! The driver makes a [`SearchSpec`] from the counts of the filter, and sends the columns that it names to
//! one [`CaseBuffer`](unbraid_core::cases::CaseBuffer). There [`discover`] goes through these steps:
//!
//! | Step | Module |
//! |---|---|
//! | Take out placeholders, and tell ids from amounts | `counts`, `survey` |
//! | Make the keys, and the references that are not chance | `search`, `reference` |
//! | Choose the activity | `search` |
//! | Qualify reused ids, by AND or by a gap | `conjunction`, `reference`, `gap` |
//! | Follow ids that are handed on, and join separate processes, by OR | `disjunction` |
//! | Lead by one type of object, where events list several | `leading` |
//! | Rank the views, and see which nest | `rank` |
//! | Find the commonest sequence of each | `commonest` |
//!
//! Those steps only propose. The model that judges is in `judge`, `chain`, `precision`, `counters` and `doubt`, and its
//! numbers are in `parameters`.
//!
//! Related tables have proposals of their own, in [`tables`], and the same judge.
//!
//! A rule's cases are always made from the whole log. Its score, from `judge`, comes from a sample of
//! whole cases. The result depends on the log alone, and not on how its blocks arrived. Where no task can hold the log,
//! [`distributed`] gives the same result from an excerpt of it.

mod activity;
mod candidate;
mod chain;
mod commonest;
mod conjunction;
mod contact;
mod counters;
mod counts;
mod dataset;
mod disjunction;
pub mod distributed;
mod doubt;
mod draw;
mod excerpt;
mod form;
mod gap;
mod judge;
mod lanes;
mod leading;
mod linker;
mod parameters;
mod placeholder;
mod precision;
mod rank;
mod reference;
mod sample;
mod search;
mod spec;
mod survey;
pub mod tables;
#[cfg(test)]
mod tests;
mod timeline;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::activity::Activities;
pub use self::candidate::Shape;
pub use self::commonest::Commonest;
use self::commonest::Describer;
use self::counts::ValueCounts;
use self::dataset::Dataset;
pub use self::doubt::Doubt;
pub use self::form::Form;
pub use self::judge::Evidence;
use self::judge::Judge;
use self::lanes::in_two_lanes;
pub use self::parameters::PRECISE;
pub use self::placeholder::Known;
use self::rank::Ranked;
pub use self::search::LONG;
use self::search::{Outcome, Search};
pub use self::spec::{ActivityChoice, Hint, SearchSpec, can_be_key};
use self::survey::Survey;
pub use self::survey::forget_placeholders;
use unbraid_core::cases::{Events, Sizes};
use unbraid_core::{AttributeId, CaseRule, Result, Rule};

/// What the search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovered {
    /// The best views, best first. Those with no doubt come before the rest.
    pub views: Vec<View>,
    /// The column whose sequences are shown.
    pub activity: Option<AttributeId>,
    /// Whether the scores rest on that column, and not on weaker evidence.
    pub by_activity: bool,
    /// The values that were read as null.
    pub placeholders: Vec<Placeholder>,
    /// The columns that were tried as a key.
    pub keys: Vec<Key>,
    /// The pairs of columns whose integers seem to overlap by chance.
    pub by_chance: Vec<Rule>,
    /// How often a rule was tried on the whole log.
    pub trials: u64,
}

/// How a column did as the whole rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// The column.
    pub column: AttributeId,
    /// As [`View::score`].
    pub score: f64,
    /// What that rests on.
    pub evidence: Evidence,
    /// Why it does not convince.
    pub doubt: Option<Doubt>,
}

/// A value that stands for a missing one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placeholder {
    /// Its column.
    pub attribute: AttributeId,
    /// Its text.
    pub text: String,
    /// The cells that hold it.
    pub cells: u64,
    /// Whether the column's other values end in `.0`, which they would lose were it read as null.
    pub hides_integers: bool,
}

/// One way to divide a log into cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The rule.
    pub rule: CaseRule<AttributeId>,
    /// The longest pause within a case, if its cases are split at longer ones.
    pub gap: Option<Duration>,
    /// How it links events.
    pub shape: Shape,
    /// Its columns, in order.
    pub columns: Vec<AttributeId>,
    /// Other rules that give the same cases.
    pub same: Vec<CaseRule<AttributeId>>,
    /// Bits saved for each event of the log, less for what speaks against it.
    pub score: f64,
    /// What the score rests on.
    pub evidence: Evidence,
    /// What its values look like.
    pub form: Form,
    /// Why it does not convince.
    pub doubt: Option<Doubt>,
    /// Whether it convinces, and divides the events of the first view in another way.
    pub is_rival: bool,
    /// The positions of the views whose cases each hold several of its cases, whole.
    pub inside: Vec<usize>,
    /// How large its cases are.
    pub sizes: Sizes,
    /// Its commonest sequence, if that was asked for and the log has activities.
    pub commonest: Option<Commonest>,
}

/// Searches `events`, which has the attributes of `spec`, and loses their placeholders.
pub fn discover(events: &mut Events, spec: &SearchSpec) -> Result<Discovered> {
    let (lots, columns) =
        (events.map_values(counts::lot), Vec::from_iter(spec.columns.keys().copied()));
    let survey = Survey::new(&ValueCounts::all(events, &lots, &columns), spec);
    let dataset = Dataset::new(events, lots, &survey, spec)?;
    Ok(search(&dataset, survey.placeholders, spec)?.0)
}

/// What is found, and the fingerprint of each view. Those of an excerpt have no commonest sequence yet.
fn search(
    dataset: &Dataset<'_>,
    mut placeholders: Vec<Placeholder>,
    spec: &SearchSpec,
) -> Result<(Discovered, Vec<u64>)> {
    let candidates = Activities::candidates(&dataset.columns, dataset.stand_ins, dataset.count);
    let likeliest = spec.activity.attribute().or(candidates.first().copied());
    let likeliest = likeliest.map(|attribute| Activities::new(dataset, attribute));
    let search = Search::new(Judge { dataset, activities: likeliest.as_ref() }, dataset, spec)?;
    let (activities, mut outcome) = match likeliest {
        Some(likeliest) => search
            .with_activity(likeliest)
            .map(|(activities, outcome)| (Some(activities), outcome))?,
        None => (None, search.outcome(None)?),
    };
    let mut judge = Judge { dataset, activities: activities.as_ref() };
    if let Some(activities) = judge.activities.filter(|_| !outcome.is_found) {
        // Where known activities show no case, closeness alone shows none either. Events that name each other do.
        let is_known =
            !matches!(spec.activity, ActivityChoice::Guess(_)) && activities.are_varied();
        if !is_known || search.has_pointers() {
            let weaker = Judge { dataset, activities: None };
            let mut others = search.outcome(None)?;
            others.candidates.retain(|candidate| {
                candidate.points || !is_known || candidate.doubt(weaker).is_some()
            });
            if others.candidates.iter().any(|candidate| candidate.doubt(weaker).is_none()) {
                (judge, outcome) = (weaker, Outcome { is_found: true, ..others });
            }
        }
    }

    let views = rank::rank(judge, &outcome.candidates)?;
    // A column that was only tried as the activity is shown as one only if that led somewhere.
    let is_named = |activities: &&Activities| {
        let is_case = |view: &Ranked| view.candidate.attributes().contains(&activities.attribute);
        let is_found = views.first().is_some_and(|view| view.doubt.is_none() && is_case(view));
        Some(activities.attribute) == spec.activity.attribute() && !is_found
    };
    let is_found = judge.activities.is_some() && outcome.is_found;
    let shown = activities.as_ref().filter(|activities| is_found || is_named(activities));
    let is_ruled = |id| views.iter().any(|view| view.candidate.attributes().contains(&id));
    placeholders.retain(|placeholder| {
        shown.is_none_or(|own| own.attribute != placeholder.attribute)
            || is_ruled(placeholder.attribute)
    });
    let described = shown.filter(|_| spec.depth > Depth::Sizes && dataset.excerpt.is_none());
    let describer = described.map(|activities| Describer::new(dataset, activities));
    let fingerprints = views.iter().map(|view| view.candidate.fingerprint).collect();
    let discovered = Discovered {
        views: in_two_lanes(views, |ranked| Ok(View::new(dataset, describer.as_ref(), ranked)))?,
        activity: shown.map(|activities| activities.attribute),
        by_activity: judge.activities.is_some(),
        placeholders,
        keys: outcome.keys,
        by_chance: search.by_chance,
        trials: dataset.trials.load(Relaxed),
    };
    Ok((discovered, fingerprints))
}

/// How much is worked out for each view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    /// Its rule and the sizes of its cases, which is all that labelling needs.
    Sizes,
    /// Its commonest sequence too.
    #[default]
    Sequences,
    /// The same, for a driver that goes on to make a report.
    Report,
}

impl View {
    fn new(dataset: &Dataset<'_>, describer: Option<&Describer<'_>>, ranked: Ranked) -> Self {
        let Ranked { mut candidate, cases, doubt, is_rival, inside } = ranked;
        let (columns, held) = (candidate.attributes(), cases.size_by_first_event());
        let sizes = dataset
            .excerpt
            .map_or_else(|| Sizes::of(&held), |it| it.cases[&candidate.fingerprint].sizes);
        let commonest = describer.and_then(|describer| describer.commonest(&cases, held));
        candidate.terms.sort_by_key(|term| (term.0[0][0], term.is_key() == (term.0.len() > 1)));
        Self {
            rule: candidate.rule(),
            shape: candidate.shape(),
            columns,
            score: candidate.score(),
            gap: candidate.gap,
            same: candidate.same,
            evidence: candidate.weighed.evidence,
            form: candidate.form,
            doubt,
            is_rival,
            inside,
            sizes,
            commonest,
        }
    }
}
