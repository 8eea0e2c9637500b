//! The two kinds of job: a pass over the log, and tasks on what earlier jobs have stored.

use arrow::array::ArrayRef;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::Times;
use unbraid_core::split::{Delivery, Parcel, SplitLayout, Store};
use unbraid_core::{AttributeId, CaseRule, Column, Error, Normalizer, Result};

use super::Executors;
use super::cases::{Contract, Members};
use super::gaps::{Cut, GatherTimes};
use super::order::{Deal, LookUpTimes, Outline, Rank, ReadTimes};
use super::rows::ReadRows;
use super::sequences::{CountActivities, CountVariants, Describe, ReadCodes, Regroup, SortCases};
use super::values::{CountValues, Meet, ReadCells};

/// Consecutive events of a scan.
#[derive(Debug)]
pub struct Batch<'a> {
    /// The number of the first.
    pub first: u32,
    /// How many they are.
    pub rows: usize,
    /// The attributes that were asked for.
    pub attributes: Vec<(AttributeId, &'a ArrayRef, &'a Normalizer)>,
    /// Their times, if those were.
    pub times: Times,
}

impl Batch<'_> {
    pub(super) fn column(&self, id: AttributeId) -> Result<Column<'_>> {
        let found = self.attributes.iter().find(|attribute| attribute.0 == id);
        found.ok_or(Error::DamagedBlock).and_then(|it| Column::new(id, it.1.as_ref(), it.2))
    }
}

/// What each task of a scan does with its batches, which come in any order.
pub(super) trait Pass: Into<AnyPass> + Send + 'static {
    const WITH_TIMES: bool = false;
    type State: Send;
    type Output: Serialize + DeserializeOwned + Send + 'static;

    fn attributes(&self) -> Vec<AttributeId>;
    fn start(&self) -> Self::State;
    fn read(&self, state: &mut Self::State, store: &dyn Store, batch: Batch<'_>) -> Result<()>;
    fn finish(state: Self::State, store: &dyn Store) -> Result<Self::Output>;
}

/// It may be run twice, since it writes only new files.
pub(super) trait Task: Into<AnyTask> + Send + 'static {
    const STEP: &'static str;
    type Output: Serialize + DeserializeOwned + Send + 'static;

    fn run(self, store: &dyn Store) -> Result<Self::Output>;
}

/// An enum that carries any of some types to an executor, with a method that does the same for each.
macro_rules! any_of {
    ($any:ident: $($kind:ident),*; fn $method:ident($it:ident $(, $arg:ident: $type:ty)?) -> $output:ty $body:block) => {
        #[derive(Serialize, Deserialize)]
        pub(super) enum $any { $($kind($kind)),* }

        $(impl From<$kind> for $any {
            fn from(it: $kind) -> Self { Self::$kind(it) }
        })*

        impl $any {
            fn $method(self $(, $arg: $type)?) -> $output {
                match self { $(Self::$kind($it) => $body),* }
            }
        }
    };
}

any_of! {
    AnyPass: ReadCells, ReadTimes, ReadRows, ReadCodes, CountActivities;
    fn start(pass) -> Box<dyn Started> { Box::new((pass.start(), pass)) }
}

any_of! {
    AnyTask: CountValues, Meet, Outline, Deal, Rank, LookUpTimes, LookUp, Contract, Members, GatherTimes, Cut, Regroup, SortCases, CountVariants, Describe;
    fn run(task, store: &dyn Store) -> Result<Parcel> { Parcel::new(store, &task.run(store)?) }
}

/// Does one of the tasks that [`Executors::run`] was given.
pub fn run_task(task: &Parcel, store: &dyn Store) -> Result<Parcel> {
    task.open::<AnyTask>(store)?.run(store)
}

/// A pass with its state.
trait Started: Send {
    fn read(&mut self, store: &dyn Store, batch: Batch<'_>) -> Result<()>;
    fn finish(self: Box<Self>, store: &dyn Store) -> Result<Parcel>;
}

impl<P: Pass> Started for (P::State, P) {
    fn read(&mut self, store: &dyn Store, batch: Batch<'_>) -> Result<()> {
        self.1.read(&mut self.0, store, batch)
    }

    fn finish(self: Box<Self>, store: &dyn Store) -> Result<Parcel> {
        Parcel::new(store, &P::finish(self.0, store)?)
    }
}

/// One task's part in the pass that [`Executors::scan`] was given.
pub struct Scanner(Box<dyn Started>);

impl Scanner {
    /// With no batch read yet.
    pub fn new(pass: &Parcel, store: &dyn Store) -> Result<Self> {
        Ok(Self(pass.open::<AnyPass>(store)?.start()))
    }

    /// Takes any batch.
    pub fn read(&mut self, store: &dyn Store, batch: Batch<'_>) -> Result<()> {
        self.0.read(store, batch)
    }

    /// Stores what it has made of them.
    pub fn finish(self, store: &dyn Store) -> Result<Parcel> {
        self.0.finish(store)
    }
}

/// The numbers that some events of a range have been given.
#[derive(Serialize, Deserialize)]
pub(super) struct LookUp(Delivery, Vec<u32>);

impl Task for LookUp {
    const STEP: &'static str = "look up";
    type Output = Vec<u32>;

    fn run(self, store: &dyn Store) -> Result<Vec<u32>> {
        let (all, first) = (narrow(&self.0, store)?, self.0.events().start as u32);
        Ok(self.1.iter().map(|event| all[(event - first) as usize]).collect())
    }
}

/// The number that each event of a range has been given, or else `u32::MAX`.
pub(super) fn narrow(range: &Delivery, store: &dyn Store) -> Result<Vec<u32>> {
    Ok(range.read(store)?.iter().map(|&number| number as u32).collect())
}

/// Those of some ascending `events` that are in a range.
pub(super) fn within(events: &[u32], range: std::ops::Range<u64>) -> &[u32] {
    let [start, end] =
        [range.start, range.end].map(|bound| events.partition_point(|&it| u64::from(it) < bound));
    &events[start..end]
}

/// The range that takes the records with this `hash`.
pub(super) fn share(hash: u64, shape: SplitLayout) -> usize {
    (hash % shape.ranges() as u64) as usize
}

/// Runs jobs on a log of so many `events`.
pub(super) struct Driver<'a, E> {
    pub(super) executors: &'a mut E,
    pub(super) events: u32,
    /// It has the ranges of the events.
    pub(super) shape: SplitLayout,
}

impl<'a, E: Executors> Driver<'a, E> {
    pub(super) fn new(executors: &'a mut E, events: u32) -> Result<Self, E::Error> {
        Ok(Self { shape: executors.layout(&CaseRule::any_of(Vec::new()))?, executors, events })
    }

    pub(super) async fn scan<P: Pass>(&mut self, pass: P) -> Result<Vec<P::Output>, E::Error> {
        let (attributes, pass): (_, AnyPass) = (pass.attributes(), pass.into());
        let pass = self.executors.with_store(move |store| Parcel::new(store, &pass)).await?;
        let outputs = self.executors.scan(pass.clone(), attributes, P::WITH_TIMES).await?;
        let mut all = Vec::new();
        self.open(outputs, vec![pass], |output| all.push(output)).await.map(|()| all)
    }

    /// What each gives, in their order.
    pub(super) async fn run<T: Task>(&mut self, tasks: Vec<T>) -> Result<Vec<T::Output>, E::Error> {
        let mut all = Vec::new();
        self.for_each(tasks, |output| all.push(output)).await.map(|()| all)
    }

    /// The same for outputs that would take much memory together.
    pub(super) async fn for_each<T: Task>(
        &mut self,
        tasks: Vec<T>,
        visit: impl FnMut(T::Output),
    ) -> Result<(), E::Error> {
        if tasks.is_empty() {
            return Ok(());
        }
        let tasks = self.executors.with_store(move |store| {
            tasks
                .into_iter()
                .map(|task| Parcel::new(store, &task.into()))
                .collect::<Result<Vec<_>>>()
        });
        let tasks = tasks.await?;
        let outputs = self.executors.run(T::STEP, tasks.clone()).await?;
        self.open(outputs, tasks, visit).await
    }

    /// The number that each of some ascending `events` has in the `ranges`.
    pub(super) async fn look_up(
        &mut self,
        ranges: Vec<Delivery>,
        events: &[u32],
    ) -> Result<Vec<u32>, E::Error> {
        let task = |range: Delivery| LookUp(range.clone(), within(events, range.events()).to_vec());
        let tasks = ranges.into_iter().map(task).collect();
        Ok(self.run(tasks).await?.concat())
    }

    /// Reads the `outputs` of a job in turn, and removes those and its `inputs`.
    async fn open<T: DeserializeOwned + Send + 'static>(
        &mut self,
        outputs: Vec<Parcel>,
        inputs: Vec<Parcel>,
        mut visit: impl FnMut(T),
    ) -> Result<(), E::Error> {
        let names = inputs.iter().chain(&outputs).map(|parcel| parcel.name.clone()).collect();
        for output in outputs {
            visit(self.executors.with_store(move |store| output.open(store)).await?);
        }
        self.executors.remove(names).await
    }
}
