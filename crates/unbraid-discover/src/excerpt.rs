//! What a search knows of a log that no task can hold: some of its events, and the answers to its questions so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use unbraid_core::cases::{Cases, Sizes};
use unbraid_core::{AttributeId, Error, Result, Term};

use crate::draw::{Drawn, Meeting};

/// What takes a pass over the whole log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// This work cannot do without the whole log in one task.
    Whole(&'static str),
    /// The cases of a rule.
    Cases(Linking),
    /// Some of the values that two columns share, with an estimate of the number of all those.
    Meetings([AttributeId; 2], u64),
}

/// How some cases are made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Linking {
    /// By some terms, which are in order.
    Terms(Vec<Term<AttributeId>>),
    /// From those with a fingerprint, which are split at longer pauses.
    Gap(u64, Duration),
}

/// The cases of a rule.
pub(crate) struct KnownCases {
    /// Those of the excerpt's events.
    pub(crate) cases: Arc<Cases>,
    pub(crate) drawn: Drawn,
    pub(crate) sizes: Sizes,
}

/// Each column that may be the activity, with the events of each of its values.
pub(crate) type ActivityCounts = BTreeMap<AttributeId, Vec<(String, u32)>>;

/// An event is named here by its position in the excerpt.
pub(crate) struct Excerpt<'a> {
    /// The events of the log.
    pub(crate) count: usize,
    /// The number of each event there, ascending.
    pub(crate) numbers: &'a [u32],
    /// As in a dataset.
    pub(crate) places: Vec<u32>,
    pub(crate) micros: Vec<i64>,
    pub(crate) moments: Vec<i64>,
    pub(crate) is_ordered: bool,
    pub(crate) activities: &'a ActivityCounts,
    /// The fingerprint of the cases of each rule,
    pub(crate) rules: &'a BTreeMap<Linking, u64>,
    /// and those cases.
    pub(crate) cases: BTreeMap<u64, KnownCases>,
    pub(crate) meetings: BTreeMap<[AttributeId; 2], Vec<Meeting>>,
    pub(crate) open: Mutex<BTreeSet<Question>>,
}

impl Excerpt<'_> {
    /// Notes an open question, and stops the search. It starts again once that is answered.
    pub(crate) fn ask<T>(&self, question: Question) -> Result<T> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner).insert(question);
        Err(Error::Cancelled)
    }

    /// That of the cases of these terms.
    pub(crate) fn fingerprint(&self, terms: &[Term<AttributeId>]) -> Result<u64> {
        self.linked(Linking::Terms(Vec::from_iter(BTreeSet::from_iter(terms.iter().cloned()))))
    }

    /// The same for any cases.
    pub(crate) fn linked(&self, rule: Linking) -> Result<u64> {
        self.rules.get(&rule).map_or_else(|| self.ask(Question::Cases(rule)), |&it| Ok(it))
    }
}
