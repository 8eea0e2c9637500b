use csv::{QuoteStyle, Terminator};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use unbraid_formats::{MAX_COLUMNS, ReadOptions};

use crate::{open, open_with, read, seeded};

/// A file's rows as `a|b/1|2`, or its error. Any split size must give the same.
fn shown(bytes: impl AsRef<[u8]>) -> String {
    let show = |split_bytes| match open(bytes.as_ref()).and_then(|file| read(&file, split_bytes, 2))
    {
        Ok(rows) => rows.iter().map(|row| row.join("|")).collect::<Vec<_>>().join("/"),
        Err(error) => error.to_string(),
    };
    let whole = show(1 << 20);
    [1, 3, 7].into_iter().for_each(|split_bytes| assert_eq!(show(split_bytes), whole));
    whole
}

#[test]
fn files_as_people_save_them() {
    let clean = "id,név\n1,é\n2,\n";
    let forms: [&[u8]; 14] = [
        "\u{feff}id,név\n1,é\n\u{feff}id,név\r\n2,\nid,név".as_bytes(),
        clean.as_bytes(),
        "id;név\r\n1;é\r\n2;\r\n".as_bytes(),
        "id\tnév\r1\té\r2\t\r".as_bytes(),
        "id|név\n1|é\n2|".as_bytes(),
        "\u{feff}id,név\n1,é\n2,\n".as_bytes(),
        "sep=^\r\nid^név\r\n1^é\r\n2^\r\n".as_bytes(),
        "\"id\",\"név\"\n\"1\", \"é\" \n\"2\",\"\"\n".as_bytes(),
        "\n \nid , név\n\n1,é\r\n\r\n2,\n\n".as_bytes(),
        "Orders\nid,név\n1,é\n2,\n".as_bytes(),
        "Orders;\n;\nid;név\n1;é\n2;\n".as_bytes(),
        "Orders, March\n\nid;név\n1;é\n2;\n".as_bytes(),
        "id,név\n1,é\n2\n".as_bytes(),
        "id,név\n1,é,\n2,,\n".as_bytes(),
    ];
    for form in forms {
        assert_eq!(shown(form), "id|név/1|é/2|", "{:?}", String::from_utf8_lossy(form));
    }
}

#[test]
fn decimal_commas_do_not_separate() {
    assert_eq!(shown("id;cost\n1;2,50\n2;3,75\n"), "id|cost/1|2,50/2|3,75");
}

#[test]
fn a_preamble_of_several_cells_is_skipped_and_noted() {
    let text = "Report,Orders\nDate,2026\n\na,b,c\n1,2,3\n";
    assert_eq!(shown(text), "a|b|c/1|2|3");
    assert!(open(text.as_bytes()).unwrap().notes()[0].starts_with("took line 4 as the header"));
}

#[test]
fn labels_over_groups_of_names_are_skipped_but_missing_names_are_not() {
    assert_eq!(shown("Order,,Payment,\na,b,c,d\n1,2,3,4\n"), "a|b|c|d/1|2|3|4");
    assert_eq!(shown("a,,c,\n1,x,y,z\n"), "a|column_2|c|column_4/1|x|y|z");
    assert_eq!(shown("id,,\n1,2,3\n"), "id|column_2|column_3/1|2|3");
}

#[test]
fn a_first_row_with_a_time_is_no_header() {
    assert_eq!(shown("a,2020-01-01 10:00\nb,\n"), "column_1|column_2/a|2020-01-01 10:00/b|");
    assert!(open(b"a,7\nb,8\n").unwrap().notes()[0].contains("though it holds a number"));
    let mut options = ReadOptions::default();
    options.header_line = Some(0);
    assert_eq!(read(&open_with(b"a,7\n", &options).unwrap(), 1, 1).unwrap()[1], ["a", "7"]);
}

#[test]
fn rows_of_units_and_totals_are_noted() {
    let notes = |first: &str, last: &str| {
        let text = format!("a,b,c\n{first}\n{}{last}\r\n\n", "x,y,1\n".repeat(10_000));
        open(text.as_bytes()).unwrap().notes().join("/")
    };
    assert!(
        notes(",(min),€", "x,y,1").starts_with("its first row, with \"(min)\", looks like units")
    );
    assert!(
        notes("x,y,1", ",Total:,9").starts_with("its last row, with \"Total:\", looks like totals")
    );
    assert!(notes("x,y,1", "(end of the report)").starts_with("its last row"));
    assert_eq!(notes("(none),y,1", "x,y,\"a\nb\""), "");
}

#[test]
fn a_stray_nul_is_text() {
    assert_eq!(shown("a,b\n1,x\0y\n"), "a|b/1|x\0y");
}

#[test]
fn a_row_of_separators_is_blank() {
    assert_eq!(shown("a,b\n,\n ,\"\",\n1,\n, \n,2\n,"), "a|b/1|/|2");
}

#[test]
fn quotes_that_do_not_enclose_a_cell_are_text() {
    assert_eq!(shown("a\tb\n5\" disk\t\"Big\" deal\n"), "a|b/5\" disk|\"Big\" deal");
}

#[test]
fn a_column_may_be_called_par1() {
    assert_eq!(shown("PAR1,b\n1,2\n"), "PAR1|b/1|2");
}

#[test]
fn options_override_guesses() {
    let mut options = ReadOptions::default();
    (options.separator, options.header_line) = (Some(b' '), Some(2));
    let file = open_with(b"x y\na b,c\n1 2,3\n", &options).unwrap();
    assert_eq!(read(&file, 100, 100).unwrap(), [["a", "b,c"], ["1", "2,3"]]);
    options.header_line = Some(9);
    assert!(open_with(b"a b\n", &options).unwrap_err().to_string().contains("line 9"));
}

#[test]
fn the_first_flaw_is_reported_with_its_line() {
    for (text, message) in [
        ("", "log: the file is empty"),
        ("\u{feff} \r\n", "log: the file is empty"),
        (
            "a,b\n1,\"x\ny\"\n\n1,2,3\n1,2,3,4\n",
            "log, line 5: the row has 3 cells but the header has 2",
        ),
        ("a,b\n1,2\n1,2,\n", "log, line 3: the row has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "log, line 2: the row has 3 cells"),
        ("a,b,c\n1,2,3\n4,5", "log, line 3: the file looks truncated"),
        ("a,b\n1,2\n3,\"four\nfive\n", "log, line 3: a quoted cell is never closed"),
        ("a,\"b\n1,2\n", "log, line 1: a quoted cell is never closed"),
        ("a,b\n1,\"5 inch\n2,\"6 inch\n", "log, line 2: a stray double quote"),
        ("{\"a\": 1, \"b\": 2}\n", "log: it cannot be read in splits"),
        ("\x01\x02\x00\x03", "log: this is binary data"),
    ] {
        let shown = shown(text);
        assert!(shown.starts_with(message), "{text:?} gave {shown:?}");
    }
}

#[test]
fn columns_are_limited() {
    let header = |columns| (0..columns).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",");
    assert_eq!(open(header(MAX_COLUMNS).as_bytes()).unwrap().columns().len(), MAX_COLUMNS);
    let error = open(header(MAX_COLUMNS + 1).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "log: 20001 columns are more than the limit of 20000");
}

#[test]
fn a_row_may_be_longer_than_a_split_and_the_sample() {
    let cell = "x".repeat(300_000);
    let file = open(format!("a,b\n1,{cell}\n2,y\n").as_bytes()).unwrap();
    assert_eq!(read(&file, 100_000, 10).unwrap(), [["a", "b"], ["1", &cell], ["2", "y"]]);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn reads_what_the_csv_crate_writes(
        rows in (2..6usize).prop_flat_map(|width| vec(vec("[abé ,;\"\n]{0,5}|x{60,70}", width), 1..30)),
        separator in select(&b",;\t|"[..]),
        terminator in select(&[Terminator::CRLF, Terminator::Any(b'\n')][..]),
        quoting in select(&[QuoteStyle::Necessary, QuoteStyle::Always][..]),
        split_bytes in 1..200u64,
        batch_rows in 1..10usize,
    ) {
        let header = (0..rows[0].len()).map(|n| format!("c{n}")).collect();
        let mut rows = [vec![header], rows].concat();
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .terminator(terminator)
            .quote_style(quoting)
            .from_writer(Vec::new());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        prop_assert_eq!(read(&open(text.as_bytes()).unwrap(), split_bytes, batch_rows).unwrap(), rows);
    }
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn any_text_reads_the_same_in_any_splits(bytes in vec(select(&b"ab ,,;\t\"\r\n\n\xc3\xa9"[..]), 0..40)) {
        shown(bytes);
    }
}
