//! The activities of the whole log. To find their commonest sequence, events are regrouped by case, and then cases by their sequence.

use std::cmp::Reverse;

use arrow::datatypes::ToByteSlice;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::random::lot;
use unbraid_core::split::{Delivery, Exchange, Outbox, Receipt, SplitLayout, Store};
use unbraid_core::{AttributeId, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Executors;
use super::cases::CaseRange;
use super::work::{Batch, Driver, Pass, Task, narrow, share};
use crate::commonest::{COMPARED, STEPS};
use crate::excerpt::ActivityCounts;
use crate::{Commonest, SearchSpec};

/// The activity of each event of a batch, which is its first value in any of these `columns`.
fn activities<'a>(batch: &'a Batch<'_>, columns: &[AttributeId]) -> Result<Vec<Option<&'a [u8]>>> {
    let mut all = vec![None; batch.rows];
    for &id in columns {
        batch.column(id)?.for_each_value(|row, value| all[row] = all[row].or(Some(value)));
    }
    Ok(all)
}

/// For each of these `columns` as the activity.
pub(super) async fn count<E: Executors>(
    driver: &mut Driver<'_, E>,
    columns: &[AttributeId],
    spec: &SearchSpec,
) -> Result<ActivityCounts, E::Error> {
    let pass =
        CountActivities(columns.iter().map(|&id| [&[id], &spec.stand_ins[..]].concat()).collect());
    let parts = driver.scan(pass).await?;
    let of_column = |(at, &id): (usize, &AttributeId)| {
        let counts = parts.iter().flat_map(|part| &part[at]).map(|(name, events)| (name, *events));
        let counts = counts.into_grouping_map().sum().into_iter();
        (id, counts.map(|(name, events)| (String::from_utf8_lossy(name).into(), events)).collect())
    };
    Ok(columns.iter().enumerate().map(of_column).collect())
}

/// Each activity has its columns.
#[derive(Serialize, Deserialize)]
pub(super) struct CountActivities(Vec<Vec<AttributeId>>);

impl Pass for CountActivities {
    type State = Vec<HashMap<Vec<u8>, u32>>;
    type Output = Self::State;

    fn attributes(&self) -> Vec<AttributeId> {
        self.0.concat()
    }

    fn start(&self) -> Self::State {
        vec![HashMap::default(); self.0.len()]
    }

    fn read(&self, all: &mut Self::State, _: &dyn Store, batch: Batch<'_>) -> Result<()> {
        for (columns, counts) in self.0.iter().zip(all) {
            for name in activities(&batch, columns)?.into_iter().flatten() {
                match counts.get_mut(name) {
                    Some(events) => *events += 1,
                    None => counts.extend([(name.to_vec(), 1)]),
                }
            }
        }
        Ok(())
    }

    fn finish(all: Self::State, _: &dyn Store) -> Result<Self::Output> {
        Ok(all)
    }
}

/// For each event that has an `activity`, the position of that among its `names`.
pub(super) async fn codes<E: Executors>(
    driver: &mut Driver<'_, E>,
    activity: AttributeId,
    names: &[String],
    spec: &SearchSpec,
) -> Result<Vec<Delivery>, E::Error> {
    let (shape, columns) = (driver.shape, [&[activity], &spec.stand_ins[..]].concat());
    let codes = names.iter().map(|name| name.clone().into_bytes()).zip(0..).collect();
    Ok(Exchange::new(shape, driver.scan(ReadCodes { columns, codes, shape }).await?).deliveries())
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReadCodes {
    columns: Vec<AttributeId>,
    codes: HashMap<Vec<u8>, u64>,
    shape: SplitLayout,
}

impl Pass for ReadCodes {
    type State = Outbox;
    type Output = Receipt;

    fn attributes(&self) -> Vec<AttributeId> {
        self.columns.clone()
    }

    fn start(&self) -> Outbox {
        Outbox::new(self.shape)
    }

    fn read(&self, codes: &mut Outbox, store: &dyn Store, batch: Batch<'_>) -> Result<()> {
        let events = (batch.first..).zip(activities(&batch, &self.columns)?);
        let mut coded = events.filter_map(|(event, name)| Some((event, *self.codes.get(name?)?)));
        coded.try_for_each(|(event, code)| codes.set(store, event, code))
    }

    fn finish(codes: Outbox, store: &dyn Store) -> Result<Receipt> {
        codes.finish(store)
    }
}

/// That of the cases in some `ranges`, whose events have these `codes`.
pub(super) async fn commonest<E: Executors>(
    driver: &mut Driver<'_, E>,
    ranges: Vec<CaseRange>,
    codes: &[Delivery],
    names: &[String],
) -> Result<Option<Commonest>, E::Error> {
    let (shape, none) = (driver.shape, names.len() as u32);
    let regroup = |(range, codes)| Regroup { range, codes, none, shape };
    let tasks = ranges.into_iter().zip(codes.iter().cloned()).map(regroup).collect();
    let by_case = Exchange::new(shape, driver.run(tasks).await?);
    let tasks = by_case.deliveries().into_iter().map(|steps| SortCases(steps, shape)).collect();
    let by_variant = Exchange::new(shape.wide(), driver.run(tasks).await?);
    let tasks = by_variant.deliveries().into_iter().map(CountVariants).collect();
    let counted = driver.run(tasks).await?.into_iter().flatten();
    let best = counted.max_by_key(|&(cases, first)| (cases, Reverse(first)));
    let describe =
        |(_, case)| Describe(by_case.deliveries().swap_remove(share(lot(case), shape)), case);
    let tasks = best.map(describe).into_iter().collect();
    let described = driver.run(tasks).await?.pop();
    driver.executors.remove([by_case.into_names(), by_variant.into_names()].concat()).await?;
    Ok(best.zip(described).map(|((cases, _), (events, codes))| {
        let name = |&code: &u32| names.get(code as usize).map_or("", String::as_str);
        Commonest::new(codes.iter().map(name), events, cases.into())
    }))
}

/// Sends the case, the place and the code of each event to the share of its case. One with no activity has the code `none`.
#[derive(Serialize, Deserialize)]
pub(super) struct Regroup {
    range: CaseRange,
    codes: Delivery,
    none: u32,
    shape: SplitLayout,
}

impl Task for Regroup {
    const STEP: &'static str = "regroup";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        let (codes, first) = (narrow(&self.codes, store)?, self.codes.events().start as u32);
        let mut steps = Outbox::new(self.shape);
        for [case, place, event] in self.range.read(store)?.0 {
            let code = codes[(event - first) as usize].min(self.none);
            steps.send(store, share(lot(case), self.shape), [case, place, code].map(u64::from))?;
        }
        steps.finish(store)
    }
}

/// Calls `visit(case, size, codes)` for the cases of a share that are `wanted`. A giant loses the steps that are not compared as they come.
fn for_each_case(
    share: &Delivery,
    store: &dyn Store,
    wanted: impl Fn(u32) -> bool,
    mut visit: impl FnMut(u32, u64, &[u32]),
) -> Result<()> {
    let (mut lost, room) = (HashMap::<u32, u64>::default(), share.events().count() * 5 / 4);
    let mut shorten = |steps: &mut Vec<[u32; 3]>| {
        steps.sort_unstable();
        let mut last = (None, 0);
        steps.retain(|&[case, ..]| {
            last = (Some(case), if last.0 == Some(case) { last.1 + 1 } else { 0 });
            if last.1 >= COMPARED {
                *lost.entry(case).or_default() += 1;
            }
            last.1 < COMPARED
        });
    };
    let mut steps = Vec::with_capacity(share.count::<3>().min(room));
    share.records(store, |records: &[[u64; 3]]| {
        if steps.len() + records.len() > steps.capacity() {
            shorten(&mut steps);
            steps.reserve_exact(records.len().max(steps.len() / 4));
        }
        steps.extend(records.iter().map(|it| it.map(|it| it as u32)).filter(|it| wanted(it[0])));
    })?;
    shorten(&mut steps);
    let mut codes = Vec::new();
    for own in steps.chunk_by(|a, b| a[0] == b[0]) {
        codes.clear();
        codes.extend(own.iter().map(|step| step[2]));
        visit(own[0][0], own.len() as u64 + lost.get(&own[0][0]).unwrap_or(&0), &codes);
    }
    Ok(())
}

/// Sends the hash of each case's sequence, with that case, to the share of that hash. Cases that have the same go as one.
#[derive(Serialize, Deserialize)]
pub(super) struct SortCases(Delivery, SplitLayout);

/// The hash of a sequence, its cases and the first of those.
type Variant = (u64, u32, u32);

/// One for each hash.
fn merged(variants: &mut [Variant]) -> impl Iterator<Item = Variant> {
    variants.sort_unstable_by_key(|&(hash, _, first)| (hash, first));
    let same = variants.chunk_by(|a, b| a.0 == b.0);
    same.map(|same| (same[0].0, same.iter().map(|it| it.1).sum(), same[0].2))
}

impl Task for SortCases {
    const STEP: &'static str = "sort cases";
    type Output = Receipt;

    fn run(self, store: &dyn Store) -> Result<Receipt> {
        let mut variants = Vec::with_capacity(self.0.count::<3>().min(self.0.events().count()));
        for_each_case(
            &self.0,
            store,
            |_| true,
            |case, size, codes| {
                variants.push((xxh3_64_with_seed(codes.to_byte_slice(), size), 1, case));
            },
        )?;
        let mut shares = Outbox::new(self.1.wide());
        for (hash, cases, first) in merged(&mut variants) {
            shares.send(store, share(hash, self.1), [hash, cases.into(), first.into()])?;
        }
        shares.finish(store)
    }
}

/// The cases of the commonest variant in a share, and the first of those.
#[derive(Serialize, Deserialize)]
pub(super) struct CountVariants(Delivery);

impl Task for CountVariants {
    const STEP: &'static str = "count variants";
    type Output = Option<(u32, u32)>;

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let mut variants = Vec::with_capacity(self.0.count::<3>());
        self.0.records(store, |records| {
            variants.extend(
                records.iter().map(|&[hash, cases, first]| (hash, cases as u32, first as u32)),
            );
        })?;
        let counted = merged(&mut variants).map(|(_, cases, first)| (cases, first));
        Ok(counted.max_by_key(|&(cases, first)| (cases, Reverse(first))))
    }
}

/// The size and the first codes of one case of a share.
#[derive(Serialize, Deserialize)]
pub(super) struct Describe(Delivery, u32);

impl Task for Describe {
    const STEP: &'static str = "describe";
    type Output = (u64, Vec<u32>);

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let mut found = Default::default();
        for_each_case(
            &self.0,
            store,
            |case| case == self.1,
            |_, size, codes| {
                found = (size, codes.iter().copied().take(STEPS).collect());
            },
        )?;
        Ok(found)
    }
}
