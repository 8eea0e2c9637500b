//! The log, as the search sees it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use unbraid_core::AttributeId;
use unbraid_core::cases::{EventColumn, Events, NO_TIME};

use crate::SearchSpec;
use crate::linker::Linker;
use crate::survey::{Survey, Traits};

pub(crate) struct Dataset<'a> {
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
    /// As [`Self::moment`], or empty if no event has a time.
    moments: Cow<'a, [i64]>,
    /// Whether that order is more than the order of the rows.
    pub(crate) is_ordered: bool,
    /// As [`SearchSpec::is_text`].
    pub(crate) is_text: bool,
}

impl<'a> Dataset<'a> {
    pub(crate) fn new(events: &'a Events, survey: Survey, spec: &'a SearchSpec) -> Self {
        let Survey { columns, whole, .. } = survey;
        let (timeline, is_ordered) = timeline(events, spec);
        let (stand_ins, is_text) = (&spec.stand_ins[..], spec.is_text);
        Self { columns, whole, stand_ins, is_text, ..Self::in_order(events, timeline, is_ordered) }
    }

    /// For events that all have a time, and no column to search.
    pub(crate) fn of_times(events: &'a Events) -> Self {
        let (timeline, is_ordered) = by_seconds(events.micros())
            .unwrap_or_else(|| by_time(events.micros(), Vec::from_iter(0..events.count() as u32)));
        Self::in_order(events, timeline, is_ordered)
    }

    fn in_order(events: &'a Events, timeline: Vec<u32>, is_ordered: bool) -> Self {
        let mut places = vec![0; timeline.len()];
        (0..).zip(&timeline).for_each(|(place, &event)| places[event as usize] = place);
        let (linker, (columns, whole, stand_ins, is_text)) =
            (Linker::new(events), Default::default());
        let moments = moments(events.micros());
        Self {
            events,
            linker,
            columns,
            whole,
            stand_ins,
            timeline,
            places,
            moments,
            is_ordered,
            is_text,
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

    /// Its time, or else that of the row before it. In a log with no times it is its place.
    pub(crate) fn moment(&self, event: u32) -> i64 {
        let time = self.moments.get(event as usize).filter(|_| self.is_ordered);
        time.copied().unwrap_or_else(|| self.place(event).into())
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

/// Rows above the first that has a time take that one.
fn moments(micros: &[i64]) -> Cow<'_, [i64]> {
    match micros.iter().find(|&&time| time != NO_TIME) {
        None => Cow::default(),
        Some(_) if !micros.contains(&NO_TIME) => micros.into(),
        Some(&first) => {
            let fill = |last: &mut i64, &time: &i64| {
                *last = if time == NO_TIME { *last } else { time };
                Some(*last)
            };
            micros.iter().scan(first, fill).collect()
        }
    }
}

/// The events in the order of time, then of `order`, then of the input, which is read backwards where
/// that is reversed. One with no time takes that of the row before. It tells whether that order is more
/// than the input's.
fn timeline(events: &Events, spec: &SearchSpec) -> (Vec<u32>, bool) {
    let (count, micros, order) = (events.count() as u32, events.micros(), spec.order);
    let ties = match order {
        Some(order) => events.ranks(order),
        None if micros.is_empty() => return ((0..count).collect(), false),
        None => {
            let mut ties: Vec<_> = (0..count).collect();
            let mut rank = 0;
            for (file, is_reversed) in &spec.files {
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
    let (timeline, is_timed) = by_time(micros, ties);
    (timeline, is_timed || order.is_some())
}

/// The events by their times and then their `ties`, and whether the times differ.
fn by_time(micros: &[i64], ties: Vec<u32>) -> (Vec<u32>, bool) {
    let mut time = i64::MIN;
    let key = |(event, tie): (u32, u32)| {
        time = micros.get(event as usize).copied().filter(|&own| own != NO_TIME).unwrap_or(time);
        (time, tie, event)
    };
    let mut keys: Vec<_> = (0..).zip(ties).map(key).collect();
    keys.par_sort_unstable();
    let is_ordered = keys.first().map(|key| key.0) != keys.last().map(|key| key.0);
    (keys.into_iter().map(|(.., event)| event).collect(), is_ordered)
}

/// The same in half the memory, for ties in the order of the input. `None` unless the times are whole seconds apart.
fn by_seconds(micros: &[i64]) -> Option<(Vec<u32>, bool)> {
    const SECOND: u64 = 1_000_000;
    let first = *micros.par_iter().min()?;
    let since = |time: &i64| time.abs_diff(first);
    micros
        .par_iter()
        .map(since)
        .all(|micros| micros % SECOND == 0 && micros / SECOND <= u32::MAX.into())
        .then_some(())?;
    let key = |(event, time)| (since(time) / SECOND) << 32 | event as u64;
    let mut keys: Vec<_> = micros.par_iter().enumerate().map(key).collect();
    keys.par_sort_unstable();
    Some((keys.par_iter().map(|&key| key as u32).collect(), keys.last()? >> 32 > 0))
}
