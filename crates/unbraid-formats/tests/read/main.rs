//! Reads files through the public API.

mod delimited;
mod locate;
mod parquet;

use std::sync::Arc;

use arrow::util::display::array_value_to_string;
use futures::executor::block_on;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use proptest::test_runner::{Config, RngSeed};
use unbraid_formats::{LogFile, ReadOptions, Result, Split};

/// Rows of cells. A null is empty.
type Rows = Vec<Vec<String>>;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn open_with(bytes: &[u8], options: &ReadOptions) -> Result<LogFile> {
    let (store, path) = (Arc::new(InMemory::new()), "log".into());
    block_on(store.put(&path, bytes.to_vec().into())).unwrap();
    block_on(LogFile::open(store, &path, "log", options))
}

fn open(bytes: &[u8]) -> Result<LogFile> {
    open_with(bytes, &ReadOptions::default())
}

fn read_splits(file: &LogFile, splits: Vec<Split>, batch_rows: usize) -> Result<Rows> {
    let columns: Vec<_> = (0..file.columns().len()).collect();
    let mut rows = Vec::new();
    for split in splits {
        for batch in block_on(file.read(split, &columns, batch_rows))? {
            let batch = batch?;
            assert!(batch.rows <= batch_rows);
            let row =
                |at| batch.columns.iter().map(move |it| array_value_to_string(it, at).unwrap());
            rows.extend((0..batch.rows).map(|at| row(at).collect()));
        }
    }
    Ok(rows)
}

/// The header and the rows, read as the engine does: by guessed splits, and else by surveyed ones.
fn read(file: &LogFile, split_bytes: u64, batch_rows: usize) -> Result<Rows> {
    let mut rows = match read_splits(file, file.splits(split_bytes, 1), batch_rows) {
        Err(error) if error.needs_survey() => {
            let splits = block_on(file.survey(split_bytes, 1))?;
            read_splits(file, splits, batch_rows).expect("surveyed splits parse")
        }
        rows => rows?,
    };
    rows.insert(0, file.columns().iter().map(|column| column.name.clone()).collect());
    Ok(rows)
}
