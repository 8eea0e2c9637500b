//! Columns that one job has decoded, kept in memory for the later jobs of its run.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::array::ArrayRef;
use datafusion::error::Result;
use unbraid_formats::{Batches, ColumnRequest, Split, TextBatch, even_batch};

use super::reader::batch_limit;
use super::{LogSplit, SourceFile};
use crate::fault::reading;

/// The jobs of a run keep so much for each other. Beyond that, fresh memory costs about as much as decoding a table again,
pub(super) const TABLE_BYTES: usize = 256 << 20;
/// but far less than taking lines of text apart.
pub(super) const TEXT_BYTES: usize = 1 << 30;

/// Once it is full, further splits are decoded by each job.
pub(super) struct Decoded(Mutex<Kept>);

struct Kept {
    /// The bytes that are still free.
    room: usize,
    /// Whether a split is forgotten as it is read.
    is_last_job: bool,
    /// By the address of a file, which is its own as long as the entry holds the file.
    splits: HashMap<(usize, Split), (Arc<SourceFile>, Columns)>,
}

/// Each with all the rows of a split.
type Columns = BTreeMap<ColumnRequest, Chunks>;

/// Consecutive parts of a column.
#[derive(Clone, Default)]
struct Chunks(VecDeque<ArrayRef>);

impl Decoded {
    pub(super) fn new(bytes: usize) -> Self {
        Self(Mutex::new(Kept { room: bytes, is_last_job: false, splits: HashMap::new() }))
    }

    /// As [`LogFile::read`](unbraid_formats::LogFile::read), but it decodes only the columns that it lacks. If it `keeps` those,
    /// it does so when the last batch has been read.
    pub(super) async fn read(
        self: &Arc<Self>,
        split: &LogSplit,
        wanted: &[ColumnRequest],
        batch_rows: usize,
        keeps: bool,
    ) -> Result<Batches> {
        let file = split.file.file().await?;
        let wanted = Vec::from_iter(wanted.iter().map(|&want| file.canonical(want)));
        let known = self.columns(split, &wanted);
        let missing = wanted.iter().zip(&known).filter(|(_, chunks)| chunks.is_none());
        let missing = Vec::from_iter(missing.map(|(want, _)| *want));
        let size = file.split_size(&split.range);
        // A sample must have the rows that it has with no cache.
        let batch_rows = size.map_or(batch_rows, |(rows, _)| even_batch(rows, batch_rows));
        // With no column, only the file knows its rows.
        if missing.is_empty() && !wanted.is_empty() {
            return Ok(joined(known, None, batch_rows));
        }
        let room = if keeps { self.lock().room } else { 0 };
        // Parquet is unpacked in large pages, so a sample costs much of what its whole split does. It then leaves that for the jobs.
        let whole =
            size.filter(|&(rows, bytes)| rows <= batch_limit(missing.len()) && bytes < room);
        let rows = whole.map_or(batch_rows, |(rows, _)| rows);
        let mut rest = file.read(split.range.clone(), &missing, rows).await.map_err(reading)?;
        if room > 0 {
            rest = Arc::clone(self).recording(split.clone(), missing, rest);
        }
        if whole.is_some() {
            rest = Box::new(Vec::from_iter(rest).into_iter());
        }
        Ok(if known.is_empty() { rest } else { joined(known, Some(rest), batch_rows) })
    }

    /// From now on it forgets each split as it is read and keeps no new one, so that the last job can use its memory.
    pub(super) fn drain(&self) {
        let mut kept = self.lock();
        (kept.room, kept.is_last_job) = (0, true);
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn columns(&self, split: &LogSplit, wanted: &[ColumnRequest]) -> Vec<Option<Chunks>> {
        let mut kept = self.lock();
        let taken = kept.is_last_job.then(|| kept.splits.remove(&key(split))).flatten();
        let own = taken.as_ref().or(kept.splits.get(&key(split)));
        wanted.iter().map(|want| own?.1.get(want).cloned()).collect()
    }

    fn recording(
        self: Arc<Self>,
        split: LogSplit,
        wanted: Vec<ColumnRequest>,
        mut batches: Batches,
    ) -> Batches {
        let mut read = Some(vec![Chunks::default(); wanted.len()]);
        Box::new(std::iter::from_fn(move || {
            let batch = batches.next();
            match (&batch, &mut read) {
                (Some(Ok(batch)), Some(read)) => {
                    read.iter_mut().zip(&batch.columns).for_each(|(all, next)| all.push(next));
                }
                (Some(_), _) => read = None,
                (None, _) => {
                    self.insert(&split, wanted.iter().copied().zip(read.take()?).collect())
                }
            }
            batch
        }))
    }

    fn insert(&self, split: &LogSplit, columns: Columns) {
        let arrays = columns.values().flat_map(|chunks| &chunks.0);
        let bytes: usize = arrays.map(|array| array.get_array_memory_size()).sum();
        let Kept { room, splits, .. } = &mut *self.lock();
        if bytes <= *room {
            let new = || (Arc::clone(&split.file), Columns::new());
            splits.entry(key(split)).or_insert_with(new).1.extend(columns);
        }
        *room = room.saturating_sub(bytes);
    }
}

impl fmt::Debug for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoded").field("room", &self.lock().room).finish_non_exhaustive()
    }
}

fn key(split: &LogSplit) -> (usize, Split) {
    (Arc::as_ptr(&split.file).addr(), split.range.clone())
}

impl Chunks {
    fn push(&mut self, array: &ArrayRef) {
        self.0.extend((!array.is_empty()).then(|| Arc::clone(array)));
    }

    /// The rows of the first.
    fn ready(&self) -> usize {
        self.0.front().map_or(0, |array| array.len())
    }

    /// So many rows of the first, which must have them.
    fn take(&mut self, rows: usize) -> Option<ArrayRef> {
        let first = self.0.pop_front()?;
        if rows == first.len() {
            return Some(first);
        }
        self.0.push_front(first.slice(rows, first.len() - rows));
        Some(first.slice(0, rows))
    }
}

/// Batches of the `known` columns, with those of the `rest` in the gaps. Each ends where a chunk of any column does.
fn joined(known: Vec<Option<Chunks>>, mut rest: Option<Batches>, batch_rows: usize) -> Batches {
    let gaps = Vec::from_iter((0..known.len()).filter(|&at| known[at].is_none()));
    let mut columns = Vec::from_iter(known.into_iter().map(Option::unwrap_or_default));
    Box::new(std::iter::from_fn(move || {
        while gaps.first().is_some_and(|&at| columns[at].ready() == 0) {
            match rest.as_mut()?.next()? {
                Ok(batch) => {
                    gaps.iter().zip(&batch.columns).for_each(|(&at, it)| columns[at].push(it))
                }
                Err(error) => return Some(Err(error)),
            }
        }
        let rows = columns.iter().map(Chunks::ready).fold(batch_rows.max(1), usize::min);
        let columns = columns.iter_mut().map(|chunks| chunks.take(rows)).collect::<Option<_>>()?;
        Some(Ok(TextBatch { rows, columns }))
    }))
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{AsArray, Int32Array};
    use datafusion::arrow::datatypes::Int32Type;

    use super::*;

    /// The numbers from 0 to 99, in chunks of so many.
    fn chunks(size: usize) -> impl Iterator<Item = ArrayRef> + Send {
        let chunk = move |start: i32| (start..100).take(size);
        (0..100).step_by(size).map(move |at| Arc::new(Int32Array::from_iter_values(chunk(at))) as _)
    }

    #[test]
    fn columns_stay_side_by_side_however_they_were_cut() {
        for [first, second, third, most] in [[100; 4], [7, 30, 11, 100], [50, 3, 100, 20]] {
            let known = |size| Some(Chunks(chunks(size).collect()));
            let batch = |array: ArrayRef| Ok(TextBatch { rows: array.len(), columns: vec![array] });
            let rest = Box::new(chunks(second).map(batch));
            let mut all = [(); 3].map(|()| Vec::<i32>::new());
            for batch in joined(vec![known(first), None, known(third)], Some(rest), most) {
                let TextBatch { rows, columns } = batch.unwrap();
                assert!(rows <= most && columns.iter().all(|array| array.len() == rows));
                for (numbers, array) in all.iter_mut().zip(columns) {
                    numbers.extend(array.as_primitive::<Int32Type>().values());
                }
            }
            assert_eq!(all, [(); 3].map(|()| Vec::from_iter(0..100)));
        }
    }
}
