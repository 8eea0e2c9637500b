//! Executors that take turns in one thread, with their files in memory.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use arrow::array::{ArrayRef, DictionaryArray};
use arrow::datatypes::Int32Type;
use unbraid_core::Normalizer;
use unbraid_core::cases::Times;
use unbraid_core::split::Purpose;

use super::*;

#[derive(Default)]
struct Files(Mutex<(usize, HashMap<String, Vec<u8>>)>);

impl Store for Files {
    fn put(&self, bytes: Vec<u8>) -> io::Result<String> {
        let (count, files) = &mut *self.0.lock().unwrap();
        *count += 1;
        files.insert(count.to_string(), bytes);
        Ok(count.to_string())
    }

    fn get(&self, name: &str, range: Range<u64>) -> io::Result<Vec<u8>> {
        Ok(self.0.lock().unwrap().1[name][range.start as usize..range.end as usize].to_vec())
    }
}

struct InTurns<'a> {
    columns: &'a [ArrayRef],
    micros: &'a [i64],
    files: Files,
}

impl Executors for InTurns<'_> {
    type Error = Error;

    /// With about five ranges, and more shards.
    fn layout(&self, _: &CaseRule<AttributeId>) -> Result<SplitLayout> {
        let events = self.columns[0].len() as u64;
        Ok(SplitLayout::new(events, events, 0, 8 * events, Purpose::Labels))
    }

    fn require(&self, _: usize, _: usize) -> Result<()> {
        Ok(())
    }

    fn refusal(&self, _: &str) -> Error {
        Error::Memory(0)
    }

    async fn scan(
        &mut self,
        pass: Parcel,
        ids: Vec<AttributeId>,
        with_times: bool,
    ) -> Result<Vec<Parcel>> {
        let (events, normalizer) = (self.columns[0].len(), Normalizer::default());
        let (size, ids) = (events.div_ceil(7), BTreeSet::from_iter(ids));
        let mut scanners = [Scanner::new(&pass, &self.files)?, Scanner::new(&pass, &self.files)?];
        for (at, first) in (0..events).step_by(size).rev().enumerate() {
            let rows = size.min(events - first);
            let arrays =
                Vec::from_iter(ids.iter().map(|id| self.columns[id.index()].slice(first, rows)));
            let attributes =
                ids.iter().zip(&arrays).map(|(&id, it)| (id, it, &normalizer)).collect();
            let micros =
                if with_times { self.micros[first..][..rows].to_vec() } else { Vec::new() };
            let times = Times { micros, ..Times::default() };
            scanners[at % 2]
                .read(&self.files, Batch { first: first as u32, rows, attributes, times })?;
        }
        scanners.into_iter().map(|scanner| scanner.finish(&self.files)).collect()
    }

    async fn run(&mut self, _: &'static str, tasks: Vec<Parcel>) -> Result<Vec<Parcel>> {
        tasks.iter().map(|task| run_task(task, &self.files)).collect()
    }

    async fn with_store<T>(&mut self, kernel: impl FnOnce(&dyn Store) -> Result<T>) -> Result<T> {
        kernel(&self.files)
    }

    async fn remove(&mut self, names: Vec<String>) -> Result<()> {
        let files = &mut self.files.0.get_mut().unwrap().1;
        names.iter().for_each(|name| drop(files.remove(name).unwrap()));
        Ok(())
    }
}

/// The search of a log with these `columns`, and these times or none.
pub(crate) fn across_tasks(
    columns: &[ArrayRef],
    micros: &[i64],
    spec: &SearchSpec,
) -> Result<Outcome> {
    let mut executors = InTurns { columns, micros, files: Files::default() };
    at_once(discover(&mut executors, spec, columns[0].len() as u32, !micros.is_empty()))
}

fn at_once<T>(running: impl Future<Output = T>) -> T {
    match std::pin::pin!(running).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("these executors never wait"),
    }
}

/// Told of one shared value, tasks send all cells. Told of far too many, they first send too few.
#[test]
fn the_sample_of_shared_values_is_the_same_for_any_guess_of_their_number() {
    let column = |step: usize| {
        let texts = Vec::from_iter((0..30_000).map(|row| format!("id-{}", row + step)));
        Arc::new(DictionaryArray::<Int32Type>::from_iter(texts.iter().map(|it| &**it))) as ArrayRef
    };
    let mut executors =
        InTurns { columns: &[column(0), column(5_000)], micros: &[], files: Files::default() };
    let driver = &mut Driver::new(&mut executors, 30_000).unwrap();
    let samples = [1, 25_000, 10_000_000].map(|shared| {
        at_once(values::meetings(driver, ([0, 1].map(AttributeId), shared), &[])).unwrap()
    });
    assert_eq!(samples[0].len(), crate::draw::SCREEN);
    assert!(samples.iter().all(|sample| *sample == samples[0]));
}
