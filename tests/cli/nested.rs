//! JSON, traces, OCEL and XES as other tools write them give the events of the plain log.

use serde_json::{Value, json};

use crate::orders::{Event, ORDERS, assert_right, events, expected, lines, traces};
use crate::scratch::Scratch;

fn object(event: &Event) -> Value {
    json!({"order_id": event.id(), "activity": event.step, "timestamp": event.at("%F %T")})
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
