//! The flags that say what the log is.

use crate::scratch::{SPANS, Scratch};

#[test]
fn files_a_folder_and_a_pattern_give_one_log() {
    let scratch = Scratch::with(&[
        ("whole.csv", SPANS),
        ("parts/1.csv", "span\na\nd\n"),
        ("parts/2.tsv", "parent\tspan\r\na\tb\r\na\tc\r\nd\te\r\nd\tf\r\n"),
        ("parts/_SUCCESS", ""),
    ]);
    let expected = scratch.json("whole.csv")["rules"].clone();
    assert_eq!(scratch.rules("whole.csv"), "parent:2, span = parent:2");
    for inputs in ["parts/1.csv parts/2.tsv", "parts", "parts/*"] {
        assert_eq!(scratch.json(inputs)["rules"], expected, "{inputs}");
    }
}

#[test]
fn null_markers_apply_everywhere_or_to_one_column() {
    let scratch = Scratch::with(&[("log.csv", "a,b=c\n-,-\n-,-\nx=y,NA\nx=y,NA\n")]);
    for (flags, rules) in [
        ("", r#"a:2, "b=c":2, a = "b=c":1"#),
        ("--null -", r#"a:1, "b=c":1"#),
        ("--null a=-", r#"a:1, "b=c":2"#),
        ("--null b=c=NA --null b=c=-", "a:2"),
        ("--null =x=y --null -", r#""b=c":1"#),
    ] {
        assert_eq!(scratch.rules(&format!("log.csv {flags}")), rules, "{flags}");
    }
}

#[test]
fn columns_are_chosen_by_name_or_pattern() {
    let scratch = Scratch::with(&[("log.csv", "id1,id2,\"x,y\"\na,b,c\na,b,c\n")]);
    for (flags, rules) in [
        ("--columns id2,id1", "id1:1, id2:1"),
        ("--columns x,y --columns id1", r#"id1:1, "x,y":1"#),
        ("--ignore id?", r#""x,y":1"#),
        ("--columns id* --ignore id1", "id2:1"),
    ] {
        assert_eq!(scratch.rules(&format!("log.csv {flags}")), rules, "{flags}");
    }
}

#[test]
fn a_guess_is_noted_and_a_flag_overrides_it() {
    let scratch = Scratch::with(&[("log.txt", "exported\na^b\n1^2\n1^3\n")]);
    assert!(scratch.ok("log.txt").stderr.starts_with("note: log.txt: found no comma"));
    assert!(scratch.ok("log.txt --separator ^").stderr.starts_with("note: log.txt: took line 2"));
    assert_eq!(scratch.ok("log.txt --separator ^ --header-line 2 --format csv").stderr, "");
    assert_eq!(scratch.rules("log.txt --separator ^ --header-line 2"), "a:1");
}

#[test]
fn a_log_with_no_rule_or_no_event_is_no_failure() {
    let scratch = Scratch::with(&[("unique.csv", "a,b\n1,2\n3,4\n"), ("header.csv", "a,b\n")]);
    assert_eq!(scratch.ok("unique.csv").stdout, "No rule is interesting.\n");
    assert_eq!(scratch.ok("header.csv").stderr, "note: the log has no events\n");
}

#[test]
fn folders_named_as_partitions_give_columns() {
    let scratch = Scratch::with(&[
        ("t/order=a%2Fb/part.csv", "n,ref\n1,\n2,\n"),
        ("t/order=__HIVE_DEFAULT_PARTITION__/part.csv", "n,ref\n3,a/b\n"),
    ]);
    assert_eq!(scratch.rules("t"), "order:1, ref = order:1");
}
