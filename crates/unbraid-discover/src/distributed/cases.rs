//! The cases of a rule, linked across tasks.

use std::sync::Arc;

use arrow::datatypes::ToByteSlice;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{Cases, NO_CASE, Sizes};
use unbraid_core::split::{self, Contraction, Delivery, Exchange, Receipt, Store};
use unbraid_core::{AttributeId, Result, Term};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Executors;
use super::order::Order;
use super::values::ReadCells;
use super::work::{Driver, Task, narrow};
use crate::Placeholder;
use crate::draw::{Drawn, FULL, LONGEST};
use crate::excerpt::KnownCases;

/// The case of every event, in the store. A case is named after its first event.
pub(super) struct SplitCases {
    cases: Exchange,
    drawn: Drawn,
    sizes: Sizes,
}

/// Once it has no next round.
impl From<Contraction> for SplitCases {
    fn from(contraction: Contraction) -> Self {
        let (cases, tally) = contraction.into_cases();
        let lowest =
            tally.drawn.iter().map(|&[first, size]| [first, size, first].map(|it| it as u32));
        Self { cases, drawn: Drawn::new(lowest, tally.counts(), FULL), sizes: tally.sizes() }
    }
}

impl SplitCases {
    pub(super) async fn new<E: Executors>(
        driver: &mut Driver<'_, E>,
        terms: Vec<Term<AttributeId>>,
        nulls: &[Placeholder],
    ) -> Result<Self, E::Error> {
        let cells = ReadCells::new(driver, terms, nulls)?;
        let mut contraction = Contraction::new(cells.shape.drawing(FULL));
        driver.scan(cells).await?.into_iter().for_each(|receipt| contraction.receive(receipt));
        while let Some(round) = contraction.next_round() {
            let tasks = round.tasks.into_iter().map(Contract).collect();
            driver.for_each(tasks, |receipt| contraction.receive(receipt)).await?;
            driver.executors.remove(round.spent).await?;
        }
        Ok(contraction.into())
    }

    pub(super) fn deliveries(&self) -> Vec<Delivery> {
        self.cases.deliveries()
    }

    pub(super) fn ranges(&self, order: &Order) -> Vec<CaseRange> {
        let places = |at: usize| order.places.as_ref().map(|places| places[at].clone());
        let ranges = self.cases.deliveries().into_iter().enumerate();
        ranges.map(|(at, cases)| CaseRange { cases, places: places(at) }).collect()
    }

    /// Their fingerprint, and the events that their sample needs.
    pub(super) async fn sample<E: Executors>(
        &self,
        driver: &mut Driver<'_, E>,
        order: &Order,
    ) -> Result<(u64, Vec<u32>), E::Error> {
        let drawn = Vec::from_iter(self.drawn.cases.iter().map(|case| case.0));
        let tasks =
            self.ranges(order).into_iter().map(|range| Members(range, drawn.clone())).collect();
        let (mut fingerprint, mut members) = (0u64, Vec::new());
        let add = |(hash, own)| {
            fingerprint = fingerprint.wrapping_add(hash);
            members.extend(own);
            keep_ends(&mut members);
        };
        driver.for_each(tasks, add).await?;
        Ok((fingerprint, members.into_iter().map(|[.., event]| event).chain(drawn).collect()))
    }

    /// For an excerpt of these ascending `events`.
    pub(super) async fn among<E: Executors>(
        &self,
        driver: &mut Driver<'_, E>,
        events: &[u32],
    ) -> Result<KnownCases, E::Error> {
        let mut cases = driver.look_up(self.cases.deliveries(), events).await?;
        let (mut firsts, mut drawn) = (HashMap::default(), self.drawn.clone());
        for (at, case) in (0..).zip(&mut cases).filter(|(_, case)| **case != NO_CASE) {
            *case = *firsts.entry(*case).or_insert(at);
        }
        drawn.cases.iter_mut().for_each(|case| case.0 = position(events, case.0));
        Ok(KnownCases { cases: Arc::new(Cases(cases)), drawn, sizes: self.sizes })
    }

    pub(super) fn into_names(self) -> Vec<String> {
        self.cases.into_names()
    }
}

/// That of one of some ascending `events`.
pub(super) fn position(events: &[u32], event: u32) -> u32 {
    events.partition_point(|&other| other < event) as u32
}

/// The cases and the places of a range of events.
#[derive(Serialize, Deserialize)]
pub(super) struct CaseRange {
    cases: Delivery,
    places: Option<Delivery>,
}

impl CaseRange {
    /// The case, the place and the number of each event that has a case, and a hash of those cases.
    pub(super) fn read(
        &self,
        store: &dyn Store,
    ) -> Result<(impl Iterator<Item = [u32; 3]> + use<>, u64)> {
        let (cases, first) = (narrow(&self.cases, store)?, self.cases.events().start);
        let places = self.places.as_ref().map(|places| narrow(places, store)).transpose()?;
        let hash = xxh3_64_with_seed(cases.to_byte_slice(), first);
        let member = move |(at, case): (usize, u32)| {
            let event = first as u32 + at as u32;
            [case, places.as_ref().map_or(event, |places| places[at]), event]
        };
        Ok((cases.into_iter().enumerate().filter(|it| it.1 != NO_CASE).map(member), hash))
    }
}

/// A task in a round of a contraction.
#[derive(Serialize, Deserialize)]
pub(super) struct Contract(split::Task);

impl Task for Contract {
    const STEP: &'static str = "link";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        self.0.run(store)
    }
}

/// The hash of a range, and its members of some cases.
#[derive(Serialize, Deserialize)]
pub(super) struct Members(CaseRange, Vec<u32>);

impl Task for Members {
    const STEP: &'static str = "sample cases";
    type Output = (u64, Vec<[u32; 3]>);

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let ((all, hash), drawn) = (self.0.read(store)?, HashSet::from_iter(self.1));
        let mut members = Vec::with_capacity(self.0.cases.events().count());
        members.extend(all.filter(|[case, ..]| drawn.contains(case)));
        keep_ends(&mut members);
        Ok((hash, members))
    }
}

/// Leaves out the middle of each case that is too long for a sample.
fn keep_ends(members: &mut Vec<[u32; 3]>) {
    const HALF: usize = LONGEST as usize / 2;
    // This sort only merges those that were kept before with the new ones.
    members.sort();
    let ends = |case: &[[u32; 3]]| match case.len().checked_sub(HALF).filter(|&rest| rest > HALF) {
        Some(tail) => [&case[..HALF], &case[tail..]].concat(),
        None => case.to_vec(),
    };
    *members = members.chunk_by(|a, b| a[0] == b[0]).flat_map(ends).collect();
}
