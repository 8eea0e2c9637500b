//! All commands see the same times, activities and order in a log, with a recipe or without.

use chrono::{DateTime, FixedOffset};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::scratch::Scratch;

const STEPS: [&str; 3] = ["opened", "checked", "closed"];
/// Noon on 12 March 2025. The log runs past the 13th, so that its dates read in one way.
const START: i64 = 1_741_780_800;
/// Each with the hours by which it is ahead of UTC.
const FORMATS: [(&str, i32); 7] = [
    ("%Y-%m-%dT%H:%M:%SZ", 0),
    ("%Y-%m-%d %H:%M:%S%:z", 2),
    ("%Y/%m/%d %H:%M:%S", 0),
    ("%d.%m.%Y %H:%M:%S", 0),
    ("%m/%d/%Y %I:%M:%S %p", 0),
    ("%s", 0),
    ("%s000", 0),
];

/// Its second since 1970, its activity and its row.
type Event = (i64, String, usize);

#[derive(Debug)]
struct Log {
    /// The hours from each event to the next. Some are none.
    pauses: Vec<i64>,
    time: &'static str,
    format: (&'static str, i32),
    activity: &'static str,
    /// `None` for JSON Lines.
    separator: Option<&'static str>,
    column_order: Vec<usize>,
    /// Whether every third case of JSON Lines has other names for its time and its activity.
    is_mixed: bool,
}

fn logs() -> impl Strategy<Value = Log> {
    let parts = (
        prop::collection::vec(0..9_i64, 45..90),
        select(&["time", "timestamp", "created_at", "Zeitpunkt"][..]),
        select(&FORMATS[..]),
        select(&["activity", "type", "op", "Vorgang"][..]),
        select(&[Some(","), Some(";"), Some("\t"), None, None][..]),
        Just(vec![0, 1, 2, 3]).prop_shuffle(),
        any::<bool>(),
    );
    parts.prop_map(|(pauses, time, format, activity, separator, column_order, is_mixed)| {
        let is_mixed = is_mixed && separator.is_none();
        // Only a column with a telling name stands in for another.
        let (time, activity) = if is_mixed { ("timestamp", "type") } else { (time, activity) };
        Log { pauses, time, format, activity, separator, column_order, is_mixed }
    })
}

impl Log {
    fn events(&self) -> Vec<Event> {
        let mut time = START;
        let event = |(row, pause): (usize, &i64)| {
            time += 3600 * pause;
            (time, STEPS[row % STEPS.len()].to_owned(), row)
        };
        self.pauses.iter().enumerate().map(event).collect()
    }

    fn text(&self) -> String {
        let (pattern, hours) = self.format;
        let offset = FixedOffset::east_opt(3600 * hours).unwrap();
        let ordered =
            |cells: [String; 4]| self.column_order.iter().map(move |&at| cells[at].clone());
        let names = [self.time, self.activity, "ticket", "n"].map(String::from);
        let rows = self.events().into_iter().map(|(second, activity, row)| {
            let time = DateTime::from_timestamp(second, 0).unwrap().with_timezone(&offset);
            [time.format(pattern).to_string(), activity, format!("T{}", row / 3), format!("r{row}")]
        });
        let Some(separator) = self.separator else {
            let object = |(number, row): (usize, _)| {
                let mut names = names.clone();
                if self.is_mixed && number / 3 % 3 == 2 {
                    (names[0], names[1]) = ("logged_time".to_owned(), "action".to_owned());
                }
                format!("{}\n", Value::from_iter(ordered(names).zip(ordered(row))))
            };
            return rows.enumerate().map(object).collect();
        };
        let line = |row| ordered(row).collect::<Vec<_>>().join(separator) + "\n";
        [names].into_iter().chain(rows).map(line).collect()
    }
}

fn event(time: &Value, activity: &Value, row: &Value) -> Event {
    let second = DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap().timestamp();
    (second, activity.as_str().unwrap().to_owned(), row.as_str().unwrap()[1..].parse().unwrap())
}

fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn labelled(scratch: &Scratch, flags: &str) -> Vec<Event> {
    scratch.ok(&format!("label log --pm4py --out out.jsonl {flags}"));
    let event = |row: Value| event(&row["time:timestamp"], &row["concept:name"], &row["n"]);
    lines(&scratch.read("out.jsonl")).map(event).collect()
}

fn indexed(scratch: &Scratch, flags: &str) -> Vec<Event> {
    scratch.shell(&format!("rm -rf cloud; $0 index log --into cloud {flags}"));
    let event = |hit: &Value| {
        let row = hit["attributes"].as_array().unwrap().iter().find(|cell| cell["name"] == "n");
        event(&hit["time"], &hit["type"], &row.unwrap()["value"])
    };
    let found = scratch.json("search cloud * --limit 100");
    found["hits"].as_array().unwrap().iter().map(event).collect()
}

fn taken_by_a_net(scratch: &Scratch, flags: &str) -> Vec<Event> {
    let copy = |step| {
        format!(
            "CREATE INPUT {step}(n TEXT);
             CREATE TRANSITION copy_{step} TAKE {step} e EMIT seen('{step}', e.n);"
        )
    };
    scratch.write(
        "a.net",
        &format!("CREATE OUTPUT seen(step TEXT, n TEXT); {}", STEPS.map(copy).concat()),
    );
    let derived = scratch.ok(&format!("net run a.net --input log {flags}")).stdout;
    lines(&derived).map(|row| event(&row["time"], &row["step"], &row["n"])).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        max_shrink_iters: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn all_commands_see_the_same_events(log in logs()) {
        let (scratch, events) = (Scratch::with(&[("log", &log.text())]), log.events());
        let discovery = scratch.json("discover log --save recipe.toml");
        if !log.is_mixed {
            prop_assert_eq!(&discovery["time"], &json!([log.time]));
            prop_assert_eq!(&discovery["activity"], log.activity);
        }
        prop_assert_eq!(&discovery["rules"][0]["sequence"], &json!(STEPS));
        for flags in ["", "--recipe recipe.toml"] {
            prop_assert_eq!(&labelled(&scratch, flags), &events, "label {}", flags);
            prop_assert_eq!(&indexed(&scratch, flags), &events, "index {}", flags);
            prop_assert_eq!(&taken_by_a_net(&scratch, flags), &events, "net run {}", flags);
        }
    }
}

#[test]
fn a_column_with_the_usual_name_is_the_time_beside_other_times() {
    let line = |row: usize| {
        let (day, step) = (10 + row, STEPS[row % STEPS.len()]);
        format!(
            r#"{{"pickup_time":"2025-04-{day}T08:00:00Z","type":"{step}","time":"2025-03-12T12:00:00Z","n":"r{row}"}}"#
        ) + "\n"
    };
    let scratch = Scratch::with(&[("log", &String::from_iter((0..6).map(line)))]);
    let events =
        Vec::from_iter((0..6).map(|row| (START, STEPS[row % STEPS.len()].to_owned(), row)));
    assert_eq!(labelled(&scratch, "--rule n"), events);
    assert_eq!(indexed(&scratch, "--rule n"), events);
    assert_eq!(taken_by_a_net(&scratch, ""), events);
}

#[test]
fn a_net_gets_the_same_lists_and_structs_from_lines_and_from_a_document() {
    let event = r#"{"time":"2025-03-12T12:00:00Z","items":[{"a":1},{"a":NaN,"b":"NULL"},{"b":"x"}],"none":[],"raw":{"k":[1]}}"#;
    let columns = "items STRUCT(a INT, b TEXT)[], none INT[], raw TEXT";
    let scratch = Scratch::with(&[
        (
            "a.net",
            &format!(
                "CREATE INPUT i({columns}); CREATE OUTPUT o LIKE i; CREATE TRANSITION t TAKE i EMIT o(i.*);"
            ),
        ),
        ("lines.jsonl", &format!("{event}\n{event}\n")),
        ("array.json", &format!("[{event},\n{event}]")),
    ]);
    for file in ["lines.jsonl", "array.json"] {
        let derived = scratch.ok(&format!("net run a.net --input {file} --null NULL")).stdout;
        let first = lines(&derived).next().unwrap();
        let items =
            first["items"].as_array().unwrap().iter().map(|item| json!([item["a"], item["b"]]));
        assert_eq!(
            Value::from_iter(items),
            json!([[1, null], [null, null], [null, "x"]]),
            "{file}"
        );
        assert_eq!([&first["none"], &first["raw"]], [&json!([]), &json!(r#"{"k":[1]}"#)], "{file}");
    }
}

#[test]
fn a_net_takes_the_activity_of_label_where_two_columns_name_its_inputs() {
    let row =
        |row: usize| format!("opened,{},2025-03-12T12:00:00Z,r{row}\n", STEPS[row % STEPS.len()]);
    let text = "type,activity,time,n\n".to_owned() + &String::from_iter((0..6).map(row));
    let scratch = Scratch::with(&[("log", &text)]);
    assert_eq!(taken_by_a_net(&scratch, ""), labelled(&scratch, "--rule n"));
}

#[test]
fn a_file_with_no_activity_gives_all_commands_its_name() {
    let file = |turn: usize| {
        let rows =
            (0..20).map(|n| format!("T{n},r{},{}\n", 3 * n + turn, START as usize + 3 * n + turn));
        format!("ticket,n,timestamp\n{}", String::from_iter(rows))
    };
    let scratch =
        Scratch::with(&[("log/checked.csv", &file(1)), ("log/closed.2025.csv", &file(2))]);
    scratch
        .write("log/a.csv", &file(0).replace('\n', ",opened\n").replacen("opened", "activity", 1));
    let events = Vec::from_iter((0..60).map(|n| (START + n as i64, STEPS[n % 3].to_owned(), n)));
    assert_eq!(scratch.json("discover log")["rules"][0]["sequence"], json!(STEPS));
    for mut seen in [labelled(&scratch, ""), indexed(&scratch, ""), taken_by_a_net(&scratch, "")] {
        seen.sort();
        assert_eq!(seen, events);
    }
}

#[test]
fn a_recipe_keeps_the_title_above_a_table_with_no_header() {
    let rows = (0..30).map(|n| format!("T{},{},2025-03-12 10:00:{n:02}\n", n / 3, STEPS[n % 3]));
    let scratch = Scratch::with(&[(
        "log",
        &format!("Tickets of March\n{}", String::from_iter(rows).replace(" 10:00", "T10:00")),
    )]);
    scratch.ok("discover log --save recipe.toml");
    assert!(scratch.read("recipe.toml").contains("header_line = 0\nskip_lines = 1\n"));
    assert_eq!(scratch.json("label log --recipe recipe.toml --out out.csv")["events"], 30);
}

/// The rows of the first ticket, as each command orders them.
fn first_cases(scratch: &Scratch, files: &str, net_flags: &str) -> [Vec<usize>; 3] {
    scratch.ok(&format!("label {files} --rule ticket --out out.xes"));
    let xes = scratch.read("out.xes");
    let trace = xes.split("</trace>").find(|trace| trace.contains("\"T0\"")).unwrap();
    let cells = trace.split("key=\"n\" value=\"r").skip(1);
    let labelled = cells.map(|rest| rest.split('"').next().unwrap().parse().unwrap());

    scratch.shell(&format!("rm -rf cloud; $0 index {files} --into cloud --rule ticket"));
    let found = scratch.json("search cloud * --rank 2 --limit 100");
    let row = |event: &Value| {
        let row = event["attributes"].as_array().unwrap().iter().find(|cell| cell["name"] == "n");
        row.unwrap()["value"].as_str().unwrap()[1..].parse().unwrap()
    };
    let first = found["hits"].as_array().unwrap().iter().find(|hit| hit["key"] == "ticket = T0");
    let indexed = first.unwrap()["matches"].as_array().unwrap().iter().map(row);

    let taken = taken_by_a_net(scratch, net_flags).into_iter().map(|event| event.2);
    [labelled.collect(), indexed.collect(), taken.filter(|&row| row < 3).collect()]
}

/// The second and the third step of each ticket have one time.
fn tied_row(row: usize, is_json: bool) -> String {
    let (step, ticket) = (STEPS[row % 3], row / 3);
    let time = START as usize + 600 * ticket + 60 * (row % 3).min(1);
    match is_json {
        true => format!(
            "{}\n",
            json!({"time": time, "type": step, "ticket": format!("T{ticket}"), "n": format!("r{row}")})
        ),
        false => format!("{time},{step},T{ticket},r{row}\n"),
    }
}

#[test]
fn all_commands_turn_the_ties_of_a_file_with_the_newest_first() {
    for (is_json, header) in [(false, "time,type,ticket,n\n"), (true, "")] {
        let rows = String::from_iter((0..60).rev().map(|row| tied_row(row, is_json)));
        let scratch = Scratch::with(&[("log", &format!("{header}{rows}"))]);
        assert_eq!(first_cases(&scratch, "log", "--sort"), [[0, 1, 2]; 3].map(Vec::from));
    }
}

#[test]
fn all_commands_turn_the_ties_where_each_case_has_the_newest_first() {
    let rows = (0..60).map(|row| tied_row(row + 2 - 2 * (row % 3), false));
    let scratch =
        Scratch::with(&[("log", &format!("time,type,ticket,n\n{}", String::from_iter(rows)))]);
    assert_eq!(first_cases(&scratch, "log", "--sort"), [[0, 1, 2]; 3].map(Vec::from));
    assert_eq!(scratch.json("discover log")["rules"][0]["sequence"], json!(STEPS));
}

#[test]
fn an_index_turns_only_the_events_that_came_with_the_newest_first() {
    let file = |rows: &mut dyn Iterator<Item = usize>| {
        format!("time,type,ticket,n\n{}", String::from_iter(rows.map(|row| tied_row(row, false))))
    };
    let scratch = Scratch::with(&[]);
    for text in [file(&mut (0..30)), file(&mut (30..60).rev()), file(&mut (60..90))] {
        scratch.write("export.csv", &text);
        scratch.ok("index export.csv --into cloud --rule ticket");
    }
    let found = scratch.json("search cloud * --rank 2 --limit 100");
    let types = |hit: &Value| {
        Value::from_iter(
            hit["matches"].as_array().unwrap().iter().map(|event| event["type"].clone()),
        )
    };
    assert_eq!(
        Vec::from_iter(found["hits"].as_array().unwrap().iter().map(types)),
        vec![json!(STEPS); 30]
    );
}

#[test]
fn all_commands_put_a_rotated_file_before_its_successor() {
    for (is_json, header) in [(false, "time,type,ticket,n\n"), (true, "")] {
        let file = |rows: std::ops::Range<usize>| {
            format!("{header}{}", String::from_iter(rows.map(|row| tied_row(row, is_json))))
        };
        let scratch = Scratch::with(&[("log/app", &file(2..60)), ("log/app.1", &file(0..2))]);
        for flags in ["", "--sort"] {
            assert_eq!(first_cases(&scratch, "log", flags), [[0, 1, 2]; 3].map(Vec::from));
        }
    }
}

#[test]
fn all_commands_name_events_after_their_files_if_none_has_an_activity() {
    let scratch = Scratch::with(&[]);
    for (turn, step) in STEPS.into_iter().enumerate() {
        let rows =
            (0..20).map(|n| format!("r{},{}\n", 3 * n + turn, START as usize + 3 * n + turn));
        scratch.write(
            &format!("log/{step}.csv"),
            &format!("n,timestamp\n{}", String::from_iter(rows)),
        );
    }
    let events = Vec::from_iter((0..60).map(|n| (START + n as i64, STEPS[n % 3].to_owned(), n)));
    let seen = [
        labelled(&scratch, "--rule n"),
        indexed(&scratch, "--rule n"),
        taken_by_a_net(&scratch, ""),
    ];
    for mut seen in seen {
        seen.sort();
        assert_eq!(seen, events);
    }
}

#[test]
fn all_commands_ask_for_the_zone_of_an_hour_that_comes_twice() {
    let times = ["00:10", "00:50", "01:20", "01:50", "02:10", "02:55", "02:05", "02:20", "02:40"];
    let rows = times.iter().enumerate().map(|(row, time)| {
        let time = format!("2025-10-26 {time}:00");
        format!("{}\n", json!({"time": time, "type": STEPS[row % 3], "n": format!("r{row}")}))
    });
    for text in [String::from_iter(rows.clone()), String::from_iter(rows.rev())] {
        let (scratch, zone) = (Scratch::with(&[("log", &text)]), "--timezone Europe/Berlin");
        let rule = format!("--rule n {zone}");
        let sorted = format!("{zone} --sort");
        for mut events in
            [labelled(&scratch, &rule), indexed(&scratch, &rule), taken_by_a_net(&scratch, &sorted)]
        {
            events.sort();
            assert!(events.iter().map(|event| event.2).eq(0..times.len()), "{events:?}");
        }
        for command in [
            "label log --rule n --out a.xes",
            "index log --rule n --into other",
            "net run a.net --input log --sort",
        ] {
            let output = scratch.run(command);
            assert!(
                output.code == Some(2) && output.stderr.contains("when summer time ends"),
                "{command}: {output:?}"
            );
        }
    }
}
