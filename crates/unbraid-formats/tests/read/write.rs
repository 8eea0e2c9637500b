//! What is written is read back.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, RecordBatch, StringArray, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::Schema;
use futures::executor::block_on;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use unbraid_formats::text::{Kind, TextColumn, text_type};
use unbraid_formats::write::{EventKey, Output, OutputFormat};
use unbraid_formats::{ColumnRequest, Location, ReadOptions};

use crate::{seeded, unpacked};

type Cell = Option<Vec<String>>;

fn batch(columns: &[TextColumn], rows: &[Vec<Cell>]) -> RecordBatch {
    let array = |(at, column): (usize, &TextColumn)| {
        let cells = rows.iter().map(|row| row[at].as_ref());
        let plain: ArrayRef = if column.is_list {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(cells.map(|cell| cell.map(|items| items.iter().map(Some))));
            Arc::new(lists.finish())
        } else {
            Arc::new(StringArray::from_iter(cells.map(|cell| cell?.first())))
        };
        cast(&plain, &text_type(column.is_list)).unwrap()
    };
    let schema = Schema::new(columns.iter().map(TextColumn::field).collect::<Vec<_>>());
    RecordBatch::try_new(Arc::new(schema), columns.iter().enumerate().map(array).collect()).unwrap()
}

/// Writes three rows to a part. In XES, row n is in the case n % 2.
fn written(output: &Output, columns: &[TextColumn], rows: &[Vec<Cell>]) -> Vec<u8> {
    let (folder, mut parts, mut file) = (tempfile::tempdir().unwrap(), Vec::new(), Vec::new());
    for (first, rows) in (0..).step_by(3).zip(rows.chunks(3)) {
        let keys: Vec<_> =
            (first..).zip(rows).map(|(n, _)| EventKey::new(n % 2, None, n, false)).collect();
        let path = folder.path().join(first.to_string());
        std::fs::write(&path, output.part(&batch(columns, rows), &keys).unwrap().bytes).unwrap();
        parts.push(Location::parse(&path).unwrap());
    }
    block_on(output.join(batch(columns, &[]).schema(), &parts, &mut file)).unwrap();
    file
}

fn one_column(output: &Output, kind: Kind, name: &str, cells: &[&str]) -> String {
    let rows: Vec<_> = cells.iter().map(|cell| vec![Some(vec![cell.to_string()])]).collect();
    String::from_utf8(written(output, &[TextColumn { kind, ..TextColumn::plain(name) }], &rows))
        .unwrap()
}

#[test]
fn a_formula_gets_an_apostrophe_unless_exact_cells_are_asked_for() {
    let (mut output, cells) = (
        Output::new(OutputFormat::Delimited(b',')),
        ["=1+1", " @x", "-1.5", "-x", "+1-1", "\tx", "a=b"],
    );
    let guarded = one_column(&output, Kind::Text, "=n", &cells);
    assert_eq!(guarded, "'=n\n'=1+1\n' @x\n-1.5\n'-x\n'+1-1\n'\tx\na=b\n");
    output.spreadsheet_safe = false;
    assert_eq!(
        one_column(&output, Kind::Text, "=n", &cells),
        "=n\n=1+1\n @x\n-1.5\n-x\n+1-1\n\tx\na=b\n"
    );
}

#[test]
fn a_value_that_is_not_of_its_kind_is_a_string() {
    let json = one_column(
        &Output::new(OutputFormat::JsonLines),
        Kind::Float,
        "n",
        &["1e3", "007", "NaN", "1,2"],
    );
    assert_eq!(json, "{\"n\":1e3}\n{\"n\":\"007\"}\n{\"n\":\"NaN\"}\n{\"n\":\"1,2\"}\n");
    let xes = one_column(
        &Output::new(OutputFormat::Xes),
        Kind::Time,
        "t",
        &["2964-01-02 03:04", "so\u{1}on"],
    );
    assert!(xes.contains(r#"<date key="t" value="2964-01-02T03:04:00.000+00:00"/>"#), "{xes}");
    assert!(xes.contains("<string key=\"t\" value=\"so\u{fffd}on\"/>"), "{xes}");
}

/// A run is read a megabyte at a time, and counts its tags and its bytes in one byte up to 127.
#[test]
fn wide_and_long_events_are_whole_in_xes() {
    let columns = Vec::from_iter((0..70).map(|at| TextColumn::plain(format!("c{at}"))));
    let lengths = [1, 123, 124, 700_000, 5, 700_000, 700_000, 3 << 20, 2];
    let cell =
        |at: usize, length| Some(vec!["x".repeat(if at.is_multiple_of(69) { length } else { at })]);
    let rows = lengths.map(|length| Vec::from_iter((0..70).map(|at| cell(at, length))));
    let file = written(&Output::new(OutputFormat::Xes), &columns, &rows);
    let events = unpacked(&file, &ReadOptions::default(), ColumnRequest::Written).unwrap().events;
    assert_eq!(events.len(), rows.len());
    for (cells, row) in events.iter().zip([0, 2, 4, 6, 8, 1, 3, 5, 7]) {
        let expected = columns
            .iter()
            .zip(&rows[row])
            .map(|(column, cell)| (&column.name, &cell.as_ref().unwrap()[0]));
        assert!(cells[1..].iter().map(|(name, text)| (name, text)).eq(expected), "{row}");
    }
}

#[test]
fn a_run_that_is_cut_short_is_an_error() {
    let (output, folder) = (Output::new(OutputFormat::Xes), tempfile::tempdir().unwrap());
    let (path, rows) = (
        folder.path().join("run"),
        batch(&[TextColumn::plain("a")], &[vec![Some(vec!["b".into()])]]),
    );
    let run = output.part(&rows, &[EventKey::new(0, None, 0, false)]).unwrap().bytes;
    for length in [0, 9, run.len() - 10, run.len() - 1] {
        std::fs::write(&path, &run[..length]).unwrap();
        let parts = [Location::parse(&path).unwrap()];
        assert!(block_on(output.join(rows.schema(), &parts, &mut Vec::new())).is_err(), "{length}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_writer_round_trips(
        name in select(&["o.csv", "o.tsv.gz", "o.jsonl", "o.parquet", "o.xes", "o.xes.gz"][..]),
        heading in "h[a<&\"',; é]{0,4}h",
        rows in vec(vec(option::of(vec("[a0é💶<>&\"',;\\\\=\t\r\n ]{1,6}", 1..3)), 2), 1..10),
    ) {
        let output = Output { spreadsheet_safe: false, ..Output::for_file(name.as_ref()).unwrap() };
        let has_lists = !matches!(output.format, OutputFormat::Delimited(_));
        let columns = [TextColumn::plain("n"), TextColumn::plain(heading), TextColumn { is_list: has_lists, ..TextColumn::plain("l") }];
        let numbered = |(n, row): (usize, Vec<Cell>)| [vec![Some(vec![n.to_string()])], row].concat();
        let mut rows: Vec<_> = rows.into_iter().enumerate().map(numbered).collect();
        let file = written(&output, &columns, &rows);
        let mut events = unpacked(&file, &ReadOptions::default(), ColumnRequest::Written).unwrap().events;

        if output.format == OutputFormat::Xes {
            rows.sort_by_key(|row| row[0].as_ref().unwrap()[0].parse::<u32>().unwrap() % 2);
            events.iter_mut().for_each(|cells| assert_eq!(cells.remove(0).0, "case:concept:name"));
        }
        let cell = |(column, cell): (&TextColumn, Cell)| {
            Some((column.name.clone(), if column.is_list { format!("[{}]", cell?.join(", ")) } else { cell?.remove(0) }))
        };
        let mut expected: Vec<Vec<_>> = rows.into_iter().map(|row| columns.iter().zip(row).filter_map(cell).collect()).collect();
        events.iter_mut().chain(&mut expected).for_each(|cells| cells.sort());
        prop_assert_eq!(events, expected);
    }
}
