//! Bad input gets one message that names its cause.

use crate::scratch::{SPANS, Scratch};

#[test]
fn a_bad_file_is_named() {
    let scratch = Scratch::with(&[
        ("good.csv", SPANS),
        ("export#1", SPANS),
        ("empty.csv", ""),
        ("cut.csv", "a,b,c\n1,2,3\n4,5"),
        ("cut.parquet", "PAR1\x15\x04\x15\x20"),
        ("wide.csv", "a,b\n1,2\n3,4,5\n"),
    ]);
    for (file, message) in [
        ("missing.csv", "error: missing.csv: no such file or folder"),
        ("cut.csv", "error: cut.csv, line 3: the file looks truncated"),
        ("cut.parquet", "error: cut.parquet: the Parquet file is truncated"),
        ("wide.csv", "error: wide.csv, line 3: the row has 3 cells but the header has 2"),
        ("export#1", "error: export#1: rename it"),
    ] {
        let printed = scratch.fails(1, &format!("good.csv {file}"));
        assert!(printed.starts_with(message), "{printed}");
    }
    for file in ["empty.csv", "/dev/null"] {
        assert_eq!(scratch.fails(1, file), format!("error: {file}: the file is empty"));
        let said = scratch.ok(&format!("good.csv {file}")).stderr;
        assert!(said.contains(&format!("{file}: left out, as it is empty")), "{said}");
    }
}

#[test]
fn a_bad_row_deep_in_a_file_has_its_line() {
    let row = format!("1,{}\n", "x".repeat(1000));
    let scratch = Scratch::with(&[("log.csv", &format!("a,b\n{0}1,2,3\n{0}", row.repeat(5000)))]);
    assert!(
        scratch.fails(1, "log.csv").starts_with("error: log.csv, line 5002: the row has 3 cells")
    );
}

#[test]
fn an_unknown_column_names_its_flag() {
    let scratch = Scratch::with(&[("log.csv", SPANS)]);
    for (flags, message) in [
        (
            "--columns span,Parnet",
            r#"--columns: the log has no column "Parnet"; did you mean "parent"?"#,
        ),
        ("--ignore x*", r#"--ignore: the log has no column "x*""#),
        ("--null host=-", r#"--null: the log has no column "host""#),
        ("--ignore span,parent", "--ignore: no column is left to correlate"),
    ] {
        assert_eq!(scratch.fails(2, &format!("log.csv {flags}")), format!("error: {message}"));
    }
}

#[test]
fn a_value_out_of_range_names_its_flag() {
    let scratch = Scratch::with(&[("log.csv", SPANS)]);
    for (flag, value, why) in [
        ("--alpha", "1.5", "from 0 to 1"),
        ("--alpha", "NaN", "from 0 to 1"),
        ("--beta", "-0.1", "from 0 to 1"),
        ("--partitions", "0", "1..=1024"),
        ("--separator", "ab", "one ASCII character"),
    ] {
        let output = scratch.run(&format!("log.csv {flag} {value}"));
        assert_eq!(output.code, Some(2));
        let line = output.stderr.lines().next().unwrap();
        assert!(line.contains(flag) && line.contains(why), "{output:?}");
    }
}

#[test]
fn millions_of_rules_are_refused_and_ignore_is_the_cure() {
    let row = |cell: &dyn Fn(usize) -> String| (0..5000).map(cell).collect::<Vec<_>>().join(",");
    let bits = |shift: usize| row(&|n| ((n + shift) % 2).to_string());
    let text = format!("id,{}\nx,{}\nx,{}\n", row(&|n| format!("flag{n}")), bits(0), bits(1));
    let scratch = Scratch::with(&[("log.csv", &text)]);
    let message = scratch.fails(1, "log.csv");
    assert!(message.contains("--ignore") && message.contains("\"flag0\""), "{message}");
    assert_eq!(scratch.rules("log.csv --ignore flag*"), "id:1");
}
