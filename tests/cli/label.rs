//! `unbraid label` and `unbraid evaluate`.

use std::fs;

use crate::scratch::{Output, Scratch};

const ORDERS: &str = "\
step,at,order,invoice,note
order,2020-01-02 10:00,007,, padded \n\
bill,2020-01-02 09:00+02:00,007,i1,\"a,\"\"b\"\"\"
ping,2020-01-03,,,<&>
pay,0000-00-00,,i1,
order,2020-03-01 10:00:00.5,8,,=1
";

/// Runs `label` to `out`, and returns that file and the run.
pub(crate) fn label(scratch: &Scratch, out: &str, arguments: &str) -> (String, Output) {
    let output = scratch.ok(&format!("label --out {out} {arguments}"));
    (fs::read_to_string(scratch.path(out)).unwrap(), output)
}

/// The values of an attribute in an XES file, in order.
pub(crate) fn values(xes: &str, key: &str) -> String {
    let marker = format!("key=\"{key}\" value=\"");
    xes.split(&marker).skip(1).map(|it| it.split('"').next().unwrap()).collect::<Vec<_>>().join(" ")
}

pub(crate) fn last_column(csv: &str) -> String {
    csv.lines().skip(1).map(|line| line.rsplit(',').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn flat_output_is_the_input_with_a_case_id() {
    let scratch = Scratch::with(&[("log.csv", ORDERS)]);
    let (csv, run) =
        label(&scratch, "a.csv", "log.csv --rule 'order OR invoice' --spreadsheet-safe=false");
    let ids = ["case_id", "case-0", "case-0", "", "case-0", "case-4"];
    assert_eq!(
        csv,
        ORDERS.lines().zip(ids).map(|(line, id)| format!("{line},{id}\n")).collect::<String>()
    );
    let summary = "rule     order OR invoice\nevents   5\ncases    2, of which 1 with one event\n\
        sizes    smallest 1, median 1, largest 3\nno case  1 event\n";
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), (summary, "wrote a.csv\n"));

    label(&scratch, "b.csv", "a.csv --rule step");
    let (csv, _) = label(&scratch, "c.csv", "b.csv --rule invoice --drop-uncorrelated");
    assert!(csv.starts_with(
        "step,at,order,invoice,note,original:case_id,original:original:case_id,case_id\n"
    ));
    assert_eq!(last_column(&csv), "case-1 case-1");
}

#[test]
fn xes_groups_by_case_and_orders_by_time() {
    let scratch = Scratch::with(&[("log.csv", ORDERS)]);
    let (xes, run) =
        label(&scratch, "o.xes", "log.csv --rule 'order OR invoice' --timezone Europe/Berlin");
    assert_eq!(values(&xes, "concept:name"), "case-0 bill order pay case-2 ping case-4 order");
    let times = "2020-01-02T09:00:00.000+02:00 2020-01-02T10:00:00.000+01:00 \
        2020-01-03T00:00:00.000+01:00 2020-03-01T10:00:00.500+01:00";
    assert_eq!(values(&xes, "time:timestamp"), times);
    assert_eq!(
        (values(&xes, "uncorrelated"), values(&xes, "invoice")),
        ("true".into(), "i1 i1".into())
    );
    assert_eq!(values(&xes, "note"), "a,&quot;b&quot;  padded  &lt;&amp;&gt; =1");
    let said = "note: took \"at\" as the time (see --time)\nnote: took \"step\" as the activity (see --activity)\n\
        warning: 1 of 5 events have a placeholder such as 0 or 1753-01-01 for their time, and are taken to have none\nwrote o.xes\n";
    assert_eq!(run.stderr, said);
    let (xes, _) =
        label(&scratch, "o.xes", "log.csv --rule invoice --drop-uncorrelated --activity note");
    assert_eq!(values(&xes, "concept:name"), "case-1 a,&quot;b&quot;");
}

#[test]
fn pm4py_gets_a_flagged_case_for_an_event_with_none() {
    let scratch = Scratch::with(&[("log.csv", ORDERS)]);
    let (csv, _) = label(&scratch, "o.csv", "log.csv --rule order --pm4py");
    let lines: Vec<_> = csv.lines().collect();
    assert!(
        lines[0]
            .starts_with("case:concept:name,concept:name,time:timestamp,case:uncorrelated,step,")
    );
    assert!(lines[2].starts_with("case-0,bill,2020-01-02T07:00:00.000000+00:00,false,bill,"));
    assert!(lines[4].starts_with("case-3,pay,,true,pay,0000-00-00,"));
}

#[test]
fn a_log_with_no_times_gets_them_only_where_they_are_needed() {
    let scratch = Scratch::with(&[("log.csv", "id,step,n\n1,b,10\n1,a,9\n")]);
    assert!(!label(&scratch, "o.csv", "log.csv --rule id --order n").1.stderr.contains("made-up"));
    for (flag, order) in [("", "case-0 b a"), ("--order n", "case-0 a b")] {
        let (xes, run) = label(&scratch, "o.xes", &format!("log.csv --rule id {flag}"));
        assert_eq!(values(&xes, "concept:name"), order);
        assert_eq!(
            values(&xes, "time:timestamp"),
            "1970-01-01T00:00:00.000+00:00 1970-01-01T00:00:01.000+00:00"
        );
        assert!(run.stderr.contains("warning: the log has no times, so made-up ones"));
    }
    assert!(
        scratch.fails(2, "label log.csv --rule id --out o.csv --max-gap 1h").contains("--time")
    );
    let (csv, _) = label(&scratch, "o.csv", "log.csv --rule id --max-gap 1h --where false");
    assert_eq!(csv, "id,step,n,case_id\n");
}

#[test]
fn day_and_month_are_told_apart_by_the_whole_log_or_by_the_user() {
    let rows = "1,a,01/02/2020\n1,b,02/01/2020\n".repeat(1000);
    let [unsure, sure] = ["", "2,c,12/31/2020\n"].map(|last| format!("id,step,day\n{rows}{last}"));
    let scratch = Scratch::with(&[("unsure.csv", &unsure), ("sure.csv", &sure)]);
    assert!(
        scratch.fails(2, "label unsure.csv --rule id --out o.xes").contains("--time-format dmy")
    );
    assert!(!scratch.path("o.xes").exists());
    label(&scratch, "o.csv", "unsure.csv --rule id --time day");
    for (arguments, first) in
        [("unsure.csv --time-format dmy", "case-0 b"), ("sure.csv", "case-0 a")]
    {
        let (xes, _) = label(&scratch, "o.xes", &format!("{arguments} --rule id"));
        assert!(values(&xes, "concept:name").starts_with(first), "{arguments}");
    }
}

#[test]
fn a_pause_splits_a_reused_id() {
    let scratch = Scratch::with(&[(
        "log.csv",
        "id,day,clock\n1,20200326,235000\n1,20200401,1\n1,20200327,002000\n",
    )]);
    for (gap, cases) in [
        ("30m", "case-0 case-1 case-0"),
        ("29m", "case-0 case-1 case-2"),
        ("1w", "case-0 case-0 case-0"),
    ] {
        let (csv, _) = label(
            &scratch,
            "o.csv",
            &format!("log.csv --rule id --time day,clock --max-gap {gap}"),
        );
        assert_eq!(last_column(&csv), cases);
    }
}

#[test]
fn a_case_that_swallows_the_log_names_its_values() {
    let rows: String = (0..90)
        .map(|n| format!("o{},{}\n", n / 3, if n % 6 == 0 { "UNKNOWN" } else { "" }))
        .collect();
    let scratch = Scratch::with(&[("log.csv", &format!("order,user\n{rows}"))]);
    let (_, run) = label(&scratch, "o.csv", "log.csv --rule 'order OR user'");
    let warning = "warning: case-0 has 45 events, 50% of the log, held together by user = \"UNKNOWN\" (15 cells)";
    assert!(run.stderr.starts_with(warning), "{run:?}");
    assert_eq!(
        label(&scratch, "o.csv", "log.csv --rule 'order OR user' --null UNKNOWN").1.stderr,
        "wrote o.csv\n"
    );
}

#[test]
fn files_of_several_formats_are_one_log_and_each_event_has_its_source() {
    let scratch = Scratch::with(&[
        ("in/crm.csv", "Cust,amount\nCust75,100.5\nCust76,3\nCust75,200\n"),
        ("in/shop.jsonl", "{\"user\": {\"id\": 75}, \"ok\": true}\n{\"msg\": \"for 75\"}\n"),
    ]);
    let arguments = r#"in --rule id --where 'amount IS NULL OR amount > 100'
        --derive 'id=coalesce(substr(Cust, 5), "user.id", substr(msg, 5))'"#;
    let (json, _) = label(&scratch, "o.jsonl", arguments);
    let third = r#"{"Cust":null,"amount":null,"user.id":75,"ok":true,"msg":null,"source_file":"in/shop.jsonl","id":"75","case_id":"case-0"}"#;
    assert_eq!((json.lines().nth(2), json.matches("case-0").count()), (Some(third), 4));
    let (csv, _) = label(
        &scratch,
        "o.csv",
        "in/crm.csv --derive 'Cust=left(Cust, 1)' --rule 'Cust AND source_file'",
    );
    assert_eq!(
        csv,
        "Cust,amount,case_id\nCust75,100.5,case-0\nCust76,3,case-0\nCust75,200,case-0\n"
    );
}

#[test]
fn a_file_from_pandas_matches_one_with_plain_integers() {
    let scratch = Scratch::with(&[
        ("a.csv", "id\n1.0\n2.0\n"),
        ("b.csv", "id\n2\n1\n"),
        ("c.csv", "id\n1.0\n1.5\n"),
    ]);
    assert_eq!(
        last_column(&label(&scratch, "o.csv", "a.csv b.csv --rule id").0),
        "case-0 case-1 case-1 case-0"
    );
    assert_eq!(scratch.rules("a.csv b.csv"), "id:2");
    assert_eq!(
        last_column(&label(&scratch, "o.csv", "a.csv c.csv --rule id").0),
        "case-0 case-1 case-0 case-3"
    );
}

#[test]
fn expressions_see_values_and_compare_them_as_what_they_are() {
    let log = "id,big,amount,at\n75.0,1234567890123456789,7,2020-03-26T10:00:00Z\n76.0,1234567890123456790,10.5,2020-03-26 13:00\n";
    let scratch =
        Scratch::with(&[("log.csv", log), ("tags.jsonl", "{\"id\": 77, \"tags\": [\"x\"]}")]);
    for (condition, kept) in [
        ("id = '75'", "75.0"),
        ("big > 1234567890123456789", "76.0"),
        ("big + 1 = 1234567890123456790", "75.0"),
        ("amount = 7", "75.0"),
        ("amount BETWEEN 8 AND 11 AND amount * 2 IN (21)", "76.0"),
        ("at > '2020-03-26 12:00'", "76.0"),
        ("tags IS NOT NULL", "77"),
    ] {
        let mut command = scratch.command("label log.csv tags.jsonl --rule id --out o.csv --where");
        assert_eq!(Output::of(command.arg(condition)).code, Some(0), "{condition}");
        let csv = fs::read_to_string(scratch.path("o.csv")).unwrap();
        let ids: Vec<_> = csv.lines().skip(1).map(|line| line.split(',').next().unwrap()).collect();
        assert_eq!(ids, [kept], "{condition}");
        assert!(!csv.contains("null"), "{csv}");
    }
}

#[test]
fn a_folder_has_parts_and_is_a_log_again() {
    let scratch = Scratch::with(&[("log.csv", ORDERS), ("none.csv", "id\n")]);
    for (log, rule, rules) in [("none.csv", "id", ""), ("log.csv", "order", "case_id:2")] {
        scratch.ok(&format!("label {log} --rule {rule} --out cases"));
        assert!(
            scratch.path("cases/_SUCCESS").exists()
                && scratch.path("cases/part-00000.parquet").exists()
        );
        assert_eq!(scratch.rules("cases --columns case_id --beta 1"), rules);
    }
}

#[test]
fn a_mistake_is_named_and_nothing_is_written() {
    let scratch = Scratch::with(&[
        ("log.csv", ORDERS),
        ("l.json", r#"[{"a": [1], "b": 1}]"#),
        ("o.csv", "mine"),
    ]);
    for (code, arguments, message) in [
        (2, "log.csv --rule 'order OR'", "--rule: expected a column at the end"),
        (
            2,
            "log.csv --rule 'order = invoce'",
            "--rule: the log has no column \"invoce\"; did you mean \"invoice\"?",
        ),
        (
            2,
            "l.json --rule 'a AND b'",
            "--rule: the column \"a\" holds lists, so it cannot be part of a tuple",
        ),
        (2, "log.csv --rule order --time at,x", "--time: the log has no column \"x\""),
        (
            2,
            "log.csv --rule x --derive 'x=Step'",
            "--derive: the log has no column \"Step\"; did you mean \"step\"?",
        ),
        (
            2,
            "log.csv --rule order --where 'random() < 0.5'",
            "random() would differ between two passes",
        ),
        (2, "log.csv --rule order --derive x=round(note)", "'round' does not take these arguments"),
        (2, "log.csv --rule order --where step", "it must be a condition"),
        (1, "log.csv --rule order --where 'note > 1'", "log.csv: in note > 1: "),
        (1, "log.csv --rule order --pm4py --time note", "give their format by --time-format"),
        (
            2,
            "log.csv --rule order --pm4py --time at --time-format dmy",
            "dmy does not fit the times",
        ),
        (
            2,
            "log.csv o.csv --separator , --rule order",
            "it would replace the log that is being read",
        ),
    ] {
        let printed = scratch.fails(code, &format!("label --out o.csv {arguments}"));
        assert!(printed.contains(message), "{printed}");
    }
    assert!(
        scratch.fails(2, "label log.csv --rule order --out o.xlsx").contains("must end in .csv")
    );
    assert_eq!(fs::read_to_string(scratch.path("o.csv")).unwrap(), "mine");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn evaluation_counts_pairs_and_hides_the_truth() {
    let scratch = Scratch::with(&[("log.csv", "truth,good,all\na,1,x\na,1,x\nb,2,x\nb,2,x\n")]);
    let figures = "rule,accuracy,precision,recall,f1,cases,true_cases\n\
        good,1.0,1.0,1.0,1.0,2,2\nall,0.5,0.3333333333333333,1.0,0.5,1,2\n";
    let evaluate =
        |rules| scratch.ok(&format!("evaluate log.csv --truth truth --format csv {rules}"));
    assert_eq!(evaluate("--rule good --rule all").stdout, figures);
    let discovered = evaluate("");
    assert_eq!(
        discovered.stdout.lines().collect::<Vec<_>>(),
        figures.lines().take(2).collect::<Vec<_>>()
    );
    assert!(discovered.stderr.contains("these are the nearest misses"));
    assert_eq!(scratch.json("evaluate log.csv --truth truth --rule all")["rules"][0]["f1"], 0.5);
}

#[test]
fn an_expression_sees_only_integers_without_their_point_zero() {
    // The sample that settles it does not reach the last row.
    let log = format!("id\n{}v1.0\n", "7.0\n".repeat(300_000));
    let scratch = Scratch::with(&[("log.csv", &log)]);
    let (csv, _) = label(&scratch, "o.csv", "log.csv --derive copy=id --rule copy");
    assert!(csv.contains("\n7.0,7,case-0\n") && csv.ends_with("\nv1.0,v1.0,case-300000\n"));
}
