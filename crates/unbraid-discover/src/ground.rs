//! The log, as the search sees it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use unbraid_core::AttributeId;
use unbraid_core::cases::{EventColumn, Events, NO_TIME};

use crate::Brief;
use crate::linker::Linker;
use crate::survey::{Survey, Traits};

pub(crate) struct Ground<'a> {
    pub(crate) events: &'a Events,
    pub(crate) linker: Linker<'a>,
    pub(crate) columns: BTreeMap<AttributeId, Traits>,
    whole: BTreeMap<AttributeId, EventColumn>,
    /// The columns whose value stands in for a missing activity.
    pub(crate) stand_ins: &'a [AttributeId],
    /// The events in the order in which they happened,
    pub(crate) timeline: Vec<u32>,
    /// and the place of each in that.
    pub(crate) places: Vec<u32>,
    /// Whether that order is more than the order of the rows.
    pub(crate) is_ordered: bool,
    /// As [`Brief::is_text`].
    pub(crate) is_text: bool,
}

impl<'a> Ground<'a> {
    pub(crate) fn new(events: &'a Events, survey: Survey, brief: &'a Brief) -> Self {
        let Survey { columns, whole, .. } = survey;
        let (timeline, is_ordered) = timeline(events, brief);
        let mut places = vec![0; timeline.len()];
        (0..).zip(&timeline).for_each(|(place, &event)| places[event as usize] = place);
        Self {
            events,
            linker: Linker::new(events),
            columns,
            whole,
            stand_ins: &brief.stand_ins,
            timeline,
            places,
            is_ordered,
            is_text: brief.is_text,
        }
    }

    /// A column with its placeholders.
    pub(crate) fn whole(&self, attribute: AttributeId) -> &EventColumn {
        self.whole.get(&attribute).unwrap_or_else(|| self.events.track(attribute))
    }

    #[inline]
    pub(crate) fn place(&self, event: u32) -> u32 {
        self.places[event as usize]
    }

    /// Its time or, if it has none, its place.
    pub(crate) fn moment(&self, event: u32) -> i64 {
        let time = self.events.micros().get(event as usize).copied();
        time.filter(|&time| time != NO_TIME && self.is_ordered).unwrap_or(self.place(event).into())
    }

    /// The value of each of these events in a column; of a list, the first.
    pub(crate) fn values(&self, attribute: AttributeId, events: &[u32]) -> Vec<Option<u32>> {
        let track = self.events.track(attribute);
        events.iter().map(|&event| track.of(event).first().copied()).collect()
    }

    /// The columns that can be part of a tuple.
    pub(crate) fn single_columns(&self) -> impl Iterator<Item = (AttributeId, &Traits)> {
        let columns = self.columns.iter().map(|(&id, traits)| (id, traits));
        columns.filter(|&(id, it)| it.distinct > 1 && !self.events.track(id).is_list())
    }
}

/// The events in the order of time, then of `order`, then of the input, which is read backwards where
/// that is reversed. One with no time takes that of the row before. It tells whether that order is more
/// than the input's.
fn timeline(events: &Events, brief: &Brief) -> (Vec<u32>, bool) {
    let (count, micros, order) = (events.count() as u32, events.micros(), brief.order);
    let ties = match order {
        Some(order) => events.ranks(order),
        None if micros.is_empty() => return ((0..count).collect(), false),
        None => {
            let mut ties: Vec<_> = (0..count).collect();
            let mut rank = 0;
            for (file, is_reversed) in &brief.files {
                let own = &mut ties[file.start as usize..file.end as usize];
                own.iter_mut().zip(rank..).for_each(|(tie, rank)| *tie = rank);
                if *is_reversed {
                    own.reverse();
                }
                rank += file.end - file.start;
            }
            ties
        }
    };
    let mut time = i64::MIN;
    let key = |(event, tie): (u32, u32)| {
        time = micros.get(event as usize).copied().filter(|&it| it != NO_TIME).unwrap_or(time);
        (time, tie, event)
    };
    let mut keys: Vec<_> = (0..).zip(ties).map(key).collect();
    keys.par_sort_unstable();
    let is_ordered = order.is_some() || keys.first().map(|it| it.0) != keys.last().map(|it| it.0);
    (keys.into_iter().map(|(.., event)| event).collect(), is_ordered)
}
