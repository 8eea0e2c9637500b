//! What users have stored opens in every later release. The samples in tests/kept never change, and a new
//! version of a format gets a folder of its own. That of the index is with `unbraid-search`.

use serde_json::json;

use crate::scratch::Scratch;

fn kept(name: &str) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.shell(&format!("cp -r $ROOT/tests/kept/{name}/. ."));
    scratch
}

#[test]
fn result_folders_of_format_1_are_read_and_replaced() {
    let scratch = kept("result-1");
    let rows = |query: &str| scratch.ok(&format!("sql --format csv -c '{query}'")).stdout;
    let tables = || {
        [
            rows("SELECT * FROM \"rules/rules.parquet\""),
            rows("SELECT * FROM \"rules/instances/*.parquet\" ORDER BY 1, 2, 3"),
            rows("SELECT * FROM \"cases/*.parquet\" ORDER BY 1"),
        ]
    };
    let before = tables();
    insta::assert_snapshot!(before.concat(), @"
    rule,left,right,kind,value_ratio,instances,correlated,non_null,pi_ratio
    parent,parent,parent,key,0.5,2,4,4,0.5
    span = parent,span,parent,reference,0.3333333333333333,2,6,6,0.3333333333333333
    rule,instance,event
    parent,1,1
    parent,1,2
    parent,4,4
    parent,4,5
    span = parent,0,0
    span = parent,0,1
    span = parent,0,2
    span = parent,3,3
    span = parent,3,4
    span = parent,3,5
    span,parent,case_id
    a,,case-0
    b,a,case-0
    c,a,case-0
    d,,case-3
    e,d,case-3
    f,d,case-3
    ");
    assert_eq!(scratch.rules("cases --columns case_id"), "case_id:2");

    // A folder is replaced only if its manifest is understood.
    scratch.ok("log.csv --out rules");
    scratch.ok("label log.csv --rule span=parent --out cases");
    assert_eq!(tables(), before);
}

/// It was written after the first six events, with the same flags.
#[test]
fn a_checkpoint_of_format_1_goes_on_as_an_unbroken_run() {
    let scratch = kept("checkpoint-1");
    let run = "$0 net run sample-1.net --lateness 5s --causes --idle never < sample-1.jsonl";
    let before = scratch.shell(&format!(
        "head -n 6 sample-1.jsonl > start; {} --keep-waiting --checkpoint new",
        run.replace("sample-1.jsonl", "start")
    ));
    let rest = scratch.shell(&format!("{run} --checkpoint state"));
    assert!(rest.stderr.contains("took 4 events"), "{rest:?}");
    assert_eq!(before.stdout + &rest.stdout, scratch.shell(run).stdout);
}

/// One was written from the first five lines as a file, and one from them as a pipe, which left out the flaw.
#[test]
fn a_checkpoint_of_format_1_knows_a_source_with_a_flawed_line() {
    for state in ["of-file", "of-pipe"] {
        let scratch = kept("checkpoint-1-flawed");
        let rest = scratch.ok(&format!("net run flap.net -i in.jsonl --checkpoint {state}"));
        assert!(rest.stderr.contains("took 1 event and derived 2"), "{state}: {rest:?}");
    }
}

/// It has a message with a key, an event from the future, and the half of a row that `in.csv` has whole.
#[test]
fn a_checkpoint_of_format_2_goes_on() {
    let scratch = kept("checkpoint-2");
    let rest = scratch.ok("net run flap.net -i in.csv --checkpoint state");
    assert_eq!(crate::net::each(&rest.stdout, "id"), "1 2 34 9");
}

#[test]
fn a_net_in_version_1_of_the_language_derives_the_same() {
    let scratch = kept("language-1");
    assert_eq!(scratch.json("net check shop.net")["warnings"], json!([]));
    assert_eq!(scratch.ok("net run shop.net --input in.csv").stdout, scratch.read("out.jsonl"));

    let simulated = scratch.json("net simulate shop.net --duration 1h --replications 1");
    assert_eq!(simulated["settings"][0]["measures"][0]["value"]["mean"], 5.0);
    assert_eq!(scratch.json("net verify shop.net")["verdict"], "passed");
}

#[test]
fn a_recipe_of_format_1_is_applied() {
    let scratch = kept("recipe-1");
    let label = "label uk us bank.jsonl --recipe recipe.toml --pm4py --out cases.csv";
    assert_eq!(scratch.json(label)["cases"], 12);
    let cases = scratch.shell("cut -d, -f1-3 cases.csv | grep -E '^case-(0|18),'").stdout;
    insta::assert_snapshot!(cases, @"
    case-0,open,2025-03-10T07:05:00.000000+00:00
    case-0,check,2025-03-10T09:45:00.000000+00:00
    case-0,ship,2025-03-10T13:00:00.000000+00:00
    case-18,open,2025-03-10T07:05:00.000000+00:00
    case-18,check,2025-03-10T09:45:00.000000+00:00
    case-18,ship,2025-03-10T13:00:00.000000+00:00
    case-0,pay,2025-03-10T15:00:00.000000+00:00
    case-18,pay,2025-03-10T15:00:00.000000+00:00
    ");
}

#[test]
fn a_recipe_of_format_1_takes_text_apart_as_it_did() {
    let scratch = kept("recipe-1-text");
    scratch.ok("label access.log app.log --recipe recipe.toml --out again.csv");
    assert_eq!(scratch.read("again.csv"), scratch.read("cases.csv"));
}

#[test]
fn a_recipe_of_format_1_gives_the_events_of_its_tables() {
    let scratch = kept("recipe-1-tables");
    scratch.ok("label erp --recipe recipe.toml --pm4py --out again.csv");
    assert_eq!(scratch.read("again.csv"), scratch.read("events.csv"));
}

#[test]
fn a_state_of_format_1_is_continued() {
    let scratch = kept("state-1");
    assert_eq!(scratch.ok("label in --state state --out -").stdout, scratch.read("third.csv"));
    let merges = "sql --format csv -c 'SELECT * FROM \"state/merges.parquet\"'";
    assert_eq!(scratch.ok(merges).stdout, scratch.read("merges.csv"));
}
