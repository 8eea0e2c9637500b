//! Makes the cases of rule after rule.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use arrow::datatypes::ToByteSlice;
use unbraid_core::Term;
use unbraid_core::cases::{Cases, Events, Forest, Holders};
use unbraid_core::{AttributeId, CaseRule, Result};
use xxhash_rust::xxh3::xxh3_64;

/// So many of the latest cases are kept, at four bytes an event each.
const KEPT: usize = 6;

pub(crate) struct Linker<'a> {
    events: &'a Events,
    scratch: RefCell<Holders>,
    /// Each with its fingerprint.
    latest: RefCell<VecDeque<(u64, Rc<Cases>)>>,
}

pub(crate) struct Linked {
    pub(crate) cases: Rc<Cases>,
    /// Equal for equal cases.
    pub(crate) fingerprint: u64,
    /// The terms that changed any case.
    pub(crate) terms: Vec<Term<AttributeId>>,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(events: &'a Events) -> Self {
        Self { events, scratch: RefCell::default(), latest: RefCell::default() }
    }

    /// Adds `terms` to the cases `before`, or makes theirs alone.
    pub(crate) fn link(
        &self,
        before: Option<&Cases>,
        terms: &[Term<AttributeId>],
    ) -> Result<Linked> {
        let mut forest =
            before.map_or_else(|| Forest::new(self.events.count()), |cases| cases.clone().into());
        let mut needed = Vec::new();
        for term in terms {
            if forest.add(self.events, term, &mut self.scratch.borrow_mut())? {
                needed.push(term.clone());
            }
        }
        Ok(self.keep(forest.into_cases(), needed))
    }

    /// The cases of `terms`, each split wherever more than `gap` passes with no event.
    pub(crate) fn link_with_gap(
        &self,
        terms: &[Term<AttributeId>],
        gap: Option<Duration>,
    ) -> Result<Linked> {
        Ok(self.keep(self.events.cases(&CaseRule::any_of(terms.to_vec()), gap)?, terms.to_vec()))
    }

    fn keep(&self, cases: Cases, terms: Vec<Term<AttributeId>>) -> Linked {
        let cases = Rc::new(cases);
        let fingerprint = fingerprint(&cases);
        let mut latest = self.latest.borrow_mut();
        latest.retain(|kept| kept.0 != fingerprint);
        latest.truncate(KEPT - 1);
        latest.push_front((fingerprint, Rc::clone(&cases)));
        Linked { cases, fingerprint, terms }
    }

    /// The cases that gave this fingerprint, if they are still kept.
    pub(crate) fn kept(&self, fingerprint: u64) -> Option<Rc<Cases>> {
        self.latest
            .borrow()
            .iter()
            .find(|kept| kept.0 == fingerprint)
            .map(|kept| Rc::clone(&kept.1))
    }
}

/// Equal for equal cases.
pub(crate) fn fingerprint(cases: &Cases) -> u64 {
    xxh3_64(cases.0.to_byte_slice())
}
