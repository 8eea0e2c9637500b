//! A map by ids, of which a file has all but the recent entries.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::EventId;
use crate::paged::{Item, PAGE, PageFile, Paged, Stored};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct IdMap<V> {
    /// Ascending.
    stored: Paged<(EventId, V)>,
    /// The first id of each of its pages.
    firsts: Vec<u128>,
    /// These take the place of stored ones.
    #[serde(skip)]
    recent: HashMap<EventId, V>,
}

impl<V: Item> IdMap<V> {
    /// How many entries its file has.
    pub(crate) fn stored(&self) -> usize {
        self.stored.len()
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.stored.is_damaged()
    }

    pub(crate) fn get(&self, id: EventId) -> Option<V> {
        self.recent.get(&id).copied().or_else(|| find(&self.stored, &self.firsts, id))
    }

    pub(crate) fn insert(&mut self, id: EventId, value: V) {
        self.recent.insert(id, value);
    }

    pub(crate) fn get_or_insert(&mut self, id: EventId, value: V) -> &mut V {
        let stored = || find(&self.stored, &self.firsts, id).unwrap_or(value);
        self.recent.entry(id).or_insert_with(stored)
    }

    /// How many ids were made [after](EventId::after) `previous`, if no stored one has been inserted again.
    pub(crate) fn successors(&self, previous: EventId) -> usize {
        let follows = |id: &EventId| id.after(previous) == *id;
        let least = EventId::default().after(previous).order();
        let start = self.firsts.partition_point(|&first| first < least).saturating_sub(1);
        let stored = (start..self.firsts.len()).flat_map(|at| self.stored.page(at));
        let stored = stored.map(|(id, _)| id).skip_while(|id| id.order() < least);
        stored.take_while(|id| follows(id)).count()
            + self.recent.keys().filter(|id| follows(id)).count()
    }
}

fn find<V: Item>(stored: &Paged<(EventId, V)>, firsts: &[u128], id: EventId) -> Option<V> {
    let page = stored.page(firsts.partition_point(|&first| first <= id.order()).checked_sub(1)?);
    Some(page[page.binary_search_by_key(&id.order(), |entry| entry.0.order()).ok()?].1)
}

impl<V: Item> Stored for IdMap<V> {
    fn move_to(&mut self, file: &Arc<PageFile>) -> io::Result<()> {
        // An eighth is sorted at a time, which takes little memory.
        let eighth = |top: u128| {
            let own = self.recent.iter().filter(move |(id, _)| id.order() >> 125 == top);
            own.map(|(&id, &value)| (id, value)).sorted_unstable_by_key(|entry| entry.0.order())
        };
        let all = (0..8)
            .flat_map(eighth)
            .merge_join_by(self.stored.scan(), |a, b| a.0.order().cmp(&b.0.order()))
            .map(|entry| entry.reduce(|recent, _| recent));
        let mut firsts = Vec::new();
        let note = |(at, entry): (usize, (EventId, V))| {
            firsts.extend(at.is_multiple_of(PAGE).then(|| entry.0.order()));
            entry
        };
        let written = Paged::write(all.enumerate().map(note), file)?;
        self.stored.replace_by(written);
        (self.firsts, self.recent) = (firsts, HashMap::default());
        Ok(())
    }

    fn attach(&mut self, file: &Arc<PageFile>) {
        self.stored.attach(file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_and_recent_entries_are_one_map() {
        let file = PageFile::new(tempfile::tempfile().unwrap());
        let own = |number: u32| EventId::of(&[&number.to_le_bytes()]);
        // The ids after the first fill several pages.
        let id = |number: u32| own(number).after(own(if number < 9000 { 0 } else { number }));
        let mut map = IdMap::default();
        for numbers in [0..5000, 5000..12_000] {
            numbers.for_each(|number| map.insert(id(number), number));
            *map.get_or_insert(id(7), 0) += 1;
            map.move_to(&file).unwrap();
        }
        map.insert(own(12_000).after(own(0)), 0);
        assert_eq!((map.stored(), map.get(id(7)), map.get(own(1))), (12_000, Some(9), None));
        assert!((8..12_000).all(|number| map.get(id(number)) == Some(number)));
        assert_eq!([0, 1, 9000].map(|number| map.successors(own(number))), [9001, 0, 1]);
    }
}
