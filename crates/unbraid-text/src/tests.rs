use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::header::Header;
use crate::{Extractor, Grammar, Purpose, Role, Starts, cleaned, mine};

/// Its parts, and then its message after a bar.
fn header(line: &str) -> String {
    let mut entry = crate::entry::Entry::default();
    entry.open(line);
    let Header { body, .. } = entry.header;
    let roles = Role::ALL.into_iter().filter(|&role| entry.header.has(role));
    String::from_iter(roles.map(|role| format!("{}={} ", role.name(), entry.header.get(role))))
        + "| "
        + body
}

#[test]
fn headers_give_their_parts() {
    for (line, parts) in [
        (
            "Mar  1 10:00:00 web sshd[12]: Accepted key",
            "time=Mar  1 10:00:00 host=web program=sshd pid=12 | Accepted key",
        ),
        (
            "Mar  1 10:00:00 web kernel: link is up",
            "time=Mar  1 10:00:00 host=web program=kernel | link is up",
        ),
        (
            "2025-03-01T10:00:00.5+01:00 mx postfix/smtp[7]: 4AB: sent",
            "time=2025-03-01T10:00:00.5+01:00 host=mx program=postfix/smtp pid=7 | 4AB: sent",
        ),
        (
            "<34>Mar 11 22:14:15 box su: failed",
            "time=Mar 11 22:14:15 host=box program=su level=crit | failed",
        ),
        (
            "<165>1 2025-03-01T10:00:00Z box app 8 ID47 [a@1 k=\"v\"] Started",
            "time=2025-03-01T10:00:00Z host=box program=app pid=8 level=notice | Started",
        ),
        (
            "10.0.0.1 - ann [01/Mar/2025:10:00:00 +0000] \"GET /a/7 HTTP/1.1\" 200 5 \"-\" \"curl/8\"",
            "time=01/Mar/2025:10:00:00 +0000 client=10.0.0.1 user=ann status=200 bytes=5 agent=curl/8 | GET /a/7",
        ),
        (
            "time=\"2025-03-01T10:00:00Z\" level=info msg=\"job 7 done\" n=3",
            "time=2025-03-01T10:00:00Z level=info | job 7 done",
        ),
        (
            "{\"ts\":1740823200.5,\"level\":\"warn\",\"msg\":\"slow\"}",
            "time=1740823200.5 level=warn | slow",
        ),
        (
            "I0301 10:00:00.123456    1 main.go:45] Synced pod",
            "time=0301 10:00:00.123456 program=main.go:45 pid=1 level=I | Synced pod",
        ),
        (
            "2025-03-01 10:00:00,123 INFO [main] com.shop.Cart - Added",
            "time=2025-03-01 10:00:00,123 program=com.shop.Cart level=INFO | Added",
        ),
        (
            "2025-03-01 10:00:00,123 - cart - WARNING - Empty",
            "time=2025-03-01 10:00:00,123 program=cart level=WARNING | Empty",
        ),
        ("ERROR:root:No route", "program=root level=ERROR | No route"),
        (
            "2025-03-01T10:00:00.1Z stdout F INFO Ready",
            "time=2025-03-01T10:00:00.1Z level=INFO | Ready",
        ),
        (
            "db_1  | 2025-03-01 10:00:00.5 UTC [9] LOG:  ready",
            "time=2025-03-01 10:00:00.5 UTC host=db_1 pid=9 level=LOG | ready",
        ),
        (
            "[2025-03-01T10:00:00Z INFO  shop::cart] Added",
            "time=2025-03-01T10:00:00Z level=INFO | Added",
        ),
        (
            "[Sat Mar 01 10:00:00 2025] [core:error] Denied",
            "time=Sat Mar 01 10:00:00 2025 level=error | Denied",
        ),
        // These words say what happened.
        (
            "2025-03-01T10:00:00Z payment failed: no funds",
            "time=2025-03-01T10:00:00Z | payment failed: no funds",
        ),
        (
            "2025-03-01 10:00:00 Error reading block 7",
            "time=2025-03-01 10:00:00 | Error reading block 7",
        ),
        (
            "2025-03-01 10:00:00 INFO [START] job 7",
            "time=2025-03-01 10:00:00 level=INFO | [START] job 7",
        ),
        (
            "2025-03-01 10:00:00 INFO Started - job 7",
            "time=2025-03-01 10:00:00 level=INFO | Started - job 7",
        ),
        (
            "2025-03-01 10:00:00 Due at 2025-03-02 10:00:00 for 7",
            "time=2025-03-01 10:00:00 | Due at 2025-03-02 10:00:00 for 7",
        ),
        ("[  12.5] usb 1: new device", "| [  12.5] usb 1: new device"),
    ] {
        assert_eq!(header(line), parts);
    }
}

fn entries(starts: Starts, mut text: &str) -> Vec<&str> {
    let next = || {
        let entry;
        (entry, text) = text.split_at(starts.entry(text).0);
        Some(entry).filter(|entry| !entry.is_empty())
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_stack_trace_belongs_to_the_entry_before_it() {
    let trace = "java.io.IOException: shut\n\tat a.B.c(B.java:1)\nCaused by: x\n\t... 3 more\n";
    let under =
        |prefix: &str| String::from_iter(trace.lines().map(|line| format!("{prefix}{line}\n")));
    for (starts, header, trace) in [
        (Starts::AtHeaders, "2025-03-01 10:00:00 ERROR ", under("") + "SELECT 1\n\n"),
        (Starts::AtHeaders, "2025-03-01 10:00:00 ", "Date: Sat, 01 Mar 2025 09:00:00 GMT\n".into()),
        (Starts::AtHeaders, "2025-03-01 10:00:00 ", "expires: 2025-03-08T09:00:00Z\n".into()),
        (Starts::AtHeaders, "[2025-03-01 10:00:00] ", "Last run:  2025-03-01 09:00:00\n".into()),
        (Starts::AtHeaders, "Mar  1 10:00:00 web app[1]: ", under("Mar  1 10:00:00 web app[1]: ")),
        (
            Starts::AtHeaders,
            "2025-03-01T10:00:00Z stderr F ",
            under("2025-03-01T10:00:00Z stderr F "),
        ),
        (Starts::AtMargin, "", under("")),
    ] {
        let expected = [format!("{header}failed\n{trace}"), format!("{header}went on")];
        assert_eq!(entries(starts, &expected.concat()), expected);
    }
}

#[test]
fn a_line_with_a_header_of_its_own_is_an_entry() {
    for second in [
        "Mar  1 10:00:01 web app[1]: ValidationError: request 8 has no address\n",
        "    INFO 2025-03-01 10:00:01 Checked request 8\n",
        "2025-03-01 10:00:01 +15ms request 8 went on\n",
        "INFO: Sat, 01 Mar 2025 10:00:01 GMT heartbeat\n",
    ] {
        let first = "Mar  1 10:00:00 web app[1]: Received request 7\n";
        let expected = [first, second, first];
        assert_eq!(entries(Starts::AtHeaders, &expected.concat()), expected);
    }
}

#[test]
fn colours_go_and_stray_bytes_stay_apart() {
    assert_eq!(
        cleaned(b"\0\0\x1b[1;31mred\x1b(B\x1b[0m\xc2\xa0caf\xe9 caf\xe8\r\n"),
        "red caf\\xE9 caf\\xE8\n"
    );
}

type Row = BTreeMap<String, String>;

fn read(grammar: &Grammar, lines: &[String]) -> Vec<Row> {
    let extractor = Extractor::new(grammar).unwrap();
    let mut reader = extractor.reader(0..extractor.columns().len());
    let mut rows = vec![Row::new(); lines.len()];
    for (line, row) in lines.iter().zip(&mut rows) {
        reader.read(line, |at, cell| {
            _ = row.insert(extractor.columns()[at].clone(), cell.to_owned())
        });
    }
    rows
}

fn mined(known: &Grammar, lines: &[String], purpose: Purpose) -> Grammar {
    mine(known, &[lines.iter().map(String::as_str).collect()], purpose).unwrap()
}

/// The lines of forty cases.
fn log<const N: usize>(case: impl Fn(usize) -> [String; N]) -> Vec<String> {
    (0..40).flat_map(case).collect()
}

fn rows(lines: &[String]) -> Vec<Row> {
    read(&mined(&Grammar::default(), lines, Purpose::Log), lines)
}

fn templates(lines: &[String]) -> Vec<String> {
    use itertools::Itertools;
    rows(lines).into_iter().map(|row| row["template"].clone()).unique().collect()
}

#[test]
fn names_are_values_and_steps_are_not() {
    let (users, steps) = (["ann", "bob", "eve", "joe"], ["open", "ready", "sent", "done"]);
    let lines = log(|n| {
        [
            format!("login over ssh2 for user {} from 10.0.0.{n}", users[n % 4]),
            format!("sent {} ({n} KB)", ["1 2 3 4 5", "1"][n % 2]),
        ]
    });
    assert_eq!(templates(&lines), ["login over ssh2 for user <*> from <*>", "sent <*> (<*>)"]);
    let lines = log(|n| steps.map(|step| format!("the state of order {n} is {step}")));
    assert_eq!(templates(&lines), steps.map(|step| format!("the state of order <*> is {step}")));
    let lines = log(|n| [format!("GET /{}/{n}?page={n}", users[n % 4])]);
    assert_eq!(templates(&lines), users.map(|user| format!("GET /{user}/<*>")));
}

#[test]
fn one_id_is_one_column_wherever_it_stands() {
    let id = |n: usize| format!("{:08x}", 0x9e37_79b9_u32.wrapping_mul(n as u32 + 1));
    let lines = log(|n| {
        let id = id(n);
        [
            format!("INFO [{id}] accepted"),
            format!("INFO queued order={id} size=3"),
            format!("INFO fetched /api/orders/{id}/lines in 3 ms"),
            format!("INFO got {{\"order\": \"{id}\", \"n\": 2}}"),
            format!("INFO all done for {id}."),
        ]
    });
    let found = Vec::from_iter(
        rows(&lines).into_iter().map(|row| row.get("order").cloned().unwrap_or_default()),
    );
    assert_eq!(found, log(|n| [(); 5].map(|()| id(n))));
}

#[test]
fn a_label_on_a_later_line_is_a_key() {
    for (label, column) in [("Job Id: ", "Job_Id"), ("JobId = ", "JobId"), ("job=", "job")] {
        let id = |n: usize| (41_000 + 7 * n).to_string();
        let entry = |step: &str, n| format!("job {step}\n    Owner: cy\n    {label}{}", id(n));
        let lines = log(|n| [entry("started", n), entry("ended", n)]);
        let found = Vec::from_iter(rows(&lines).into_iter().map(|row| row[column].clone()));
        assert_eq!(found, log(|n| [id(n), id(n)]));
    }
}

#[test]
fn a_value_that_keeps_coming_is_not_among_the_ids_that_are_named_like_it() {
    let kinds: [fn(usize) -> String; 2] = [
        |n| format!("10.0.0.9:{}", 40_000 + n),
        |n| format!("{:016x}", 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(n as u64 + 1)),
    ];
    for id in kinds {
        let server = format!("peer {} is asked for a new session", id(9999));
        let rows = rows(&log(|n| [format!("peer {} logs in", id(n)), server.clone()]));
        let (column, _) = rows[0].iter().find(|(_, cell)| **cell == id(0)).unwrap();
        let found =
            Vec::from_iter(rows.iter().map(|it| it.get(column).cloned().unwrap_or_default()));
        assert_eq!(found, log(|n| [id(n), String::new()]));
    }
}

#[test]
fn a_number_is_one_id_with_its_prefix_and_without() {
    let lines = log(|n| {
        [
            format!("accepted #{}", 700 + n),
            format!("[conn{}] closed after {} calls", 700 + n, n % 7),
        ]
    });
    let found = Vec::from_iter(rows(&lines).into_iter().map(|row| row["conn"].clone()));
    assert_eq!(found, log(|n| [(); 2].map(|()| (700 + n).to_string())));
}

#[test]
fn an_id_is_found_in_a_compound_in_a_list_and_by_its_place() {
    let (hash, shared) = (
        |n: usize| format!("{:016x}", 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(n as u64 + 1)),
        |lines: Vec<String>| {
            let rows = rows(&lines);
            let shared = rows[20].iter().filter(|(name, cell)| {
                rows[21].get(*name) == Some(cell) && rows[22].get(*name) != Some(cell)
            });
            Vec::from_iter(shared.map(|(_, cell)| cell.clone()))
        },
    );
    let traced = |n, span, step| format!("INFO [{}-{}] {step}", hash(n), hash(100 * n + span));
    assert_eq!(shared(log(|n| [traced(n, 50, "came"), traced(n, 51, "went")])), [hash(10)]);
    assert_eq!(
        shared(log(|n| [format!("add pods=[\"a/web-{n}x\"]"), format!("ran pod=\"a/web-{n}x\"")])),
        ["a/web-10x"]
    );
    assert_eq!(
        shared(log(|n| [format!("(none)@10.0.0.1:9{n} came"), format!("a/b@10.0.0.1:9{n} went")])),
        ["10.0.0.1:910"]
    );
    assert_eq!(shared(log(|n| [format!("*{n} asked for a page"), format!("*{n} went")])), ["10"]);
}

#[test]
fn two_counters_and_two_ids_of_one_line_stay_apart() {
    let lines = log(|n| {
        [
            format!("opened ticket {n}"),
            format!("sent invoice {}", n / 2),
            format!("ticket {n} follows ticket {}", n + 1),
        ]
    });
    let rows = rows(&lines);
    let cells = |row: &Row| {
        Vec::from_iter(
            row.iter()
                .filter(|(name, _)| *name != "template")
                .map(|(name, cell)| format!("{name}={cell}")),
        )
    };
    assert_eq!(
        rows[30..33].iter().map(cells).collect::<Vec<_>>(),
        [vec!["ticket=10"], vec!["invoice=5"], vec!["ticket=10", "ticket_2=11"]]
    );
}

#[test]
fn a_new_line_gets_a_template_and_its_ids() {
    let lines =
        log(|n| [format!("job {} started by req-{n}", 100 + n), format!("job {} ended", 100 + n)]);
    let (grammar, new) = (
        mined(&Grammar::default(), &lines, Purpose::Log),
        ["req-77 lost job 177 in 3 ms, shard=4".to_owned()],
    );
    let row = &read(&grammar, &new)[0];
    assert_eq!(
        [&row["template"], &row["job"], &row["req"]],
        ["<*> lost job <*> in <*> ms, shard=<*>", "177", "req-77"]
    );

    let later = mined(&grammar, &new, Purpose::Stream);
    assert_eq!(read(&later, &new)[0]["shard"], "4");
    assert_eq!(read(&later, &lines), read(&grammar, &lines));
}

#[test]
fn a_template_and_a_pattern_can_be_given() {
    let templates = ["<*who> replied 500", "<*> replied <*code>"].map(String::from).into();
    let grammar = Grammar {
        templates,
        patterns: vec![r"(?<hundreds>\d)00".to_owned()],
        ..Grammar::default()
    };
    let rows = read(&grammar, &["ann replied 500", "bob replied 404"].map(String::from));
    assert_eq!(
        format!("{rows:?}"),
        r#"[{"hundreds": "5", "template": "<*> replied 500", "who": "ann"}, {"code": "404", "template": "<*> replied <*>"}]"#
    );
    let unnamed = Grammar { patterns: vec![r"\d+".to_owned()], ..Grammar::default() };
    assert!(Extractor::new(&unnamed).unwrap_err().contains("no named group"));
}

fn lines() -> impl Strategy<Value = String> {
    let pieces = [
        "2025-03-01 10:00:00",
        "Mar  1 10:00:00",
        "I0301",
        "INFO",
        "stdout F",
        "GET /",
        "msg=",
        "k=",
        "<*>",
        "<*a>",
        "<3>",
        "1 ",
        "{\"",
        "\":",
        "req-",
        "a",
        "ff",
        "7",
        "é",
        "語",
        " ",
        " ",
        " ",
        "\t",
        "\n",
        "\"",
        "'",
        "[",
        "]",
        "(",
        ")",
        "<",
        ">",
        ":",
        ",",
        "=",
        "|",
        "-",
        ".",
        "/",
        "\\",
        "?",
        "\0",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..24)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_read_and_each_entry_by_itself(lines in prop::collection::vec(lines(), 1..8)) {
        let text = lines.join("\n");
        prop_assert_eq!(entries(Starts::AtHeaders, &text).concat(), text);
        let grammar = mined(&Grammar::default(), &lines, Purpose::Stream);
        let alone = lines.chunks(1).flat_map(|line| read(&grammar, line));
        let rows = read(&grammar, &lines);
        prop_assert_eq!(&Vec::from_iter(alone), &rows);
        prop_assert!(rows.iter().all(|row| row.contains_key("template")));
    }
}
