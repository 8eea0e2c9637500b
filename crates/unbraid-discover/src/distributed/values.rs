//! What takes all the cells of a value in one task.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::bits::BitSet;
use unbraid_core::split::{Exchange, Receipt, Scatter, Shard, SplitLayout, Store};
use unbraid_core::{AttributeId, CaseRule, Column, Result, Term, trim_point_zero};

use super::Executors;
use super::work::{Batch, Driver, Pass, Task};
use crate::counts::{Counted, ValueCounts, lot};
use crate::draw::{Meeting, Meetings, SCREEN, lowest_meetings};
use crate::{Placeholder, SearchSpec};

/// The cells of so many columns are on disk at a time.
const COLUMNS: usize = 16;

/// Sends the cells of a rule to the shards of their values.
#[derive(Serialize, Deserialize)]
pub(super) struct ReadCells {
    pub(super) shape: SplitLayout,
    rule: CaseRule<AttributeId>,
    nulls: Vec<Placeholder>,
    sent: Sent,
}

/// What a shard gets of its values.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Sent {
    Cells,
    /// The cells of those whose lot is at most this.
    CellsUpTo(u64),
    Counts,
}

impl ReadCells {
    pub(super) fn new<E: Executors>(
        driver: &Driver<'_, E>,
        terms: Vec<Term<AttributeId>>,
        nulls: &[Placeholder],
    ) -> Result<Self, E::Error> {
        let rule = CaseRule::any_of(terms);
        let shape = driver.executors.layout(&rule)?;
        Ok(Self { shape, rule, nulls: nulls.to_vec(), sent: Sent::Cells })
    }

    /// Runs it, and then a `task` on each shard, whose outputs it hands to `visit`.
    async fn then<E: Executors, T: Task>(
        self,
        driver: &mut Driver<'_, E>,
        task: impl Fn(Shard) -> T,
        visit: impl FnMut(T::Output),
    ) -> Result<(), E::Error> {
        let cells = Exchange::new(self.shape, driver.scan(self).await?);
        let tasks = cells.shards().into_iter().map(task).collect();
        driver.for_each(tasks, visit).await?;
        driver.executors.remove(cells.into_names()).await
    }
}

impl Pass for ReadCells {
    type State = Scatter;
    type Output = Receipt;

    fn attributes(&self) -> Vec<AttributeId> {
        self.rule.attributes().copied().collect()
    }

    fn start(&self) -> Scatter {
        Scatter::new(self.shape, self.rule.clone())
    }

    fn read(&self, scatter: &mut Scatter, store: &dyn Store, batch: Batch<'_>) -> Result<()> {
        let normalizers = Vec::from_iter(batch.attributes.iter().map(|&(id, _, normalizer)| {
            let mut own = normalizer.clone();
            for null in self.nulls.iter().filter(|null| null.attribute == id) {
                own.add_null_marker(&null.text);
                // A marker is compared before a value loses its ending.
                let endings = [".0", ",0"].map(|ending| null.text.clone() + ending);
                (endings.iter())
                    .filter(|text| {
                        normalizer.drops_point_zero() && trim_point_zero(text) == null.text
                    })
                    .for_each(|text| own.add_null_marker(text));
            }
            own
        }));
        let columns = batch.attributes.iter().zip(&normalizers);
        let columns: Vec<_> =
            columns.map(|(it, own)| Column::new(it.0, it.1, own)).try_collect()?;
        let (first, rows) = (batch.first.into(), batch.rows);
        match self.sent {
            Sent::Cells => scatter.send(store, first, rows, &columns, None),
            Sent::CellsUpTo(most) => {
                scatter.send(store, first, rows, &columns, Some(&|text| lot(text) <= most))
            }
            Sent::Counts => scatter.send_counts(store, &columns),
        }
    }

    fn finish(scatter: Scatter, store: &dyn Store) -> Result<Receipt> {
        scatter.finish(store)
    }
}

/// Those of each column of `spec`.
pub(super) async fn count<E: Executors>(
    driver: &mut Driver<'_, E>,
    spec: &SearchSpec,
) -> Result<Vec<ValueCounts>, E::Error> {
    let keys = Vec::from_iter(spec.columns.keys().map(|&id| Term(vec![[id; 2]])));
    let mut all = vec![ValueCounts::default(); keys.len()];
    for (keys, all) in keys.chunks(COLUMNS).zip(all.chunks_mut(COLUMNS)) {
        let task = |shard| CountValues { shard, columns: keys.len() as u32 };
        let add = |shard: Vec<_>| all.iter_mut().zip(shard).for_each(|(all, more)| all.add(more));
        let counts =
            ReadCells { sent: Sent::Counts, ..ReadCells::new(driver, keys.to_vec(), &[])? };
        counts.then(driver, task, add).await?;
    }
    Ok(all)
}

/// For a shard of the keys of so many columns.
#[derive(Serialize, Deserialize)]
pub(super) struct CountValues {
    shard: Shard,
    columns: u32,
}

impl Task for CountValues {
    const STEP: &'static str = "count values";
    type Output = Vec<ValueCounts>;

    fn run(self, store: &dyn Store) -> Result<Vec<ValueCounts>> {
        // The lot, the cells and the column of each value.
        let mut values = Vec::<(u64, u32, u32)>::new();
        let seen = self.shard.for_each(store, |cell| {
            if cell.value as usize == values.len() {
                let (column, text) = cell.term_and_text()?;
                values.push((lot(text), 0, column));
            }
            values[cell.value as usize].1 += cell.count();
            Ok(())
        })?;
        let of_column = |column| {
            let own = (0..).zip(&values).filter(|(_, it)| it.2 == column);
            ValueCounts::new(own.map(|(value, &(lot, cells, _))| Counted { lot, cells, value }))
        };
        let all = Vec::from_iter((0..self.columns).map(of_column));
        let wanted = BitSet::new(values.len(), all.iter().flat_map(ValueCounts::values));
        let texts = seen.texts(&wanted)?;
        Ok(all.into_iter().map(|counts| counts.with_texts(&texts)).collect())
    }
}

/// A sample of the values that two columns share. `shared` is an estimate of their number.
pub(super) async fn meetings<E: Executors>(
    driver: &mut Driver<'_, E>,
    (columns, shared): ([AttributeId; 2], u64),
    nulls: &[Placeholder],
) -> Result<Vec<Meeting>, E::Error> {
    // The sample takes the lowest lots, so only values with low ones are sent: about twice as many as it needs. If they turn out
    // to be too few, all are sent.
    let mut most = (u64::MAX / shared.max(1)).saturating_mul(2 * SCREEN as u64);
    loop {
        let cells = ReadCells::new(driver, vec![Term(vec![columns])], nulls)?;
        let (mut all, mut found) = (Vec::new(), 0);
        let add = |(more, count): (Vec<_>, usize)| {
            all = lowest_meetings(all.drain(..).chain(more).collect());
            found += count;
        };
        ReadCells { sent: Sent::CellsUpTo(most), ..cells }.then(driver, Meet, add).await?;
        if found >= SCREEN || most == u64::MAX {
            return Ok(all);
        }
        most = u64::MAX;
    }
}

/// Gives the sample of a shard, and the number of its shared values.
#[derive(Serialize, Deserialize)]
pub(super) struct Meet(Shard);

impl Task for Meet {
    const STEP: &'static str = "meet";
    type Output = (Vec<Meeting>, usize);

    fn run(self, store: &dyn Store) -> Result<Self::Output> {
        let (mut lots, mut held) = (Vec::new(), Vec::new());
        self.0.for_each(store, |cell| {
            if cell.value as usize == lots.len() {
                lots.push(lot(cell.term_and_text()?.1));
                held.push([false; 2]);
            }
            held[cell.value as usize][cell.side] = true;
            Ok(())
        })?;
        let count = held.iter().filter(|&&sides| sides == [true; 2]).count();
        let shared = lots.into_iter().zip(0..).zip(held).filter(|it| it.1 == [true; 2]);
        let mut meetings = Meetings::new(shared.map(|it| it.0));
        self.0.for_each(store, |cell| {
            meetings.add(cell.value, cell.side, cell.event as u32);
            Ok(())
        })?;
        Ok((meetings.finish(), count))
    }
}
