//! Tables as databases, shells and servers write them give the traces of the plain log.

use crate::orders::{Event, ORDERS, assert_right, events, expected, lines, traces};
use crate::scratch::Scratch;

pub(crate) const HEADER: &str = "order_id,activity,timestamp\n";

pub(crate) fn rows(head: &str, between: &str) -> String {
    lines(head, &events(), |event| event.cells().join(between))
}

fn padded(head: &str, [left, between, right]: [&str; 3]) -> String {
    lines(head, &events(), |event| {
        let [id, step, time] = event.cells();
        format!("{left}{id}{between}{step:8}{between}{time}{right}")
    })
}

#[test]
fn comments_are_skipped_and_counted_wherever_they_stand() {
    let text = rows(&format!("# orders, all plants, \"new\n# a,b,c\n{HEADER}"), ",");
    let text =
        text.replacen("\nSO-4500114", "\n# the export went on, later\nSO-4500114", 1) + "# end\n";
    assert!(assert_right("log.csv", &text).contains("skipped lines that are comments: 4"));
    assert_right("log.csv", &(rows(HEADER, ",") + "# rows: 120, errors: 0, done\n"));
    assert_right("log.csv", &rows(&format!("#TYPE Selected.Order\n{HEADER}"), ","));
}

#[test]
fn a_row_or_a_header_may_start_with_a_hash() {
    assert_right("log.csv", &rows(&format!("# orders\n{HEADER}"), ",").replace("SO-", "#"));
    assert_right("log.csv", &rows(&format!("# orders\n{HEADER}"), ",").replace("SO-", "#SO"));
    assert_right("log.csv", &rows(&format!("# orders\n# {HEADER}"), ","));
}

#[test]
fn declared_fields_name_the_columns() {
    let head = "#Software: IIS\n#Fields: order_id activity date time\n";
    let text = rows(head, " ");
    assert_right("u_ex.log", &text.replacen("\nSO-4500114", &format!("\n{head}SO-4500114"), 1));
    assert_right(
        "cloudfront.log",
        &rows("#Version: 1.0\n", "\t").replace(' ', "\t").replacen(
            '\n',
            "\n#Fields: order_id activity date time\n",
            1,
        ),
    );
    let zeek = "#separator \\x09\n#fields\torder_id\tactivity\tts\n#types\tstring\tstring\ttime\n";
    assert_right("conn.log", &(rows(zeek, "\t") + "#close\t2024-03-20\n"));

    let scratch =
        Scratch::with(&[("log", &format!("{text}#Fields: date time order_id activity\n"))]);
    let output = scratch.run("log");
    assert!(output.code == Some(1) && output.stderr.contains("line 123: the fields change here"));
}

#[test]
fn the_rules_frames_and_counts_of_shells_are_no_rows() {
    let frame = "+------------+----------+---------------------+\n";
    let names = "| order_id   | activity | timestamp           |\n";
    let bars = ["| ", " | ", " |"];
    let duck = "┌────────────┬──────────┬─────────────────────┐\n│  order_id  │ activity │      timestamp      │\n\
                │  varchar   │ varchar  │      timestamp      │\n├────────────┼──────────┼─────────────────────┤\n";
    let aligned = "order_id   activity timestamp\n---------- -------- -------------------\n";
    for text in [
        padded(&format!("mysql> SELECT * FROM events;\n{frame}{names}{frame}"), bars)
            + frame
            + "120 rows in set (0.00 sec)\n",
        padded(&format!("{frame}{names}{frame}"), bars) + frame + "only showing top 120 rows\n",
        padded(&format!("{names}|---|---|---|\n"), bars),
        padded(
            "  order_id  | activity |      timestamp\n------------+----------+---------------------\n",
            [" ", " | ", ""],
        ) + "(120 rows)\n\nTime: 0.4 ms\n",
        padded(duck, ["│ ", " │ ", " │"])
            + "├────────────┴──────────┴─────────────────────┤\n│ 120 rows                          3 columns │\n└─────────────────────────────────────────────┘\n",
        padded(&format!("\n{aligned}"), ["", " ", ""]).replacen(
            "\nSO-4500114",
            &format!("\n\n{aligned}SO-4500114"),
            1,
        ) + "\n120 rows selected.\n",
        rows(&format!("{HEADER}--------,--------,---------\n"), ",")
            + "\n(120 rows affected)\n\nCompletion time: 2024-03-20\n",
        rows("order_id|activity|timestamp\n", "|") + "(120 rows)\n",
        rows(&format!("```csv\n{HEADER}"), ",") + "```\n",
    ] {
        assert!(assert_right("out.txt", &text).contains("skipped"), "{text:.300}");
    }
}

#[test]
fn a_shell_that_left_rows_out_is_refused() {
    let scratch = Scratch::with(&[(
        "out.txt",
        " id | note\n----+------\n  1 | two +\n    | lines\n(1 row)\n",
    )]);
    assert!(
        scratch
            .fails(1, "out.txt")
            .contains("line 5: it says that the table has 1 rows, but 2 lines")
    );
}

#[test]
fn a_rule_above_the_totals_costs_no_row() {
    let scratch = Scratch::with(&[("log.csv", "id,n\na,1\na,2\n---,---\nb,3\n")]);
    assert_eq!(scratch.json("log.csv")["events"], 4);
}

#[test]
fn a_first_row_that_is_like_the_others_is_an_event() {
    let mut by_order = events();
    by_order.sort_by_key(|event| event.order);
    assert_right(
        "log.csv",
        &lines("", &by_order, |event| format!("{},{},{}000", event.id(), event.step, event.time)),
    );
    let scratch = Scratch::with(&[
        ("bare.csv", &lines("", &events(), |event| format!("{},{}", event.id(), event.step))),
        ("gap.csv", "o1,open,\no1,close,2024-03-04 11:05\no2,open,2024-03-04 11:06\n"),
        ("pandas.csv", "0,1\n7,8\n7,9\n"),
        ("days.csv", "id,2024-03-01,2024-03-02\n1,5,6\n1,7,8\n"),
    ]);
    for (name, count) in
        [("bare.csv", 4 * ORDERS), ("gap.csv", 3), ("pandas.csv", 2), ("days.csv", 2)]
    {
        assert_eq!(scratch.json(name)["events"], count, "{name}");
    }
}

#[test]
fn sparks_parts_have_no_header_and_backslashes_and_may_be_empty() {
    let (all, note) = (events(), r#""said \"ok\", then \\ \"left\"""#);
    let part = |events| {
        lines("", events, |event| {
            format!("{},{}", event.cells().join(","), if event.order == 3 { note } else { "\"\"" })
        })
    };
    let scratch = Scratch::with(&[
        ("out/part-0.csv", ""),
        ("out/part-1.csv", &part(&all[..50])),
        ("out/part-2.csv", &part(&all[50..])),
        ("out/_SUCCESS", ""),
    ]);
    let (found, said) = traces(&scratch, "out");
    assert_eq!(found, expected(&all));
    assert!(said.contains("out/part-0.csv: left out, as it is empty"), "{said}");
    assert!(scratch.read("out.xes").contains(r"said &quot;ok&quot;, then \ &quot;left&quot;"));
}

#[test]
fn what_a_quoted_cell_holds_is_no_frame_count_or_comment() {
    let table = "+----+-----+\n| id | n   |\n+----+-----+\n| 1  | 2   |\n+----+-----+";
    for note in
        [table, "id | n\n---|---\n1 | 2", "ran\n(3 rows)\nok", "ran\n3 rows affected", "a\n# b\nc"]
    {
        let text = lines("order_id,activity,timestamp,note\n", &events(), |event| {
            format!("{},\"{note}\"", event.cells().join(","))
        });
        assert!(!assert_right("log.csv", &text).contains("skipped"), "{note}");
    }
}

#[test]
fn ids_and_headers_with_a_hash_lose_no_row() {
    let scratch = Scratch::with(&[
        ("short.csv", "order,activity,note\n#A1,open,x\n#A1,close\n#B2,open,x\n#B2,close\n"),
        ("numbered.csv", "#,order,note\n1,A,\n2,A,see 5\n3,B,\n4,B,\n"),
    ]);
    for name in ["short.csv", "numbered.csv"] {
        let summary = scratch.json(&format!("label {name} --rule order --out out.csv"));
        assert_eq!([&summary["events"], &summary["cases"]], [4, 2], "{name}");
    }
}

#[test]
fn a_line_as_wide_as_the_table_is_a_row_whatever_it_starts_with() {
    let line = |event: &Event| {
        let note =
            if event.step == "paid" && event.order.is_multiple_of(29) { "# of items" } else { "" };
        format!("{note},{}", event.cells().join(","))
    };
    for banner in ["", "# orders\n"] {
        assert_right("log.csv", &lines(&format!("{banner}note,{HEADER}"), &events(), line));
    }
}

#[test]
fn a_row_with_a_hash_may_have_several_lines_or_spaces() {
    let line = |event: &Event| format!("#general,\"a\nb\",{}", event.cells().join(","));
    assert_right("log.csv", &lines(&format!("channel,text,{HEADER}"), &events(), line));
    assert_right("log.csv", &rows("order_id, activity, timestamp\n", ", ").replace("SO-", "# "));
}

#[test]
fn a_title_may_hold_a_date_and_dos_may_end_the_file() {
    assert_right(
        "log.csv",
        &rows(&format!("Orders,,\nExported:,2024-04-01 10:00:00,\n{HEADER}"), ","),
    );
    assert_right("log.csv", &(rows(HEADER, ",") + "\x1a"));
}

#[test]
fn a_backslash_before_a_quote_and_a_comma_escapes_it_only_if_the_cell_goes_on() {
    let text = "id,a,b\n1,\"disk 5\\\", bad\",x\n1,\"C:\\\",\",y\"\n";
    let scratch = Scratch::with(&[("log.csv", text)]);
    scratch.ok("label log.csv --rule id --out out.csv");
    assert_eq!(
        scratch.read("out.csv"),
        "id,a,b,case_id\n1,\"disk 5\"\", bad\",x,case-0\n1,C:\\,\",y\",case-0\n"
    );
}

#[test]
fn the_width_of_a_table_tells_what_a_backslash_means() {
    let text = "id,a,b\n1,\"C:\\\",5\"\n2,\"5\\\",bad\",x\n";
    let scratch = Scratch::with(&[("log.csv", text)]);
    scratch.ok("label log.csv --rule id --out out.jsonl");
    let out = scratch.read("out.jsonl");
    assert!(
        out.contains(r#""a":"C:\\","b":"5\"""#) && out.contains(r#""a":"5\",bad","b":"x""#),
        "{out}"
    );
}
