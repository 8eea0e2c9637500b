//! Files from systems that do not agree on their times and activities.

use crate::label::{label, last_column, values};
use crate::scratch::Scratch;

#[test]
fn files_may_name_their_time_and_activity_differently() {
    let shop = "activity,time,id\nopen,2020-01-01T10:00:00Z,7\nclose,2020-01-01T12:00:00Z,7\n";
    let bank = r#"{"type": "pay", "booked": "2020-01-01T11:00:00Z", "id": 7}"#;
    let scratch = Scratch::with(&[("shop.csv", shop), ("bank.jsonl", bank)]);
    let (xes, output) = label(&scratch, "o.xes", "shop.csv bank.jsonl --rule id");
    assert!(values(&xes, "concept:name").ends_with("case-0 open pay close"), "{xes}");
    assert!(!output.stderr.contains("warning"), "{output:?}");

    // A flag for the time of one file leaves those of the others.
    scratch.write("post.csv", "step,sent,id\nsend,01/02/2020 10:00,7\n");
    let all = "shop.csv bank.jsonl post.csv --rule id --time time";
    assert!(scratch.fails(2, &format!("label {all} --out o.xes")).contains("--time-format dmy or"));
    let (xes, _) = label(&scratch, "o.xes", &format!("{all} --time-format mdy"));
    let times = values(&xes, "time:timestamp").replace(":00:00.000+00:00", "");
    assert!(times.ends_with("2020-01-01T10 2020-01-01T11 2020-01-01T12 2020-01-02T10"), "{xes}");

    // The payment closes the gap.
    let flags = "shop.csv bank.jsonl --rule id --max-gap 90m";
    assert_eq!(last_column(&label(&scratch, "o.csv", flags).0), "case-0 case-0 case-0");
    assert_eq!(scratch.json(&format!("evaluate {flags} --truth id"))["rules"][0]["f1"], 1.0);
}

#[test]
fn only_a_file_with_no_activity_gives_its_name() {
    let scratch = Scratch::with(&[("a.csv", "activity,id\nopen,7\n,7\n"), ("b.csv", "id\n7\n")]);
    let (xes, output) = label(&scratch, "o.xes", "a.csv b.csv --rule id --activity activity");
    assert!(values(&xes, "concept:name").ends_with("case-0 open b.csv"), "{xes}");
    assert!(output.stderr.contains("1 events have no activity"), "{output:?}");
}

#[test]
fn a_type_stands_in_only_where_there_is_no_activity() {
    let shop = "activity,type,id\nopen,gold,7\n,gold,7\n";
    let scratch =
        Scratch::with(&[("shop.csv", shop), ("net.jsonl", r#"{"type": "late", "id": 7}"#)]);
    let (xes, _) = label(&scratch, "o.xes", "shop.csv net.jsonl --rule id");
    assert!(values(&xes, "concept:name").ends_with("case-0 open late"), "{xes}");
}

#[test]
fn a_due_date_does_not_stand_in_for_the_time() {
    let scratch =
        Scratch::with(&[("a.csv", "time,id\n2025-03-01,7\n"), ("b.csv", "due,id\n2030-01-01,7\n")]);
    let (xes, output) = label(&scratch, "o.xes", "a.csv b.csv --rule id --time time");
    assert!(!values(&xes, "time:timestamp").contains("2030"), "{xes}");
    assert!(output.stderr.contains("have no time"), "{output:?}");
}

/// All have the column `time`. The first event of each is on the first of March.
fn with_formats() -> Scratch {
    let log = |times: &[&str]| format!("time,id\n{},7\n", times.join(",7\n"));
    Scratch::with(&[
        ("iso.csv", &log(&["2025-03-01T01:00:00Z"])),
        ("uk.csv", &log(&["01/03/2025 02:00", "02/03/2025 02:00", "25/03/2025 02:00"])),
        ("us.csv", &log(&["03/01/2025 03:00", "03/02/2025 03:00", "03/13/2025 03:00"])),
        ("epoch.csv", &log(&["1740801600"])),
        ("either.csv", &log(&["01/03/2025 05:00"])),
    ])
}

#[test]
fn each_file_may_write_one_column_of_times_in_its_own_format() {
    let scratch = with_formats();
    for (files, days_and_hours) in [
        ("iso.csv uk.csv us.csv epoch.csv", "01T01 01T02 01T03 01T04 02T02 02T03 13T03 25T02"),
        // The dates of one file settle those of another, where no file disagrees.
        ("either.csv uk.csv", "01T02 01T05 02T02 25T02"),
        ("iso.csv us.csv either.csv --time-format dmy", "01T01 01T03 01T05 02T03 13T03"),
    ] {
        let (xes, output) = label(&scratch, "o.xes", &format!("{files} --rule id"));
        let times = values(&xes, "time:timestamp").replace(":00:00.000+00:00", "");
        assert!(times.replace("2025-03-", "").ends_with(days_and_hours), "{files}: {times}");
        assert!(!output.stderr.contains("failed"), "{output:?}");

        let index = format!("index {files} --rule id --into '{files}.index'");
        if !files.starts_with("either") {
            assert_eq!(scratch.json(&index)["warnings"].to_string(), "[]");
        }
    }
    let gaps = scratch.json("label iso.csv us.csv uk.csv --rule id --max-gap 2h --out o.csv");
    assert_eq!(gaps["cases"], 4);
    assert_eq!(scratch.json("discover iso.csv uk.csv us.csv")["time"].to_string(), "[\"time\"]");
}

#[test]
fn a_format_that_is_open_or_fits_no_file_stops_the_run() {
    let scratch = with_formats();
    for (flags, cause) in [
        ("uk.csv us.csv either.csv", "give --time-format dmy or --time-format mdy"),
        ("iso.csv uk.csv --time-format %Y.%j", "%Y.%j does not fit the times of any file"),
    ] {
        let error = scratch.fails(2, &format!("label {flags} --rule id --out o.xes"));
        assert!(error.contains(cause), "{error}");
    }
}
