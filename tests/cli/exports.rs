//! Files as databases, servers and tracers write them give the traces of the plain log.

use serde_json::{Value, json};

use crate::orders::{Event, ORDERS, assert_right, events, expected, lines, traces};
use crate::scratch::Scratch;

const HEADER: &str = "order_id,activity,timestamp\n";

fn rows(head: &str, between: &str) -> String {
    lines(head, &events(), |event| event.cells().join(between))
}

fn padded(head: &str, [left, between, right]: [&str; 3]) -> String {
    lines(head, &events(), |event| {
        let [id, step, time] = event.cells();
        format!("{left}{id}{between}{step:8}{between}{time}{right}")
    })
}

fn object(event: &Event) -> Value {
    json!({"order_id": event.id(), "activity": event.step, "timestamp": event.at("%F %T")})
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
fn stray_lines_in_json_lines_are_counted_and_damage_is_refused() {
    let text =
        lines("[INFO] listening on 8080, 8081\n", &events(), |event| object(event).to_string());
    let said = assert_right(
        "app.log",
        &(text.replacen("}\n", "}\nWarning: deprecated\n", 1) + "Killed\n"),
    );
    assert!(said.contains("skipped lines that are not JSON: 3, from line 1 on"), "{said}");
    let scratch = Scratch::with(&[("app.log", &text.replacen("\"paid\"", "\"paid", 1))]);
    let line = 1 + text.lines().position(|line| line.contains("paid")).unwrap();
    assert!(scratch.fails(1, "app.log").contains(&format!("line {line} ")));
}

#[test]
fn json_inside_a_string_gives_columns() {
    let line = |event: &Event| {
        let log = format!("{}\n", json!({"order_id": event.id(), "event": event.step}));
        json!({"log": log, "stream": "stdout", "time": event.at("%FT%TZ")}).to_string()
    };
    assert_right("c-json.log", &lines("", &events(), line));
}

fn by_order(each: impl Fn(usize, Vec<Event>) -> Value) -> Vec<Value> {
    let of =
        |order| each(order, events().into_iter().filter(|event| event.order == order).collect());
    (0..ORDERS).map(of).collect()
}

fn hex(number: i64) -> String {
    format!("{:016x}", number.wrapping_mul(0x1e37_79b9_7f4a_7c15))
}

#[test]
fn jaeger_and_zipkin_downloads_give_their_spans() {
    let jaeger = by_order(|order, events| {
        let span = |event: &Event| {
            json!({"spanID": hex(event.time), "operationName": event.step, "startTime": event.time * 1_000_000, "processID": "p1",
                   "tags": [{"key": "http.status", "type": "int64", "value": 200}]})
        };
        json!({"traceID": hex(order as i64 + 1), "spans": Vec::from_iter(events.iter().map(span)), "processes": {"p1": {"serviceName": "shop"}}})
    });
    let text = json!({"data": jaeger, "errors": null}).to_string();
    assert_right("traces.json", &text);
    let scratch = Scratch::with(&[("traces.json", &text)]);
    scratch.ok("label traces.json --rule traceID --out out.csv");
    assert!(scratch.read("out.csv").starts_with("operationName,process.serviceName,spanID,startTime,tags.http.status,traceID,case_id\ncreated,shop,"));

    let zipkin = by_order(|order, events| {
        let span = |event: &Event| json!({"traceId": hex(order as i64 + 1), "id": hex(event.time), "name": event.step, "timestamp": event.time * 1_000_000});
        events.iter().map(span).collect()
    });
    assert_right("zipkin.json", &json!(zipkin).to_string());
}

#[test]
fn records_descend_through_lists_and_keep_what_holds_them() {
    let orders = by_order(|_, events| {
        let history =
            events.iter().map(|event| json!({"activity": event.step, "time": event.at("%F %T")}));
        json!({"id": events[0].id(), "history": Vec::from_iter(history)})
    });
    let scratch = Scratch::with(&[("orders.json", &json!({"orders": orders}).to_string())]);
    assert_eq!(
        traces(&scratch, "orders.json --records orders.history --rule orders.id").0,
        expected(&events())
    );
    assert!(
        scratch.ok("orders.json").stderr.contains(r#"and not "orders.history" (see --records)"#)
    );
    assert!(scratch.fails(1, "orders.json --records orders.nope").contains("no list at"));
}

#[test]
fn otlp_ids_are_one_in_any_spelling() {
    let spans = [
        ("1d37e952e26426a8", ""),
        ("AAAAAAAAAAI=", "HTfpUuJkJqg="),
        ("0000000000000003", "1D37E952E26426A8"),
        ("0000000000000004", "0000000000000000"),
        ("0000000000000005", "AAAAAAAAAAA="),
    ];
    let spans = spans.map(|(id, parent)| json!({"spanId": id, "parentSpanId": parent}));
    let scratch = Scratch::with(&[(
        "otlp.json",
        &json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string(),
    )]);
    let summary = scratch.json("label otlp.json --rule 'spanId = parentSpanId OR parentSpanId' --keep-placeholders --out out.csv");
    assert_eq!([&summary["cases"], &summary["max_size"]], [3, 3]);
}

#[test]
fn the_cells_of_ocel_csv_are_lists() {
    let line = |event: &Event| {
        let (id, time) = (event.id(), event.at("%F %T"));
        match event.step {
            "created" => format!("{time},created,['{id}'],\"['{id}/1', '{id}/2']\""),
            "shipped" => format!("{time},shipped,[],['{id}/2']"),
            step => format!("{time},{step},['{id}'],"),
        }
    };
    assert_right(
        "ocel.csv",
        &lines("ocel:timestamp,ocel:activity,ocel:type:order,ocel:type:item\n", &events(), line),
    );
}

#[test]
fn xes_traces_need_no_name() {
    let event = |event: &Event| {
        format!(
            r#"<event><string key="concept:name" value="{}"/><date key="time:timestamp" value="{}"/></event>"#,
            event.step,
            event.at("%FT%TZ")
        )
    };
    let all = by_order(|_, events| json!(lines("<trace>", &events, event) + "</trace>"));
    assert_right(
        "log.xes",
        &format!("<log>{}</log>", String::from_iter(all.iter().filter_map(Value::as_str))),
    );
}

#[test]
fn the_attributes_of_an_xes_list_are_none_of_its_items() {
    let event = |name: u8, item: &str| {
        format!(
            r#"<event><int key="concept:name" value="{name}"/><list key="items"><string key="unit" value="kg"/><values><string key="item" value="{item}"/></values></list></event>"#
        )
    };
    let scratch = Scratch::with(&[(
        "log.xes",
        &format!("<log>{}</log>", event(1, "a") + &event(2, "a") + &event(1, "b")),
    )]);
    assert_eq!(scratch.json("label log.xes --rule items --out out.xes")["cases"], 2);
    let written = scratch.read("out.xes");
    assert!(written.contains(r#"<string key="items.unit" value="kg"/>"#), "{written}");
    assert!(written.contains(r#"<string key="concept:name" value="2"/>"#), "{written}");
}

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
fn many_objects_behind_a_prefix_are_not_skipped() {
    let text = lines("", &events(), |event| {
        format!("{}{}", if event.order < 20 { "" } else { "app-1 | " }, object(event))
    });
    let scratch = Scratch::with(&[("app.log", &text)]);
    assert!(scratch.fails(1, "app.log").contains("40 lines have text before their object"));
}

#[test]
fn strings_whose_keys_are_data_give_few_columns() {
    let line =
        |at: usize| json!({"id": at / 2, "body": format!("{{\"k{at}\": 1}}")}).to_string() + "\n";
    let scratch = Scratch::with(&[("log.jsonl", &String::from_iter((0..2000).map(line)))]);
    scratch.ok("label log.jsonl --rule id --out out.csv");
    let written = scratch.read("out.csv");
    assert_eq!(written.lines().next().unwrap().split(',').count(), 503);
    assert!(written.contains("k1999"));
}

#[test]
fn records_in_each_of_several_objects_keep_its_values() {
    let orders = by_order(|_, events| {
        let step = |event: &Event| json!({"id": event.time, "activity": event.step, "time": event.at("%F %T")});
        json!({"id": events[0].id(), "history": Vec::from_iter(events.iter().map(step))})
    });
    let scratch = Scratch::with(&[("orders.json", &json!(orders).to_string())]);
    let (found, _) = traces(&scratch, "orders.json --records history --rule parent.id");
    assert_eq!(found, expected(&events()));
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
fn json_in_the_cells_of_a_table_gives_columns() {
    let line = |event: &Event| {
        let payload =
            format!(r#"{{"order":{{"id":"{}"}},"tags":[1,2]}}"#, event.id()).replace('"', "\"\"");
        format!("{},\"{payload}\",{}", event.at("%F %T"), event.step)
    };
    let text = lines("timestamp,payload,activity\n", &events(), line);
    let scratch = Scratch::with(&[("log.csv", &text)]);
    assert_eq!(traces(&scratch, "log.csv --rule payload.order.id").0, expected(&events()));
    scratch.ok("label log.csv --rule payload.order.id --out out.csv");
    scratch.ok("label out.csv --rule payload.order.id --out again.csv");
    let header = "timestamp,payload,activity,payload.order.id,payload.tags,";
    assert!(scratch.read("again.csv").starts_with(&format!("{header}original:case_id,case_id\n")));
    scratch.ok("index log.csv --rule payload.order.id --into index");
    assert_eq!(scratch.json("search index '+created +paid'")["total"], 30);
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
