//! Keeps the correlations of every set and bridge as events arrive, in any order.
//!
//! Each set and each bridge is a layer that divides its events into groups. Joining two groups relabels
//! the smaller, so all joins together take O(n log n), growing one group takes linear time, and a query
//! maps an event to its group by one lookup. The text index knows nothing of groups, and never changes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::bits::Bits;
use crate::id_map::IdMap;
use crate::model::{MAX_TUPLES, Side};
use crate::paged::{Paged, Stored};
use crate::{Event, EventId, Model};

/// A value, or a tuple of them, that an event has in a set.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    set: u16,
    side: Side,
    key: EventId,
}

/// Adds the links of `event` to `links`.
pub(crate) fn links_of(model: &Model, event: &Event, links: &mut Vec<Link>) {
    for (set, definition) in (0..).zip(&model.sets) {
        for selector in definition.selectors_of(event) {
            let start = links.len();
            links.push(Link { set, side: selector.side, key: EventId::default() });
            for (place, name) in selector.attributes.iter().enumerate() {
                let (end, placeholders) = (links.len(), model.placeholders.get(name));
                let most = if place == 0 { usize::MAX } else { MAX_TUPLES / (end - start).max(1) };
                let is_real = |value: &Cow<'_, str>| {
                    placeholders.is_none_or(|placeholder| !placeholder.contains(&**value))
                };
                let (drops, spelling) =
                    (model.reading.point_zero.contains(name), model.reading.spellings.get(name));
                let values = event
                    .values(name)
                    .map(|value| if drops { unbraid_core::trim_point_zero(value) } else { value });
                let values = values.map(|value| match spelling {
                    Some(spelling) if !unbraid_core::is_null_marker(value) => spelling.apply(value),
                    _ => value.into(),
                });
                for value in values.filter(is_real).take(most.max(1)) {
                    for at in start..end {
                        links.push(Link { key: links[at].key.then(value.as_bytes()), ..links[at] });
                    }
                }
                links.drain(start..end);
            }
        }
    }
}

/// A correlation, a bridged correlation, or one event.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    /// Its lowest event number.
    pub(crate) first: u32,
    pub(crate) events: u32,
    /// The bytes of its values.
    pub(crate) length: u64,
    /// Its earliest and latest time. With no time, the start lies after the end.
    start: i64,
    end: i64,
}

impl Default for Group {
    fn default() -> Self {
        Self::of_event(0, None, 0)
    }
}

impl Group {
    pub(crate) fn of_event(event: u32, time: Option<i64>, length: u32) -> Self {
        let (start, end) = (time.unwrap_or(i64::MAX), time.unwrap_or(i64::MIN));
        Self { first: event, events: 1, length: length.into(), start, end }
    }

    pub(crate) fn times(&self) -> Option<(i64, i64)> {
        (self.start <= self.end).then_some((self.start, self.end))
    }

    fn absorb(&mut self, other: &Self) {
        self.first = self.first.min(other.first);
        self.events += other.events;
        self.length += other.length;
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
    }
}

/// The groups of one set or bridge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layer {
    /// The events that are in any group.
    pub(crate) members: Bits,
    /// The groups that no other has absorbed.
    pub(crate) live: Bits,
    pub(crate) groups: Paged<Group>,
    /// The bytes of all their values.
    pub(crate) length: u64,
    /// For each member, its group, and the next event in a ring of that group's events.
    labels: Paged<u32>,
    ring: Paged<u32>,
}

impl Layer {
    /// For a member.
    #[inline]
    pub(crate) fn label(&self, event: u32) -> u32 {
        self.labels[event]
    }

    pub(crate) fn group_of(&self, event: u32) -> Option<u32> {
        self.members.has(event).then(|| self.label(event))
    }

    /// In no particular order.
    pub(crate) fn events(&self, group: u32) -> impl Iterator<Item = u32> {
        let Group { first, events, .. } = self.groups[group];
        std::iter::successors(Some(first), |&event| Some(self.ring[event])).take(events as usize)
    }

    /// Gives the newest event a group of its own, unless it has one.
    fn enter(&mut self, alone: Group) {
        if self.members.insert(alone.first) {
            self.labels.push_at(alone.first as usize, self.groups.len() as u32);
            self.ring.push_at(alone.first as usize, alone.first);
            self.live.insert(self.groups.len() as u32);
            self.groups.push(alone);
            self.length += alone.length;
        }
    }

    fn join(&mut self, a: u32, b: u32) {
        if self.labels.is_damaged() {
            return;
        }
        let mut both = [self.label(a), self.label(b)];
        both.sort_unstable_by_key(|&group| (self.groups[group].events, !group));
        let [small, large] = both;
        if small == large {
            return;
        }
        let absorbed = self.groups[small];
        let mut event = absorbed.first;
        for _ in 0..absorbed.events {
            self.labels[event] = large;
            event = self.ring[event];
        }
        (self.ring[a], self.ring[b]) = (self.ring[b], self.ring[a]);
        self.groups[large].absorb(&absorbed);
        self.live.remove(small);
        if small as usize + 1 == self.groups.len() {
            self.groups.pop();
        }
    }
}

/// Who has a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Holders {
    /// This event, and others that are joined to it.
    Joined(u32),
    /// Events on one side of a reference, from this place in the list of those that wait.
    Waiting(Side, u32),
}

impl Default for Holders {
    fn default() -> Self {
        Self::Joined(0)
    }
}

/// The layers of all sets, and then of all bridges.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Correlator {
    pub(crate) layers: Vec<Layer>,
    /// For each set, its own layer and those of its bridges.
    layers_of: Vec<Vec<usize>>,
    holders: Vec<IdMap<Holders>>,
    /// An event, and the place of the one that waited before it for the same value. The first has its own place.
    waiting: Paged<(u32, u32)>,
}

impl Correlator {
    pub(crate) fn new(model: &Model) -> Self {
        let layers_of = |set: usize| {
            let bridges = (model.sets.len()..).zip(&model.bridges);
            let over =
                bridges.filter(|(_, bridge)| bridge.sets.contains(&set)).map(|(layer, _)| layer);
            std::iter::once(set).chain(over).collect()
        };
        Self {
            layers: model.names().map(|_| Layer::default()).collect(),
            layers_of: (0..model.sets.len()).map(layers_of).collect(),
            holders: model.sets.iter().map(|_| IdMap::default()).collect(),
            waiting: Paged::default(),
        }
    }

    pub(crate) fn arrays(&mut self) -> impl Iterator<Item = &mut dyn Stored> {
        let layers = self.layers.iter_mut().flat_map(|Layer { groups, labels, ring, .. }| {
            [groups as &mut dyn Stored, labels, ring]
        });
        let holders = self.holders.iter_mut().map(|holders| holders as &mut dyn Stored);
        layers.chain(holders).chain([&mut self.waiting as &mut dyn Stored])
    }

    pub(crate) fn is_bridged(&self, set: usize) -> bool {
        self.layers_of[set].len() > 1
    }

    /// Takes a link of the newest event.
    pub(crate) fn add(&mut self, alone: Group, Link { set, side, key }: Link) {
        let (event, layers) = (alone.first, &self.layers_of[usize::from(set)]);
        layers.iter().for_each(|&at| self.layers[at].enter(alone));
        let mut join = |other| layers.iter().for_each(|&at| self.layers[at].join(other, event));

        let next = self.waiting.len() as u32;
        let nobody =
            if side == Side::Both { Holders::Joined(event) } else { Holders::Waiting(side, next) };
        let holders = self.holders[usize::from(set)].get_or_insert(key, nobody);
        match *holders {
            Holders::Joined(other) => join(other),
            Holders::Waiting(theirs, before) if theirs == side => {
                *holders = Holders::Waiting(side, next);
                self.waiting.push((event, before));
            }
            Holders::Waiting(_, last) => {
                *holders = Holders::Joined(event);
                let before = |&place: &u32| Some(self.waiting[place].1).filter(|&it| it < place);
                std::iter::successors(Some(last), before).for_each(|it| join(self.waiting[it].0));
            }
        }
    }
}
