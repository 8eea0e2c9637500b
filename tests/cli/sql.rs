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
    assert!(query(&scratch, "FROM (SELECT 1)").stderr.contains("selects no column"));
    let joined = "sql -c 'SELECT * FROM (SELECT 1 AS n, 3 AS m) a, (SELECT 2 AS n) b'";
    assert_eq!(scratch.json(joined), json!([{"a.n": 1, "m": 3, "b.n": 2}]));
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

#[test]
fn the_columns_of_a_file_are_inferred_from_all_its_rows() {
    let early: String = (0..2000).map(|n| format!("{n},10,7,,\"two\nlines\"\n")).collect();
    let log = format!("id,amount,code,late,note\n{early}2000,19.99,R0,yes,\n");
    let numbers = format!("{}{{\"amount\":19.99,\"late\":1}}\n", "{\"amount\":10}\n".repeat(2000));
    let scratch = Scratch::with(&[("log.csv", &log), ("n.jsonl", &numbers), ("n.json", &numbers)]);
    let last = |before: &str, table: &str| {
        let select = "SELECT count(*) AS n, max(amount) AS most, count(late) AS late";
        let output = query(&scratch, &format!("{before} {select} FROM {table}"));
        assert_eq!(output.stdout, "n,most,late\n2001,19.99,1\n", "{table}: {output:?}");
    };
    for name in ["o.csv", "o.tsv", "o.csv.gz", "o.jsonl"] {
        scratch.ok(&format!("label log.csv --rule id --out {name}"));
        last("", &format!("'{name}'"));
    }
    last("", "'n.jsonl'");
    last("", "'n.json'");
    last("CREATE EXTERNAL TABLE t STORED AS JSON LOCATION 'n.json';", "t");

    // Small enough parts would be cut inside a cell.
    let parallel = "SET datafusion.optimizer.repartition_file_min_size = 1; \
                    SET datafusion.execution.target_partitions = 16;";
    last(parallel, "'log.csv'");
    let declared = "(id INT, amount DOUBLE, code VARCHAR, late VARCHAR, note VARCHAR)";
    for columns in ["", declared] {
        let create = format!("CREATE EXTERNAL TABLE t {columns} STORED AS CSV LOCATION 'log.csv';");
        last(&format!("{parallel} {create}"), "t");
    }
}

#[test]
fn a_folder_is_a_table_only_with_its_slash_and_with_the_same_columns() {
    let scratch = Scratch::with(&[("logs/a.csv", "x,y\n1,\n"), ("logs/b.csv", "x,y\n2.5,b\n")]);
    let both =
        "CREATE VIEW logs AS SELECT sum(x) AS x, max(y) AS y FROM 'logs/'; SELECT * FROM logs";
    assert_eq!(query(&scratch, both).stdout, "x,y\n3.5,b\n");
    for path in ["logs", "elsewhere/", "s3://bucket/logs"] {
        let slip =
            query(&scratch, &format!("SELECT * FROM attribute_stats('logs/a.csv', '{path}')"));
        assert!(slip.stderr.contains("as a list"), "{slip:?}");
    }
    assert_eq!(
        query(&scratch, "SELECT * FROM attribute_stats('logs', '.', 'N/A', '/')").code,
        Some(0)
    );

    let external =
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'logs/'; SELECT sum(x) AS x FROM t";
    assert_eq!(query(&scratch, external).stdout, "x\n3.5\n");

    scratch.write("logs/c.csv", "y,x\n3,4\n");
    for statement in ["SELECT * FROM 'logs/'", external] {
        assert!(query(&scratch, statement).stderr.contains("has other columns than"));
    }
}

#[test]
fn the_files_of_a_folder_share_their_types() {
    let scratch = Scratch::with(&[
        ("lines/a.jsonl", r#"{"x": 1}"#),
        ("lines/b.jsonl", r#"{"x": 2.5}"#),
        ("tabs/a.tsv", "x\ty\n1\t1\n"),
        ("tabs/b.tsv", "x\ty\n2.5\t1\n"),
        ("parts/day=1/a.csv", "x\n1\n"),
        ("parts/day=2/a.csv", "x\n2.5\n"),
    ]);
    for table in ["'lines/'", "'lines/*.jsonl'", "'tabs/'", "t WHERE day > '0'"] {
        let create = "CREATE EXTERNAL TABLE t STORED AS CSV WITH ORDER (x) LOCATION 'parts/'";
        let output = query(&scratch, &format!("{create}; SELECT sum(x) AS x FROM {table}"));
        assert_eq!(output.stdout, "x\n3.5\n", "{table}: {output:?}");
    }
    let unordered = "CREATE EXTERNAL TABLE t STORED AS CSV WITH ORDER (z) LOCATION 'parts/'";
    assert!(query(&scratch, unordered).stderr.contains("no column z"));
    scratch.write("lines/c.jsonl", "\u{feff}{}");
    assert!(query(&scratch, "SELECT * FROM 'lines/'").stderr.contains("no byte order mark"));
}

#[test]
fn a_file_as_a_table_keeps_its_ids() {
    let scratch = Scratch::with(&[
        ("csv/a.csv", "padded,long,amount,count\n7,9007199254740993,0.5,0\n"),
        ("csv/b.csv", "padded,long,amount,count\n007,1.0,0.30000000000000004,-10\n"),
        (
            "a.jsonl",
            "{\"id\":12345678901234567891,\"in\":{\"ids\":[123456789012345678901]},\"x\":0.5}\n",
        ),
        ("query.sql", "FROM 'csv/' SELECT * ORDER BY count; SELECT * FROM 'a.jsonl'"),
    ]);
    insta::assert_snapshot!(scratch.ok("sql -f query.sql --format json").stdout, @r#"
    [{"padded":"007","long":"1.0","amount":0.30000000000000004,"count":-10},{"padded":"7","long":"9007199254740993","amount":0.5,"count":0}]
    [{"id":12345678901234567891,"in":{"ids":[123456789012345678901]},"x":0.5}]
    "#);
}

#[test]
fn a_folder_is_a_table_whatever_notes_lie_in_it() {
    for (name, rows) in [("a.csv", "k\n1\n"), ("a.jsonl", "{\"k\": 1}\n")] {
        let scratch =
            Scratch::with(&[(&format!("t/{name}"), rows), ("q.sql", "SELECT k FROM 't/'")]);
        // The order of a listing is not known.
        (0..20).for_each(|number| scratch.write(&format!("t/{number}.md"), "Notes"));
        assert_eq!(scratch.json("sql -f q.sql")[0]["k"], 1);
    }
}

#[test]
fn a_table_over_a_pattern_sees_later_files() {
    for create in ["EXTERNAL TABLE t STORED AS CSV LOCATION", "VIEW t AS SELECT * FROM"] {
        let script = format!(
            "CREATE {create} 'l/**/*.csv'; COPY (SELECT 2 AS k) TO 'l/s/b.csv'; SELECT sum(k) AS k FROM t"
        );
        let scratch = Scratch::with(&[("l/s/a.csv", "k\n1\n"), ("q.sql", &script)]);
        assert!(scratch.ok("sql -f q.sql --format csv").stdout.ends_with("k\n3\n"), "{create}");
    }
}

#[test]
fn a_large_json_float_stays_a_float() {
    let scratch = Scratch::with(&[
        ("a.jsonl", "{\"k\":2e19}\n"),
        ("query.sql", "SELECT k * k AS k FROM 'a.jsonl'"),
    ]);
    assert_eq!(scratch.json("sql -f query.sql")[0]["k"], 4e38);
}

#[test]
fn a_pattern_names_the_same_files_with_partition_folders_as_without() {
    let scratch = Scratch::with(&[
        ("t/top.csv", "k\n1\n"),
        ("t/x=1/a.csv", "k\n2\n"),
        ("t/x=2/a.csv", "k\n4\n"),
    ]);
    for (pattern, sum) in [("t/*.csv", 1), ("t/*/*.csv", 6), ("t/x=*/a.csv", 6)] {
        let declared = format!(
            "CREATE EXTERNAL TABLE t (k INT) STORED AS CSV LOCATION '{pattern}'; SELECT sum(k) AS k FROM t"
        );
        for query in [declared, format!("SELECT sum(k) AS k FROM '{pattern}'")] {
            scratch.write("query.sql", &query);
            assert_eq!(scratch.json("sql -f query.sql")[0]["k"], sum, "{query}");
        }
    }
}

#[test]
fn an_error_is_no_debug_text() {
    let scratch = Scratch::with(&[("a.jsonl", "{\"a\": 1}\n{\"a\": {\"b\": 1}}\n")]);
    for (sql, ending) in [
        ("SELEC 1", "found: SELEC at Line: 1, Column: 1"),
        ("SELECT a COLLATE x FROM (SELECT 1 AS a)", "Collate"),
        ("SELECT * FROM 'a.jsonl'", "pass such JSON to label_cases"),
    ] {
        let said = query(&scratch, sql).stderr;
        assert!(said.trim_end().ends_with(ending) && !said.contains(['(', '{']), "{said}");
    }
}
