//! What a run has had from its sources.
//!
//! A source is known by its records up to its first event, and not by its name. So a file may be moved or may grow, and a
//! pipe may start again from its beginning or go on with new events.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// So many of the last messages are known when they come again.
pub(super) const REMEMBERED_MESSAGES: usize = 10_000;

/// Sources may start with so many of the same headers or flaws, and still be told apart.
const MAX_PREAMBLE: u64 = 64;

/// The first records of a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Prefix {
    records: u64,
    digest: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// Of each source, the digest that it is known by and all that has been taken. Each record of a preamble
    /// counts as a source that ends there.
    sources: Vec<(u64, Prefix)>,
    /// How many events have come in messages.
    pub(super) received: u64,
    /// The digests of the last messages that had a key.
    messages: VecDeque<u64>,
    /// The digest of the rows that each table last had at its origin.
    pub(super) tables: BTreeMap<String, u64>,
    /// The positions in `sources` of those that are open. Two may start alike.
    #[serde(skip)]
    claimed: HashSet<usize>,
    #[serde(skip)]
    message_set: HashSet<u64>,
}

/// How far a source has been read in this run.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    read: Prefix,
    entry: Option<usize>,
    /// Whether the entry is for good.
    is_known: bool,
}

/// A source starts as it did, and goes on in another way.
pub(super) struct Changed;

impl Cursor {
    pub(super) fn records(&self) -> u64 {
        self.read.records
    }

    /// Whether the ledger needs to be told if the present record is an event.
    pub(super) fn is_in_preamble(&self) -> bool {
        !self.is_known
    }

    /// The present record is an event.
    pub(super) fn end_preamble(&mut self) {
        self.is_known = true;
    }

    /// Moves past a record of which no ledger need know.
    pub(super) fn count(&mut self) {
        self.read.records += 1;
        self.is_known |= self.read.records > MAX_PREAMBLE;
    }
}

impl Ledger {
    /// Moves `cursor` past a record, and tells whether that is still to be taken.
    pub(super) fn is_new(&mut self, cursor: &mut Cursor, record: &[u8]) -> Result<bool, Changed> {
        cursor.count();
        cursor.read.digest = xxh3_64_with_seed(record, cursor.read.digest);
        let entry = cursor
            .entry
            .filter(|_| cursor.is_known)
            .unwrap_or_else(|| self.claim(cursor.read.digest));
        cursor.entry = Some(entry);
        match self.sources[entry].1 {
            taken if cursor.read.records == taken.records && cursor.read != taken => Err(Changed),
            taken => Ok(cursor.read.records > taken.records),
        }
    }

    fn claim(&mut self, first: u64) -> usize {
        let free = (0..self.sources.len())
            .find(|at| self.sources[*at].0 == first && !self.claimed.contains(at));
        let entry = free.unwrap_or(self.sources.len());
        self.sources.extend(free.is_none().then_some((first, Prefix::default())));
        self.claimed.insert(entry);
        entry
    }

    /// All up to `cursor` has been taken.
    #[inline]
    pub(super) fn pass(&mut self, cursor: &Cursor) {
        if let Some(entry) = cursor.entry {
            self.sources[entry].1 = cursor.read;
        }
    }

    /// Whether a source that ends at `cursor` is shorter than it was.
    pub(super) fn is_cut(&self, cursor: &Cursor) -> bool {
        cursor.entry.is_some_and(|it| cursor.read.records < self.sources[it].1.records)
    }

    /// How many records and events have been taken.
    pub(super) fn total(&self) -> u64 {
        self.received + self.sources.iter().map(|it| it.1.records).sum::<u64>()
    }

    /// Tells whether a message has come before, and remembers it.
    pub(super) fn is_repeat(&mut self, key: &str, body: &[u8]) -> bool {
        if self.message_set.is_empty() {
            self.message_set.extend(&self.messages);
        }
        let digest = xxh3_64_with_seed(body, xxh3_64_with_seed(key.as_bytes(), 0));
        if !self.message_set.insert(digest) {
            return true;
        }
        self.messages.push_back(digest);
        if let Some(oldest) =
            (self.messages.len() > REMEMBERED_MESSAGES).then(|| self.messages.pop_front()).flatten()
        {
            self.message_set.remove(&oldest);
        }
        false
    }
}
