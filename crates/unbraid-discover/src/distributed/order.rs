//! The timeline, by a sort across tasks. A sample of the keys divides them evenly, and each task ranks its share.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{NO_TIME, TimeTally};
use unbraid_core::split::{Delivery, Exchange, Outbox, Receipt, SplitLayout, Store};
use unbraid_core::{AttributeId, Result};

use super::Executors;
use super::work::{Batch, Driver, Pass, Task, within};
use crate::SearchSpec;
use crate::timeline::{BEFORE_ALL, filled, stride, ties};

/// So many keys of each range show where to divide them.
const SAMPLED: usize = 4096;

/// The time of an event and its tie.
type Key = (i64, u32);

/// When the events of the log happened.
#[derive(Default)]
pub(super) struct Order {
    /// The place of each event, unless that is its number.
    pub(super) places: Option<Vec<Delivery>>,
    /// Empty if the log has none.
    pub(super) times: Vec<RangeTimes>,
    /// The time of the first row that has one.
    first: Option<i64>,
    /// As in a dataset.
    pub(super) spread: Vec<u32>,
    pub(super) is_ordered: bool,
}

impl Order {
    pub(super) async fn new<E: Executors>(
        driver: &mut Driver<'_, E>,
        spec: &SearchSpec,
        has_times: bool,
    ) -> Result<(Self, TimeTally), E::Error> {
        let (shape, stride) = (driver.shape, stride(driver.events as usize));
        if !has_times {
            let spread = (0..driver.events).step_by(stride).collect();
            return Ok((Self { spread, ..Self::default() }, TimeTally::default()));
        }
        let (mut times, tally) = RangeTimes::all(driver).await?;
        let outlines = times.iter().cloned().map(Outline).collect();
        let (mut first, mut last, mut keys) = (None, BEFORE_ALL, Vec::new());
        let outlines = driver.run(outlines).await?;
        for (range, (own_first, sample)) in times.iter_mut().zip(outlines) {
            (first, range.last) = (first.or(own_first), last);
            for (event, time) in sample {
                last = if time == NO_TIME { last } else { time };
                keys.push((last, ties(&spec.files, event..event + 1)[0]));
            }
        }
        keys.sort_unstable();
        let bounds = Vec::from_iter((1..times.len()).map(|at| keys[at * keys.len() / times.len()]));

        let deal = |times| Deal { times, files: spec.files.clone(), bounds: bounds.clone(), shape };
        let deals = times.iter().cloned().map(deal).collect();
        let dealt = Exchange::new(shape.wide(), driver.run(deals).await?);
        let rank = |next: &mut usize, keys: Delivery| {
            let first = std::mem::replace(next, *next + keys.count::<2>());
            Some(Rank { keys, first, stride, shape })
        };
        let ranks = dealt.deliveries().into_iter().scan(0, rank).collect();
        let (receipts, spread, ends): (Vec<_>, Vec<_>, Vec<_>) =
            driver.run(ranks).await?.into_iter().collect();
        driver.executors.remove(dealt.into_names()).await?;
        let places = Some(Exchange::new(shape, receipts).deliveries());
        let is_ordered = !ends.iter().flatten().all_equal();
        Ok((Self { places, times, first, spread: spread.concat(), is_ordered }, tally))
    }

    /// Those of some ascending `events`.
    pub(super) async fn places<E: Executors>(
        &self,
        driver: &mut Driver<'_, E>,
        events: &[u32],
    ) -> Result<Vec<u32>, E::Error> {
        match &self.places {
            Some(places) => driver.look_up(places.clone(), events).await,
            None => Ok(events.to_vec()),
        }
    }

    /// Their times and their moments.
    pub(super) async fn times<E: Executors>(
        &self,
        driver: &mut Driver<'_, E>,
        events: &[u32],
    ) -> Result<(Vec<i64>, Vec<i64>), E::Error> {
        let Some(first) = self.first else { return Ok(Default::default()) };
        let task =
            |it: &RangeTimes| LookUpTimes(it.clone(), within(events, it.times.events()).to_vec());
        let tasks = self.times.iter().map(task).collect();
        let found = driver.run(tasks).await?.into_iter().flatten();
        Ok(found.map(|(time, last)| (time, if last == BEFORE_ALL { first } else { last })).unzip())
    }
}

/// The times of a range.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RangeTimes {
    times: Delivery,
    /// The events in an hour that clocks show for the second time, with their true times.
    later: Vec<(u64, i64)>,
    /// The last time above the range.
    last: i64,
}

impl RangeTimes {
    /// Those above each range are not known yet.
    async fn all<E: Executors>(
        driver: &mut Driver<'_, E>,
    ) -> Result<(Vec<Self>, TimeTally), E::Error> {
        let shape = driver.shape.wide();
        let (receipts, tallies): (Vec<_>, Vec<_>) =
            driver.scan(ReadTimes(shape)).await?.into_iter().unzip();
        let mut tally = TimeTally::default();
        tallies.into_iter().flatten().sorted_by_key(|it| it.0).for_each(|it| tally.add(it.1));
        let (later, _) = tally.second_pass();
        let range = |times: Delivery| {
            let own = later.iter().filter(|time| times.events().contains(&time.event));
            Self { later: own.map(|it| (it.event, it.instants[1])).collect(), times, last: NO_TIME }
        };
        Ok((Exchange::new(shape, receipts).deliveries().into_iter().map(range).collect(), tally))
    }

    fn events(&self) -> Range<u32> {
        self.times.events().start as u32..self.times.events().end as u32
    }

    pub(super) fn read(&self, store: &dyn Store) -> Result<Vec<i64>> {
        let mut micros = Vec::from_iter(self.times.read(store)?.into_iter().map(u64::cast_signed));
        for &(event, time) in &self.later {
            micros[(event - self.times.events().start) as usize] = time;
        }
        Ok(micros)
    }
}

/// Stores the time of each event, and gives the tally of each batch after its first event.
#[derive(Serialize, Deserialize)]
pub(super) struct ReadTimes(SplitLayout);

impl Pass for ReadTimes {
    const WITH_TIMES: bool = true;
    type State = (Outbox, Vec<(u32, TimeTally)>);
    type Output = (Receipt, Vec<(u32, TimeTally)>);

    fn attributes(&self) -> Vec<AttributeId> {
        Vec::new()
    }

    fn start(&self) -> Self::State {
        (Outbox::new(self.0), Vec::new())
    }

    fn read(
        &self,
        (times, tallies): &mut Self::State,
        store: &dyn Store,
        batch: Batch<'_>,
    ) -> Result<()> {
        tallies.push((batch.first, batch.times.tally));
        let mut events = (batch.first..).zip(batch.times.micros);
        events.try_for_each(|(event, time)| times.set(store, event, time.cast_unsigned()))
    }

    fn finish((times, tallies): Self::State, store: &dyn Store) -> Result<Self::Output> {
        Ok((times.finish(store)?, tallies))
    }
}

/// Gives the first time of a range, and some of its events, down to the last, each with the last time so far in the range.
#[derive(Serialize, Deserialize)]
pub(super) struct Outline(RangeTimes);

impl Task for Outline {
    const STEP: &'static str = "sample times";
    type Output = (Option<i64>, Vec<(u32, i64)>);

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let micros = self.0.read(store)?;
        let (all, step) =
            (self.0.events().zip(filled(&micros, NO_TIME)), micros.len().div_ceil(SAMPLED));
        let sample = all.skip(micros.len().saturating_sub(1) % step.max(1)).step_by(step.max(1));
        Ok((micros.iter().copied().find(|&time| time != NO_TIME), sample.collect()))
    }
}

/// Sends each event of a range with its key to the share between two of the `bounds`.
#[derive(Serialize, Deserialize)]
pub(super) struct Deal {
    times: RangeTimes,
    files: Vec<(Range<u32>, bool)>,
    bounds: Vec<Key>,
    shape: SplitLayout,
}

impl Task for Deal {
    const STEP: &'static str = "deal times";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        let (micros, mut shares) = (self.times.read(store)?, Outbox::new(self.shape.wide()));
        let keys = filled(&micros, self.times.last).zip(ties(&self.files, self.times.events()));
        for (event, key @ (time, tie)) in self.times.events().zip(keys) {
            let record = [time.cast_unsigned(), u64::from(tie) << 32 | u64::from(event)];
            shares.send(store, self.bounds.partition_point(|&bound| bound <= key), record)?;
        }
        shares.finish(store)
    }
}

/// Gives the events of a share their places, from the `first` on. It tells those at a multiple of the `stride`, and the times at its ends.
#[derive(Serialize, Deserialize)]
pub(super) struct Rank {
    keys: Delivery,
    first: usize,
    stride: usize,
    shape: SplitLayout,
}

impl Task for Rank {
    const STEP: &'static str = "rank times";
    type Output = (Receipt, Vec<u32>, Vec<i64>);

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let mut keys = Vec::with_capacity(self.keys.count::<2>());
        self.keys.records(store, |records| {
            keys.extend(records.iter().map(|&[time, rest]| (time.cast_signed(), rest)));
        })?;
        keys.par_sort_unstable();
        let (mut places, mut spread) = (Outbox::new(self.shape), Vec::new());
        for (place, event) in (self.first..).zip(keys.iter().map(|key| key.1 as u32)) {
            places.set(store, event, place as u64)?;
            spread.extend(place.is_multiple_of(self.stride).then_some(event));
        }
        let ends = keys.first().into_iter().chain(keys.last()).map(|key| key.0);
        Ok((places.finish(store)?, spread, ends.collect()))
    }
}

/// For some events of a range, their own time and the last one so far.
#[derive(Serialize, Deserialize)]
pub(super) struct LookUpTimes(RangeTimes, Vec<u32>);

impl Task for LookUpTimes {
    const STEP: &'static str = "look up times";
    type Output = Vec<(i64, i64)>;

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let (micros, mut wanted) = (self.0.read(store)?, self.1.into_iter().peekable());
        let all = self.0.events().zip(micros.iter().copied().zip(filled(&micros, self.0.last)));
        Ok(all.filter_map(|(event, times)| wanted.next_if_eq(&event).map(|_| times)).collect())
    }
}
