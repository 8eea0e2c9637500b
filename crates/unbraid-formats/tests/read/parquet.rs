use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeBinaryArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use futures::executor::block_on;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use unbraid_formats::{LogFile, ReadCost, ReadOptions};

use crate::{Rows, open, read, read_splits};

fn write(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn sample(rows: i64) -> (RecordBatch, Rows) {
    let text = |n: i64| (n % 3 > 0).then(|| format!("v{}", n / 2));
    let columns: [(_, ArrayRef); 2] = [
        ("n", Arc::new(Int64Array::from_iter_values(0..rows))),
        ("text", Arc::new(StringArray::from_iter((0..rows).map(text)))),
    ];
    let cells = (0..rows).map(|n| vec![n.to_string(), text(n).unwrap_or_default()]);
    (RecordBatch::try_from_iter(columns).unwrap(), cells.collect())
}

#[test]
fn every_encoding_of_strings_reads_the_same() {
    let (batch, expected) = sample(1000);
    let builder = || WriterProperties::builder().set_max_row_group_row_count(Some(300));
    let falling_back = builder().set_dictionary_page_size_limit(100).set_write_batch_size(10);
    for properties in [builder(), builder().set_dictionary_enabled(false), falling_back] {
        let file = open(&write(&batch, properties)).unwrap();
        assert_eq!(file.splits(1, 1), [0..300, 300..600, 600..900, 900..1000]);
        assert_eq!(read(&file, 1, 64).unwrap()[1..], expected);
    }
}

/// pyarrow gives each row group the whole dictionary of a column, so the last may have many bytes in few rows.
#[test]
fn a_small_row_group_costs_a_few_times_its_bytes_to_read() {
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(1 << 20)]));
    let batch = RecordBatch::try_from_iter([("text", texts)]).unwrap();
    let cost = open(&write(&batch, WriterProperties::builder())).unwrap().read_cost(&|_| true);
    let least = cost.fixed + ReadCost::MIN_BATCH_ROWS * cost.per_row;
    assert!((4 << 20..10 << 20).contains(&least), "{cost:?}");
}

#[test]
fn one_large_row_group_is_cut_for_several_readers() {
    let (batch, expected) = sample(140_000);
    let file = open(&write(&batch, WriterProperties::builder())).unwrap();
    let splits = file.splits(1, 2);
    assert_eq!(splits, [0..70_000, 70_000..140_000]);
    assert!(
        read_splits(&file, splits, 50_000, unbraid_formats::ColumnRequest::Value).unwrap()
            == expected
    );
}

#[test]
fn a_uuid_reads_as_people_write_it() {
    let uuid = [("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())];
    let field = Field::new("id", DataType::FixedSizeBinary(16), false).with_metadata(uuid.into());
    let ids = FixedSizeBinaryArray::try_from_iter([b"0123456789abcdef"].into_iter()).unwrap();
    let batch =
        RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(ids)]).unwrap();
    let file = open(&write(&batch, WriterProperties::builder())).unwrap();
    assert_eq!(read(&file, 1, 1).unwrap()[1], ["30313233-3435-3637-3839-616263646566"]);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let bytes = write(&sample(20).0, WriterProperties::builder());
    for length in 4..bytes.len() {
        let error = open(&bytes[..length]).unwrap_err().to_string();
        assert_eq!(error, "log: the Parquet file is truncated: its footer is missing", "{length}");
    }
}

#[test]
fn damage_anywhere_gives_rows_or_an_error_that_names_the_file() {
    let bytes = write(&sample(20).0, WriterProperties::builder());
    let mut refused = 0;
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x15;
        if let Err(error) = open(&damaged).and_then(|file| read(&file, 1 << 20, 100)) {
            assert_eq!(error.file, "log");
            refused += 1;
        }
    }
    assert!(refused > 100, "only {refused} were refused");
}

#[test]
fn a_file_that_changed_is_not_read() {
    let bytes = write(&sample(20).0, WriterProperties::builder());
    let (store, path) = (Arc::new(InMemory::new()), "log".into());
    block_on(store.put(&path, bytes.clone().into())).unwrap();
    let file =
        block_on(LogFile::open(store.clone(), &path, "log", &ReadOptions::default())).unwrap();
    block_on(store.put(&path, bytes.into())).unwrap();
    assert_eq!(
        read(&file, 1, 1).unwrap_err().to_string(),
        "log: the file changed while it was being read"
    );
}
