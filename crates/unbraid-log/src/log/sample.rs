//! A few events, from which the driver guesses what columns are for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use itertools::Itertools;
use unbraid_core::is_null_marker;
use unbraid_formats::text::TextView;
use unbraid_formats::time::Moment;
use unbraid_formats::{ColumnRequest, TextBatch};

use super::{Clock, Log, LogSplit, Reader, SourceFile, SplitSize};
use crate::task::spawned;
use crate::{Error, Result};

/// So many events are taken from each place, or fewer if they have more cells than this together.
const ROWS: usize = 512;
const CELLS: usize = 1 << 17;
/// A place that cannot be read whole is read in batches of so many.
const FEW_ROWS: usize = 4;
const SPLIT_BYTES: u64 = 256 << 10;
const MIN_SPLIT_BYTES: u64 = 4 << 10;
const PLACES_AT_ONCE: usize = 4;
/// So many files are sampled at once, or else two of so many tasks that share them out.
const FILES_AT_ONCE: usize = 16;
const TASKS: usize = 128;

/// Events from several places in a log, in order.
pub struct Sample<'a> {
    log: &'a Log,
    rows: usize,
    columns: BTreeMap<usize, Vec<ArrayRef>>,
    /// The file of each array of a column.
    files: Vec<Arc<SourceFile>>,
}

impl<'a> Sample<'a> {
    /// Takes events from at most so many `places`, which are spread evenly. What cannot be read is
    /// passed over: the job that follows will report it.
    async fn new(log: &'a Log, columns: &[usize], places: usize) -> Self {
        let splits = Self::splits(log, SPLIT_BYTES);
        let chosen = splits.iter().step_by(splits.len().div_ceil(places).max(1));
        Self::of_splits(log, columns, chosen.collect(), ROWS.min(CELLS / columns.len().max(1)))
            .await
    }

    /// About so many `rows`, in a few long runs.
    pub(crate) async fn of_runs(log: &'a Log, columns: &[usize], rows: usize) -> Self {
        let (splits, places) = (Self::splits(log, (rows as u64 * 64).max(MIN_SPLIT_BYTES * 4)), 4);
        let chosen = Vec::from_iter(splits.iter().step_by(splits.len().div_ceil(places).max(1)));
        let rows = rows.div_ceil(chosen.len().max(1));
        Self::of_splits(log, columns, chosen, rows).await
    }

    /// Events from the start of a file and from its end: the more, the fewer `files` are sampled so.
    pub(crate) async fn at_ends(log: &'a Log, columns: &[usize], files: usize) -> Self {
        let splits =
            Self::splits(log, (2 * SPLIT_BYTES / files.pow(2) as u64).max(MIN_SPLIT_BYTES));
        // The last may have hardly any.
        let chosen = splits
            .iter()
            .take(1)
            .chain(&splits[splits.len().saturating_sub(2).max(splits.len().min(1))..]);
        Self::of_splits(
            log,
            columns,
            chosen.collect(),
            (CELLS / columns.len().max(1) / files).max(ROWS / 8),
        )
        .await
    }

    /// Events from the end of a log, and from places that each lie twice as far before it.
    pub(crate) async fn towards_end(log: &'a Log, columns: &[usize]) -> Self {
        let splits = Self::splits(log, SPLIT_BYTES / 8);
        let distances = (0..usize::BITS).rev().map(|power| 1 << power);
        let chosen = distances.filter_map(|back| splits.get(splits.len().checked_sub(back)?));
        Self::of_splits(log, columns, chosen.collect(), 4 * ROWS).await
    }

    fn splits(log: &Log, bytes: u64) -> Vec<LogSplit> {
        SplitSize::new(&log.files, 1, Some(bytes)).guess(&log.files)
    }

    /// About so many `rows` of each.
    async fn of_splits(
        log: &'a Log,
        columns: &[usize],
        splits: Vec<&LogSplit>,
        rows: usize,
    ) -> Self {
        let wants = Vec::from_iter(columns.iter().map(|&at| ColumnRequest::Written(at)));
        let reader = |rows| Reader::new(log, wants.clone(), Some(rows));
        let mut sample = Self { log, rows: 0, columns: BTreeMap::new(), files: Vec::new() };
        let whole = Arc::new(reader(rows).keeping());
        // Waking a thread takes as long as reading a small file does.
        let is_alone = splits.len() == 1;
        let read = |split: LogSplit| {
            let whole = Arc::clone(&whole);
            async move {
                let batches = first_batches(whole, split.clone(), rows / 2);
                // A task fails only if the runtime is shutting down.
                let mut batches =
                    if is_alone { batches.await } else { spawned(batches).await.ok().flatten() };
                // A split may end inside a quoted cell, which spoils its last batch.
                if batches.is_none() {
                    batches = first_batches(reader(FEW_ROWS).into(), split.clone(), rows / 2).await;
                }
                (split.file, batches)
            }
        };
        let splits = Vec::from_iter(splits.into_iter().cloned());
        let mut places = stream::iter(splits).map(read).buffered(PLACES_AT_ONCE);
        while let Some((file, batches)) = places.next().await {
            for batch in batches.into_iter().flatten() {
                sample.rows += batch.rows;
                sample.files.push(Arc::clone(&file));
                for (&at, array) in columns.iter().zip(batch.columns) {
                    sample.columns.entry(at).or_default().push(array);
                }
            }
        }
        sample
    }

    /// From a few places or, if those have no value in any of these columns, from all.
    pub async fn with_values(log: &'a Log, columns: &[usize]) -> Self {
        let few = Self::new(log, columns, 4).await;
        if columns.iter().all(|&at| few.values(at).is_empty()) {
            return Self::everywhere(log, columns).await;
        }
        few
    }

    /// From all places.
    pub(crate) async fn everywhere(log: &'a Log, columns: &[usize]) -> Self {
        Self::new(log, columns, usize::MAX).await
    }

    /// With the columns that `clock` reads, and some `others`.
    pub(crate) async fn for_clock(log: &'a Log, clock: &Clock, others: &[usize]) -> Self {
        let columns = clock.wants().map(ColumnRequest::column).chain(others.iter().copied());
        Self::with_values(log, &Vec::from_iter(columns.unique())).await
    }

    /// The time of each row, if it has the columns of `clock`.
    pub(crate) fn moments(&self, clock: &Clock) -> Vec<Option<Moment>> {
        let batch = |at: usize| {
            let arrays = clock.wants().map(|want| Arc::clone(&self.arrays(want.column())[at]));
            clock.moments(&Vec::from_iter(arrays))
        };
        (0..self.files.len()).flat_map(batch).collect()
    }

    /// How many events it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The values of a column that are not null; of a list, the first.
    pub fn values(&self, column: usize) -> Vec<&str> {
        self.cells(column).flatten().collect()
    }

    /// The same for each file that was sampled.
    pub(crate) fn by_file(&self, column: usize) -> Vec<Vec<&str>> {
        let mut arrays = self.arrays(column);
        let files = self.files.chunk_by(|a, b| a.name() == b.name());
        let parts = files.filter_map(|file| arrays.split_off(..file.len()));
        parts.map(|part| self.cells_in(column, part).flatten().collect()).collect()
    }

    /// Its cell in each row.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = Option<&str>> {
        self.cells_in(column, self.arrays(column))
    }

    fn arrays(&self, column: usize) -> &[ArrayRef] {
        self.columns.get(&column).map_or(&[], |column| column)
    }

    fn cells_in<'b>(
        &'b self,
        column: usize,
        arrays: &'b [ArrayRef],
    ) -> impl Iterator<Item = Option<&'b str>> {
        let normalizer = &self.log.columns[column].normalizer;
        arrays.iter().flat_map(move |array| {
            let view = TextView::new(array);
            (0..array.len()).map(move |row| normalizer.text(view.get(row)?))
        })
    }

    /// How often each value of a column occurs.
    pub fn counts(&self, column: usize) -> HashMap<&str, usize> {
        let mut counts = HashMap::new();
        self.values(column).into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
        counts
    }
}

/// Batches until they have so many `rows`. `None` if the very first cannot be read.
async fn first_batches(
    reader: Arc<Reader>,
    split: LogSplit,
    rows: usize,
) -> Option<Vec<TextBatch>> {
    let (mut batches, mut read, mut count) = (reader.read(split).await.ok()?, Vec::new(), 0);
    while count < rows
        && let Some(batch) = batches.next()
    {
        let Ok(batch) = batch else { return (count > 0).then_some(read) };
        count += batch.rows;
        read.push(batch);
    }
    Some(read)
}

/// A text that is read as a value, and seems to stand for a missing one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LikelyNull {
    /// The text.
    pub text: String,
    /// The columns in which it looks so.
    pub columns: Vec<String>,
}

impl Log {
    /// What `look` finds in each of its [sources](Self::sources), in their order. It runs on all threads.
    pub(crate) fn for_each_source<'a, T, F>(
        &'a self,
        look: impl FnMut(Self) -> F + Send + 'a,
    ) -> BoxStream<'a, Result<T>>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        // Waking a thread takes as long as sampling a small file does.
        let together = self.source_count().div_ceil(TASKS);
        let chunks = stream::iter(self.sources().map(look)).chunks(together);
        let tasks =
            chunks.map(|looks| spawned(futures::future::join_all(looks)).err_into::<Error>());
        tasks
            .buffered(FILES_AT_ONCE.div_ceil(together).max(2))
            .map_ok(|found| stream::iter(found).map(Ok))
            .try_flatten()
            .boxed()
    }

    /// Looks at a few events for texts that may need [`with_null`](Self::with_null): a usual marker
    /// such as `NULL` in two columns, or any word that fills much of three columns of varied values.
    pub async fn likely_nulls(&self) -> Vec<LikelyNull> {
        let sample = Sample::new(self, &self.selected, self.files.files.len().min(3)).await;
        let mut columns_of = BTreeMap::<&str, (Vec<String>, usize)>::new();
        for &at in &self.selected {
            let counts = sample.counts(at);
            for (&text, &count) in &counts {
                let is_word = text.len() <= 12 && !text.contains(|c: char| c.is_ascii_digit());
                if is_null_marker(text) || is_word && 4 * count >= sample.rows {
                    let (columns, varied) = columns_of.entry(text).or_default();
                    columns.push(self.columns[at].shape.name.clone());
                    *varied += usize::from(counts.len() > 10);
                }
            }
        }
        columns_of.retain(|text, (columns, varied)| {
            *varied >= 3 || is_null_marker(text) && columns.len() >= 2
        });
        let likely =
            |(text, (columns, _)): (&str, _)| LikelyNull { text: text.to_owned(), columns };
        columns_of.into_iter().map(likely).collect()
    }
}
