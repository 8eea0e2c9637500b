//! Splits cases at long pauses. Events are regrouped by case, with their times.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use unbraid_core::Result;
use unbraid_core::cases::{NO_CASE, TimedEvent, bursts};
use unbraid_core::random::lot;
use unbraid_core::split::{Contraction, Delivery, Exchange, Outbox, Receipt, SplitLayout, Store};

use super::Executors;
use super::cases::SplitCases;
use super::order::{Order, RangeTimes};
use super::work::{Driver, Task, narrow, share};
use crate::draw::FULL;

/// The `whole` cases, each split wherever more than `gap` passes with no event.
pub(super) async fn split<E: Executors>(
    driver: &mut Driver<'_, E>,
    whole: &SplitCases,
    order: &Order,
    gap: Duration,
) -> Result<SplitCases, E::Error> {
    let shape = driver.shape;
    let ranges = whole.deliveries().into_iter().zip(order.times.iter().cloned());
    let tasks = ranges.map(|(cases, times)| GatherTimes { cases, times, shape }).collect();
    let by_case = Exchange::new(shape.wide(), driver.run(tasks).await?);
    let shares = by_case.deliveries();
    if !shares.iter().all(|share| shape.holds(share.count::<2>() * size_of::<TimedEvent>())) {
        return Err(driver.executors.refusal("discovery that tries a gap in such large cases"));
    }
    let shape = shape.drawing(FULL);
    let tasks = shares.into_iter().map(|events| Cut { events, gap, shape }).collect();
    let mut pieces = Contraction::new(shape);
    driver.for_each(tasks, |receipt| pieces.receive(receipt)).await?;
    driver.executors.remove(by_case.into_names()).await?;
    Ok(pieces.into())
}

/// Sends each event of a range, with its case and its time, to the share of that case.
#[derive(Serialize, Deserialize)]
pub(super) struct GatherTimes {
    cases: Delivery,
    times: RangeTimes,
    shape: SplitLayout,
}

impl Task for GatherTimes {
    const STEP: &'static str = "gather times";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        let (cases, micros) = (narrow(&self.cases, store)?, self.times.read(store)?);
        let mut shares = Outbox::new(self.shape.wide());
        let events = self.cases.events().zip(cases).zip(micros);
        for ((event, case), time) in events.filter(|((_, case), _)| *case != NO_CASE) {
            let record = [u64::from(case) << 32 | event, time.cast_unsigned()];
            shares.send(store, share(lot(case), self.shape), record)?;
        }
        shares.finish(store)
    }
}

/// Gives the events of a share their new cases.
#[derive(Serialize, Deserialize)]
pub(super) struct Cut {
    events: Delivery,
    gap: Duration,
    shape: SplitLayout,
}

impl Task for Cut {
    const STEP: &'static str = "cut cases";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        let mut events = Vec::with_capacity(self.events.count::<2>());
        self.events.records(store, |records| {
            events.extend(records.iter().map(|&[both, time]| TimedEvent {
                case: (both >> 32) as u32,
                event: both as u32,
                micros: time.cast_signed(),
            }));
        })?;
        let (bursts, mut cases) = (bursts(&mut events, self.gap), Outbox::new(self.shape));
        for (first, burst) in bursts.clone() {
            burst.iter().try_for_each(|it| cases.set(store, it.event, first.into()))?;
        }
        let sizes = bursts.map(|(first, burst)| [first.into(), burst.len() as u64]);
        Ok(cases.finish(store)?.with_cases(sizes, self.shape))
    }
}
