//! The time and the activity are found among decoys, and read as they were meant.

use crate::orders::{START, utc};
use crate::scratch::Scratch;

/// The activity and the time of each event of a log, and what was said about it. `/` ends a row.
fn mined(log: &str, flags: &str) -> (String, String) {
    let scratch = Scratch::with(&[("log.csv", &(log.replace(" / ", "\n") + "\n"))]);
    let said = scratch.ok(&format!("label log.csv --rule id --pm4py --out o.csv {flags}")).stderr;
    let event = |line: &str| line.split(',').skip(1).take(2).collect::<Vec<_>>().join(" ");
    let written = std::fs::read_to_string(scratch.path("o.csv")).unwrap();
    let events: Vec<_> = written.lines().skip(1).map(event).collect();
    (events.join(", ").replace(".000000", "").replace("+00:00", ""), said)
}

#[test]
fn decoys_are_passed_over() {
    for log in [
        "id,step,posting_date / 1500000000,a,2020-03-26 / 1500000001,b,2020-03-26",
        "id,order_no,step,day / 1,1500000000,a,2020-03-26 / 1,1500000001,b,2020-03-26",
        "id,birth_date,step,event_date / 1,1970-01-02,a,2020-03-26 / 2,1980-03-04,b,2020-03-26",
        "id,due,step,timestamp / 1,2021-01-02 10:00,a,2020-03-26 / 2,2021-03-04 11:00,b,2020-03-26",
        "id,transaction_type,event,time / 1,x,a,2020-03-26 / 1,y,b,2020-03-26",
        "id,activity_instance_id,task,time / 1,101,a,2020-03-26 / 1,102,b,2020-03-26",
        "id,user,what,when / 1,u1,a,2020-03-26 / 1,u2,b,2020-03-26",
    ] {
        assert_eq!(mined(log, "").0, "a 2020-03-26T00:00:00, b 2020-03-26T00:00:00", "{log}");
    }
}

#[test]
fn times_are_read_as_they_were_meant() {
    for (columns, flags, time, note) in [
        (
            "date,user,time / 1,a,2020-03-26,u1,9:30",
            "",
            "2020-03-26T09:30:00",
            "\"date\" and \"time\"",
        ),
        ("date,time / 1,a,2020-03-26,0930", "", "2020-03-26T09:30:00", "as hours and minutes"),
        ("time / 1,a,Mar 26 08:12:57", "", "2000-03-26T08:12:57", "have no year"),
        ("time / 1,a,2020-03-26 10:00 CET", "--order id", "2020-03-26T09:00:00", "as the time"),
        ("time / 1,a,43916.5", "", "2020-03-26T12:00:00", "as Excel's days"),
        ("time / 1,a,20-03-26", "--time-format ymd", "2020-03-26T00:00:00", "as UTC"),
        (
            "time / 1,a,\"26 10:00:01,9\"",
            "--time-format '%d %T,%f'",
            "2000-01-26T10:00:01.900000",
            "as UTC",
        ),
    ] {
        let (events, said) = mined(&format!("id,step,{columns}"), flags);
        assert_eq!(events, format!("a {time}"));
        assert!(said.contains(note), "{said}");
    }
}

#[test]
fn times_of_day_with_and_without_a_colon() {
    let (events, _) = mined("id,step,date,time / 1,a,2020-03-26,8:12 / 1,b,2020-03-26,930", "");
    assert_eq!(events, "a 2020-03-26T08:12:00, b 2020-03-26T09:30:00");
}

#[test]
fn a_time_that_cannot_be_settled_stops_the_run() {
    for (time, code, message) in [
        ("20-03-26", 2, "--time-format ymd or --time-format dmy"),
        ("10:00 IST", 1, "cannot read times"),
    ] {
        let scratch = Scratch::with(&[("log.csv", &format!("id,time\n1,{time}\n"))]);
        assert!(scratch.fails(code, "label log.csv --rule id --out o.xes").contains(message));
    }
}

#[test]
fn events_with_no_time_or_activity_are_counted() {
    let (_, said) =
        mined("id,activity,time / 1,a,2020-03-26 / 1,,2020-03-27 / 1,, / 1,b,2020-03-28", "");
    assert!(
        said.contains("warning: 1 of 4 events have no time")
            && said.contains("warning: 2 events have no activity"),
        "{said}"
    );
}

#[test]
fn blank_times_do_not_make_a_case_of_two_counters() {
    let side = |step: &'static str, start: i64, pace: i64| {
        // Each is late by itself. Equal delays at equal numbers would show a link.
        (0..1000).map(move |id| (start + id * pace + (id + pace).pow(3) % 7919 % 50, id, step))
    };
    let mut rows = Vec::from_iter(side("open", START, 600).chain(side("pay", START + 3000, 610)));
    rows.sort_unstable();
    let row = |(at, (time, id, step)): (usize, (i64, i64, &str))| {
        format!(
            "{id},{step},{}\n",
            if at % 23 == 5 { String::new() } else { utc(time).to_string() }
        )
    };
    let log = String::from_iter(rows.into_iter().enumerate().map(row));
    let scratch = Scratch::with(&[("log.csv", &format!("id,activity,time\n{log}"))]);
    assert_eq!(scratch.json("discover log.csv")["verdict"], "thin");
}
