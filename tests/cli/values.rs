//! Ids, placeholders, activities and times, as exports write them.

use serde_json::json;

use crate::exports::{HEADER, rows};
use crate::orders::{Event, ORDERS, assert_right, events, expected, lines, traces};
use crate::scratch::Scratch;

#[test]
fn placeholders_link_nothing_under_a_given_rule() {
    let text = rows(HEADER, ",")
        + &["NULL", "#N/A", "NOQUEUE"]
            .map(|id| format!("{id},lost,2024-03-20 00:00:00\n").repeat(2))
            .concat();
    let scratch = Scratch::with(&[
        ("log.csv", &text),
        (
            "floats.csv",
            &text
                .replace("SO-", "")
                .replace(",", ".0,")
                .replace(".0,2024", ",2024")
                .replace("L.0", "L")
                .replace("A.0", "A")
                .replace("E.0", "E")
                .replacen("d.0,activity.0", "d,activity", 1),
        ),
        ("ints.csv", &text.replace("SO-", "")),
    ]);
    for (flags, cases, uncorrelated) in [
        ("log.csv", ORDERS, 6),
        ("log.csv --keep-placeholders", ORDERS + 3, 0),
        ("floats.csv ints.csv", ORDERS, 12),
    ] {
        let summary = scratch.json(&format!("label {flags} --rule order_id --out out.csv"));
        assert_eq!([&summary["cases"], &summary["uncorrelated"]], [cases, uncorrelated], "{flags}");
    }
    assert_eq!(
        scratch.json("evaluate log.csv --truth activity --rule order_id")["rules"][0]["cases"],
        ORDERS + 6
    );
    let said = scratch.ok("index log.csv --rule order_id --into index").stderr;
    assert!(said.contains(r#"took "NOQUEUE" as a placeholder that links nothing"#), "{said}");
}

#[test]
fn a_plain_null_links_nothing_even_among_few_words() {
    let scratch = Scratch::with(&[("log.csv", "id,step\nann,a\nann,b\nNULL,a\nNULL,b\n")]);
    let summary = scratch.json("label log.csv --rule id --out out.csv");
    assert_eq!([&summary["cases"], &summary["uncorrelated"]], [1, 2]);
}

#[test]
fn a_zero_that_starts_a_counter_is_a_value() {
    // Most of its numbers are far from zero.
    let id = |event: &Event| if event.order < 4 { event.order } else { 90_000 + event.order };
    let mut all = events();
    all.extend((30..90).flat_map(|order| {
        events()
            .into_iter()
            .filter(|event| event.order == 0)
            .map(move |event| Event { order, ..event })
    }));
    let scratch = Scratch::with(&[(
        "log.csv",
        &lines(HEADER, &all, |event| format!("{},{},{}", id(event), event.step, event.at("%F %T"))),
    )]);
    for rule in ["", "--rule order_id"] {
        let summary = scratch.json(&format!("label log.csv {rule} --out out.csv"));
        assert_eq!([&summary["cases"], &summary["uncorrelated"]], [90, 0], "{rule}");
    }
}

#[test]
fn a_no_break_space_makes_no_other_activity() {
    let text = "id,activity\n1,pay\u{a0}bill\n2,pay bill\n";
    let scratch = Scratch::with(&[("log.csv", text)]);
    scratch.ok("label log.csv --rule id --out out.xes");
    assert_eq!(scratch.read("out.xes").matches(r#""concept:name" value="pay bill""#).count(), 2);
}

#[test]
fn a_time_of_day_may_have_lost_its_zero() {
    let line = |event: &Event| {
        let time = event.at("%H%M%S").parse::<u32>().unwrap();
        format!("{},{},{},{time}", event.id(), event.step, event.at("%Y%m%d"))
    };
    assert_right("log.csv", &lines("order_id,activity,UDATE,UTIME\n", &events(), line));
    let with_amount = |event: &Event| {
        format!(
            "{},{},{},{}",
            event.id(),
            event.step,
            event.at("%F"),
            [120_000, 5000, 2500][event.order % 3]
        )
    };
    let scratch = Scratch::with(&[(
        "log.csv",
        &lines("order_id,activity,date,amount\n", &events(), with_amount),
    )]);
    assert_eq!(scratch.json("discover log.csv")["time"], json!(["date"]));
}

#[test]
fn day_and_month_that_change_places_stop_an_index_as_they_stop_labelling() {
    let line = |row: i64| {
        let pattern = if row < 30_000 { "%m/%d/%Y %T" } else { "%d/%m/%Y %T" };
        format!(
            "{},seen,{}\n",
            row / 3,
            crate::orders::utc(1_705_104_000 + 55 * row).format(pattern)
        )
    };
    let scratch = Scratch::with(&[(
        "log.csv",
        &(HEADER.to_owned() + &String::from_iter((0..54_000).map(line))),
    )]);
    for command in ["label log.csv --out out.xes", "index log.csv --into index"] {
        let output = scratch.run(&format!("{command} --rule order_id"));
        assert!(
            output.code == Some(1) && output.stderr.contains("of the 54000 times"),
            "{output:?}"
        );
    }
}

#[test]
fn a_rare_word_and_a_long_case_are_ids_of_a_given_rule() {
    let hosts = (0..120).map(|at| format!("web{},up\n", at / 2));
    let text = String::from_iter(hosts) + &"gateway,up\n".repeat(2) + &"web99,up\n".repeat(1200);
    let scratch = Scratch::with(&[("log.csv", &format!("host,activity\n{text}"))]);
    let summary = scratch.json("label log.csv --rule host --out out.csv");
    assert_eq!([&summary["cases"], &summary["uncorrelated"]], [62, 0]);
}

#[test]
fn a_time_of_day_is_joined_to_its_date_however_it_is_written() {
    let on_the_hour = |event: Event| Event { time: event.time / 3600 * 3600, ..event };
    let events = Vec::from_iter(events().into_iter().map(on_the_hour));
    let fraction = |event: &Event| format!("{:.9}", (event.time % 86_400) as f64 / 86_400.0);
    type Clock<'a> = &'a dyn Fn(&Event) -> String;
    let forms: [(&str, Clock<'_>); 4] = [
        ("Uhrzeit", &|event| event.at("%T")),
        ("time", &|event| event.at("%H.%M.%S")),
        ("time", &|event| event.at("%-I %p")),
        ("time", &fraction),
    ];
    for (name, clock) in forms {
        let line = |event: &Event| {
            format!("{},{},{},{}", event.at("%F"), event.step, event.id(), clock(event))
        };
        let log = lines(&format!("Datum,activity,order_id,{name}\n"), &events, line);
        let scratch = Scratch::with(&[("log.csv", &log)]);
        assert_eq!(traces(&scratch, "log.csv").0, expected(&events), "{log:.90}");
    }
}

#[test]
fn times_that_a_spreadsheet_has_rounded_are_refused() {
    let line =
        |event: &Event| format!("{},{},{:.5}E+12", event.id(), event.step, event.time as f64 / 1e9);
    let scratch =
        Scratch::with(&[("log.csv", &lines("order_id,activity,time\n", &events(), line))]);
    let output = scratch.run("label log.csv --rule order_id --out log.xes");
    assert!(output.code != Some(0) && output.stderr.contains("E+12"), "{output:?}");
}

#[test]
fn floats_are_integers_with_a_comma_too_and_beside_one_null() {
    let (shop, bank): (Vec<_>, Vec<_>) =
        events().into_iter().partition(|event| event.step != "paid");
    let log = |events: &[Event], ending: &str| {
        let line = |event: &Event| {
            format!("{}{ending};{};{}", 4500 + event.order, event.step, event.at("%F %T"))
        };
        lines("order_id;activity;time\n", events, line)
    };
    for bank in [log(&bank, ",0"), log(&bank, ".0") + "NULL;paid;2024-03-30 10:00:00\n"] {
        let scratch = Scratch::with(&[("shop.csv", &log(&shop, "")), ("bank.csv", &bank)]);
        let summary = scratch.json("label shop.csv bank.csv --rule order_id --out cases.csv");
        assert_eq!(summary["cases"], 30, "{bank:.60}");
    }
}

#[test]
fn files_are_told_apart_by_all_of_their_names() {
    let row = "order_id,time\n7,2024-03-04 10:00:00\n";
    let scratch = Scratch::with(&[("dbo.orders.csv", row), ("dbo.payments.2024.csv", row)]);
    scratch
        .ok("label dbo.orders.csv dbo.payments.2024.csv --rule order_id --pm4py --out cases.csv");
    assert_eq!(
        scratch.shell("cut -d, -f2 cases.csv").stdout,
        "concept:name\ndbo.orders\ndbo.payments\n"
    );
}
