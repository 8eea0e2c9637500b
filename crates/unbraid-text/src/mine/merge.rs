//! Which slots hold one id.
//!
//! Keeping two slots apart costs little, since discovery can still join their columns by a reference. Merging two
//! ids is for good. So codes must be shared, and numbers, which any two counters share, must also come together in time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use itertools::Itertools;
use unbraid_common::lags::{median, wander};

use super::Purpose;
use super::names::{context, is_telling, subject};
use super::slots::{Site, Slot, Slots, Sort};
use crate::grammar::Cue;

/// With fewer different values, a slot does not show whether it has ids.
const FEW_VALUES: usize = 3;
/// So many shared numbers show whether two slots with different names keep step.
const TIMED_VALUES: usize = 8;
/// A number's entries in two slots must be so many times nearer than those of two numbers that are a tenth of
/// all apart.
const NEARER: u32 = 4;
/// A key that is no id gets a column if one entry in so many has it.
const RARE: usize = 500;
/// Numbers from here on are seldom counts.
const LARGE: usize = "1000".len();

/// The slots of one column.
#[derive(Debug, Default)]
pub(super) struct Group {
    /// The one with the most values first.
    pub(super) slots: Vec<usize>,
    /// If the grammar has it already.
    pub(super) column: Option<usize>,
    /// Whether its slots share values, and not only a name.
    is_shared: bool,
    /// The entries that have each value,
    entries: HashMap<u32, BTreeSet<u32>>,
    /// and the value of each entry.
    values: BTreeMap<u32, u32>,
}

pub(super) fn groups(slots: &Slots<'_>) -> Vec<Group> {
    let (mut groups, mut having) = (Vec::<Group>::new(), HashMap::<u32, Vec<usize>>::default());
    let mut named = HashMap::<_, Vec<usize>>::default();
    let order = slots.all.iter().enumerate().sorted_by_key(|(_, slot)| {
        (slot.column.is_none(), slot.cued.is_none(), Reverse(slot.values.len()))
    });
    for (number, slot) in order {
        let prefix = Some(slot.prefix.to_owned()).filter(|prefix| !prefix.is_empty());
        let name = prefix.or_else(|| context(slot)).map(|name| (name, slot.sort));
        let is_open = |at: &usize| groups[*at].is_open_to(slot, slots);
        let by_values = || {
            let shared = slot
                .values
                .iter()
                .filter_map(|value| having.get(value))
                .flatten()
                .copied()
                .counts();
            let shared = shared.into_iter().sorted_by_key(|&(at, shared)| (Reverse(shared), at));
            shared
                .filter(|&(at, shared)| groups[at].has_ids_of(slot, shared, slots))
                .map(|(at, _)| at)
                .find(is_open)
        };
        let is_name_enough =
            !slot.prefix.is_empty() || slot.sort != Sort::Number && slot.sort != Sort::Other;
        let by_name = || {
            let alike = named.get(name.as_ref().filter(|_| is_name_enough)?)?.iter().copied();
            alike.filter(|&at| !groups[at].dwarfs(slot)).find(is_open)
        };
        // The entries that it shares its ids with may be long gone.
        let of_column = |column| groups.iter().position(|group| group.column == Some(column));
        let cued = slot.cued.filter(|&column| of_column(column).is_none_or(|at| is_open(&at)));
        let column = slot.column.or(cued);
        let (found, is_shared) = match column {
            Some(column) => (of_column(column), false),
            None => by_values().map_or_else(|| (by_name(), false), |at| (Some(at), true)),
        };
        let at = found.unwrap_or_else(|| {
            groups.push(Group { column, ..Group::default() });
            groups.len() - 1
        });
        let group = &mut groups[at];
        group.slots.push(number);
        group.is_shared |= is_shared;
        for cell in &slot.cells {
            let entries = group.entries.entry(cell.value).or_default();
            if entries.is_empty() && slot.sort != Sort::Other {
                having.entry(cell.value).or_default().push(at);
            }
            entries.insert(cell.entry);
            group.values.entry(cell.entry).or_insert(cell.value);
        }
        name.into_iter().for_each(|name| named.entry(name).or_default().push(at));
    }
    groups
}

impl Group {
    fn members<'s, 'a>(&self, slots: &'s Slots<'a>) -> impl Iterator<Item = &'s Slot<'a>> {
        self.slots.iter().map(|&at| &slots.all[at])
    }

    /// The entries that have a value.
    pub(super) fn cells(&self) -> usize {
        self.values.len()
    }

    /// The key that the log gives it.
    pub(super) fn key<'a>(&self, slots: &Slots<'a>) -> Option<&'a str> {
        self.members(slots).find_map(|slot| {
            if let Site::Cue(Cue::Key, key) = slot.site { Some(key) } else { None }
        })
    }

    fn prefix<'a>(&self, slots: &Slots<'a>) -> Option<&'a str> {
        self.members(slots).map(|slot| slot.prefix).find(|prefix| !prefix.is_empty())
    }

    /// The prefix that only some of its slots have.
    pub(super) fn stripped<'a>(&self, slots: &Slots<'a>) -> Option<&'a str> {
        let is_bare = |slot: &Slot<'_>| {
            slot.prefix.is_empty()
                && slot.values.iter().any(|&value| {
                    !slots.texts[value as usize].starts_with(self.prefix(slots).unwrap_or_default())
                })
        };
        self.prefix(slots).filter(|_| self.members(slots).any(is_bare))
    }

    /// Whether nothing says that `slot` has another id: its key, its prefix, or another value in the same entry.
    fn is_open_to(&self, slot: &Slot<'_>, slots: &Slots<'_>) -> bool {
        let is_key = |slot: &&Slot<'_>| matches!(slot.site, Site::Cue(Cue::Key, _));
        let has_other_key = is_key(&slot)
            && self.members(slots).filter(is_key).any(|own| subject(own) != subject(slot));
        let has_other_prefix =
            !slot.prefix.is_empty() && self.prefix(slots).is_some_and(|own| own != slot.prefix);
        // `7e7c_old` is no other id than `7e7c`.
        let differ = |own: u32, other: u32| {
            let rest = slots.texts[other as usize].strip_prefix(slots.texts[own as usize]);
            rest.is_none_or(|rest| rest.starts_with(char::is_alphanumeric))
        };
        let others = slot.cells.iter().filter(|cell| {
            self.values.get(&cell.entry).is_some_and(|&own| differ(own, cell.value))
        });
        !has_other_key && !has_other_prefix && 10 * others.count() <= slot.cells.len()
    }

    /// Whether it has many ids where `slot` repeats a few values. Those name something that outlives the ids, and in their
    /// column each would be a giant case.
    fn dwarfs(&self, slot: &Slot<'_>) -> bool {
        slot.prefix.is_empty()
            && TIMED_VALUES * slot.values.len() <= slot.cells.len().min(self.entries.len())
    }

    /// Whether the values of `slot`, of which it has so many, are its ids.
    fn has_ids_of(&self, slot: &Slot<'_>, shared: usize, slots: &Slots<'_>) -> bool {
        let is_most = 2 * shared >= slot.values.len();
        let is_named_alike = context(slot).is_some_and(|name| {
            self.members(slots).any(|own| context(own).as_ref() == Some(&name))
        });
        let is_large =
            || slot.values.iter().all(|&value| slots.texts[value as usize].len() >= LARGE);
        match slot.sort {
            Sort::Code
                if slot.values.iter().any(|&value| slots.texts[value as usize].len() > 4) =>
            {
                is_most || shared >= TIMED_VALUES
            }
            Sort::Address => is_most,
            Sort::Word => is_most && is_named_alike,
            Sort::Other => false,
            _ if !is_most || self.entries.len() < FEW_VALUES => false,
            // Many a `task 3` is a count, which comes again and again.
            _ if is_named_alike => {
                is_large() || self.is_among_own(slot) || 2 * slot.values.len() > slot.cells.len()
            }
            _ if shared < TIMED_VALUES => {
                is_large() && (self.is_among_own(slot) || slot.values.len() == slot.cells.len())
            }
            _ => self.keeps_step(slot),
        }
    }

    /// For each value that both have, the first entry of `slot` with it and that value.
    fn firsts(&self, slot: &Slot<'_>) -> Vec<(u32, u32)> {
        let shared = slot.cells.iter().filter(|cell| self.entries.contains_key(&cell.value));
        shared.unique_by(|cell| cell.value).map(|cell| (cell.entry, cell.value)).collect()
    }

    /// From the nearest of its entries with this value.
    fn lag(&self, entry: u32, value: u32) -> i64 {
        let own = &self.entries[&value];
        let nearest = own.range(..entry).next_back().into_iter().chain(own.range(entry..).next());
        let lags = nearest.map(|&own| i64::from(entry) - i64::from(own));
        lags.min_by_key(|lag| lag.abs()).unwrap_or(0)
    }

    /// Whether most numbers in `slot` come when the group has that number, and not at any time.
    fn is_among_own(&self, slot: &Slot<'_>) -> bool {
        let span = span(self.values.keys());
        let shared = slot.cells.iter().filter(|cell| self.entries.contains_key(&cell.value));
        let near = shared
            .filter(|cell| self.lag(cell.entry, cell.value).abs() <= span / i64::from(NEARER));
        2 * near.count() > slot.cells.len()
    }

    /// Whether equal numbers come together. Those of two counters at one pace do too, but their lag drifts.
    fn keeps_step(&self, slot: &Slot<'_>) -> bool {
        let firsts = self.firsts(slot);
        let lags = Vec::from_iter(firsts.iter().map(|&(entry, value)| self.lag(entry, value)));
        let by_chance = |shift: usize| {
            let others = firsts.iter().cycle().skip(shift);
            median(firsts.iter().zip(others).map(|(own, other)| self.lag(own.0, other.1).abs()))
        };
        let shift = (firsts.len() / 10).max(TIMED_VALUES / 2);
        let distance = median(lags.iter().map(|lag| lag.abs()));
        let chance = by_chance(shift).min(by_chance(firsts.len() - shift));
        i64::from(NEARER) * distance < chance && !wander(&lags)
    }

    /// Whether its values are many, and of a sort that ids are.
    pub(super) fn may_be_id(&self, slots: &Slots<'_>) -> bool {
        let first = &slots.all[self.slots[0]];
        let rises = || {
            let numbers = first
                .cells
                .iter()
                .unique_by(|cell| cell.value)
                .map(|cell| slots.texts[cell.value as usize]);
            let steps = numbers.tuple_windows().filter(|(a, b)| (a.len(), a) < (b.len(), b));
            first.values.len() >= TIMED_VALUES && 4 * steps.count() >= 3 * first.values.len()
        };
        self.entries.len() >= FEW_VALUES
            && match first.sort {
                Sort::Code | Sort::Address => true,
                Sort::Number if !first.prefix.is_empty() || super::names::says_id(first) => true,
                Sort::Number => {
                    (self.is_shared || rises()) && !self.is_count(slots)
                        || self.comes_in_bursts(slots)
                }
                Sort::Word => self.is_shared || self.key(slots).is_some(),
                Sort::Other => false,
            }
    }

    /// Whether its numbers are small, and most come again much later.
    fn is_count(&self, slots: &Slots<'_>) -> bool {
        self.entries.keys().all(|&value| slots.texts[value as usize].len() < LARGE)
            && self.recurs_late(slots)
    }

    fn recurs_late(&self, slots: &Slots<'_>) -> bool {
        let spans = self.entries.values().map(|entries| span(entries.iter()));
        i64::from(NEARER) * median(spans) > slots.entries as i64
    }

    /// Whether its numbers are large, and each stands in a few entries that are near each other.
    fn comes_in_bursts(&self, slots: &Slots<'_>) -> bool {
        let lengths = self.entries.keys().map(|&value| slots.texts[value as usize].len() as i64);
        (TIMED_VALUES..=self.cells() / 2).contains(&self.entries.len())
            && median(lengths) >= LARGE as i64
            && !self.recurs_late(slots)
    }

    pub(super) fn is_worth_a_column(&self, slots: &Slots<'_>, purpose: Purpose) -> bool {
        let first = &slots.all[self.slots[0]];
        let is_named =
            || !first.prefix.is_empty() || is_telling(first.word) && first.sort != Sort::Other;
        match purpose {
            Purpose::Column => self.may_be_id(slots) && first.sort != Sort::Word,
            Purpose::Log => {
                self.may_be_id(slots)
                    || self.key(slots).is_some() && RARE * self.cells() >= slots.entries
            }
            Purpose::Stream => self.may_be_id(slots) || self.key(slots).is_some() || is_named(),
        }
    }
}

/// From the first of some ascending entries to the last.
fn span<'a>(mut entries: impl DoubleEndedIterator<Item = &'a u32>) -> i64 {
    entries.next().zip(entries.next_back()).map_or(0, |(first, last)| i64::from(last - first))
}
