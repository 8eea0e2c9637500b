//! `unbraid sql` on files. tests/sql has the results of the functions.

use serde_json::json;

use crate::scratch::{Output, SPANS, Scratch};

fn query(scratch: &Scratch, sql: &str) -> Output {
    Output::of(scratch.command("sql --format csv -c").arg(sql))
}

#[test]
fn nulls_lists_and_results_with_no_rows_are_printed() {
    let scratch = Scratch::with(&[]);
    assert_eq!(scratch.json("sql -c 'SELECT 1 AS a, NULL AS b'"), json!([{"a": 1, "b": null}]));
    assert_eq!(scratch.json("sql -c 'CREATE TABLE t(a INT); SELECT * FROM t'"), json!([]));
    assert_eq!(scratch.ok("sql --format csv -c 'SELECT 1 AS a WHERE false'").stdout, "a\n");
    let nested = "sql --format csv -c 'SELECT [1, 2] AS l, {n: 1} AS s, NULL::INT[] AS e'";
    assert_eq!(scratch.ok(nested).stdout, "l,s,e\n\"[1,2]\",\"{\"\"n\"\":1}\",\n");
}

#[test]
fn several_files_are_a_list_and_warnings_are_told() {
    let scratch = Scratch::with(&[("a.csv", SPANS), ("b.csv", "span;parent\ng;a\n")]);
    let labelled =
        query(&scratch, "SELECT count(*) AS n FROM label_cases(['a.csv', 'b.csv'], 'parent')");
    assert_eq!(labelled.stdout, "n\n7\n", "{labelled:?}");

    let found = query(&scratch, "SELECT query FROM discover_cases(['a.csv', 'b.csv']) LIMIT 1");
    assert!(found.stdout.contains("label_cases(['a.csv', 'b.csv'], '"), "{found:?}");
    assert!(found.stderr.contains("warning: ") && found.stderr.contains("note: "), "{found:?}");

    let slip = query(&scratch, "SELECT * FROM discover_cases('a.csv', 'b.csv')");
    assert!(slip.code == Some(1) && slip.stderr.contains("as a list"), "{slip:?}");
}

#[test]
fn each_flat_file_that_label_writes_is_a_table() {
    let scratch = Scratch::with(&[("log.csv", SPANS)]);
    let cases =
        |name| query(&scratch, &format!("SELECT count(DISTINCT case_id) AS n FROM '{name}'"));
    for name in ["o.csv", "o.tsv", "o.jsonl", "o.parquet", "o.csv.gz", "o.tsv.gz", "o.jsonl.gz"] {
        scratch.ok(&format!("label log.csv --rule span=parent --out {name}"));
        assert_eq!(cases(name).stdout, "n\n2\n", "{name}");
    }
    scratch.ok("label log.csv --rule span=parent --out o.xes");
    assert!(cases("o.xes").stderr.contains("pass it to label_cases"));
    assert!(cases("none.csv").stderr.contains("none.csv: no such file"));
}
