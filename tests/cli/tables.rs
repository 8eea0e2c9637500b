//! Related tables, from their export to an event log.

use serde_json::{Value, json};

use crate::scratch::Scratch;

fn example() -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.shell("cp -r $ROOT/examples/purchasing erp");
    scratch
}

fn roles(answer: &Value) -> Vec<String> {
    let role = |table: &Value| format!("{} {}", table["role"], table["table"]).replace('"', "");
    answer["tables"].as_array().unwrap().iter().map(role).collect()
}

/// The activities of each trace, with their times, in an order that does not depend on the files.
fn traces(scratch: &Scratch, arguments: &str) -> String {
    scratch.ok(&format!("label {arguments} --pm4py --out log.parquet"));
    let events = r#"string_agg("concept:name" || "time:timestamp", $$,$$ ORDER BY "time:timestamp", "concept:name")"#;
    let query =
        format!(r#"SELECT {events} FROM "log.parquet" GROUP BY "case:concept:name" ORDER BY 1"#);
    scratch.ok(&format!("sql --format csv -c '{query}'")).stdout
}

#[test]
fn each_table_has_its_role() {
    let answer = example().json("discover erp");
    insta::assert_snapshot!(roles(&answer).join("\n"), @"
    part requisitions
    master suppliers
    root orders
    part invoices
    part order_items
    part changes
    part goods_receipts
    shared payment_runs
    ");
    assert_eq!(answer["rules"][0]["cases"], 90);
    assert_eq!(answer["tables"][3]["other_times"], json!([["due_date", "a due date"]]));
}

#[test]
fn a_shared_row_is_an_event_of_each_of_its_cases() {
    let scratch = example();
    let all = traces(&scratch, "erp");
    assert_eq!(all.lines().count(), 1 + 90);
    for trace in all.lines().skip(1) {
        assert!(trace.starts_with("\"requisitions created"), "{trace}");
        assert_eq!(trace.matches("payment_runs executed").count(), 1, "{trace}");
    }
    scratch.ok("label erp --out rows.csv");
    assert_eq!(scratch.shell("grep -c payment_runs rows.csv").stdout, "11\n");
}

#[test]
fn parts_archives_and_other_formats_give_the_same_log() {
    let scratch = example();
    let expected = traces(&scratch, "erp");
    scratch.shell(
        "python3 -m zipfile -c erp.zip erp && cp -r erp parts && cd parts && mkdir invoices \
         && head -40 invoices.csv > invoices/part-0.csv && sed 2,40d invoices.csv > invoices/part-1.csv \
         && rm invoices.csv && gzip changes.csv && sed -i 's/,/;/g' orders.csv",
    );
    assert_eq!(traces(&scratch, "erp.zip"), expected);
    assert_eq!(traces(&scratch, "parts --partitions 5"), expected);
}

#[test]
fn a_recipe_gives_the_same_log_and_can_be_corrected() {
    let scratch = example();
    scratch.ok("discover erp --save recipe.toml");
    scratch.ok("label erp --out found.xes");
    scratch.ok("label erp --recipe recipe.toml --out saved.xes");
    assert_eq!(scratch.read("saved.xes"), scratch.read("found.xes"));

    let due = "activity = \"Due\"\ncolumn = \"due_date\"\n[[table.event]]\nactivity = \"Booked\"";
    scratch.write(
        "recipe.toml",
        &scratch.read("recipe.toml").replace("activity = \"invoices posted\"", due),
    );
    let all = traces(&scratch, "erp --recipe recipe.toml");
    assert_eq!(
        ["Due", "Booked", "posted"].map(|activity| all.matches(activity).count()),
        [90, 90, 0]
    );

    scratch.shell("sed -i 1s/sent_at/mailed_at/ erp/orders.csv");
    let error = scratch.fails(2, "label erp --recipe recipe.toml --out again.xes");
    assert!(
        error.contains(r#""orders" does not fit the recipe: it has no column "sent_at""#),
        "{error}"
    );
}

#[test]
fn the_suggested_command_writes_the_cases_of_its_rule() {
    let scratch = example();
    for rule in scratch.json("discover erp --tables")["rules"].as_array().unwrap() {
        let command = rule["command"].as_str().unwrap().replacen("unbraid", "$0", 1);
        let summary = scratch.shell(&format!("{command} --format json")).stdout;
        assert_eq!(serde_json::from_str::<Value>(&summary).unwrap()["cases"], rule["cases"]);
    }
}

#[test]
fn an_index_has_the_events_once() {
    let scratch = example();
    let events = scratch.json("label erp --pm4py --out log.csv")["events"].as_u64().unwrap();
    scratch.ok("index erp --into index");
    scratch.ok("index erp --into index");
    let stored = scratch.ok("export index").stdout.lines().count();
    assert_eq!(stored, scratch.read("log.csv").lines().count() - 1);
    assert!(stored as u64 > events, "a shared event is stored for each of its cases");
}

#[test]
fn counters_of_unrelated_tables_make_no_case() {
    let scratch = example();
    scratch.shell(
        "mkdir some && cp erp/requisitions.csv erp/goods_receipts.csv erp/suppliers.csv some",
    );
    let answer = scratch.json("discover some --tables");
    let references = answer["tables"].as_array().unwrap().iter().map(|table| &table["references"]);
    assert!(references.clone().all(|keys| *keys == json!([])), "{:?}", Vec::from_iter(references));
}

#[test]
fn a_time_is_found_beside_cells_of_many_lines() {
    let text = "line\n".repeat(400);
    let row =
        |at: usize| format!("{},\"{text}\",2026-03-01 10:{:02}:{:02}\n", at / 3, at / 60, at % 60);
    let rows = String::from_iter((0..900).map(row));
    let scratch = Scratch::with(&[("log.csv", &format!("ticket,body,written\n{rows}"))]);
    assert_eq!(scratch.json("discover log.csv")["time"], json!(["written"]));
}

#[test]
fn counters_of_one_name_and_a_cut_in_time_change_no_key() {
    let scratch = example();
    let keys = |folder: &str| {
        let answer = scratch.json(&format!("discover {folder}"));
        let of_table = |table: &Value| {
            let key =
                |key: &Value| format!("{} {} {}", table["table"], key["columns"], key["table"]);
            Vec::from_iter(table["references"].as_array().unwrap().iter().map(key))
        };
        let mut all =
            Vec::from_iter(answer["tables"].as_array().unwrap().iter().flat_map(of_table));
        all.sort();
        all
    };
    let expected = keys("erp");
    assert!(expected.contains(&r#""invoices" ["order_id"] "orders""#.to_owned()), "{expected:?}");
    scratch.shell(
        "cp -r erp cut && sed -i 2,25d cut/orders.csv && cp -r erp named && cd named \
         && sed -i -E '1s/^id(.*)/entity_id\\1,increment_id/; 2,$s/^([0-9]+).*/&,\\1/' orders.csv invoices.csv \
         && sed -i 1s/^id,/entity_id,/ *.csv",
    );
    assert_eq!([keys("cut"), keys("named")], [expected.clone(), expected]);
}

#[test]
fn a_history_gives_its_new_status_at_its_only_time() {
    let scratch = example();
    let orders = scratch.read("erp/orders.csv");
    let rows = orders.lines().skip(1).flat_map(|order| {
        let cells = Vec::from_iter(order.split(','));
        [
            format!("{},new,held,{}\n", cells[0], cells[5]),
            format!("{},held,freed,{}\n", cells[0], cells[6]),
        ]
    });
    let rows = String::from_iter(rows);
    for time in ["updated_at", "valid_from"] {
        scratch.write("erp/history.csv", &format!("order_id,old_status,new_status,{time}\n{rows}"));
        let all = traces(&scratch, "erp");
        assert_eq!(["new", "held", "freed"].map(|status| all.matches(status).count()), [0, 90, 90]);
    }
}
