//! What is printed.

use std::process::Stdio;

use serde_json::json;

use crate::scratch::{ROOT, SPANS, Scratch};

#[test]
fn the_docs_show_what_the_example_prints() {
    let example = std::fs::read_to_string(format!("{ROOT}/examples/order-to-cash.csv")).unwrap();
    let scratch = Scratch::with(&[("examples/order-to-cash.csv", &example)]);
    let page = |name| std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
    let output = scratch.ok("discover examples/order-to-cash.csv").stdout;
    let first = output.split("\n\n").next().unwrap();
    assert!(page("README.md").contains(&format!("\n{first}\n")), "{output}");
    let output = scratch.ok("examples/order-to-cash.csv");
    let printed = format!("\n{}{}```", output.stdout, output.stderr);
    assert!(page("docs/rules.md").contains(&printed), "{output:?}");
}

#[test]
fn json() {
    let mut document = Scratch::with(&[("log.csv", SPANS)]).json("log.csv --partitions 1");
    let stats = &mut document["stats"];
    assert!(stats["shuffle_bytes"].take().as_u64() > stats["parts"][0]["bytes"].take().as_u64());
    let expected = json!({
        "events": 6, "notes": [], "warnings": [], "alpha": 0.01, "beta": 0.5,
        "rules": [
            {"rule": "parent", "left": "parent", "right": "parent", "kind": "key",
             "value_ratio": 0.5, "instances": 2, "correlated": 4, "non_null": 4, "pi_ratio": 0.5},
            {"rule": "span = parent", "left": "span", "right": "parent", "kind": "reference",
             "value_ratio": 1.0 / 3.0, "instances": 2, "correlated": 6, "non_null": 6,
             "pi_ratio": 1.0 / 3.0},
        ],
        "stats": {
            "candidates": 3, "filtered": 3, "messages": 10, "shuffle_bytes": null,
            "partitioner": "greedy",
            "parts": [{"part": 0, "columns": ["span", "parent"], "rules": ["span = parent"],
                       "load": 30, "messages": 10, "bytes": null}],
            "split": [],
        },
    });
    assert_eq!(document, expected);
}

#[test]
fn csv_keeps_names_from_running_as_formulas() {
    let scratch = Scratch::with(&[("log.csv", "=1+1,Case ID\na,b\na,b\n")]);
    insta::assert_snapshot!(scratch.ok("log.csv --format csv").stdout, @r#"
    rule,left,right,kind,value_ratio,instances,correlated,non_null,pi_ratio
    """=1+1""","""=1+1""","""=1+1""",key,0.5,1,2,2,0.5
    """Case ID""",Case ID,Case ID,key,0.5,1,2,2,0.5
    "#);
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let output = Scratch::with(&[("log.csv", "a\x1b[2J,b\n1,1\n1,1\n")]).ok("log.csv --explain");
    assert!(output.stdout.contains(r"a\u{1b}[2J") && !output.stdout.contains('\x1b'));
}

#[test]
fn explain_gives_a_reason_for_each_candidate_the_parts_and_the_plans() {
    let scratch = Scratch::with(&[("log.csv", "id,ref,kind\n1,,x\n2,1,x\n3,1,x\n4,2,x\n")]);
    let stdout = scratch.ok("log.csv --explain --alpha 0.3 --partitions 2").stdout;
    let folder = scratch.path("").canonicalize().unwrap();
    insta::assert_snapshot!(stdout.replace(&folder.to_str().unwrap()[1..], "."), @"
    Columns
    column  non-null  distinct
    id             4         4
    ref            3         2
    kind           4         1

    Candidates
    rule        shared values  value ratio  PI ratio  outcome
    id = ref                2       0.5000    0.2500  kept
    id                      4       1.0000    1.0000  pruned: PI ratio above beta 0.5
    ref                     2       0.6667    0.6667  pruned: PI ratio above beta 0.5
    kind                    1       0.2500            pruned: value ratio below alpha 0.3
    id = kind               0       0.0000            pruned: no shared value
    ref = kind              0       0.0000            pruned: no shared value

    Parts, placed by the greedy fallback
    part  rules  load  messages  received  columns
       0      1    21         7      49 B  id, ref
    7 messages; 105 B shuffled by both jobs

    Plan of the filter job
    AggregateExec: mode=SinglePartitioned, gby=[route@0 as route], aggr=[value_tally(block)]
      RepartitionExec: partitioning=Hash([route@0], 2), input_partitions=1
        ValueShardExec: shards=2
          DataSourceExec: file_groups={1 group: [[./log.csv:12..35]]}, projection=[position, id, ref, kind], file_type=event_log, batch_rows=131072

    Plan of the verify job
    AggregateExec: mode=SinglePartitioned, gby=[route@0 as route], aggr=[c2mb(block)]
      RepartitionExec: partitioning=Hash([route@0], 1), input_partitions=1
        MetisRouteExec: parts=1, columns=2, replicas=0
          DataSourceExec: file_groups={1 group: [[./log.csv:12..35]]}, projection=[position, id, ref], file_type=event_log, batch_rows=131072

    Rules
    rule      kind       instances  correlated  non-null  value ratio  PI ratio
    id = ref  reference          1           4         4       0.5000    0.2500
    ");

    let explained = scratch.json("log.csv --explain --alpha 0.3");
    let outcomes = explained["explain"]["candidates"].as_array().unwrap().iter();
    let outcomes: Vec<_> = outcomes.map(|outcome| outcome["outcome"].as_str().unwrap()).collect();
    assert_eq!(
        outcomes,
        ["kept", "above_beta", "above_beta", "below_alpha", "disjoint", "disjoint"]
    );

    let csv = scratch.ok("log.csv --explain --format csv");
    assert!(csv.stdout.starts_with("rule,") && csv.stderr.starts_with("Columns"));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let scratch = Scratch::with(&[("log.csv", SPANS)]);
    for format in ["table", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = scratch.command(&format!("log.csv --format {format}"));
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{format}");
    }
}

#[test]
fn metis_never_prints_however_uneven_the_graph() {
    // One heavy column, and eleven that have a single cell.
    let header: Vec<_> = (0..12).map(|n| format!("c{n}")).collect();
    let text = format!("{}\n{}\n{}", header.join(","), ["x"; 12].join(","), "x\n".repeat(5000));
    let document = Scratch::with(&[("log.csv", &text)]).json("log.csv --partitions 12");
    assert_eq!(document["stats"]["partitioner"], "metis");
}
