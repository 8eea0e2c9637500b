//! Text logs, and ids inside the messages of tables.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::orders::{START, utc};
use crate::scratch::Scratch;

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shop");
const STEPS: [&str; 3] = ["Opened ticket", "Checked, and kept; ticket", "Closed ticket"];
const TRACE: &str = "java.net.SocketTimeoutException: late\n\tat a.B.c(B.java:1)";

/// Each with its time, its ticket and its message. Five tickets are open at a time.
fn events(tickets: usize) -> Vec<(String, usize, String)> {
    let steps = (0..tickets)
        .flat_map(|ticket| (0..3).map(move |step| (3 * ticket + 7 * step, ticket, step)));
    let mut steps = Vec::from_iter(steps);
    steps.sort_unstable();
    let event = |(second, ticket, step): (usize, usize, usize)| {
        let trace = if ticket % 9 == 4 && step == 1 { format!("\n{TRACE}") } else { String::new() };
        (
            utc(START + second as i64).to_string(),
            5000 + ticket,
            format!("{} {} in {} ms{trace}", STEPS[step], 5000 + ticket, second % 13),
        )
    };
    steps.into_iter().map(event).collect()
}

fn log(tickets: usize) -> String {
    events(tickets)
        .iter()
        .map(|(time, _, message)| format!("{},123 INFO {message}\n", &time[..19]))
        .collect()
}

fn labelled(scratch: &Scratch, arguments: &str) -> Vec<Value> {
    scratch.ok(&format!("label {arguments} --out out.jsonl"));
    scratch.read("out.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn cells(rows: &[Value], columns: &[&str]) -> Vec<Value> {
    rows.iter().map(|row| columns.iter().map(|column| row[column].clone()).collect()).collect()
}

#[test]
fn each_entry_is_a_row_with_its_line_its_template_and_its_case() {
    let text = log(30);
    let scratch = Scratch::with(&[("app.log", &text)]);
    let (rows, lines) = (labelled(&scratch, "app.log"), Vec::from_iter(text.lines()));
    assert_eq!(
        String::from_iter(rows.iter().map(|row| format!("{}\n", row["message"].as_str().unwrap()))),
        text
    );
    for (row, (_, ticket, _)) in rows.iter().zip(events(30)) {
        let line: usize = row["source_line"].as_str().unwrap().parse().unwrap();
        assert_eq!(row["message"].as_str().unwrap().lines().next(), Some(lines[line - 1]));
        assert_eq!(row["ticket"], ticket.to_string());
    }
    let first = &scratch.json("discover app.log")["rules"][0];
    assert_eq!((&first["rule"], &first["cases"]), (&json!("ticket"), &json!(30)));
    assert_eq!(first["sequence"], json!(STEPS.map(|step| format!("{step} <*> in <*> ms"))));
}

#[test]
fn the_result_is_the_same_however_the_log_is_stored_or_split() {
    let text = log(2000);
    let scratch = Scratch::with(&[("app.log", &text)]);
    let columns = ["time", "template", "ticket", "message", "case_id"];
    let expected = labelled(&scratch, "app.log --rule ticket --partitions 1");
    assert_eq!(labelled(&scratch, "app.log --rule ticket --partitions 7"), expected);
    scratch.write(
        "crlf.log",
        &format!("\u{feff}{}", text.replace(" INFO", " \x1b[32mINFO\x1b[0m").replace('\n', "\r\n")),
    );
    scratch.write("cut.log", &format!("{}{text}", "\0".repeat(5000)));
    scratch.shell("gzip -k app.log; iconv -t utf-16 app.log > wide.log");
    for file in ["crlf.log", "cut.log", "app.log.gz", "wide.log"] {
        assert_eq!(labelled(&scratch, &format!("{file} --rule ticket")), expected, "{file}");
    }
    scratch.write("old.log", &text.replace('\n', "\r"));
    assert!(scratch.fails(1, "discover old.log").contains("carriage return alone"));
    let middle = text[..text.len() / 2].rfind("\n20").unwrap() + 1;
    scratch.write("rotated/app.log-20240301", &text[..middle]);
    scratch.write("rotated/app.log.2024-03-02", &text[middle..]);
    assert_eq!(
        cells(&labelled(&scratch, "rotated --rule ticket"), &columns),
        cells(&expected, &columns)
    );
}

#[test]
fn heartbeats_hide_no_case() {
    let beat = |line: &str| format!("{} DEBUG Still alive\n", &line[..23]).repeat(9);
    let entries = log(60);
    let lines = entries.split_inclusive('\n');
    let with_beats =
        |line: &str| if line.contains("INFO") { beat(line) + line } else { line.to_owned() };
    let scratch = Scratch::with(&[("app.log", &String::from_iter(lines.map(with_beats)))]);
    let answer = scratch.json("discover app.log");
    assert_eq!(answer["found"], true);
    assert_eq!(
        cells(answer["rules"].as_array().unwrap(), &["rule", "cases"])[0],
        json!(["ticket", 60])
    );
}

#[test]
fn stray_bytes_lose_no_line_and_join_no_ids() {
    let scratch = Scratch::with(&[]);
    std::fs::write(
        scratch.path("app.log"),
        b"2024-03-01 10:00:00 INFO saw user=caf\xe9\n2024-03-01 10:00:01 INFO saw user=caf\xe8",
    )
    .unwrap();
    assert_eq!(
        cells(&labelled(&scratch, "app.log --rule user"), &["user", "case_id"]),
        [json!(["caf\\xE9", "case-0"]), json!(["caf\\xE8", "case-1"])]
    );
}

#[test]
fn tables_stay_tables_even_with_messages_or_flaws() {
    let rows = |line: fn(&str, usize, &str) -> String| {
        String::from_iter(events(30).iter().map(|(time, ticket, message)| {
            line(&time[..19], *ticket, message.lines().next().unwrap()) + "\n"
        }))
    };
    let plain = rows(|time, ticket, _| format!("{time},{ticket},opened"));
    let quoted = rows(|time, _, message| format!("{time},\"{message}\""));
    let scratch = Scratch::with(&[
        ("headless", &plain),
        ("bars", &plain.replace(',', "|")),
        (
            "named",
            &format!(
                "TRACE TIME|1st ticket|Note\n{}",
                rows(|time, ticket, message| format!("{time}|{ticket}|{message}"))
            ),
        ),
        ("spaced", &format!("time, ticket, step\n{}", plain.replace(',', ", "))),
        ("quoted", &format!("Report of 1 March\nlogged at,message\n{quoted}")),
        ("flawed", &format!("time,message\n{}", quoted.replace('"', ""))),
        ("barred.log", &rows(|time, _, message| format!("{time}|shop|{message}"))),
    ]);
    for table in ["headless", "bars", "named", "spaced", "quoted"] {
        assert!(!scratch.ok(table).stderr.contains("text log"), "{table}");
    }
    assert!(scratch.run("flawed").stderr.contains("the row has 3 cells but the header has 2"));
    assert_eq!(labelled(&scratch, "barred.log")[0]["program"], "shop");
    assert_eq!(labelled(&scratch, "flawed --input-format text --rule ticket").len(), 91);
}

#[test]
fn an_id_inside_a_message_or_a_url_of_a_table_is_found() {
    let (mut csv, mut lines) = ("time,note\n".to_owned(), String::new());
    for (time, ticket, message) in events(40) {
        csv += &format!("{time},\"{message}\"\n");
        let step = message.split([' ', ',']).next().unwrap();
        lines +=
            &format!("{}\n", json!({"time": time, "url": format!("/tickets/{ticket}/{step}?v=2")}));
    }
    let scratch = Scratch::with(&[("a.csv", &csv), ("a.jsonl", &lines)]);
    for (file, column) in [("a.csv", "note"), ("a.jsonl", "url")] {
        let answer = scratch.json(&format!("discover {file} --save r.toml"));
        assert_eq!(answer["activity"], format!("{column}.template"));
        assert_eq!(
            (&answer["rules"][0]["rule"], &answer["rules"][0]["cases"]),
            (&json!(format!("{column}.ticket")), &json!(40))
        );
        assert_eq!(
            labelled(&scratch, &format!("{file} --recipe r.toml")),
            labelled(&scratch, file)
        );
    }
    // Nor is the code of an activity an id.
    let coded =
        (0..90).map(|n| format!("c{},T0{} {} now\n", n / 3, n % 3, STEPS[n % 3].replace(',', "")));
    scratch.write("coded.csv", &format!("case,step\n{}", String::from_iter(coded)));
    assert_eq!(labelled(&scratch, "coded.csv --rule case")[0].as_object().unwrap().len(), 3);
    // An id that has a column of its own is not taken out again.
    let own = events(40)
        .into_iter()
        .map(|(time, ticket, message)| format!("{time},{ticket},\"{message}\"\n"));
    scratch.write("own.csv", &format!("time,ticket,note\n{}", String::from_iter(own)));
    assert_eq!(labelled(&scratch, "own.csv --rule ticket")[0].as_object().unwrap().len(), 4);
}

#[test]
fn a_recipe_repeats_its_run_and_takes_corrections() {
    let scratch = Scratch::with(&[("app.log", &log(30))]);
    scratch.ok("discover app.log --save r.toml");
    assert_eq!(labelled(&scratch, "app.log --recipe r.toml"), labelled(&scratch, "app.log"));
    let recipe = scratch.read("r.toml");
    let corrected =
        recipe.replace("Opened ticket <*ticket> in <*>", "Opened ticket <*ticket> in <*took>");
    scratch
        .write("r.toml", &corrected.replace("patterns = [", r"patterns = ['net\.(?<error>\w+)'"));
    let rows = labelled(&scratch, "app.log --recipe r.toml");
    assert_eq!(rows[1]["took"], "3");
    assert_eq!(rows.iter().filter(|row| row["error"] == "SocketTimeoutException").count(), 3);
    scratch.write("r.toml", &recipe.replace("patterns = [", "patterns = ['(a'"));
    assert!(
        scratch.run("label app.log --recipe r.toml --out a.csv").stderr.contains("unclosed group")
    );
}

#[test]
fn a_failed_request_leads_to_all_that_happened() {
    let scratch = Scratch::with(&[]);
    let first = &scratch.json(&format!("discover {SHOP}/logs"))["rules"][0];
    assert_eq!(
        (&first["rule"], &first["coverage"]),
        (&json!("order OR request OR job"), &json!(1.0))
    );
    scratch.ok(&format!("index {SHOP}/logs --into cloud"));
    let said = scratch.ok("search cloud SocketTimeoutException --whole --limit 1").stdout;
    let wanted = [
        "from user",
        "failed",
        "\tat shop.Checkout.place(Checkout.java:41)",
        "Released",
        "\" 502 ",
    ];
    assert!(wanted.map(|text| said.find(text).expect(text)).is_sorted(), "{said}");
    assert_eq!(scratch.json(&format!("index {SHOP}/logs --into cloud"))["stored"], 0);
}

#[test]
fn a_net_takes_its_inputs_from_templates() {
    let net = r#"CREATE INPUT "Closed ticket <*> in <*> ms"(ticket INT); CREATE OUTPUT closed(ticket INT);
        CREATE TRANSITION t TAKE "Closed ticket <*> in <*> ms" c EMIT closed(c.ticket);"#;
    let scratch = Scratch::with(&[("app.log", &log(30)), ("a.net", net)]);
    let of_file = scratch.ok("net run a.net --input app.log").stdout;
    assert_eq!((of_file.lines().count(), of_file.contains(r#""ticket":5029"#)), (30, true));
    assert_eq!(scratch.shell("cat app.log | $0 net run a.net --input -").stdout, of_file);
}

#[test]
fn a_stream_keeps_an_entry_together_and_learns_new_templates() {
    let scratch = Scratch::with(&[]);
    let mut command = scratch.command("index - --into cloud --rule ticket");
    let mut index =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = index.stdin.take().unwrap();
    let total = |query: &str| {
        let said = scratch.run(&format!("search cloud {query} --rank 1 --format json")).stdout;
        serde_json::from_str::<Value>(&said).map_or(0, |found| found["total"].as_u64().unwrap())
    };
    pipe.write_all(log(10).as_bytes()).unwrap();
    // The last entry is stored although no other follows it.
    let has_all = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        total("*") == 30
    });
    pipe.write_all(
        format!("2024-03-05 10:00:00,123 WARN Lost 5003 on shard=s-4\n{TRACE}\n").as_bytes(),
    )
    .unwrap();
    drop(pipe);
    assert!(index.wait().unwrap().success() && has_all);
    let queries = ["*", "ticket:5003", "shard:s-4", "SocketTimeoutException", "source_line:33"];
    assert_eq!(queries.map(total), [31, 4, 1, 2, 1]);
}

#[test]
fn a_file_that_grows_is_read_as_far_as_it_went() {
    let scratch = Scratch::with(&[("app.log", &log(30))]);
    let script = "while [ ! -e done ]; do echo '2024-03-05 10:00:00,123 INFO Ping 1' >> app.log; sleep 0.002; done &
        $0 label app.log --rule ticket --out out.csv --format json; touch done; wait";
    let summary: Value = serde_json::from_str(&scratch.shell(script).stdout).unwrap();
    assert_eq!(summary["cases"], 30);
}

#[test]
fn an_entry_has_a_limit_and_no_line_is_lost_there() {
    let dump = "  some more of a very long dump\n".repeat(50_000);
    let scratch = Scratch::with(&[("app.log", &format!("{}{dump}", log(10)))]);
    let rows = labelled(&scratch, "app.log --rule ticket");
    let messages = || rows.iter().map(|row| row["message"].as_str().unwrap());
    assert_eq!(
        (rows.len(), messages().map(|text| text.matches("dump").count()).sum()),
        (31, 50_000)
    );
    assert!(messages().all(|text| text.len() <= 1 << 20));
}

#[test]
fn the_comma_in_a_time_makes_no_table() {
    for odd in ["SELECT id,name\n", "  add(a,b)\n"] {
        let text = log(40);
        let (first, rest) = text.split_once('\n').unwrap();
        for text in [format!("{first}\n{odd}{rest}"), format!("Enabled plugins auth,cache\n{text}")]
        {
            let scratch = Scratch::with(&[("app.log", &text)]);
            assert_eq!(scratch.json("discover app.log")["rules"][0]["rule"], "ticket");
        }
    }
}

#[test]
fn a_number_that_comes_in_bursts_is_an_id_in_any_order() {
    let line = |(time, ticket, message): &(String, usize, String)| {
        let step = message.split(' ').next().unwrap();
        format!("{time} INFO [session {}] {step} the case\n", 100_000 + ticket * 7919 % 99_991)
    };
    let scratch = Scratch::with(&[("app.log", &String::from_iter(events(200).iter().map(line)))]);
    assert_eq!(scratch.json("discover app.log")["rules"][0]["rule"], "session");
}
