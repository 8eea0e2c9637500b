//! The tokens of one place, in the order of their age, with hash indexes.
//!
//! Tokens lie in slots, and are chained through them: once for the whole place, and once more for each
//! index, in which a chain has the tokens of one key. So adding or removing a token costs the same
//! however many share its key, and every chain runs from the oldest to the newest.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use crate::net::IndexId;
use crate::{Row, Time, Value};

pub(super) type Slot = u32;

/// Ends a chain. As the value of a variable, it is what an outer join did not find.
pub(super) const NONE: Slot = Slot::MAX;

/// Most places hold a token or two for a moment. Up to so many are searched without their indexes.
const FEW: usize = 4;

/// An event in a place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// Higher for each token that is made.
    pub(crate) id: u64,
    /// When it was made.
    pub time: Time,
    /// What it holds.
    pub row: Row,
    /// The names of the input events that it comes from, in order, if those were given any.
    pub causes: Option<Arc<[Value]>>,
}

impl Token {
    /// With no causes.
    pub(crate) fn new(id: u64, time: Time, row: Row) -> Self {
        Self { id, time, row, causes: None }
    }
}

#[derive(Clone, Copy)]
struct Link {
    older: Slot,
    newer: Slot,
}

#[derive(Clone, Copy)]
struct Chain {
    oldest: Slot,
    newest: Slot,
    len: u32,
}

struct Index {
    columns: Vec<usize>,
    /// Each with its hash, so that the table grows without a look at the tokens.
    chains: HashTable<(u32, Chain)>,
    links: Vec<Link>,
}

pub(super) struct Store {
    tokens: Vec<Option<Token>>,
    free: Vec<Slot>,
    all: Chain,
    links: Vec<Link>,
    indexes: Vec<Index>,
    /// From when it has more than a few tokens, until it has none.
    is_indexed: bool,
    hasher: RandomState,
}

/// The tokens with these values in the columns of an index, or else all.
pub(super) type Key<'a> = Option<(IndexId, &'a [Value])>;

impl Chain {
    const EMPTY: Self = Self { oldest: NONE, newest: NONE, len: 0 };

    fn push(&mut self, slot: Slot, links: &mut Vec<Link>) {
        let link = Link { older: self.newest, newer: NONE };
        if links.len() <= slot as usize {
            links.resize(slot as usize + 1, link);
        }
        links[slot as usize] = link;
        *links.get_mut(self.newest as usize).map_or(&mut self.oldest, |it| &mut it.newer) = slot;
        (self.newest, self.len) = (slot, self.len + 1);
    }

    fn remove(&mut self, slot: Slot, links: &mut [Link]) {
        let Link { older, newer } = links[slot as usize];
        *links.get_mut(older as usize).map_or(&mut self.oldest, |it| &mut it.newer) = newer;
        *links.get_mut(newer as usize).map_or(&mut self.newest, |it| &mut it.older) = older;
        self.len -= 1;
    }

    fn end(&self, is_newest_first: bool) -> Slot {
        if is_newest_first { self.newest } else { self.oldest }
    }
}

impl Link {
    fn next(self, is_newest_first: bool) -> Slot {
        if is_newest_first { self.older } else { self.newer }
    }
}

#[inline]
fn hash<'a>(hasher: &RandomState, key: impl Iterator<Item = &'a Value>) -> u32 {
    let mut state = hasher.build_hasher();
    key.for_each(|it| it.hash(&mut state));
    state.finish() as u32
}

/// The table uses both the lowest bits and the highest.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

#[inline]
fn row(tokens: &[Option<Token>], slot: Slot) -> &[Value] {
    tokens[slot as usize].as_ref().map_or(&[], |it| &it.row)
}

impl Index {
    /// Adds the token in `slot` to the chain of its key, or takes it out.
    fn update(
        &mut self,
        tokens: &[Option<Token>],
        hasher: &RandomState,
        slot: Slot,
        is_added: bool,
    ) {
        let Self { columns, chains, links } = self;
        let own = row(tokens, slot);
        let hash = hash(hasher, columns.iter().map(|&it| &own[it]));
        let is_its = |(known, chain): &(u32, Chain)| {
            *known == hash
                && (chain.oldest == slot
                    || columns.iter().all(|&it| row(tokens, chain.oldest)[it] == own[it]))
        };
        if is_added {
            let entry = chains.entry(spread(hash), is_its, |it| spread(it.0));
            entry.or_insert((hash, Chain::EMPTY)).get_mut().1.push(slot, links);
        } else if let Ok(mut entry) = chains.find_entry(spread(hash), is_its) {
            entry.get_mut().1.remove(slot, links);
            if entry.get().1.len == 0 {
                entry.remove();
            }
        }
    }

    #[inline]
    fn fits(&self, row: &[Value], key: &[Value]) -> bool {
        self.columns.iter().zip(key).all(|(&column, value)| row[column] == *value)
    }
}

impl Store {
    pub(super) fn new(indexes: &[Vec<usize>]) -> Self {
        let index = |it: &Vec<usize>| Index {
            columns: it.clone(),
            chains: HashTable::new(),
            links: Vec::new(),
        };
        Self {
            tokens: Vec::new(),
            free: Vec::new(),
            all: Chain::EMPTY,
            links: Vec::new(),
            indexes: indexes.iter().map(index).collect(),
            is_indexed: false,
            hasher: RandomState::default(),
        }
    }

    /// Afterwards tokens get the slots that they would get in a new store.
    pub(super) fn clear(&mut self) {
        self.tokens.clear();
        self.free.clear();
        self.all = Chain::EMPTY;
        if std::mem::take(&mut self.is_indexed) {
            self.indexes.iter_mut().for_each(|it| it.chains.clear());
        }
    }

    pub(super) fn len(&self) -> usize {
        self.all.len as usize
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&Token> {
        self.tokens.get(slot as usize)?.as_ref()
    }

    /// Whether the token with this id is still in its slot.
    #[inline]
    pub(super) fn has(&self, slot: Slot, id: u64) -> bool {
        self.get(slot).is_some_and(|it| it.id == id)
    }

    pub(super) fn insert(&mut self, token: Token) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.tokens.push(None);
            self.tokens.len() as Slot - 1
        });
        self.tokens[slot as usize] = Some(token);
        self.all.push(slot, &mut self.links);
        let mut next = if self.is_indexed {
            slot
        } else if self.len() > FEW {
            self.all.oldest
        } else {
            NONE
        };
        while next != NONE {
            self.indexes
                .iter_mut()
                .for_each(|it| it.update(&self.tokens, &self.hasher, next, true));
            (self.is_indexed, next) = (true, self.links[next as usize].newer);
        }
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Token {
        if self.is_indexed {
            self.indexes
                .iter_mut()
                .for_each(|it| it.update(&self.tokens, &self.hasher, slot, false));
        }
        self.all.remove(slot, &mut self.links);
        self.is_indexed &= self.all.len > 0;
        self.free.push(slot);
        self.tokens[slot as usize].take().expect("only tokens that are there are removed")
    }

    #[inline]
    fn chain(&self, index: IndexId, key: &[Value]) -> Chain {
        let (index, hash) = (&self.indexes[index], hash(&self.hasher, key.iter()));
        let found = index.chains.find(spread(hash), |it| {
            it.0 == hash && index.fits(row(&self.tokens, it.1.oldest), key)
        });
        found.map_or(Chain::EMPTY, |it| it.1)
    }

    /// From `slot` on, the first with this key, in a store that is not indexed.
    #[inline]
    fn seek(&self, mut slot: Slot, key: Key, is_newest_first: bool) -> Slot {
        while let (Some(token), Some((index, key))) = (self.get(slot), key)
            && !self.indexes[index].fits(&token.row, key)
        {
            slot = self.links[slot as usize].next(is_newest_first);
        }
        slot
    }

    #[inline]
    pub(super) fn first(&self, key: Key, is_newest_first: bool) -> Slot {
        match key {
            Some((index, key)) if self.is_indexed => self.chain(index, key).end(is_newest_first),
            _ => self.seek(self.all.end(is_newest_first), key, is_newest_first),
        }
    }

    #[inline]
    pub(super) fn next(&self, slot: Slot, key: Key, is_newest_first: bool) -> Slot {
        match key {
            Some((index, _)) if self.is_indexed => {
                self.indexes[index].links[slot as usize].next(is_newest_first)
            }
            _ => self.seek(self.links[slot as usize].next(is_newest_first), key, is_newest_first),
        }
    }

    /// The oldest first.
    pub(super) fn iter<'a>(&'a self, key: Key<'a>) -> impl Iterator<Item = (Slot, &'a Token)> {
        let found = |slot| Some((slot, self.get(slot)?));
        std::iter::successors(found(self.first(key, false)), move |it| {
            found(self.next(it.0, key, false))
        })
    }

    pub(super) fn count(&self, key: Key) -> usize {
        match key {
            None => self.len(),
            Some((index, key)) if self.is_indexed => self.chain(index, key).len as usize,
            _ => self.iter(key).count(),
        }
    }
}
