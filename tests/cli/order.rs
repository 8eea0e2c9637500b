//! Times as exports write them, and the order of events that must come of them.

use crate::orders::{
    Event, START, Traces, assert_right, events, events_from, expected, lines, traces, utc,
};
use crate::scratch::Scratch;

const HEADER: &str = "order_id,activity,timestamp\n";
const DAY: i64 = 86_400;

fn with_times(events: &[Event], time: impl Fn(&Event) -> String) -> String {
    lines(HEADER, events, |event| format!("{},{},\"{}\"", event.id(), event.step, time(event)))
}

fn of(text: &str, flags: &str) -> (Traces, String) {
    traces(&Scratch::with(&[("log.csv", text)]), &format!("log.csv {flags}"))
}

fn refusal(code: i32, text: &str, flags: &str) -> String {
    let scratch = Scratch::with(&[("log.csv", text)]);
    let message =
        scratch.fails(code, &format!("label log.csv --rule order_id {flags} --out out.xes"));
    assert!(!scratch.path("out.xes").exists());
    message
}

fn by_day() -> Vec<Event> {
    events().into_iter().map(|event| Event { time: event.time / DAY * DAY, ..event }).collect()
}

#[test]
fn ties_follow_the_way_in_which_a_file_was_turned() {
    let (all, date) = (by_day(), |event: &Event| event.at("%F"));
    let reversed = with_times(&Vec::from_iter(all.iter().rev().cloned()), date);
    let (found, said) = of(&reversed, "");
    assert_eq!(found, expected(&all));
    assert!(said.contains("log.csv has the newest events first"), "{said}");
    assert_ne!(of(&reversed, "--rule order_id --order rows").0, expected(&all));

    // A spreadsheet's sort is stable.
    let mut sorted = all.clone();
    sorted.sort_by_key(|event| -event.time);
    assert_eq!(of(&with_times(&sorted, date), "").0, expected(&all));
}

#[test]
fn the_forms_of_kibana_and_powershell_are_read() {
    for pattern in [
        "%b %-d, %Y @ %T%.3f",
        "/Date(%s000)/",
        "/Date(%s000+0100)/",
        "%F/%T",
        "%A, %B %-d, %Y %-I:%M:%S %p",
    ] {
        assert_right("log.csv", &with_times(&events(), |event| event.at(pattern)));
    }
}

#[test]
fn a_time_of_day_loses_the_day_from_which_its_program_counts() {
    for day in ["1899-12-30", "30.12.1899", "1/1/1900", "1970-01-01"] {
        let line = |event: &Event| {
            format!("{},{},{},{day} {}", event.id(), event.step, event.at("%F"), event.at("%T"))
        };
        assert_right("log.csv", &lines("order_id,activity,Date,Time\n", &events(), line));
    }
}

#[test]
fn a_placeholder_is_no_time() {
    let is_unknown = |event: &Event| event.step == "paid" && event.order.is_multiple_of(2);
    let mut wanted = expected(&events());
    let unknown: Vec<_> =
        events().iter().filter(|event| is_unknown(event)).map(|event| event.time).collect();
    wanted
        .iter_mut()
        .flatten()
        .for_each(|(_, time)| *time = time.filter(|time| !unknown.contains(time)));
    for (pattern, placeholder) in [
        ("%d.%m.%Y %T", "01.01.1753 00:00:00"),
        ("%FT%T", "0001-01-01T00:00:00"),
        ("%F %T", "0000-00-00 00:00:00"),
        ("%F %T", "9999-12-31 23:59:59"),
        ("%F %T", "1970-01-01 00:00:00"),
        ("%F %T", "NULL"),
        ("%s", "0"),
        ("%s000", "-1"),
    ] {
        let text = with_times(&events(), |event| {
            if is_unknown(event) { placeholder.to_owned() } else { event.at(pattern) }
        });
        let (found, said) = of(&text, "");
        assert_eq!(found, wanted, "{placeholder}");
        assert!(said.contains("15 of 120 events have a placeholder"), "{said}");
    }
}

#[test]
fn times_with_no_year_pass_new_year() {
    // From 25 December 1999.
    let all = events_from(946_080_000);
    let text = |events: &[Event]| with_times(events, |event| event.at("%b %e %T"));
    let mut by_order = all.clone();
    by_order.sort_by_key(|event| (event.order * 7) % 30);
    let scratch = Scratch::with(&[
        ("all.csv", &text(&all)),
        ("cases.csv", &text(&by_order)),
        ("a.csv", &text(&all[70..])),
        ("b.csv", &text(&all[..70])),
    ]);
    for files in ["all.csv", "cases.csv", "a.csv b.csv"] {
        assert_eq!(traces(&scratch, files).0, expected(&all), "{files}");
    }
    scratch.ok("index a.csv b.csv --rule order_id --into index");
    assert_eq!(scratch.json("search index created --rank 1 --to 1999-12-31")["total"], 16);

    scratch.write(
        "r.toml",
        "format = 1\n[[time]]\ncolumn = \"timestamp\"\nformat = \"ymd\"\nstart = \"2023-12-01\"\n",
    );
    assert_eq!(
        traces(&scratch, "all.csv --recipe r.toml").0,
        expected(&events_from(1_703_462_400))
    );
}

#[test]
fn a_long_silence_is_no_new_year_and_two_years_are_refused() {
    let spread = |days: i64| {
        Vec::from_iter(events_from(947_000_000).into_iter().map(|event| Event {
            time: event.time + days * DAY * (event.order as i64 / 6),
            ..event
        }))
    };
    let text = |mut events: Vec<Event>| {
        events.sort_by_key(|event| event.time);
        with_times(&events, |event| event.at("%b %e %T"))
    };
    assert_eq!(of(&text(spread(80)), "").0, expected(&spread(80)));
    assert!(refusal(1, &text(spread(120)), "").contains("have no year, and they repeat"));
}

#[test]
fn times_with_no_date_pass_midnight() {
    // From 23:00 on 1 January 2000.
    let all: Vec<_> = events()
        .into_iter()
        .map(|event| Event { time: 946_767_600 + (event.time - START) / 100, ..event })
        .collect();
    assert_eq!(of(&with_times(&all, |event| event.at("%T")), "--time-format %T").0, expected(&all));
}

#[test]
fn the_rows_tell_the_two_passes_of_a_repeated_hour_apart() {
    // Berlin's clocks went back at 01:00 UTC on 27 October 2024.
    const CHANGE: i64 = 1_729_990_800;
    let all: Vec<_> = events()
        .into_iter()
        .map(|event| Event { time: CHANGE - 6_000 + (event.time - START) / 100, ..event })
        .collect();
    let local =
        |event: &Event| utc(event.time + if event.time < CHANGE { 7200 } else { 3600 }).to_string();
    let (text, zone) = (with_times(&all, local), "--timezone Europe/Berlin");
    assert_eq!(of(&text, zone).0, expected(&all));
    assert_eq!(
        of(&with_times(&Vec::from_iter(all.iter().rev().cloned()), local), zone).0,
        expected(&all)
    );

    assert!(refusal(2, &text, "").contains("as clocks do when summer time ends"));
    assert_ne!(of(&text, "--timezone UTC").0, expected(&all));

    let net = "CREATE INPUT seen(order_id TEXT, activity TEXT); CREATE OUTPUT again(id TEXT); CREATE TRANSITION pass TAKE seen s EMIT again(s.order_id);";
    let scratch = Scratch::with(&[("log.csv", &text), ("copy.net", net)]);
    let later = all.iter().filter(|event| event.time >= CHANGE).count();
    scratch.ok(&format!("index log.csv --rule order_id --into index {zone}"));
    assert_eq!(scratch.json("search index * --rank 1 --from 2024-10-27T01:00:00Z")["total"], later);
    scratch.write("newest.csv", &with_times(&Vec::from_iter(all.iter().rev().cloned()), local));
    scratch.ok(&format!("index newest.csv --rule order_id --into newest {zone}"));
    assert_eq!(
        scratch.json("search newest * --rank 1 --from 2024-10-27T01:00:00Z")["total"],
        later
    );
    let derived = scratch.ok(&format!("net run copy.net --input log.csv {zone}")).stdout;
    assert_eq!(
        (
            derived.lines().count(),
            derived.lines().filter(|line| line.contains("T01:") || line.contains("T02:")).count()
        ),
        (all.len(), later)
    );
}

#[test]
fn short_years_are_settled_by_the_whole_log_or_stop_the_run() {
    assert_right("log.csv", &with_times(&events(), |event| event.at("%d.%m.%y %T")));
    let text = with_times(&events(), |event| event.at("%y.%m.%d %T"));
    assert!(refusal(2, &text, "").ends_with("give --time-format dmy or --time-format ymd"));
    assert_eq!(of(&text, "--time-format ymd").0, expected(&events()));

    // From 1 January 1993.
    let all: Vec<_> = events_from(725_846_400)
        .into_iter()
        .map(|event| Event { time: event.time / DAY * DAY, ..event })
        .collect();
    let text = with_times(&all, |event| event.at("%y%m%d"));
    for name in ["timestamp", "trans_date"] {
        assert_eq!(of(&text.replace("timestamp", name), "").0, expected(&all), "{name}");
    }
}

#[test]
fn the_name_of_a_zone_counts() {
    let named = |name: &str, hours: i64| {
        with_times(&events(), |event| format!("{} {name}", utc(event.time + 3600 * hours)))
    };
    let wanted = expected(&events());
    assert_eq!(of(&named("PST", -8), "--time-format '%F %T %Z'").0, wanted);
    assert_eq!(of(&named("Asia/Tokyo", 9), "--time-format '%F %T %Z'").0, wanted);
    // The zone that was given says which of its meanings a name has.
    assert_eq!(of(&named("PST", 8), "--timezone Asia/Manila").0, wanted);
    assert_eq!(of(&named("CST", 8), "--timezone Asia/Shanghai").0, wanted);
    assert!(
        refusal(1, &named("CST", 8), "--time-format '%F %T %Z'")
            .contains("cannot read times such as")
    );

    let (found, said) = of(&named("JST", 9), "--timezone Europe/Berlin");
    assert_eq!(found, wanted);
    assert!(
        said.contains("are read in the zone that they name, which is not Europe/Berlin"),
        "{said}"
    );
}

#[test]
fn uptime_is_not_the_time() {
    let line = |event: &Event| {
        format!(
            "{},{}000000,{},{}",
            event.time - START + 1_200_000_000,
            event.time,
            event.id(),
            event.step
        )
    };
    assert_right(
        "log.csv",
        &lines("__MONOTONIC_TIMESTAMP,__REALTIME_TIMESTAMP,order_id,activity\n", &events(), line),
    );
}

#[test]
fn a_format_may_change_far_into_a_file() {
    let early = format!("SO-1,created,{}\n", utc(START)).repeat(100_000);
    let later = |pattern: &str| {
        lines(
            &format!("{HEADER}{early}"),
            &Vec::from_iter(events().into_iter().cycle().take(2400)),
            |event| format!("{},{},{}", event.id(), event.step, event.at(pattern)),
        )
    };
    let scratch =
        Scratch::with(&[("dots.csv", &later("%d.%m.%Y %T")), ("odd.csv", &later("week %V %a %T"))]);
    let summary = scratch.json("label dots.csv --rule order_id --pm4py --out out.csv");
    assert_eq!(summary["failed_times"], 0);
    assert!(scratch.read("out.csv").lines().last().unwrap().contains(&events()[119].at("%FT%T")));
    for command in [
        "label odd.csv --rule order_id --pm4py --out none.csv",
        "index odd.csv --rule order_id --into index",
    ] {
        let output = scratch.run(command);
        assert!(
            output.code == Some(1)
                && output.stderr.contains("cannot read 2400 of the 102400 times"),
            "{output:?}"
        );
    }
}

#[test]
fn a_unit_may_change_and_the_order_of_day_and_month_may_not() {
    assert_right(
        "log.csv",
        &with_times(&events(), |event| event.at(if event.order < 25 { "%s000" } else { "%s" })),
    );
    let all = events_from(START + 9 * DAY);
    let text = with_times(&all, |event| {
        event.at(if event.order < 20 { "%d/%m/%Y %T" } else { "%m/%d/%Y %T" })
    });
    assert!(refusal(1, &text, "").contains("cannot read 40 of the 120 times"));
}

#[test]
fn each_case_may_have_its_newest_events_first() {
    let mut grouped = Vec::from_iter(by_day().into_iter().rev());
    grouped.sort_by_key(|event| event.order);
    assert_eq!(
        of(&with_times(&grouped, |event| event.at("%F")), "--rule order_id").0,
        expected(&by_day())
    );
}

#[test]
fn cases_of_one_time_each_do_not_show_their_order() {
    let mut all = events();
    all.iter_mut().for_each(|event| event.time = START + DAY * event.order as i64);
    all.sort_by_key(|event| -event.time);
    let text = with_times(&all, |event| event.at("%F %T"));
    assert!(refusal(2, &text, "").contains("their order cannot be told; give --order rows"));
    assert_eq!(of(&text, "--rule order_id --order rows").0, expected(&all));
    all.reverse();
    assert_eq!(of(&text, "--rule order_id --order reversed-ties").0, expected(&all));
}

#[test]
fn a_repeated_hour_does_not_go_on_from_one_file_to_the_next() {
    let file = |time: &str| format!("{HEADER}SO-1,created,2024-10-27 {time}\n");
    let scratch = Scratch::with(&[("a.csv", &file("02:40:00")), ("b.csv", &file("02:10:00"))]);
    scratch.ok("label a.csv b.csv --rule order_id --timezone Europe/Berlin --pm4py --out out.csv");
    assert_eq!(scratch.read("out.csv").matches("2024-10-27T00:").count(), 2);
}

#[test]
fn an_index_goes_on_past_new_year_from_run_to_run() {
    let file = |day: &str| format!("{HEADER}SO-1,created,{day} 10:00:00\n");
    let scratch = Scratch::with(&[
        ("a.csv", &file("Dec 20")),
        ("b.csv", &file("Jan 2")),
        ("c.csv", &file("Dec 1")),
    ]);
    for name in ["a", "b", "c"] {
        scratch.ok(&format!("index {name}.csv --rule order_id --into index"));
    }
    let found = scratch.json("search index created --rank 1").to_string();
    assert!(
        ["2000-12-20", "2001-01-02", "2000-12-01"].iter().all(|day| found.contains(day)),
        "{found}"
    );
}

#[test]
fn one_day_with_a_short_year_stops_the_run_if_it_may_be_more_recent() {
    let text = |day: &str| format!("{HEADER}SO-1,created,{day} 10:00\nSO-1,paid,{day} 11:00\n");
    assert!(refusal(2, &text("24.03.04"), "").contains("--time-format ymd"));
    assert_eq!(of(&text("04.03.24"), "--rule order_id").0[0][0].1, Some(START + 7200));
}

#[test]
fn ties_between_files_follow_the_files_although_one_is_reversed() {
    let (all, date) = (by_day(), |event: &Event| event.at("%F"));
    let (mut early, late): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|event| event.step != "paid");
    early.reverse();
    let scratch =
        Scratch::with(&[("a.csv", &with_times(&early, date)), ("b.csv", &with_times(&late, date))]);
    assert_eq!(traces(&scratch, "a.csv b.csv --rule order_id").0, expected(&all));
}

#[test]
fn each_case_keeps_its_order_through_a_repeated_hour() {
    let rows = (1..=4).flat_map(|order| {
        [("created", 50 + order), ("paid", 10 + order)]
            .map(|(step, minute)| format!("SO-{order},{step},2024-10-27 02:{minute}\n"))
    });
    let text = with_times(&events(), |event| event.at("%F %R"))
        + "SO-0,created,2024-11-01 10:00\n"
        + &String::from_iter(rows);
    let (found, _) = of(&text, "--rule order_id --order rows --timezone Europe/Berlin");
    let steps = found.iter().map(|trace| Vec::from_iter(trace.iter().map(|(step, _)| &**step)));
    assert_eq!(steps.filter(|steps| *steps == ["created", "paid"]).count(), 4);
    assert!(refusal(2, &text, "").contains("--timezone"));
    // Between cases, time may go back at any hour.
    let apart =
        text.replace("SO-1,paid", "SO-5,paid").lines().take(124).collect::<Vec<_>>().join("\n");
    assert_eq!(of(&apart, "--rule order_id").0.len(), 33);
}

#[test]
fn a_tie_between_rotated_files_goes_to_the_older() {
    let (all, date) = (by_day(), |event: &Event| event.at("%F"));
    let is_tie = |at: &usize| {
        all[..*at].iter().any(|other| (other.order, other.time) == (all[*at].order, all[*at].time))
    };
    let (older, newer) = all.split_at((60..).find(is_tie).unwrap());
    for is_reversed in [false, true] {
        let file = |events: &[Event]| {
            let mut events = events.to_vec();
            if is_reversed {
                events.reverse();
            }
            with_times(&events, date)
        };
        let scratch = Scratch::with(&[("a.csv", &file(newer)), ("b.csv", &file(older))]);
        assert_eq!(
            traces(&scratch, "a.csv b.csv --rule order_id").0,
            expected(&all),
            "{is_reversed}"
        );
    }
}
