//! Files that write their times in different ways. `label`, `index` and `net run` must agree on them.

use std::collections::BTreeSet;

use crate::label::{label, values};
use crate::scratch::Scratch;

const NET: &str = "CREATE INPUT seen(id TEXT); CREATE OUTPUT again(id TEXT);
                   CREATE TRANSITION pass TAKE seen s EMIT again(s.id);";

/// The first event of each is on the first of March.
fn files() -> Scratch {
    let log = |header: &str, times: &[&str]| format!("{header},id\n{},7\n", times.join(",7\n"));
    let time = |times: &[&str]| log("time", times);
    Scratch::with(&[
        ("copy.net", NET),
        ("iso.csv", &time(&["2025-03-01T01:00:00Z"])),
        ("uk.csv", &time(&["01/03/2025 02:00", "02/03/2025 02:00", "25/03/2025 02:00"])),
        ("us.csv", &time(&["03/01/2025 03:00", "03/02/2025 03:00", "03/13/2025 03:00"])),
        ("epoch.csv", &time(&["1740801600"])),
        ("either.csv", &time(&["01/03/2025 05:00"])),
        ("ms.csv", &time(&["1740808800000"])),
        ("excel.csv", &time(&["45717.375"])),
        ("dots.csv", &time(&["01.03.2025 07:00"])),
        ("uk/01.csv", &time(&["01/03/2025 10:00"])),
        ("uk/14.csv", &time(&["14/03/2025 10:00"])),
        ("us/01.csv", &time(&["03/01/2025 11:00"])),
        ("us/14.csv", &time(&["03/14/2025 11:00"])),
        ("colons.csv", &log("date,time", &["2025-03-01,12:00:00"])),
        ("hhmm.csv", &log("date,time", &["2025-03-01,1300"])),
        ("short/a.csv", &log("date,time", &["250301,160000"])),
        ("short/b.csv", &log("date,time", &["250302,160000"])),
        ("hhmmss.csv", &log("date,time", &["2025-03-01,140000"])),
        (
            "us.jsonl",
            "{\"time\":\"03/01/2025 15:00\",\"id\":7}\n{\"time\":\"03/15/2025 15:00\",\"id\":7}\n",
        ),
    ])
}

/// Those of all whole hours of March 2025 in a text.
fn days_and_hours(text: &str) -> String {
    let times = text.split("2025-03-").filter(|it| it.get(5..11) == Some(":00:00"));
    Vec::from_iter(times.map(|time| &time[..5]).collect::<BTreeSet<_>>()).join(" ")
}

#[test]
fn each_file_may_write_its_times_in_its_own_way() {
    let scratch = files();
    for (at, (files, expected)) in [
        ("iso.csv uk.csv us.csv epoch.csv", "01T01 01T02 01T03 01T04 02T02 02T03 13T03 25T02"),
        // The dates of one file settle those of another, and those of its folder come first.
        ("either.csv uk.csv", "01T02 01T05 02T02 25T02"),
        ("either.csv iso.csv uk.csv", "01T01 01T02 01T05 02T02 25T02"),
        ("uk us", "01T10 01T11 14T10 14T11"),
        ("dots.csv us", "01T07 01T11 14T11"),
        // A flag is for the files that it fits.
        (
            "uk.csv us.csv us.jsonl --time-format dmy",
            "01T02 01T03 01T15 02T02 02T03 13T03 15T15 25T02",
        ),
        ("epoch.csv ms.csv --time-format ms", "01T04 01T06"),
        ("uk --time-format '%d/%m/%Y %H:%M'", "01T10 14T10"),
        ("ms.csv epoch.csv", "01T04 01T06"),
        ("iso.csv excel.csv epoch.csv", "01T01 01T04 01T09"),
        ("colons.csv hhmm.csv hhmmss.csv", "01T12 01T13 01T14"),
        ("short --time-format '%y%m%d %H%M%S'", "01T16 02T16"),
        ("short --time date,time --time-format '%y%m%d %H%M%S'", "01T16 02T16"),
        ("colons.csv iso.csv", "01T01 01T12"),
        ("iso.csv colons.csv", "01T01 01T12"),
        ("iso.csv hhmm.csv hhmmss.csv", "01T01 01T13 01T14"),
        ("iso.csv hhmm.csv --time date,time", "01T01 01T13"),
    ]
    .into_iter()
    .enumerate()
    {
        let (xes, output) = label(&scratch, "o.xes", &format!("{files} --rule id"));
        assert_eq!(days_and_hours(&values(&xes, "time:timestamp")), expected, "label {files}");
        assert!(!output.stderr.contains("failed"), "{output:?}");

        let summary = scratch.json(&format!("index {files} --rule id --into index{at}"));
        assert_eq!(summary["warnings"].to_string(), "[]", "index {files}");
        let hits = scratch.json(&format!("search index{at} id:7 --rank 1 --limit 20"));
        assert_eq!(days_and_hours(&hits.to_string()), expected, "index {files}");

        let copies = scratch.ok(&format!("net run copy.net --input {files}"));
        assert_eq!(days_and_hours(&copies.stdout), expected, "net run {files}");
    }
    let gaps = scratch.json("label iso.csv us.csv uk.csv --rule id --max-gap 2h --out o.csv");
    assert_eq!(gaps["cases"], 4);
    assert_eq!(scratch.json("discover iso.csv uk.csv us.csv")["time"].to_string(), "[\"time\"]");
}

#[test]
fn a_format_that_other_files_contradict_is_obeyed_with_a_warning() {
    let (scratch, files) = (files(), "us.csv either.csv uk/01.csv --time-format dmy");
    let (xes, labelled) = label(&scratch, "o.xes", &format!("{files} --rule id"));
    assert_eq!(days_and_hours(&values(&xes, "time:timestamp")), "01T03 01T05 01T10 02T03 13T03");
    let others = ["index --rule id --into i", "net run copy.net --input"];
    for output in others.map(|it| scratch.ok(&format!("{it} {files}"))).iter().chain([&labelled]) {
        let warnings = output.stderr.matches("other files have them with the month first");
        assert_eq!(warnings.count(), 1, "{output:?}");
    }
}

#[test]
fn a_format_that_is_open_or_fits_no_file_stops_the_run() {
    let scratch = files();
    for (flags, cause) in [
        ("uk.csv us.csv either.csv", "\"time\" of either.csv, the order of day, month and year"),
        ("dots.csv either.csv", "give --time-format dmy or --time-format mdy"),
        ("iso.csv uk.csv --time-format %Y.%j", "%Y.%j does not fit the times of any file"),
    ] {
        let error = scratch.fails(2, &format!("label {flags} --rule id --out o.xes"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_time_in_several_formats_is_preferred_to_a_date_in_one() {
    let log = |time| format!("time,order_date,id\n{time},2024-12-24,7\n");
    let [a, b, c] = ["2025-03-01T01:00:00Z", "25/03/2025 02:00", "1740801600"].map(log);
    let scratch = Scratch::with(&[("a.csv", &a), ("b.csv", &b), ("c.csv", &c)]);
    let (xes, _) = label(&scratch, "o.xes", "a.csv b.csv c.csv --rule id");
    assert_eq!(days_and_hours(&values(&xes, "time:timestamp")), "01T01 01T04 25T02");
}

#[test]
fn a_net_guesses_in_files_that_lack_the_column_of_a_flag() {
    let scratch = files();
    scratch.write("ops.csv", "op,at,id\nseen,2025-03-01T20:00:00Z,7\n");
    let run = "net run copy.net --input iso.csv ops.csv";
    let copies = scratch.ok(&format!("{run} --activity op --time at"));
    assert_eq!(days_and_hours(&copies.stdout), "01T01 01T20");
    scratch.write("typed.jsonl", "{\"type\":\"seen\",\"time\":\"2025-03-01T21:00:00Z\",\"id\":7}\n{\"type\":\"other\",\"time\":\"2025-03-01T22:00:00Z\",\"id\":7}\n");
    let copies = scratch.ok(&format!("{run} typed.jsonl --activity op"));
    assert_eq!(days_and_hours(&copies.stdout), "01T01 01T20 01T21");
    for flag in ["--activity", "--time"] {
        assert!(scratch.fails(2, &format!("{run} {flag} typo")).contains("no column \"typo\""));
    }
}

#[test]
fn bad_times_in_one_file_spoil_no_others() {
    let scratch = files();
    scratch.write("uk/04.csv", "time,id\n#VALUE!,7\n04/03/2025 10:00,7\n04/03/2025 11:00,7\n");
    scratch.write("uk/15.csv", "time,id\n,7\n");
    scratch.write("uk/16.csv", "time,id\n0,7\n");
    let (xes, _) = label(&scratch, "o.xes", "uk --rule id");
    scratch.ok("index uk --rule id --into index");
    let hits = scratch.json("search index id:7 --rank 1").to_string();
    let copies = scratch.ok("net run copy.net --input uk").stdout;
    for text in [xes, hits, copies] {
        assert_eq!(days_and_hours(&text), "01T10 04T10 04T11 14T10", "{text}");
        assert!(!text.contains("1970-"), "{text}");
    }
}

#[test]
fn times_of_day_with_no_zeros_in_front_keep_their_seconds_after_midnight() {
    let scratch = files();
    scratch.write("hours/00.csv", "date,time,id\n20250301,1230,7\n");
    scratch.write("hours/08.csv", "date,time,id\n20250301,81230,7\n");
    let (xes, _) = label(&scratch, "o.xes", "hours --rule id");
    scratch.ok("index hours --rule id --into once");
    scratch.ok("index hours/08.csv --rule id --into twice");
    scratch.ok("index hours/00.csv --into twice");
    let [once, twice] =
        ["once", "twice"].map(|it| scratch.json(&format!("search {it} id:7")).to_string());
    for text in [xes, once, twice, scratch.ok("net run copy.net --input hours").stdout] {
        assert!(text.contains("01T00:12:30") && text.contains("01T08:12:30"), "{text}");
    }
}

#[test]
fn ambiguous_dates_of_six_digits_need_a_format_which_an_index_keeps() {
    let scratch = files();
    let error = scratch.fails(2, "label short --rule id --out o.xes");
    assert!(error.contains("dates such as \"250301\" cannot be told"), "{error}");
    scratch.write("ticks.csv", "timestamp,wait_time,id\n100000,12,7\n");
    assert!(label(&scratch, "o.xes", "ticks.csv --rule id").0.contains("1970-01-02T03:46:40"));
    scratch.ok("index short/a.csv --rule id --into index --time-format '%y%m%d %H%M%S'");
    scratch.ok("index short/b.csv --into index");
    assert_eq!(days_and_hours(&scratch.json("search index id:7").to_string()), "01T16 02T16");
}

#[test]
fn an_offset_with_seconds_keeps_its_instant_in_xes() {
    let scratch = Scratch::with(&[("log.csv", "time,id\n1971-03-01 12:00:00,7\n")]);
    let (xes, _) = label(&scratch, "o.xes", "log.csv --rule id --timezone Africa/Monrovia");
    assert!(xes.contains("1971-03-01T12:44:30.000+00:00"), "{xes}");
}
