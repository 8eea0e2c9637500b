//! `label --case-id value`, and the outputs that pipelines take.

use std::collections::{BTreeMap, BTreeSet};

use crate::scratch::Scratch;

/// The id of each row, by its first cell.
fn ids(scratch: &Scratch, arguments: &str) -> BTreeMap<String, String> {
    let output =
        scratch.ok(&format!("label {arguments} --case-id value --out - --out-format jsonl"));
    let row = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        [&row["n"], &row["case_id"]].map(|it| it.as_str().unwrap_or_default().to_owned()).into()
    };
    output.stdout.lines().map(row).collect()
}

fn names(log: &str, flags: &str) -> String {
    let scratch = Scratch::with(&[("log.csv", log)]);
    Vec::from_iter(ids(&scratch, &format!("log.csv {flags}")).into_values()).join(" ")
}

#[test]
fn a_case_is_named_after_its_least_id_in_the_first_term_that_it_has() {
    let log = "n,order,invoice\na,10,I1\nb,9,I1\nc,,I2\nd,007,\ne,,\n";
    assert_eq!(names(log, "--rule 'order OR invoice'"), "order=9 order=9 invoice=I2 order=007 ");
    let spans = "n,span,parent\na,b,z\nb,a,b\nc,z,\n";
    for rule in ["span = parent", "parent = span"] {
        assert_eq!(names(spans, &format!("--rule '{rule}'")), "span=z span=z span=z");
    }
}

#[test]
fn names_that_could_be_alike_or_be_formulas_are_quoted() {
    let log = "n,-x,y\na,\"1,y=2\",3\nb,1,\"2,y=3\"\n";
    assert_eq!(names(log, "--rule '\"-x\" AND y'"), r#""-x"="1,y=2",y=3 "-x"=1,y="2,y=3""#);
}

#[test]
fn a_reused_id_has_the_time_at_which_its_case_began() {
    let log =
        "n,pid,time\na,7,2026-03-02 08:00:00\nb,7,2026-03-02 08:10:00\nc,7,2026-03-03 09:00:00\n";
    let expected =
        "pid=7@2026-03-02T08:00:00Z pid=7@2026-03-02T08:00:00Z pid=7@2026-03-03T09:00:00Z";
    assert_eq!(names(log, "--rule pid --max-gap 1h"), expected);
}

#[test]
fn names_differ_and_depend_on_no_order_of_files_and_no_other_case() {
    let rows = |file: u32| {
        let row = |at: u32| match (at * 7 + file) % 5 {
            0..3 => format!("{file}-{at},{},\n", (at * 13 + file) % 90),
            _ => format!("{file}-{at},,{}\n", (at * 11 + file) % 60),
        };
        "n,id,paid\n".to_owned() + &String::from_iter((0..80).map(row))
    };
    let scratch = Scratch::with(&[
        ("a.csv", &rows(0)),
        ("b.csv", &rows(1)),
        ("c.csv", "n,id,paid\nx,500,\ny,,500\n"),
    ]);
    let named = ids(&scratch, "a.csv b.csv --rule 'id = paid'");
    let cases =
        scratch.json("label a.csv b.csv --rule 'id = paid' --out numbered.csv")["cases"].clone();
    assert_eq!(cases, BTreeSet::from_iter(named.values()).len());
    assert!(named.values().any(|name| name.contains('~')));
    let mut again = ids(&scratch, "b.csv c.csv a.csv --rule 'id = paid' --partitions 3");
    again.retain(|row, _| named.contains_key(row));
    assert_eq!(again, named);
}

#[test]
fn traces_and_objects_have_the_names() {
    let log = "order,step,time\n<7>,open,2026-03-02T08:00:00Z\n,ping,2026-03-02T09:00:00Z\n";
    let scratch = Scratch::with(&[("log.csv", log)]);
    let written = |format: &str| {
        scratch
            .ok(&format!(
                "label log.csv --rule order --case-id value --out - --out-format {format}"
            ))
            .stdout
    };
    let xes = written("xes");
    assert!(
        xes.contains(
            " <trace>\n  <string key=\"concept:name\" value=\"order=&lt;7&gt;\"/>\n  <event>"
        ),
        "{xes}"
    );
    assert!(xes.contains("value=\"no-case~") && !xes.contains("\"case-"), "{xes}");
    assert!(written("jsonocel").contains("\"order=<7>\""));
}

#[test]
fn a_pipe_gets_the_bytes_of_a_file_and_no_summary() {
    let scratch = Scratch::with(&[]);
    for format in ["csv", "xes.gz", "parquet"] {
        let label = "$0 label $ROOT/examples/order-to-cash.csv --rule order_id --out";
        let piped = scratch.shell(&format!(
            "{label} a.{format} > /dev/null; {label} - --out-format {format} | cmp - a.{format}"
        ));
        assert!(piped.stderr.contains("cases    "), "{piped:?}");
    }
    scratch.write("log.csv", "n,id\na,1\n");
    assert!(
        scratch
            .fails(2, "label log.csv --rule id --out - --out-format pdf")
            .contains("--out-format: must be")
    );
    assert!(
        scratch
            .fails(2, "label log.csv --rule id --out a.csv --out-format csv")
            .contains("is for --out -")
    );
}

#[test]
fn a_partitioned_folder_reads_back_and_is_replaced_whole() {
    let scratch = Scratch::with(&[("log.csv", "n,id,day\na,1,a/b\nb,1,\nc,2,NULL\nd,2,a/b\n")]);
    scratch.ok("label log.csv --rule id --out cases --partition-by day");
    insta::assert_snapshot!(scratch.shell("cd cases; LC_ALL=C ls -d */").stdout, @"
    day=%4EULL/
    day=__HIVE_DEFAULT_PARTITION__/
    day=a%2Fb/
    ");
    assert_eq!(
        Vec::from_iter(ids(&scratch, "cases --rule day").into_values()),
        ["day=a/b", "", "day=NULL", "day=a/b"]
    );
    scratch.ok("label log.csv --rule id --out cases --partition-by id,n");
    assert_eq!(
        scratch.shell("cd cases; echo */*/").stdout,
        "id=1/n=a/ id=1/n=b/ id=2/n=c/ id=2/n=d/\n"
    );

    assert!(
        scratch
            .fails(2, "label log.csv --rule id --out cases --partition-by Day")
            .contains("did you mean \"day\"")
    );
    assert!(
        scratch
            .fails(2, "label log.csv --rule id --out a.csv --partition-by day")
            .contains("must be a folder")
    );
    let all = "label log.csv --rule id --out cases --partition-by n,id,day,case_id";
    assert!(scratch.fails(2, all).contains("leaves no column"));
    scratch.shell("(echo id; seq 10001) > many.csv");
    let refusal = scratch.run("label many.csv --rule id --out many --partition-by id");
    assert!(refusal.stderr.contains("limit of 10000 folders") && !scratch.path("many").exists());
}
