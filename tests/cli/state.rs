//! `label --state`.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::scratch::Scratch;

const DAILY: &str = "label in --rule 'order OR invoice' --state state --out";
const MONDAY: &str = "n,order,invoice\na,1,\nb,,I7\nc,2,\n";
const TUESDAY: &str = "n,order,invoice\nd,1,I7\ne,3,\nf,2,\n";

fn query(scratch: &Scratch, sql: &str) -> String {
    scratch.write("query.sql", sql);
    scratch.shell("$0 sql --format csv -c \"$(cat query.sql)\"").stdout
}

fn two_days() -> Scratch {
    let scratch = Scratch::with(&[("in/1.csv", MONDAY)]);
    scratch.ok(&format!("{DAILY} cases"));
    scratch.write("in/2.csv", TUESDAY);
    scratch.ok(&format!("{DAILY} cases"));
    scratch
}

fn contents(scratch: &Scratch, folders: &str) -> String {
    scratch.shell(&format!("find {folders} -type f | sort | xargs sha256sum")).stdout
}

/// The sets of rows that have one id in some files of JSON Lines, once any `merges` are applied.
fn cases(
    scratch: &Scratch,
    files: &[String],
    columns: [&str; 2],
    merges: &str,
) -> BTreeSet<Vec<String>> {
    let merges = BTreeMap::from_iter(merges.lines().filter_map(|line| line.split_once(' ')));
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for line in String::from_iter(files.iter().map(|file| scratch.read(file))).lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let Some(id) = row[columns[0]].as_str() else { continue };
        let event = Vec::from_iter(columns[1].split(' ').map(|name| row[name].to_string()));
        cases.entry(merges.get(id).unwrap_or(&id).to_string()).or_default().push(event.concat());
    }
    cases.values_mut().for_each(|events| events.sort());
    cases.into_values().collect()
}

fn merges(scratch: &Scratch) -> String {
    let lines = query(scratch, "SELECT old_id || ' ' || new_id FROM 'state/merges.parquet'");
    lines.replace('"', "")
}

#[test]
fn a_growing_folder_keeps_its_ids_and_records_merges() {
    let scratch = two_days();
    let joined = "SELECT n, case_id, coalesce(new_id, case_id) AS now FROM 'cases/*.parquet' \
                  LEFT JOIN 'state/merges.parquet' ON old_id = case_id ORDER BY n";
    insta::assert_snapshot!(query(&scratch, joined), @"
    n,case_id,now
    a,order=1,order=1
    b,invoice=I7,order=1
    c,order=2,order=2
    d,order=1,order=1
    e,order=3,order=3
    f,order=2,order=2
    ");
    let before = contents(&scratch, "state cases/*.parquet");
    let again = scratch.json("label in --state state --out cases");
    assert_eq!(contents(&scratch, "state cases/*.parquet"), before);
    let fit = json!({"run": 2, "events": 3, "coverage": 1.0, "new_cases": 1, "continued_cases": 2, "single_event_cases": 1,
        "median_size": 2, "max_size": 3, "merges": 1, "largest_merge": 1, "templates": 0, "new_templates": 0});
    assert_eq!((&again["state"]["fit"], &again["state"]["repeated"]), (&fit, &json!(true)));
    assert_eq!(again["state"]["earlier"][0]["new_cases"], 3);
    assert_eq!(again["warnings"], json!([]));
}

#[test]
fn an_earlier_run_is_repeated_only_if_it_is_asked_for() {
    let scratch = Scratch::with(&[("in/1.csv", MONDAY)]);
    scratch.ok(&format!("{DAILY} 1.csv"));
    scratch.write("in/2.csv", TUESDAY);
    scratch.ok(&format!("{DAILY} 2.csv"));
    assert_eq!(scratch.ok("label in/1.csv --state state --out -").stdout, scratch.read("1.csv"));
    assert_eq!(
        scratch.ok("label in --state state --out -").stdout,
        "n,order,invoice,source_file,case_id\n"
    );
}

#[test]
fn a_file_is_known_by_its_content() {
    let scratch = two_days();
    scratch.shell(
        "touch in/1.csv; cp in/1.csv in/copy.csv; gzip < in/2.csv > in/2.old.csv.gz; : > in/4.csv",
    );
    scratch.write("in/2.csv", "n,order,invoice\ng,3,\n");
    let output = scratch.ok(&format!("{DAILY} -"));
    assert_eq!(output.stdout, "n,order,invoice,source_file,case_id\ng,3,,in/2.csv,order=3\n");
    assert!(output.stderr.contains("in/copy.csv: left out, as it is a copy"), "{output:?}");
    scratch.shell("echo h,4, >> in/1.csv");
    assert!(
        scratch
            .fails(1, &format!("{DAILY} cases"))
            .contains("in/1.csv has changed since run 1 labelled it")
    );
}

#[test]
fn what_would_mix_up_ids_is_refused_and_changes_nothing() {
    let scratch = two_days();
    scratch.write("in/3.csv", "n,order,invoice\ng,3,\n");
    scratch.write("renamed.csv", "n,order_no,invoice\ng,3,\n");
    let before = contents(&scratch, "state cases");
    for (code, arguments, cause) in [
        (
            2,
            "in --rule order --state state",
            "the state has the rule order OR invoice, and not order;",
        ),
        (2, "in --max-gap 1h --state state", "the longest pause none, and not 1h"),
        (2, "in --case-id number --state state", "--state needs value"),
        (2, "- --state state", "standard input cannot be recognised"),
        (2, "renamed.csv --state state", "does not fit the recipe"),
        (1, "in --retire-after 1d --state state", "no column looks like a time"),
        (1, "renamed.csv --rule invoice --state in", "it holds \""),
        (1, "in --rule order --state other", "the runs of another state"),
        (1, "in --rule order", "the runs of another state"),
    ] {
        let error = scratch.fails(code, &format!("label {arguments} --out cases"));
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(contents(&scratch, "state cases"), before);
}

#[test]
fn a_new_state_spares_the_first_output_of_another() {
    let scratch = Scratch::with(&[("in/1.csv", MONDAY), ("2.csv", TUESDAY)]);
    scratch.ok(&format!("{DAILY} cases"));
    let error = scratch.fails(1, "label 2.csv --rule order --state other --out cases");
    assert!(error.contains("the runs of another state"), "{error}");
}

#[test]
fn a_repeat_keeps_the_settings_of_its_run() {
    let scratch = two_days();
    let before = contents(&scratch, "cases/*.parquet");
    scratch.ok(&format!("{DAILY} cases --null order=2 --where 'invoice IS NULL'"));
    assert_eq!(contents(&scratch, "cases/*.parquet"), before);
}

#[test]
fn a_file_that_grew_before_it_was_rotated_is_refused() {
    let scratch = two_days();
    scratch.shell("mv in/2.csv in/2.old.csv; echo g,3, >> in/2.old.csv; : > in/2.csv");
    let error = scratch.fails(1, &format!("{DAILY} cases"));
    assert!(error.contains("in/2.old.csv has changed since run 2"), "{error}");
}

#[test]
fn the_files_of_a_folder_stay_one_table() {
    let scratch = Scratch::with(&[("in/1.csv", "n,order,invoice,day,note\na,1,,mon,x\n")]);
    scratch.ok(&format!("{DAILY} cases --partition-by day"));
    let typed = "SELECT 'b' AS n, 1 AS \"order\", 'I7' AS invoice, 'tue' AS day";
    query(&scratch, &format!("COPY ({typed}) TO 'in/2.parquet'"));
    for (flag, cause) in
        [("--partition-by n", "[\"day\"]"), ("--pm4py --time none", "without pm4py")]
    {
        let error = scratch.run(&format!("{DAILY} cases {flag}")).stderr;
        assert!(error.contains("earlier runs wrote it") && error.contains(cause), "{error}");
    }
    scratch.ok(&format!("{DAILY} cases"));
    let columns = |day| query(&scratch, &format!("DESCRIBE 'cases/day={day}/*.parquet'"));
    assert!(columns("mon").contains("note"));
    assert_eq!(columns("tue"), columns("mon"));
}

#[test]
fn a_damaged_or_newer_state_is_named() {
    for (damage, cause) in [
        (
            "sed -i 's/\"format\": 1/\"format\": 2/' state/_unbraid_state.json",
            "use a newer unbraid",
        ),
        ("truncate -s 99 state/_unbraid_state.json", "the manifest is damaged"),
        ("truncate -s 99 state/tables/ids-000001*", "state/tables/ids-000001"),
        ("rm state/tables/cases-000002*", "state/tables/cases-000002"),
    ] {
        let scratch = two_days();
        scratch.write("in/3.csv", "n,order,invoice\ng,1,\n");
        scratch.shell(damage);
        let error = scratch.fails(1, &format!("{DAILY} cases"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_placeholder_links_nothing_even_if_each_run_has_it_once() {
    for none in ["NULL", "-", "n/a", "0"] {
        let scratch = Scratch::with(&[]);
        for day in 1..3 {
            scratch.write(&format!("in/{day}.csv"), &format!("n,order,invoice\na,{day},{none}\n"));
            let output = scratch.ok(&format!("{DAILY} -")).stdout;
            assert!(output.ends_with(&format!(",order={day}\n")), "{output}");
        }
    }
}

/// So many orders of three events each.
fn orders(day: u32, count: u32, cells: impl Fn(u32) -> String) -> String {
    let row = |at: u32| {
        format!("2026-03-{day:02}T08:{:02}:00Z,{}\n", at % 60, cells(day * 1000 + at / 3))
    };
    "time,order,invoice\n".to_owned() + &String::from_iter((0..3 * count).map(row))
}

#[test]
fn drift_is_reported_and_can_stop_the_run() {
    let usual = |order| format!("{order},I{order}");
    let drifts: [(&dyn Fn(u32) -> String, &str); 3] = [
        (
            &|order| if order % 2 == 0 { usual(order) } else { ",".to_owned() },
            "50% of the events have a case, and usually 100% do",
        ),
        (&|order| format!("{},I1", order - 1000), "one case takes in 59 known cases"),
        (&|order| format!("{order},I1"), "one case has 180 events"),
    ];
    for (cells, drift) in drifts {
        let scratch = Scratch::with(&[]);
        for day in 1..3 {
            scratch.write(&format!("in/{day}.csv"), &orders(day, 60, usual));
            assert_eq!(
                scratch.json(&format!("{DAILY} cases --fail-on-drift"))["state"]["drift"],
                json!([])
            );
        }
        scratch.write("in/3.csv", &orders(3, 60, cells));
        let before = contents(&scratch, "state cases");
        let stopped = scratch.run(&format!("{DAILY} cases --fail-on-drift --format json"));
        let summary: Value = serde_json::from_str(&stopped.stdout).unwrap();
        assert_eq!((stopped.code, &summary["state"]["committed"]), (Some(3), &json!(false)));
        assert!(summary["state"]["drift"].to_string().contains(drift), "{summary}");
        assert_eq!(contents(&scratch, "state cases"), before);
        assert!(scratch.ok(&format!("{DAILY} cases")).stderr.contains(drift));
    }
}

#[test]
fn ids_that_no_longer_meet_the_known_ones_are_drift() {
    let scratch = Scratch::with(&[]);
    let drift = |(day, series): (u32, &str)| {
        let cells = |order| format!("{series}{},", 5000 + order % 1000 + 30 * day);
        scratch.write(&format!("in/{day}.csv"), &orders(day, 60, cells));
        scratch.json(&format!("{DAILY} cases"))["state"]["drift"].to_string()
    };
    let changed = r#"["0% of the cases are known ones, and usually 50% are"]"#;
    assert_eq!([(1, ""), (2, ""), (3, "88")].map(drift), ["[]", "[]", changed]);
}

#[test]
fn known_ids_in_another_spelling_stop_the_run_until_they_are_accepted() {
    for (count, [early, late], difference) in [
        (20, ["", "000"], "leading zeros"),
        (20, ["SO-", ""], "the prefix \"SO-\""),
        (20, ["so-", "SO-"], "letter case"),
        (20, ["ORD", "ORD-"], "the prefix \"ORD\" and the prefix \"ORD-\""),
        (20_000, ["000", ""], "leading zeros"),
    ] {
        let scratch = Scratch::with(&[]);
        let write = |day: u32, mark: &str| {
            let rows = (0..count).map(|at| format!("{mark}{},\n", 1000 + at + day * count / 10));
            let text = "order,invoice\n".to_owned() + &String::from_iter(rows);
            scratch.write(&format!("in/{day}.csv"), &text);
        };
        write(1, early);
        // Two strays in the first run settle nothing.
        scratch.write(
            "in/0.csv",
            &format!("order,invoice\n{early}7,\n{late}7,\n{early}8,\n{late}8,\n"),
        );
        scratch.ok(&format!("{DAILY} cases"));
        write(2, late);
        let before = contents(&scratch, "state cases");
        let error = scratch.fails(2, &format!("{DAILY} cases"));
        assert!(error.contains(&format!("in \"order\" agree apart from {difference},")), "{error}");
        assert_eq!(contents(&scratch, "state cases"), before);
        scratch.ok(&format!("{DAILY} cases --keep-spellings"));
        write(3, late);
        let continued = &scratch.json(&format!("{DAILY} cases"))["state"]["fit"]["continued_cases"];
        assert_eq!(continued, count - count / 10);
    }
}

#[test]
fn a_new_series_with_a_prefix_of_its_own_is_no_spelling() {
    let scratch = Scratch::with(&[("in/1.csv", "order,invoice\nSO-1,\nSO-2,\nSO-3,\n")]);
    scratch.ok(&format!("{DAILY} cases"));
    scratch.write("in/2.csv", "order,invoice\nPO-1,\nPO-2,\nPO-3,\n");
    assert_eq!(scratch.json(&format!("{DAILY} cases"))["state"]["fit"]["new_cases"], 3);
}

#[test]
fn retiring_bounds_the_state() {
    let scratch = Scratch::with(&[]);
    let tables = |day: u32| {
        scratch.write(
            &format!("in/{day:02}.csv"),
            &orders(day, 5, |order| format!("{order},I{order}")),
        );
        scratch.ok(&format!("{DAILY} {day}.csv --retire-after 2d"));
        scratch.path("state/tables").read_dir().unwrap().count()
    };
    let counts = Vec::from_iter((1..=9).map(tables));
    assert_eq!(counts[6..], [counts[5]; 3]);
    let last = scratch.read("9.csv");
    scratch.ok(&format!("{DAILY} 9.csv"));
    assert_eq!(scratch.read("9.csv"), last);
    assert!(
        scratch.fails(1, &format!("{DAILY} 7.csv")).contains("too old to give its output again")
    );
    scratch.write(
        "in/10.csv",
        "time,order,invoice\n2026-03-10T08:00:00Z,,I1000\n2026-03-10T08:00:00Z,,I7000\n",
    );
    let late = scratch.ok(&format!("{DAILY} -")).stdout;
    assert!(late.contains(",invoice=I1000\n") && late.ends_with(",order=7000\n"), "{late}");
}

#[test]
fn text_logs_go_on_with_the_rule_that_the_first_run_found() {
    ["ORD-", "4"].into_iter().for_each(go_on_with_a_new_message);
}

fn go_on_with_a_new_message(prefix: &str) {
    let scratch = Scratch::with(&[]);
    let lines = |orders: std::ops::Range<u32>, steps: &[&str]| {
        let line = |(order, (at, step)): (u32, (u32, &&str))| {
            format!(
                "2026-03-02 {:02}:{:02}:{:02} INFO {step} order {prefix}{order}\n",
                order / 60,
                order % 60,
                5 * at
            )
        };
        String::from_iter(
            orders.flat_map(|order| (0..).zip(steps).map(move |step| (order, step))).map(line),
        )
    };
    scratch.write(
        "in/app.log.1",
        &lines(100..200, &["Received the new", "Checked all stock for", "Shipped"]),
    );
    let first = scratch.json("label in --state state --out 1.csv");
    scratch.shell("mv in/app.log.1 in/app.log.2");
    scratch.write("in/app.log.1", &lines(190..200, &["Customer has complained in writing about"]));
    let second = scratch.json("label in --state state --out 2.csv");
    let fit = &second["state"]["fit"];
    assert_eq!(second["rule"], first["rule"]);
    assert_eq!(
        [&fit["continued_cases"], &fit["new_cases"], &fit["new_templates"]],
        [10, 0, 1],
        "{fit}"
    );
}

#[test]
fn related_tables_come_in_parts() {
    let scratch = Scratch::with(&[]);
    scratch.shell("cp -r $ROOT/examples/purchasing all; $0 discover all --save recipe.toml");
    scratch.ok("label all --recipe recipe.toml --pm4py --out all.jsonl");
    // The items of orders come a run after those, and have no time of their own.
    scratch.shell(
        "mkdir -p in/1 later/2 later/3; cd all; cp suppliers.csv requisitions.csv orders.csv ../in/1
         head -n 40 order_items.csv > ../in/1/order_items.csv; sed 2,40d order_items.csv > ../later/2/order_items.csv
         cp invoices.csv goods_receipts.csv ../later/2; cp payment_runs.csv changes.csv ../later/3",
    );
    scratch.ok("label in --recipe recipe.toml --state state --pm4py --out 1.jsonl");
    for run in 2..4 {
        scratch.shell(&format!(
            "mv later/{run} in; $0 label in --state state --pm4py --out {run}.jsonl"
        ));
    }
    let columns = ["case:concept:name", "concept:name time:timestamp id"];
    let parts =
        cases(&scratch, &[1, 2, 3].map(|run| format!("{run}.jsonl")), columns, &merges(&scratch));
    assert_eq!(parts.len(), 90);
    assert_eq!(parts, cases(&scratch, &["all.jsonl".to_owned()], columns, ""));
}

proptest! {
    #![proptest_config(Config { cases: 12, max_shrink_iters: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The tests of `unbraid-state` have many more logs, and the rules that attach.
    #[test]
    fn the_outputs_of_batches_with_their_merges_are_that_of_one_run(
        rows in vec(([prop::option::of(1..30u8), prop::option::of(1..30u8), prop::option::of(1..3u8)], 0..24u8, 0..4usize), 30..60),
        rule in select(&["'a OR b'", "'a = b'", "'a AND c'", "'(a, c) = (b, c) OR b'"][..]),
        gap in select(&["", "--max-gap 3h"][..]),
    ) {
        let (scratch, mut outputs) = (Scratch::with(&[]), Vec::new());
        for batch in 0..4 {
            let mut text = "n,a,b,c,time\n".to_owned();
            for (n, (cells, hour, _)) in rows.iter().enumerate().filter(|(n, row)| if *n < 4 { *n } else { row.2 } == batch) {
                let cells = cells.map(|cell| cell.map(|it| format!("v{it}")).unwrap_or_default());
                text += &format!("e{n},{},2026-03-02T{hour:02}:00:00Z\n", cells.join(","));
            }
            scratch.write(&format!("in/{}.csv", 4 - batch), &text);
            outputs.push(format!("{batch}.jsonl"));
            scratch.ok(&format!("label in --rule {rule} {gap} --state state --out {batch}.jsonl"));
        }
        scratch.ok(&format!("label in --rule {rule} {gap} --out all.jsonl"));
        let columns = ["case_id", "n"];
        prop_assert_eq!(cases(&scratch, &outputs, columns, &merges(&scratch)), cases(&scratch, &["all.jsonl".to_owned()], columns, ""));
    }
}
