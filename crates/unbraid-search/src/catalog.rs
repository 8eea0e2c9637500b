//! What a search needs of each event besides its words. Of a large index, most of it stays on disk.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::correlate::{Correlator, Group};
use crate::paged::{Paged, Stored};
use crate::store::{Facts, Frame};
use crate::text::folded;

const NO_TIME: i64 = i64::MIN;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Catalog {
    times: Paged<i64>,
    /// The earliest and the latest of those.
    pub(crate) period: Option<(i64, i64)>,
    /// For each event, its position in `kind_names`.
    pub(crate) kinds: Paged<u32>,
    pub(crate) kind_names: Vec<String>,
    /// The events of each of those.
    pub(crate) kind_counts: Vec<u64>,
    kind_ids: HashMap<String, u32>,
    /// The bytes of each event's values, and of all.
    pub(crate) lengths: Paged<u32>,
    pub(crate) length: u64,
    /// The names of attributes, by their folded form.
    pub(crate) attributes: BTreeMap<String, String>,
    frames: Vec<Frame>,
    pub(crate) correlator: Correlator,
}

impl Catalog {
    pub(crate) fn new(model: &Model) -> Self {
        Self { correlator: Correlator::new(model), ..Self::default() }
    }

    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether anything that it has given may be wrong.
    pub(crate) fn is_damaged(&self) -> bool {
        self.times.is_damaged()
    }

    pub(crate) fn arrays(&mut self) -> impl Iterator<Item = &mut dyn Stored> {
        let own = [&mut self.times as &mut dyn Stored, &mut self.kinds, &mut self.lengths];
        own.into_iter().chain(self.correlator.arrays())
    }

    #[inline]
    pub(crate) fn time(&self, event: u32) -> Option<i64> {
        Some(self.times[event]).filter(|&time| time != NO_TIME)
    }

    #[inline]
    pub(crate) fn alone(&self, event: u32) -> Group {
        Group::of_event(event, self.time(event), self.lengths[event])
    }

    pub(crate) fn kind(&self, event: u32) -> &str {
        &self.kind_names[self.kinds[event] as usize]
    }

    /// The frame of the journal that holds an event.
    pub(crate) fn frame(&self, event: u32) -> Frame {
        self.frames[self.frames.partition_point(|frame| frame.first <= event) - 1]
    }

    /// Adds those of the events that it lacks. None may be missing before them.
    pub(crate) fn extend(&mut self, facts: &Facts) {
        let known = self.len() as u32;
        self.frames.extend(facts.frames.iter().filter(|frame| frame.first >= known));
        for name in &facts.attributes {
            self.attributes.entry(folded(name)).or_insert_with(|| name.clone());
        }
        let kinds: Vec<_> = facts.kinds.iter().map(|name| self.kind_id(name)).collect();
        let mut links = facts.links.as_slice();
        for (event, fact) in
            (facts.frames.first().map_or(0, |frame| frame.first)..).zip(&facts.events)
        {
            let own;
            (own, links) = links.split_at(fact.links as usize);
            if event >= known {
                self.times.push(fact.time.unwrap_or(NO_TIME));
                self.kinds.push(kinds[fact.kind as usize]);
                self.kind_counts[kinds[fact.kind as usize] as usize] += 1;
                if let Some(time) = fact.time {
                    let (start, end) = self.period.unwrap_or((time, time));
                    self.period = Some((start.min(time), end.max(time)));
                }
                self.lengths.push(fact.length);
                self.length += u64::from(fact.length);
                let alone = self.alone(event);
                own.iter().for_each(|&link| self.correlator.add(alone, link));
            }
        }
    }

    fn kind_id(&mut self, name: &str) -> u32 {
        *self.kind_ids.entry(name.to_owned()).or_insert_with(|| {
            self.kind_names.push(name.to_owned());
            self.kind_counts.push(0);
            self.kind_names.len() as u32 - 1
        })
    }
}
