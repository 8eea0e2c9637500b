//! An id as a state knows it.

use std::ops::Range;

use unbraid_core::{AttributeId, CaseRule, Term};
use xxhash_rust::xxh3::xxh3_128;

/// Stand in for the term of what no rule compares: a row whose time others take, and a name that two cases could have.
pub(crate) const PARENT: u16 = 0x7ffe;
pub(crate) const NAME: u16 = 0x7fff;

/// 112 bits of a digest of its texts, then 15 for its term and one for its side. Ids that a term compares are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub(crate) high: i64,
    pub(crate) low: i64,
}

impl Id {
    pub(crate) fn new(digest: u128, term: u16, side: usize) -> Self {
        let low = digest as i64 & !0xffff | i64::from(term) << 1 | side as i64;
        Self { high: (digest >> 64) as i64, low }
    }

    pub(crate) fn of_name(name: &str) -> Self {
        Self::new(xxh3_128(name.as_bytes()), NAME, 0)
    }

    pub(crate) fn term(self) -> u16 {
        self.low as u16 >> 1
    }

    pub(crate) fn side(self) -> usize {
        self.low as usize & 1
    }

    /// Whether both are one value of one term, on any side.
    pub(crate) fn meets(self, other: Self) -> bool {
        (self.high, self.low >> 1) == (other.high, other.low >> 1)
    }
}

/// The terms of a rule by their numbers. Those that join come before those that attach.
pub(crate) struct Terms<'a> {
    all: Vec<&'a Term<AttributeId>>,
    joining: u16,
}

impl<'a> Terms<'a> {
    pub(crate) fn new(rule: &'a CaseRule<AttributeId>) -> Self {
        let all = rule.terms().iter().chain(rule.attaching_terms()).collect();
        Self { all, joining: rule.terms().len() as u16 }
    }

    pub(crate) fn joining(&self) -> Range<u16> {
        0..self.joining
    }

    pub(crate) fn attaching(&self) -> Range<u16> {
        self.joining..self.all.len() as u16
    }

    pub(crate) fn get(&self, term: u16) -> &'a Term<AttributeId> {
        self.all[usize::from(term)]
    }

    /// The sides of a term, of which a key has one.
    pub(crate) fn sides(&self, term: u16) -> Range<usize> {
        0..if self.get(term).is_key() { 1 } else { 2 }
    }
}
