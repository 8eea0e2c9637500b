//! `unbraid discover`, and the commands that take its rules.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::scratch::{BINARY, Output, Scratch};

/// Sixty cases of three steps, of which three run at once. `row` has the cells after the activity.
fn log(header: &str, row: impl Fn(usize, usize) -> String) -> String {
    let line = |n: usize| {
        let (case, step) = (n / 9 * 3 + n % 3, n / 3 % 3);
        let activity = ["open", "check", "close"][step];
        format!("2024-01-01 {:02}:{:02},{activity},{}\n", n / 60, n % 60, row(case, step))
    };
    format!("at,activity,{header}\n{}", (0..180).map(line).collect::<String>())
}

fn plain() -> Scratch {
    Scratch::with(&[("log.csv", &log("id", |case, _| format!("c{case}")))])
}

/// Runs the command that was printed for the first rule, and checks that it gives the same cases.
fn follow(scratch: &Scratch, arguments: &str) -> Value {
    let first = scratch.json(&format!("discover {arguments}"))["rules"][0].take();
    let command = format!("{} --format json", first["command"].as_str().unwrap());
    let mut shell = scratch.program("/bin/bash");
    let output =
        Output::of(shell.env("PATH", Path::new(BINARY).parent().unwrap()).args(["-c", &command]));
    let summary: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    for field in ["rule", "cases", "min_size", "median_size", "max_size"] {
        assert_eq!(summary[field], first[field], "{command}");
    }
    let [events, left] = ["events", "uncorrelated"].map(|it| summary[it].as_f64().unwrap());
    assert_eq!(first["coverage"], (events - left) / events, "{command}");
    first
}

#[test]
fn the_answer_says_what_was_guessed() {
    let answer = plain().json("discover log.csv");
    let fields = ["events", "found", "activity", "time", "weak", "trials"].map(|it| &answer[it]);
    assert_eq!(json!(fields), json!([180, true, "activity", ["at"], false, 2]));
    let first = &answer["rules"][0];
    let fields = ["rule", "cases", "coverage", "sequence", "sequence_cases"].map(|it| &first[it]);
    assert_eq!(json!(fields), json!(["id", 60, 1.0, ["open", "check", "close"], 60]));
    assert!(first["why"].as_str().unwrap().contains("regular order"));

    let output = plain().ok("discover log.csv --format csv");
    assert!(
        output
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .ends_with(",unbraid label log.csv --rule id --out cases.csv")
    );
    assert!(output.stderr.contains("note: took \"activity\" as the activity (see --activity)"));
}

#[test]
fn an_activity_is_no_formula() {
    let text = log("id", |case, _| format!("c{case}")).replace("open", "=1+1");
    let output = Scratch::with(&[("log.csv", &text)]).ok("discover log.csv --format csv");
    assert!(output.stdout.contains(",'=1+1 → check → close,"), "{output:?}");
}

#[test]
fn the_next_command_names_an_activity_that_only_the_order_shows() {
    let agent = |case: usize, step: usize| {
        let letter = char::from(b'a' + ((3 * case + step).pow(3) % 1009 % 5) as u8);
        format!("c{case},{letter}{letter}")
    };
    let scratch = Scratch::with(&[("log.csv", &log("id,who", agent).replace("activity", "was"))]);
    let guessed = scratch.ok("label log.csv --rule id --out o.xes").stderr;
    assert!(guessed.contains("took \"who\" as the activity"), "{guessed}");
    let command = scratch.json("discover log.csv")["rules"][0]["command"].take();
    assert_eq!(command, "unbraid label log.csv --activity was --rule id --out cases.csv");
}

#[test]
fn flags_override_the_guesses() {
    let text = log("id,phase", |case, step| format!("c{case},p{}", step / 2));
    let scratch = Scratch::with(&[("log.csv", &text)]);
    let answer = scratch.json("discover log.csv --activity phase --time none --columns id");
    assert_eq!(answer["rules"][0]["sequence"], json!(["p0", "p0", "p1"]));
    assert_eq!((&answer["time"], &answer["notes"]), (&json!([]), &json!([])));
    assert!(answer["warnings"][0].as_str().unwrap().contains("the ranking is weaker"));
    let error = scratch.fails(2, "discover log.csv --activity fase");
    assert!(error.starts_with("error: --activity: the log has no column"), "{error}");
}

#[test]
fn it_works_without_activity_and_time_and_says_so() {
    let answer = plain().json("discover log.csv --columns id");
    assert_eq!(
        json!([answer["found"], answer["weak"], answer["rules"][0]["cases"]]),
        json!([true, true, 60])
    );
    assert_eq!(answer["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn a_time_that_cannot_be_read_is_a_warning_unless_it_was_named() {
    let text = log("id", |case, _| format!("c{case}")).replace("2024-01-01", "01/02/2024");
    let scratch = Scratch::with(&[("log.csv", &text)]);
    let output = scratch.ok("discover log.csv");
    assert!(output.stdout.starts_with("1. id\n") && output.stderr.contains("see --time-format"));
    assert!(scratch.fails(2, "discover log.csv --time at").contains("--time-format dmy"));
}

/// As pandas writes a column of integers that has missing values.
#[test]
fn parents_that_end_in_point_zero_give_the_cases_of_integers() {
    let id = |case: usize, step: usize| 100_000 + 97 * (3 * case + step);
    for (ending, missing) in [("", ""), (".0", ""), (".0", "nan")] {
        let row = |case, step| match step {
            0 => format!("{},{missing}", id(case, 0)),
            _ => format!("{},{}{ending}", id(case, step), id(case, step - 1)),
        };
        let first = follow(&Scratch::with(&[("log.csv", &log("id,parent", row))]), "log.csv");
        let found = json!([first["rule"], first["convincing"], first["cases"]]);
        assert_eq!(found, json!(["id = parent", true, 60]), "{ending} {missing}");
    }
}

#[test]
fn the_printed_command_gives_the_same_cases() {
    let or = |missing: &'static str, id: fn(usize) -> String| {
        move |case: usize, step| if case % 5 == step { missing.to_owned() } else { id(case) }
    };
    let scratch = Scratch::with(&[
        ("it's a.csv", &log("\"the\n$id's\"", or("N/A", |case| format!("c{case}")))),
        ("floats.csv", &log("id", or("0.0", |case| format!("{}.0", 5000 + case)))),
        ("nan.csv", &log("id", or("nan", |case| format!("{}.0", 5000 + case)))),
    ]);
    fs::rename(scratch.path("it's a.csv"), scratch.path("it's $a.csv")).unwrap();
    for (arguments, nulls) in [
        ("it*.csv", json!(["the\n$id's=N/A"])),
        ("floats.csv", json!(["id=0", "id=0.0"])),
        ("nan.csv", json!(["id=nan"])),
        ("nan.csv --null nan --separator ,", json!([])),
        ("nan.csv --derive k=upper(id) --ignore id --where 'length(at) > 3'", json!(["k=NAN"])),
        ("floats.csv --where 'id IS NOT NULL'", json!(["id=0", "id=0.0"])),
    ] {
        let first = follow(&scratch, arguments);
        assert_eq!((&first["cases"], &first["nulls"]), (&json!(60), &nulls), "{arguments}");
    }
    // No command wrote over the result of another.
    assert!(scratch.path("cases-6.csv").exists());
}

#[test]
fn label_and_evaluate_take_the_first_rule() {
    let row = |case, step| match step {
        0 => format!("q{case},NULL,t{case}"),
        1 => format!("q{case},o{case},t{case}"),
        _ => format!("NULL,o{case},t{case}"),
    };
    let scratch = Scratch::with(&[("log.csv", &log("quote,order,truth", row))]);
    let output = scratch.ok("label log.csv --ignore truth --out cases.csv --format csv");
    assert!(output.stdout.ends_with("\nquote OR order,180,60,0,0,3,3,3\n"), "{output:?}");
    assert!(!output.stderr.contains("warning"), "{output:?}");
    assert!(
        fs::read_to_string(scratch.path("cases.csv")).unwrap().contains(",q0,NULL,t0,case-0\n")
    );
    let first = &scratch.json("evaluate log.csv --truth truth")["rules"][0];
    assert_eq!((&first["rule"], &first["f1"]), (&json!("quote OR order"), &json!(1.0)));
}

#[test]
fn with_no_case_label_writes_nothing_and_explains() {
    let scratch = Scratch::with(&[
        ("log.csv", &log("message", |case, step| format!("m{step}-{}", case % 7))),
        ("empty.csv", "a,b\n"),
        ("cases.csv", "old"),
    ]);
    let output = scratch.ok("discover log.csv");
    assert!(
        output
            .stdout
            .starts_with("No convincing case in 180 events.\n\nNearest misses:\n\n1. message\n")
    );
    assert_eq!(scratch.json("discover empty.csv")["found"], false);

    let output = scratch.run("label log.csv --out cases.csv");
    assert_eq!((output.code, &*output.stdout), (Some(1), ""));
    assert!(
        output.stderr.contains("The nearest miss is message. ")
            && output.stderr.contains("single activity")
    );
    assert_eq!(fs::read_to_string(scratch.path("cases.csv")).unwrap(), "old");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn a_report_replaces_no_log() {
    let scratch = plain();
    assert_eq!(scratch.run("discover log.csv --report log.csv").code, Some(2));
    fs::rename(scratch.path("log.csv"), scratch.path("log.html")).unwrap();
    assert!(
        scratch.fails(2, "discover log.html --report log.html").contains("would replace the log")
    );
    scratch.ok("discover log.html --report new/report.html");
    assert!(
        fs::read_to_string(scratch.path("new/report.html")).unwrap().contains("<code>id</code>")
    );
}

/// Sixty cases, of which the thirtieth stops early. `time` gives that of each row.
fn tickets(time: impl Fn(usize) -> String) -> Scratch {
    let steps = (0..180).filter(|&row| row != 92);
    let rows = steps
        .map(|row| format!("{},{},t{}\n", time(row), ["open", "work", "close"][row % 3], row / 3));
    Scratch::with(&[("log.csv", &format!("time,activity,ticket\n{}", String::from_iter(rows)))])
}

#[test]
fn detail_adds_an_analysis_to_the_json() {
    let scratch = tickets(|row| (1_700_000_000 + 60 * row).to_string());
    assert!(scratch.json("discover log.csv")["rules"][0].get("analysis").is_none());
    let analysis = &scratch.json("discover log.csv --detail")["rules"][0]["analysis"];
    assert_eq!(analysis["waits"][0]["median_seconds"], 60.0);
    assert_eq!(analysis["variants"][1]["sequence"], json!(["open", "work"]));
    let [deviation] = &analysis["deviations"].as_array().unwrap()[..] else { panic!("{analysis}") };
    assert_eq!([&deviation["case_id"], &deviation["kind"]], ["case-90", "unfinished"]);
    assert_eq!(
        deviation["events"][1],
        json!({"event": 91, "activity": "work", "time": "2023-11-14T23:44:20Z"})
    );
}

#[test]
fn a_log_with_no_times_has_variants_and_deviations_but_no_waits() {
    let scratch = tickets(|_| "soon".to_owned());
    let analysis = &scratch.json("discover log.csv --report report.html")["rules"][0]["analysis"];
    assert!(analysis["waits"][0]["median_seconds"].is_null());
    assert_eq!(analysis["deviating_cases"], 1);
}

#[test]
fn times_that_labelling_refuses_give_no_figures() {
    let time = |row| {
        if row % 20 == 7 {
            "late".to_owned()
        } else {
            format!("2026-03-02T{:02}:{:02}:00Z", row / 60, row % 60)
        }
    };
    let answer = tickets(time).json("discover log.csv --report report.html");
    assert!(answer["rules"][0].get("analysis").is_none());
    assert!(
        answer["warnings"]
            .to_string()
            .contains("rule 1 has no map, variants or waits: cannot read 9 of"),
        "{answer}"
    );
}

#[test]
fn a_wide_log_is_searched_in_part() {
    let names: Vec<_> = (0..300).map(|n| format!("flag{n}")).collect();
    let row = |case: usize, step: usize| {
        let flags = (0..300).map(|n| ((case * 3 + step) * (n + 7) / 11 % 2).to_string());
        format!("{},c{case}", flags.collect::<Vec<_>>().join(","))
    };
    let scratch = Scratch::with(&[("log.csv", &log(&format!("{},id", names.join(",")), row))]);
    let answer = scratch.json("discover log.csv");
    assert_eq!(answer["rules"][0]["rule"], "id");
    assert!(answer["warnings"][0].as_str().unwrap().contains("too wide"));
}

#[test]
fn amounts_do_not_take_the_places_of_the_ids() {
    let names = Vec::from_iter((0..140).map(|column| format!("m{column}")));
    let row = |case: usize, step: usize| {
        let amount = |column: usize| format!("{}.5,", 100 * column + (3 * case + step) % 89);
        format!("{}c{case}", String::from_iter((0..140).map(amount)))
    };
    let scratch = Scratch::with(&[("log.csv", &log(&format!("{},key", names.join(",")), row))]);
    assert_eq!(scratch.json("discover log.csv")["rules"][0]["rule"], "key");
}

#[test]
fn an_activity_is_no_placeholder() {
    let text = log("id", |case, _| format!("c{case}"));
    let lines =
        text.lines().enumerate().map(|(n, it)| it.replace("check", &format!("check {}", n % 13)));
    let text = lines.collect::<Vec<_>>().join("\n").replace("close", "close 1");
    let scratch = Scratch::with(&[("log.csv", &text)]);
    let answer = scratch.json("discover log.csv");
    assert_eq!(
        (&answer["rules"][0]["sequence"][0], &answer["placeholders"]),
        (&json!("open"), &json!([]))
    );
    scratch.ok("label log.csv --out cases.xes");
    assert_eq!(
        fs::read_to_string(scratch.path("cases.xes"))
            .unwrap()
            .matches("name\" value=\"open\"")
            .count(),
        60
    );
}

#[test]
fn placeholders_can_be_kept() {
    let text = log("id", |case, _| if case == 7 { "None".into() } else { format!("c{case}") });
    let scratch = Scratch::with(&[("log.csv", &text)]);
    assert_eq!(follow(&scratch, "log.csv")["cases"], 59);
    let first = follow(&scratch, "log.csv --keep-placeholders --time at --timezone -05:00");
    assert_eq!(first["cases"], 60);
    assert!(first["command"].as_str().unwrap().contains(" --time at --timezone=-05:00 "));
}

#[test]
fn ties_follow_a_log_that_has_the_newest_first() {
    let rows = (0..180).rev().map(|n| {
        format!("2024-01-01 10:{:02},{},c{}\n", n / 3, ["open", "check", "close"][n % 3], n / 3)
    });
    let scratch =
        Scratch::with(&[("log.csv", &format!("at,activity,id\n{}", rows.collect::<String>()))]);
    assert_eq!(
        scratch.json("discover log.csv")["rules"][0]["sequence"],
        json!(["open", "check", "close"])
    );
}

#[test]
fn each_system_has_its_own_time_and_activity() {
    let file = |header: &str, row: fn(usize) -> String| {
        format!("{header}\n{}", (0..50).map(|n| row(n) + "\n").collect::<String>())
    };
    let scratch = Scratch::with(&[
        ("bills.csv", &file("bill,for,billed", |n| format!("B{n},O{n},13.01.2024 12:{n:02}"))),
        ("orders.csv", &file("order,at,action", |n| format!("O{n},2024-01-13 10:{n:02},place"))),
        ("trips.csv", &file("load,left,status", |n| format!("O{n},2024-01-13 11:{n:02},sent"))),
    ]);
    let answer = scratch.json("discover bills.csv orders.csv trips.csv");
    let first = &answer["rules"][0];
    assert_eq!((&first["cases"], &answer["warnings"]), (&json!(50), &json!([])));
    assert_eq!(first["sequence"], json!(["place", "sent", "bills"]));
}

#[test]
fn the_verdict_says_how_far_the_first_rule_can_be_relied_on() {
    let verdict =
        |text: &str| Scratch::with(&[("log.csv", text)]).json("discover log.csv")["verdict"].take();
    assert_eq!(verdict(&log("id", |case, _| format!("c{case}"))), "clear");
    assert_eq!(
        verdict(&log("order,item", |case, _| format!("o{},{}", case / 3, case % 3 + 1))),
        "several"
    );
    assert_eq!(verdict(&log("customer", |case, _| format!("k{}", case % 7))), "thin");
}

#[test]
fn a_column_is_told_what_beat_it() {
    let scratch = Scratch::with(&[(
        "log.csv",
        &log("id,customer", |case, _| format!("c{case},k{}", case % 7)),
    )]);
    let (why, first) = (
        scratch.json("discover log.csv --why customer"),
        scratch.json("discover log.csv")["rules"][0].take(),
    );
    assert_eq!((&why["beaten_by"], &why["beaten_by_score"]), (&first["rule"], &first["score"]));
    assert!(why["score"].as_f64().unwrap() < first["score"].as_f64().unwrap());
    assert!(why["why"].as_str().unwrap().contains("may each hold several runs"), "{why}");
    assert!(scratch.ok("discover log.csv --why id").stdout.ends_with("In rule 1.\n"));
    assert!(scratch.fails(2, "discover log.csv --why costumer").contains("did you mean"));
}

#[test]
fn a_reused_id_gets_a_gap_in_every_command() {
    let line = |n: usize| {
        let (run, step) = (n / 3, n % 3);
        let activity = ["start", "work", "exit"][step];
        format!("{},{activity},{},t{run}\n", 1_700_000_000 + 60 * run + 50 * step, 300 + run % 200)
    };
    let text = format!("time,activity,pid,truth\n{}", String::from_iter((0..3000).map(line)));
    let scratch = Scratch::with(&[("log.csv", &text)]);
    let first = follow(&scratch, "log.csv --ignore truth --save r.toml");
    assert_eq!(
        json!([first["rule"], first["max_gap"], first["cases"]]),
        json!(["pid", "1h", 1000])
    );
    for flags in ["--ignore truth", "--recipe r.toml"] {
        assert_eq!(
            scratch.json(&format!("label log.csv {flags} --out out.csv"))["cases"],
            1000,
            "{flags}"
        );
        assert_eq!(
            scratch.json(&format!("evaluate log.csv --truth truth {flags}"))["rules"][0]["f1"],
            1.0,
            "{flags}"
        );
    }
    assert_eq!(
        scratch.json("label log.csv --recipe r.toml --rule pid --out out.csv")["cases"],
        200
    );
    assert!(
        scratch
            .fails(2, "index log.csv --recipe r.toml --into index")
            .contains("cannot split cases at pauses")
    );
    assert!(
        scratch
            .ok("index log.csv --ignore truth --into index")
            .stderr
            .contains("found no convincing case")
    );
}

#[test]
fn a_file_with_only_a_header_is_said_to_have_no_events() {
    let error = Scratch::with(&[("log.csv", "id,step\n")]).run("label log.csv --out o.csv");
    assert!(error.code == Some(1) && error.stderr.contains("log has no events"), "{error:?}");
}

#[test]
fn an_id_that_only_the_last_rows_have_is_listed() {
    let line = |n: usize| {
        let id = if n < 29_700 { String::new() } else { format!("c{}", n / 3) };
        format!(
            "{},{},u{},{id}\n",
            1_700_000_000 + n,
            ["open", "check", "close"][n % 3],
            n * n % 101
        )
    };
    let text = format!("time,activity,user,id\n{}", String::from_iter((0..30_000).map(line)));
    let answer = Scratch::with(&[("log.csv", &text)]).json("discover log.csv");
    assert_eq!(json!([answer["found"], answer["rules"][0]["rule"]]), json!([false, "id"]));
}

#[test]
fn six_cases_are_enough() {
    let cases = [
        "register examine check decide reject",
        "register check glance decide pay",
        "register glance check decide again examine check decide pay",
        "register check examine decide reject",
        "register glance check decide again check glance decide again glance check decide reject",
        "register glance check decide pay",
    ];
    let rows = cases.iter().enumerate().flat_map(|(case, steps)| {
        steps.split(' ').enumerate().map(move |(at, step)| {
            format!("{},{step},{}\n", 1_700_000_000 + 700 * case + 1000 * at, case + 1)
        })
    });
    let scratch =
        Scratch::with(&[("log.csv", &format!("time,activity,id\n{}", String::from_iter(rows)))]);
    assert_eq!(scratch.json("label log.csv --out out.csv")["cases"], 6);
}
