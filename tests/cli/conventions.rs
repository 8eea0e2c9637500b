//! What docs/commands.md says of all commands.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::scratch::{BINARY, Output, Scratch};

/// Each command that prints a result.
const PRINTING: [&str; 9] = [
    "discover log.csv",
    "rules log.csv",
    "label log.csv --rule id --out cases.xes",
    "evaluate log.csv --truth id --rule note",
    "index log.csv --into cloud",
    "search cloud nothing:a",
    "net check a.net",
    "net simulate a.net --duration 1h",
    "net verify a.net",
];

const NET: &str = "
CREATE INPUT open(id INT);
CREATE INPUT close(id INT);
CREATE PLACE unused(id INT);
CREATE OUTPUT seen(id INT);
CREATE TRANSITION see TAKE open o EMIT seen(o.id);
CREATE PRODUCER opening EVERY '1m' EMIT open(1);";

/// Every command has something to say about these.
fn with_files() -> Scratch {
    let row = |n: usize| {
        let kind = ["open", "close"][n % 2];
        format!("{kind},26.03.2020 08:{n:02},{},NULL,NULL\n", n / 2)
    };
    let log = format!("type,time,id,note,other\n{}", (0..60).map(row).collect::<String>());
    Scratch::with(&[("log.csv", &log), ("a.net", NET)])
}

fn run(scratch: &Scratch, arguments: &str) -> std::process::Command {
    let mut command = scratch.program(BINARY);
    command.args(arguments.split_whitespace());
    command
}

/// The short help of a command, and of all below it.
fn helps(scratch: &Scratch, command: &str) -> Vec<(String, String)> {
    let help = Output::of(&mut run(scratch, &format!("{command} -h"))).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed
        .map_while(|it| it.get(2..)?.split(' ').next())
        .filter(|it| !["", "help"].contains(it));
    let mut all: Vec<_> =
        names.flat_map(|name| helps(scratch, &format!("{command} {name}"))).collect();
    all.push((format!("unbraid{command}"), help));
    all
}

#[test]
fn each_help_has_an_example_and_a_flag_takes_one_kind_of_value() {
    let (helps, mut kinds) = (helps(&with_files(), ""), BTreeMap::<_, BTreeSet<_>>::new());
    assert!(helps.iter().any(|it| it.0 == "unbraid net run"));
    for (command, help) in &helps {
        let (flags, examples) = help.split_once("\nExample").unwrap_or((help, ""));
        assert!(examples.contains(&format!("{command} ")), "{help}");
        for line in flags.lines().filter(|line| line.find("--") == Some(6)) {
            let usage = line[6..].split("  ").next().unwrap();
            let (flag, value) = usage.split_once(' ').unwrap_or((usage, ""));
            kinds.entry(flag).or_default().insert(value);
        }
    }
    let mixed: Vec<_> = kinds.iter().filter(|it| it.1.len() > 1).map(|it| *it.0).collect();
    // `index` follows the logs that it is given, and a result may be a file or a folder.
    assert_eq!(mixed, ["--follow", "--out"]);
}

#[test]
fn json_is_one_object_that_repeats_the_notes_and_warnings() {
    let scratch = with_files();
    for command in PRINTING {
        let output = Output::of(&mut run(&scratch, &format!("{command} --format json")));
        assert_eq!(output.code, Some(0), "{output:?}");
        let result: Value = serde_json::from_str(&output.stdout).unwrap();
        let mut told = 0;
        for (field, lead) in [("notes", "note: "), ("warnings", "warning: ")] {
            let said: Vec<_> =
                output.stderr.lines().filter_map(|line| line.strip_prefix(lead)).collect();
            let texts = result[field].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
            assert_eq!(texts.flat_map(|text| text.lines().next()).collect::<Vec<_>>(), said);
            assert_eq!(output.stdout.matches(&format!("\n  \"{field}\"")).count(), 1);
            told += said.len();
        }
        assert!(told > 0, "{command}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let scratch = with_files();
    let closed = || std::io::pipe().unwrap().1;
    scratch.write("a.sql", "SELECT * FROM 'log.csv'");
    let formats = ["table", "json", "csv"];
    let printing = PRINTING.iter().chain(&["sql -f a.sql"]);
    let printing = printing.flat_map(|it| formats.map(|format| format!("{it} --format {format}")));
    let others =
        ["export cloud", "net run a.net -i log.csv", "net draw a.net", "completions zsh", "--help"];
    for command in printing.chain(others.map(String::from)) {
        let output = Output::of(run(&scratch, &command).stdout(closed()));
        assert!(
            output.code == Some(0) && !output.stderr.contains("error"),
            "{command}: {output:?}"
        );
        if !command.contains("--format") || command.ends_with("table") {
            let output = Output::of(run(&scratch, &command).stderr(closed()));
            assert!(output.code == Some(0) && !output.stdout.is_empty(), "{command}: {output:?}");
        }
    }
}

#[test]
fn a_missing_file_is_reported_in_one_way() {
    let scratch = with_files();
    for command in [
        "discover none",
        "rules none",
        "label none --out a.csv",
        "evaluate none --truth id",
        "index none --into cloud",
        "index log.csv --into cloud --sets none",
        "serve cloud --sets none",
        "label log.csv --out a.csv --recipe none",
        "sql -f none",
        "scheduler --tls-ca none --tls-cert none --tls-key none",
        "net check none",
        "net draw none",
        "net simulate none --duration 1h",
        "net verify none",
        "net run a.net --input none",
    ] {
        let Output { code, stdout, stderr } = Output::of(&mut run(&scratch, command));
        let expected = (Some(1), "", "error: none: no such file or folder\n");
        assert_eq!((code, &*stdout, &*stderr), expected, "{command}");
    }
}

#[test]
fn a_duration_is_read_in_one_way() {
    let scratch = with_files();
    for flag in [
        "label log.csv --out a.csv --max-gap",
        "evaluate log.csv --truth id --max-gap",
        "scheduler --keep-jobs",
        "net run a.net --lateness",
        "net simulate a.net --duration",
        "net verify a.net --settle",
    ] {
        // Some take it for minutes, and some for months.
        let output = Output::of(&mut run(&scratch, &format!("{flag} 30M")));
        assert!(output.code == Some(2) && output.stderr.contains("a length of time"), "{output:?}");
    }
}

#[test]
fn the_folders_above_what_is_written_are_made() {
    let scratch = with_files();
    for (command, path) in [
        ("discover log.csv --report", "a/a/r.html"),
        ("label log.csv --rule id --out", "b/b/o.csv"),
        ("net draw a.net --out", "c/c/o.svg"),
        ("net run a.net -i log.csv --checkpoint d/state --out", "e/e/o.jsonl"),
        ("net simulate a.net --duration 1h --log", "f/f/o.jsonl"),
    ] {
        let output = scratch.ok(&format!("{command} {path}"));
        assert!(
            output.stderr.ends_with(&format!("wrote {path}\n")) && scratch.path(path).is_file()
        );
    }
}

#[test]
fn events_and_pages_can_be_written_to_a_named_pipe() {
    let scratch = with_files();
    for (command, pipe, end) in [
        ("net run a.net -i log.csv --out", "p.jsonl", "\"id\":29}"),
        ("net draw a.net --out", "p.svg", "</svg>"),
        ("net simulate a.net --duration 1h --report", "p.html", "</html>"),
        ("discover log.csv --report", "q.html", "</html>"),
    ] {
        let write = format!("timeout 60 $0 {command} {pipe} > /dev/null");
        let read = format!("mkfifo {pipe}; {write} & timeout 60 cat {pipe}; wait $!");
        assert!(scratch.shell(&read).stdout.trim_end().ends_with(end), "{command}");
    }
}

#[test]
fn an_unknown_column_names_its_flag() {
    let scratch = with_files();
    for command in ["discover log.csv", "index log.csv --into cloud", "net run a.net -i log.csv"] {
        assert!(scratch.fails(2, &format!("{command} --time nope")).starts_with("error: --time: "));
    }
    let error = scratch.fails(2, "net run a.net -i log.csv --activity nope");
    assert!(error.contains("error: --activity: log.csv: "), "{error}");
    // In JSON Lines, later events may have it.
    scratch.write("a.jsonl", r#"{"type": "open", "time": "2020-03-26T08:00:00Z", "id": 1}"#);
    let output = scratch.ok("net run a.net -i a.jsonl --activity nope");
    assert!(output.stderr.contains("warning: the first events of a.jsonl have no"));
}

#[test]
fn a_dash_is_never_the_name_of_what_is_written() {
    let scratch = with_files();
    for flag in [
        "rules log.csv --out",
        "rules log.csv --work-dir",
        "label log.csv --rule id --out a.csv --state",
        "index log.csv --into",
        "man --out",
        "net run a.net -i log.csv --rejects",
        "net run a.net -i log.csv --checkpoint",
        "net simulate a.net --duration 1h --log",
    ] {
        let output = scratch.run(&format!("{flag} -"));
        assert!(output.code == Some(2) && output.stderr.contains("standard output"), "{output:?}");
    }
    assert!(scratch.ok("net draw a.net --out -").stdout.ends_with("</svg>\n"));
    assert!(scratch.ok("net run a.net -i log.csv --out -").stdout.contains("\"seen\""));
    assert!(!scratch.path("-").exists());
}
