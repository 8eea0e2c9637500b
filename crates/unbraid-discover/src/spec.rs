//! The driver's side: which columns and pairs are worth a search, by the counts of the filter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unbraid_core::filter::{AttributeProfile, Candidate, Profile};
use unbraid_core::{AttributeId, Rule, RuleKind};

use crate::Depth;
use crate::Form;

/// The most columns that are searched as ids, and the most others as activities and qualifiers.
const MAX_COLUMNS: usize = 64;
/// The most pairs of columns that are searched as references.
const MAX_PAIRS: usize = 128;

/// What the driver knows of a column, from its type, its name and a few of its texts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    /// What it seems to hold.
    pub form: Form,
    /// It is, or is part of, the time of the event.
    pub is_clock: bool,
    /// An event may have several values in it.
    pub is_list: bool,
    /// It is named like an id, which decides only between rules that give the same cases.
    pub is_named_id: bool,
    /// Of some neighbouring rows: how many have a value, and how many of those are distinct.
    pub sampled: (u32, u32),
}

/// Where the activity is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ActivityChoice {
    /// In this column, as the user says.
    Given(AttributeId),
    /// In this column, as its name says, unless only another shows any case.
    Named(AttributeId),
    /// Perhaps in this column, unless the order of another says far more.
    Guess(Option<AttributeId>),
}

/// What [`discover`](super::discover) is to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchSpec {
    pub(crate) columns: BTreeMap<AttributeId, Hint>,
    /// Pairs of those columns, with the number of values that they share, most first.
    pub(crate) pairs: Vec<(Rule, u64)>,
    /// The activity.
    pub activity: ActivityChoice,
    /// Where it is null, the first of these columns that is not.
    pub stand_ins: Vec<AttributeId>,
    /// What orders the events that have no time or the same time.
    pub order: Option<AttributeId>,
    /// The events of each file, in the order that those with one time have, and whether its rows are then read backwards.
    pub files: Vec<(std::ops::Range<u32>, bool)>,
    /// The columns in which no value is to be taken for a placeholder.
    pub keeps_all: Vec<AttributeId>,
    /// How much is worked out for each view.
    pub depth: Depth,
    /// Whether any of the events are entries of a text log.
    pub is_text: bool,
}

/// Whether a column has several values, and at least one cell in fifty repeats one.
pub fn can_be_key(column: &AttributeProfile) -> bool {
    column.distinct > 1 && 50 * (column.occurrences - column.distinct) >= column.occurrences
}

impl Hint {
    /// Whether neighbouring rows repeat its values far more often than chance would among so many.
    fn repeats_nearby(self, distinct: u64) -> bool {
        let (cells, distinct) = (f64::from(self.sampled.0), distinct as f64);
        let by_chance = cells - distinct * (1.0 - (-cells / distinct).exp());
        f64::from(self.sampled.0 - self.sampled.1) > by_chance + 4.0 * by_chance.sqrt()
    }
}

impl SearchSpec {
    /// Leaves out the columns that can link no events. `hints` has one for each attribute.
    pub fn new(profile: &Profile, hints: &[Hint]) -> Self {
        let counts = profile.attributes();
        let is_close = |Candidate { rule, overlap }: &Candidate| {
            let fewer = rule.attributes().map(|id| counts[id.index()].distinct).min();
            rule.kind() == RuleKind::Reference
                && rule.attributes().all(|id| hints[id.index()].form == Form::Id)
                && overlap.shared >= fewer.unwrap_or(0).div_ceil(10).max(2)
        };
        let mut pairs = Vec::new();
        let shorten = |pairs: &mut Vec<(Rule, u64)>| {
            pairs.sort_unstable_by_key(|&(rule, shared)| (Reverse(shared), rule));
            pairs.truncate(MAX_PAIRS);
        };
        for Candidate { rule, overlap } in profile.candidates().filter(is_close) {
            pairs.push((rule, overlap.shared));
            if pairs.len() == 16 * MAX_PAIRS {
                shorten(&mut pairs);
            }
        }
        shorten(&mut pairs);

        // The most cases that a column could make, as a key or in a reference.
        let most_cases = |counts: &AttributeProfile| {
            if can_be_key(counts) {
                counts.distinct.min(counts.occurrences - counts.distinct)
            } else {
                0
            }
        };
        let mut cases: Vec<_> = counts.iter().map(most_cases).collect();
        for &(rule, shared) in &pairs {
            rule.attributes().for_each(|id| cases[id.index()] = shared.max(cases[id.index()]));
        }
        let mut ids: Vec<_> = (0..counts.len()).filter(|&at| cases[at] > 0).collect();
        // In a long log measurements repeat too, and would take the places of the ids.
        let is_unlikely = |at: usize| {
            (!hints[at].repeats_nearby(counts[at].distinct), hints[at].form == Form::Amount)
        };
        ids.sort_by_key(|&at| (is_unlikely(at), Reverse(cases[at])));
        if let Some(rest) = ids.get_mut(MAX_COLUMNS..) {
            // These may be the activity or a qualifier.
            rest.sort_by_key(|&at| {
                (is_unlikely(at).1, Reverse(counts[at].occurrences), counts[at].distinct)
            });
        }
        ids.truncate(2 * MAX_COLUMNS);

        let columns: BTreeMap<_, _> =
            ids.into_iter().map(|at| (AttributeId(at as u32), hints[at])).collect();
        pairs.retain(|(rule, _)| rule.attributes().all(|id| columns.contains_key(&id)));
        let activity = ActivityChoice::Guess(None);
        Self {
            columns,
            pairs,
            activity,
            stand_ins: Vec::new(),
            order: None,
            files: Vec::new(),
            keeps_all: Vec::new(),
            depth: Depth::default(),
            is_text: false,
        }
    }

    /// The attributes that the search must be sent. Some may be named twice.
    pub fn attributes(&self) -> impl Iterator<Item = AttributeId> {
        self.columns.keys().copied().chain(self.activity_columns()).chain(self.order)
    }

    /// Those that are read as the activity, however many values they have.
    pub fn activity_columns(&self) -> impl Iterator<Item = AttributeId> {
        self.activity.attribute().into_iter().chain(self.stand_ins.iter().copied())
    }
}

impl ActivityChoice {
    pub(crate) fn attribute(self) -> Option<AttributeId> {
        match self {
            Self::Given(attribute) | Self::Named(attribute) => Some(attribute),
            Self::Guess(attribute) => attribute,
        }
    }
}
