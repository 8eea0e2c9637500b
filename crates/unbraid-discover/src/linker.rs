//! Makes the cases of rule after rule.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use arrow::datatypes::ToByteSlice;
use unbraid_core::Term;
use unbraid_core::cases::{Cases, Events, Forest, Holders};
use unbraid_core::{AttributeId, CaseRule, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::excerpt::{Excerpt, Linking};

/// So many of the latest cases are kept, at four bytes an event each.
const KEPT: usize = 6;

pub(crate) struct Linker<'a> {
    events: &'a Events,
    /// If those are only an excerpt, it has the cases.
    excerpt: Option<&'a Excerpt<'a>>,
    /// Those that no lane is using.
    scratch: Mutex<Vec<Holders>>,
    /// Each with its fingerprint.
    latest: Mutex<VecDeque<(u64, Arc<Cases>)>>,
}

pub(crate) struct Linked {
    pub(crate) cases: Arc<Cases>,
    /// Equal for equal cases.
    pub(crate) fingerprint: u64,
    /// The terms that changed any case.
    pub(crate) terms: Vec<Term<AttributeId>>,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(events: &'a Events, excerpt: Option<&'a Excerpt<'a>>) -> Self {
        Self { events, excerpt, scratch: Mutex::default(), latest: Mutex::default() }
    }

    /// Adds `terms` to the terms and the cases from `before`, or makes theirs alone.
    pub(crate) fn link(
        &self,
        before: Option<(&[Term<AttributeId>], &Cases)>,
        terms: &[Term<AttributeId>],
    ) -> Result<Linked> {
        let (earlier, before) = before.unzip();
        let mut needed = earlier.unwrap_or_default().to_vec();
        if let Some(excerpt) = self.excerpt {
            return known(excerpt, needed, terms);
        }
        let mut holders = locked(&self.scratch).pop().unwrap_or_default();
        let keyed = match (before, terms) {
            (None, [term]) => holders.cases_of_key(self.events, term)?,
            _ => None,
        };
        let cases = if let Some(cases) = keyed {
            needed.extend_from_slice(terms);
            cases
        } else {
            let mut forest =
                before.map_or_else(|| Forest::new(self.events.count()), |it| it.clone().into());
            for term in terms {
                if forest.add(self.events, term, &mut holders)? {
                    needed.push(term.clone());
                }
            }
            forest.into_cases()
        };
        locked(&self.scratch).push(holders);
        Ok(self.keep(cases, needed))
    }

    /// The cases of `terms`, each split wherever more than `gap` passes with no event.
    pub(crate) fn link_with_gap(
        &self,
        terms: &[Term<AttributeId>],
        gap: Option<Duration>,
    ) -> Result<Linked> {
        if let Some(excerpt) = self.excerpt {
            let whole = excerpt.fingerprint(terms)?;
            let fingerprint =
                gap.map_or(Ok(whole), |gap| excerpt.linked(Linking::Gap(whole, gap)))?;
            let cases = Arc::clone(&excerpt.cases[&fingerprint].cases);
            return Ok(Linked { cases, fingerprint, terms: terms.to_vec() });
        }
        Ok(self.keep(self.events.cases(&CaseRule::any_of(terms.to_vec()), gap)?, terms.to_vec()))
    }

    fn keep(&self, cases: Cases, terms: Vec<Term<AttributeId>>) -> Linked {
        let cases = Arc::new(cases);
        let fingerprint = fingerprint(&cases);
        let mut latest = locked(&self.latest);
        latest.retain(|kept| kept.0 != fingerprint);
        latest.truncate(KEPT - 1);
        latest.push_front((fingerprint, Arc::clone(&cases)));
        Linked { cases, fingerprint, terms }
    }

    /// The cases that gave this fingerprint, if they are still kept.
    pub(crate) fn kept(&self, fingerprint: u64) -> Option<Arc<Cases>> {
        if let Some(excerpt) = self.excerpt {
            return excerpt.cases.get(&fingerprint).map(|known| Arc::clone(&known.cases));
        }
        locked(&self.latest)
            .iter()
            .find(|kept| kept.0 == fingerprint)
            .map(|kept| Arc::clone(&kept.1))
    }
}

/// What an excerpt knows of some terms that are `needed`, with more.
fn known(
    excerpt: &Excerpt<'_>,
    mut needed: Vec<Term<AttributeId>>,
    terms: &[Term<AttributeId>],
) -> Result<Linked> {
    let fingerprint = excerpt.fingerprint(&[&needed, terms].concat())?;
    let mut so_far = (!needed.is_empty()).then(|| excerpt.fingerprint(&needed)).transpose()?;
    for (at, term) in terms.iter().enumerate() {
        if so_far == Some(fingerprint) {
            break;
        }
        needed.push(term.clone());
        let next =
            if at + 1 == terms.len() { fingerprint } else { excerpt.fingerprint(&needed)? };
        if so_far.replace(next) == Some(next) || excerpt.cases[&next].sizes.events == 0 {
            needed.pop();
        }
    }
    Ok(Linked { cases: Arc::clone(&excerpt.cases[&fingerprint].cases), fingerprint, terms: needed })
}

/// Equal for equal cases.
pub(crate) fn fingerprint(cases: &Cases) -> u64 {
    xxh3_64(cases.0.to_byte_slice())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
