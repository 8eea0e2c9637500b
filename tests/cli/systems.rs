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
    assert!(values(&xes, "concept:name").ends_with("case-0 open b"), "{xes}");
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
