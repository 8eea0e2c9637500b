//! Databases with one trap each for the choice of a case or of the events.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use chrono::DateTime;
use serde_json::{Value, json};

use crate::scratch::Scratch;

const ORDERS: Range<i64> = 1..301;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A number below `end` that looks random.
fn draw(order: i64, salt: i64, end: i64) -> i64 {
    let mixed = (order * 31 + salt).wrapping_mul(0x2545_f491_4f6c_dd1d);
    ((mixed ^ mixed >> 29).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 33).rem_euclid(end)
}

fn start(order: i64) -> i64 {
    19_723 * DAY + order * 18 * HOUR + draw(order, 0, 17 * HOUR)
}

fn written(seconds: i64) -> String {
    DateTime::from_timestamp(seconds, 0).unwrap().naive_utc().to_string()
}

/// About so many days after an order was placed.
fn after(order: i64, days: i64) -> String {
    written(start(order) + days * DAY + draw(order, days, DAY / 2) * days.min(1))
}

fn table(
    scratch: &Scratch,
    name: &str,
    header: &str,
    ids: Range<i64>,
    row: impl Fn(i64) -> String,
) {
    let rows = String::from_iter(ids.map(|id| format!("{id},{}\n", row(id))));
    scratch.write(&format!("db/{name}.csv"), &format!("id,{header}\n{rows}"));
}

/// Each order is paid, shipped and delivered.
fn shop() -> Scratch {
    let scratch = Scratch::with(&[]);
    table(&scratch, "orders", "placed_at", ORDERS, |id| after(id, 0));
    let order = |id: i64| (id * 7) % 300 + 1;
    table(&scratch, "payments", "order_id,paid_at", ORDERS, |id| {
        format!("{},{}", order(id), after(order(id), 1))
    });
    table(&scratch, "shipments", "order_id,shipped_at,delivered_at", ORDERS, |id| {
        format!("{},{},{}", order(id), after(order(id), 2), after(order(id), 4))
    });
    scratch
}

/// The cases, and each activity with its number of events.
fn found(scratch: &Scratch) -> String {
    let summary = scratch.json("label db --pm4py --out log.jsonl");
    let mut counts = BTreeMap::<String, u32>::new();
    for line in scratch.read("log.jsonl").lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        *counts.entry(event["concept:name"].as_str().unwrap().to_owned()).or_default() += 1;
    }
    let counts = counts.iter().map(|(activity, count)| format!(", {count} {activity}"));
    format!("{} cases{}", summary["cases"], String::from_iter(counts))
}

const WHOLE: &str = "300 cases, 300 orders placed, 300 payments paid, 300 shipments delivered, 300 shipments shipped";

#[test]
fn a_weekly_price_list_is_no_case() {
    let scratch = shop();
    let week = |order| (start(order) - 19_723 * DAY) / (7 * DAY) + 1;
    table(&scratch, "orders", "placed_at,price_list_id", ORDERS, |id| {
        format!("{},{}", after(id, 0), week(id))
    });
    table(&scratch, "price_lists", "valid_from", 1..week(300) + 1, |id| {
        written((19_723 + 7 * (id - 1)) * DAY)
    });
    assert!(found(&scratch).starts_with("300 cases"));
}

#[test]
fn rows_with_one_missing_parent_are_one_case_until_its_archive_comes() {
    let scratch = shop();
    table(&scratch, "orders", "placed_at", 91..301, |id| after(id, 0));
    assert_eq!(found(&scratch), WHOLE.replace("300 orders", "210 orders"));
    table(&scratch, "orders_archive", "placed_at", 1..91, |id| after(id, 0));
    assert_eq!(found(&scratch), WHOLE);
}

#[test]
fn of_equal_times_that_with_a_telling_name_is_the_event() {
    let scratch = shop();
    table(&scratch, "payments", "order_id,created_at,paid_at", ORDERS, |id| {
        format!("{id},{},{}", written(start(id) + DAY + id % 3), written(start(id) + DAY))
    });
    table(&scratch, "shipments", "order_id,updated_at,shipped_at,delivered_at", ORDERS, |id| {
        format!("{id},{1},{},{}", after(id, 2), after(id, 4))
    });
    assert_eq!(found(&scratch), WHOLE);
}

#[test]
fn a_date_that_stands_for_never_gives_no_event_and_hides_none() {
    for never in ["9999-12-31 00:00:00", "2999-12-31 00:00:00"] {
        let scratch = shop();
        table(&scratch, "orders", "placed_at,cancelled_at", ORDERS, |id| {
            format!("{},{}", after(id, 0), if id % 15 == 0 { after(id, 5) } else { never.into() })
        });
        assert_eq!(found(&scratch), WHOLE.replace("cases", "cases, 20 orders cancelled"));
    }
}

#[test]
fn a_delivery_that_takes_about_a_week_is_no_term() {
    let scratch = shop();
    table(&scratch, "shipments", "order_id,shipped_at,delivered_at,pay_by", ORDERS, |id| {
        let date = |days: i64| written(start(id) + (2 + days) * DAY)[..10].to_owned();
        let shipped = written(start(id) + 2 * DAY);
        format!("{id},{shipped},{},{}", date(7 + draw(id, 9, 4)), date([14, 30][id as usize % 2]))
    });
    assert_eq!(found(&scratch), WHOLE);
}

#[test]
fn a_date_after_the_export_is_a_plan_in_any_language() {
    let other_times = |header: &str, is_cut: bool| {
        let scratch = Scratch::with(&[]);
        let (orders, start) = (1..20_001, |id: i64| 19_723 * DAY + id * HOUR);
        table(&scratch, "orders", header, orders.clone(), |id| {
            let [sent, planned] = [(1, 6), (4, 12)]
                .map(|(salt, days)| start(id) + salt * DAY + draw(id, salt, days * DAY));
            // Those that skip the step take longer.
            let planned = planned + if id % 9 == 0 { 20 * DAY } else { 0 };
            let is_open = id % 9 == 0 || is_cut && sent > start(20_000);
            let sent = if is_open { String::new() } else { written(sent) };
            format!("{},{sent},{}", written(start(id)), &written(planned)[..10])
        });
        table(&scratch, "payments", "order_id,paid_at", orders, |id| {
            format!("{id},{}", written(start(id) + draw(id, 2, DAY)))
        });
        scratch.json("discover db")["tables"][0]["other_times"].clone()
    };
    assert_eq!(other_times("luotu,lähetetty,luvattu", true), json!([["luvattu", "a due date"]]));
    // Where no row waits, the last step may well come after all other times.
    assert_eq!(other_times("luotu,lähetetty,suljettu", false), json!([]));
    let named = other_times("angelegt,versandt,Wunschtermin", false);
    assert_eq!(named, json!([["Wunschtermin", "a due date"]]));
}

#[test]
fn a_task_with_two_times_keeps_its_own_activity() {
    let scratch = shop();
    table(&scratch, "tasks", "order_id,activity,started_at,ended_at", 2..602, |id| {
        let (order, step) = (id / 2, id % 2);
        let times = [5, 6].map(|days| after(order, days + 2 * step)).join(",");
        format!("{order},{},{times}", ["Check", "File"][step as usize])
    });
    let tasks = "cases, 300 Check ended, 300 Check started, 300 File ended, 300 File started";
    assert_eq!(found(&scratch), WHOLE.replace("cases", tasks));
}

#[test]
fn tables_that_all_have_an_activity_are_still_tables() {
    let scratch = Scratch::with(&[]);
    table(&scratch, "tickets", "opened_at,closed_at,event_type", ORDERS, |id| {
        format!("{},{},{}", after(id, 0), after(id, 4), ["mail", "phone"][id as usize % 2])
    });
    table(&scratch, "steps", "ticket_id,at,action", 2..602, |id| {
        format!("{},{},{}", id / 2, after(id / 2, 1 + id % 2), ["ask", "answer"][id as usize % 2])
    });
    assert_eq!(
        found(&scratch),
        "300 cases, 300 answer, 300 ask, 300 tickets closed, 300 tickets opened"
    );
}

/// With tables that a foreign key could be taken to name, if that of the orders did not count.
fn with_quotes(scratch: &Scratch) {
    table(scratch, "quotes", "sent_at", 1..321, |id| written(start(id) - DAY));
    table(scratch, "orders", "quote_id,placed_at", ORDERS, |id| {
        format!("{},{}", id + id % 2 * 2 - 1, after(id, 0))
    });
}

/// Each set of rows that have one case, as the orders that they name.
fn orders_of_cases(scratch: &Scratch) -> Vec<BTreeSet<String>> {
    scratch.ok("label db --out rows.jsonl");
    let mut cases = BTreeMap::<String, BTreeSet<_>>::new();
    for line in scratch.read("rows.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let order = if row["placed_at"].is_null() { &row["order_id"] } else { &row["id"] };
        if !order.is_null() {
            let case = cases.entry(row["case_id"].to_string()).or_default();
            case.insert(format!("{}{order}", row["tenant"]));
        }
    }
    cases.into_values().collect()
}

#[test]
fn rows_that_come_twice_are_one_record() {
    for (tables, one_in) in [("orders", 20), ("payments", 3), ("*", 10), ("*", 1)] {
        let scratch = shop();
        with_quotes(&scratch);
        scratch.shell(&format!("sed -i '2~{one_in}p' db/{tables}.csv"));
        let cases = orders_of_cases(&scratch);
        assert!(cases.len() == 300 && cases.iter().all(|it| it.len() == 1), "{tables} {one_in}");
        let said = scratch.ok("label db --out log.xes").stderr;
        assert!(said.contains(&format!("{} of the rows of ", 300 / one_in)), "{said}");
    }
}

#[test]
fn tenants_that_each_count_from_one_stay_apart() {
    let scratch = shop();
    with_quotes(&scratch);
    scratch.shell("mv db eu; cp -r eu us; sed -i s/2024-/2028-/g us/*; mkdir db; mv eu us db");
    let error = scratch.fails(1, "label db --out log.xes");
    assert!(error.contains(r#"have the same ids in "id" for different rows"#), "{error}");
    scratch.shell("cd db; mv eu tenant=eu; mv us tenant=us; sed -i 5p */orders.csv");
    let cases = orders_of_cases(&scratch);
    assert!(cases.len() == 600 && cases.iter().all(|orders| orders.len() == 1));
    scratch.shell("cd db; for it in eu us; do (cd *=$it; for file in *; do mv $file ../${it}_$file; done); done");
    let summary = scratch.json("label db --out log.xes");
    let rule = summary["rule"].as_str().unwrap();
    assert!(rule.split(" OR ").all(|term| term.contains("eu_") != term.contains("us_")), "{rule}");
    assert_eq!(summary["uncorrelated"], 0, "{summary}");
}

#[test]
fn files_with_one_time_each_are_tables_if_they_have_no_case_as_a_log() {
    let rows = |row: fn(i64) -> String| String::from_iter((1..=60).map(row));
    let orders = rows(|id| format!("O{id},{}\n", written(start(0) + id * HOUR)));
    let invoices = rows(|id| format!("I{id},O{id},{}\n", written(start(0) + id * HOUR + DAY)));
    let scratch = Scratch::with(&[
        ("db/orders.csv", &format!("order_id,created_at\n{orders}")),
        ("db/invoices.csv", &format!("invoice_id,order_id,sent_at\n{invoices}")),
    ]);
    assert_eq!(found(&scratch), "60 cases, 60 invoices sent, 60 orders created");
}

#[test]
fn a_version_or_a_later_export_is_no_tenant() {
    let changes = [
        // Each table has a column of the version, and each third order has two.
        "sed -i '1s/$/,version/; 2,$s/$/,1/' db/*; sed -i '2~3{p;s/1$/2/}' db/orders.csv",
        // The versions have an id of their own.
        "sed 2~3p db/orders.csv | nl -v0 -w1 -s, | sed 1s/0/row_id/ > x; mv x db/orders.csv",
        // One order has 250 versions.
        "sed -i '1s/$/,version/; 2,$s/$/,0/' db/*; cd db; sed -n 18p orders.csv > ../row; \
         for n in $(seq 250); do sed s/0$/$n/ ../row; done >> orders.csv",
        // The second export has all rows of the first.
        "cd db; for it in *; do head -n 200 $it > ${it%.csv}_1.csv; mv $it ${it%.csv}_2.csv; done",
    ];
    for change in changes {
        let scratch = shop();
        with_quotes(&scratch);
        scratch.shell(change);
        let cases = orders_of_cases(&scratch);
        assert!(cases.len() == 300 && cases.iter().all(|orders| orders.len() == 1), "{change}");
    }
}

#[test]
fn a_position_in_an_order_is_no_id_however_long_one_order_is() {
    for longest in [3, 200, 350, 900] {
        let scratch = shop();
        for name in ["brands", "colours", "regions", "units", "users"] {
            table(&scratch, name, "name", 1..4, |id| name.repeat(id as usize));
        }
        let items = |order: i64| if order == 150 { longest } else { 1 + order % 3 };
        let rows = |days: i64| {
            let row = |order, item| format!("{order},{item},{}\n", after(order, days));
            String::from_iter(ORDERS.flat_map(|id| (1..=items(id)).map(move |it| row(id, it))))
        };
        let twice = if longest == 900 { format!("1,1,{}\n", after(1, 3)) } else { String::new() };
        scratch.write(
            "db/order_items.csv",
            &format!("order_id,item_no,packed_at\n{}{twice}", rows(3)),
        );
        scratch.write("db/receipts.csv", &format!("order_id,item_no,signed_at\n{}", rows(5)));
        let cases = orders_of_cases(&scratch);
        assert!(cases.len() == 300 && cases.iter().all(|orders| orders.len() == 1), "{longest}");
        assert_eq!(scratch.json("discover db")["warnings"], json!([]), "{longest}");
    }
}

#[test]
fn tenants_stay_apart_if_they_are_more_than_the_orders_of_each() {
    let scratch = Scratch::with(&[]);
    let write = |name: &str, header: &str, row: &dyn Fn(i64, i64) -> String| {
        let rows = (0..600).map(|at| format!("t{},{}\n", at % 60, row(at / 60 + 1, at % 60)));
        scratch.write(
            &format!("db/{name}.csv"),
            &format!("tenant,{header}\n{}", String::from_iter(rows)),
        );
    };
    let time = |order: i64, tenant: i64, days| after(60 * order + tenant, days);
    write("orders", "id,placed_at", &|id, tenant| format!("{id},{}", time(id, tenant, 0)));
    for (name, event, step) in [("payments", "paid_at", 3), ("shipments", "shipped_at", 7)] {
        write(name, &format!("id,order_id,{event}"), &|id, tenant| {
            let order = id * step % 10 + 1;
            format!("{id},{order},{}", time(order, tenant, step))
        });
    }
    let cases = orders_of_cases(&scratch);
    assert!(cases.len() == 600 && cases.iter().all(|orders| orders.len() == 1));
}
