//! Finds the rules that give the best cases, with no labels.
//!
//! The driver makes a [`Brief`] from the counts of the filter, and sends the columns that it names to
//! one [`CaseBuffer`](unbraid_core::cases::CaseBuffer). There [`discover`] goes through these steps:
//!
//! | Step | Module |
//! |---|---|
//! | Take out placeholders, and tell ids from amounts | `survey` |
//! | Make the keys, and the references that are not chance | `search`, `reference` |
//! | Choose the activity | `search` |
//! | Qualify reused ids, by AND | `conjunction`, `reference` |
//! | Follow ids that are handed on, by OR | `disjunction` |
//! | Rank the views, and see which nest | `rank` |
//! | Count their sizes and variants | `portrait` |
//!
//! A rule's cases are always made from the whole log. Its score, from `judge`, comes from a sample of
//! whole cases. The result depends on the log alone, and not on how its blocks arrived.

mod activity;
mod brief;
mod candidate;
mod chain;
mod conjunction;
mod contact;
mod disjunction;
mod doubt;
mod form;
mod ground;
mod judge;
mod life;
mod linker;
mod pieces;
mod placeholder;
mod portrait;
mod random;
mod rank;
mod reference;
mod sample;
mod search;
mod survey;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};

use self::activity::Activities;
pub use self::brief::{ActivityChoice, Brief, Hint, can_be_key};
use self::candidate::Candidate;
pub use self::candidate::Shape;
pub use self::doubt::Doubt;
pub use self::form::Form;
use self::ground::Ground;
pub use self::judge::Evidence;
use self::judge::Judge;
use self::portrait::Painter;
pub use self::portrait::{Detail, ExampleCase, ExampleEvent, Node, Variant};
use self::rank::Ranked;
pub use self::sample::MAX_CASE;
use self::search::Search;
pub use self::survey::forget_placeholders;
use unbraid_core::cases::{Events, Sizes};
use unbraid_core::{AttributeId, CaseRule, Result, Rule};

/// So many views get a [`Detail`].
const DETAILED: usize = 5;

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
    /// Why each column that was tried as a key does not convince, if it does not.
    pub keys: Vec<(AttributeId, Option<Doubt>)>,
    /// The pairs of columns whose integers seem to overlap by chance.
    pub by_chance: Vec<Rule>,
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
    /// The positions of the views whose cases each hold several of its cases, whole.
    pub inside: Vec<usize>,
    /// How large its cases are.
    pub sizes: Sizes,
    /// Its commonest variants.
    pub variants: Vec<Variant>,
    /// The number of all its variants.
    pub all_variants: u64,
    /// More, if it was asked for and this is a leading view.
    pub detail: Option<Detail>,
}

/// Searches `events`, which has the attributes of `brief`, and loses their placeholders.
pub fn discover(events: &mut Events, brief: &Brief) -> Result<Discovered> {
    let mut survey = survey::survey(events, brief)?;
    let mut placeholders = std::mem::take(&mut survey.placeholders);
    let ground = &Ground::new(events, survey, brief);
    let likeliest = brief.activity.attribute().or(Activities::candidates(ground).first().copied());
    let likeliest = likeliest.map(|attribute| Activities::new(ground, attribute));
    let search = Search::new(Judge { ground, activities: likeliest.as_ref() }, ground, brief)?;
    let activities = search.activities(likeliest);

    let mut judge = Judge { ground, activities: activities.as_ref() };
    let mut candidates = search.candidates(judge)?;
    let convinces = |judge, candidates: &[Candidate]| {
        candidates.iter().any(|candidate| candidate.doubt(judge).is_none())
    };
    if judge.activities.is_some() && !convinces(judge, &candidates) {
        let weaker = Judge { ground, activities: None };
        let mut others = search.candidates(weaker)?;
        // A column that only tells the activity is no case by weaker signs either.
        let is_sure = matches!(brief.activity, ActivityChoice::Known(_));
        if is_sure && activities.as_ref().is_some_and(Activities::are_varied) {
            for other in others.iter_mut().filter(|it| it.doubt(weaker).is_none()) {
                other.weighed.life.uniform = judge.weigh(&other.sample, &[], false).life.uniform;
            }
        }
        if convinces(weaker, &others) {
            (judge, candidates) = (weaker, others);
        }
    }

    let views = rank::rank(judge, &candidates)?;
    // A column that was only tried as the activity is shown as one only if that led somewhere.
    let is_named = |it: &&Activities| {
        let is_case = |view: &Ranked| view.candidate.attributes().contains(&it.attribute);
        let is_found = views.first().is_some_and(|view| view.doubt.is_none() && is_case(view));
        Some(it.attribute) == brief.activity.attribute() && !is_found
    };
    let is_found = judge.activities.is_some() && convinces(judge, &candidates);
    let shown = activities.as_ref().filter(|it| is_found || is_named(it));
    let is_ruled = |id| views.iter().any(|it| it.candidate.attributes().contains(&id));
    placeholders.retain(|it| {
        shown.is_none_or(|own| own.attribute != it.attribute) || is_ruled(it.attribute)
    });
    let painter = Painter::new(ground, shown);
    let view = |(at, ranked)| View::new(&painter, ranked, brief.detail && at < DETAILED);
    Ok(Discovered {
        views: views.into_iter().enumerate().map(view).collect(),
        activity: shown.map(|it| it.attribute),
        by_activity: judge.activities.is_some(),
        placeholders,
        keys: candidates.iter().flat_map(|it| it.keys().map(|id| (id, it.doubt(judge)))).collect(),
        by_chance: search.by_chance,
    })
}

impl View {
    fn new(painter: &Painter<'_>, ranked: Ranked, detailed: bool) -> Self {
        let Ranked { mut candidate, cases, score, doubt, inside } = ranked;
        let (traces, columns) = (LazyCell::new(|| painter.traces(&cases)), candidate.attributes());
        let variants = painter.has_activities().then(|| painter.variants(&traces));
        let (variants, all_variants) = variants.unwrap_or_default();
        candidate.terms.sort_by_key(|term| (term.0[0][0], term.is_key() == (term.0.len() > 1)));
        Self {
            rule: candidate.rule(),
            shape: candidate.shape(),
            detail: detailed.then(|| painter.detail(&traces, &columns)),
            columns,
            same: candidate.same,
            score,
            evidence: candidate.weighed.evidence,
            form: candidate.form,
            doubt,
            inside,
            sizes: cases.sizes(),
            variants,
            all_variants,
        }
    }
}
