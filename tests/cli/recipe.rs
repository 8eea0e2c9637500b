//! `discover --save` and `--recipe`.

use crate::orders::{Event, events, lines};
use crate::scratch::Scratch;

const NET: &str = "CREATE INPUT pay(id TEXT); CREATE OUTPUT paid(id TEXT);
                   CREATE TRANSITION pass TAKE pay p EMIT paid(p.id);";

/// Forty orders in a shop's export, and their payments in a bank's. Both have habits of their own.
fn exports() -> Scratch {
    let (mut shop, mut bank) = ("Orders\nDatum;Uhrzeit;step;ref;level\n".to_owned(), String::new());
    for order in 0..40 {
        let day = 1 + order % 28;
        for (hour, step) in [(8, "open"), (9, "check"), (10, "ping"), (11, "ship")] {
            let level = if step == "ping" { "DEBUG" } else { "INFO" };
            shop +=
                &format!("{day:02}.03.2025;{hour:02}:{order:02}:00;{step};Ord{order}x;{level}\n");
        }
        let millis = 1_740_830_400_000_u64 + (day - 1) * 86_400_000 + order * 1000;
        bank += &format!("{{\"ts\":{millis},\"action\":\"pay\",\"id\":\"{order}x\"}}\n");
    }
    Scratch::with(&[("shop.csv", &shop), ("bank.jsonl", &bank), ("pay.net", NET)])
}

const FLAGS: &str = r#"--derive "id=coalesce(id, replace(ref, 'Ord', ''))" --ignore ref \
    --where "level IS DISTINCT FROM 'DEBUG'" --timezone Europe/Berlin"#;

fn saved() -> Scratch {
    let scratch = exports();
    scratch.shell(&format!("$0 discover shop.csv bank.jsonl {FLAGS} --save recipe.toml"));
    scratch
}

#[test]
fn a_recipe_gives_the_output_of_the_run_that_saved_it_with_no_guess() {
    let scratch = saved();
    scratch.shell(&format!("$0 label shop.csv bank.jsonl {FLAGS} --out guessed.xes"));
    let output = scratch.ok("label shop.csv bank.jsonl --recipe recipe.toml --out cooked.xes");
    assert_eq!(output.stderr, "wrote cooked.xes\n");
    assert_eq!(scratch.read("cooked.xes"), scratch.read("guessed.xes"));
    assert_eq!(scratch.read("cooked.xes").matches("<event>").count(), 160);

    scratch.ok("discover shop.csv bank.jsonl --recipe recipe.toml --save again.toml");
    assert_eq!(scratch.read("again.toml"), scratch.read("recipe.toml"));
}

#[test]
fn each_command_applies_it() {
    let scratch = saved();
    let with = |command: &str| format!("{command} --recipe recipe.toml");
    let evaluation = scratch.json(&with("evaluate shop.csv bank.jsonl --truth id"));
    assert_eq!((&evaluation["events"], &evaluation["rules"][0]["f1"]), (&160.into(), &1.0.into()));
    assert_eq!(scratch.rules(&with("shop.csv bank.jsonl --columns id")), "id:40");

    let query = "SELECT count(*) AS n, count(DISTINCT case_id) AS cases \
                 FROM label_cases(['shop.csv', 'bank.jsonl'])";
    let rows = scratch.shell(&with(&format!("$0 sql --format csv -c \"{query}\"")));
    assert_eq!(rows.stdout, "n,cases\n160,40\n");

    // One system at a time, and one of them through a pipe.
    assert_eq!(scratch.json(&with("index shop.csv --into cloud"))["stored"], 120);
    scratch.shell(&with("cat bank.jsonl | $0 index - --into cloud"));
    let found = scratch.json("search cloud '+_type:ship +_type:pay'");
    assert_eq!((&found["rank"], &found["total"]), (&2.into(), &40.into()));
    let first = &scratch.json("search cloud '+_type:open +id:0x'")["hits"][0];
    assert_eq!(first["time"], "2025-03-01T07:00:00Z");

    scratch.write("ship.net", &NET.replace("pay", "ship"));
    let shipped = r#"{"type":"paid","time":"2025-03-01T10:00:00Z","id":"0x"}"#;
    for input in ["-i shop.csv", "-i shop.csv bank.jsonl", "< shop.csv"] {
        let output = scratch.shell(&with(&format!("$0 net run ship.net --sort {input}")));
        assert_eq!(output.stdout.lines().next(), Some(shipped), "{input}");
        assert_eq!(output.stdout.lines().count(), 40, "{input}");
        assert!(!output.stderr.contains("ping"), "{input}: {output:?}");
    }
}

#[test]
fn flags_override_it() {
    let scratch = saved();
    let label = |flags: &str| {
        scratch.json(&format!("label shop.csv bank.jsonl --recipe recipe.toml -o a.xes {flags}"))
    };
    assert_eq!(label("--where true")["events"], 200);
    assert_eq!(label("--rule step")["cases"], 3);
    assert_eq!(label("--derive id=ref")["uncorrelated"], 40);
    assert_eq!(label("--null id=0x")["cases"], 39);
    label("--timezone UTC --activity level");
    assert!(scratch.read("a.xes").contains(r#"value="2025-03-01T08:00:00"#));
    assert!(scratch.read("a.xes").contains(r#"key="concept:name" value="INFO""#));

    // What a flag replaces need not fit.
    scratch.shell("sed -i 2s/step/stage/ shop.csv");
    assert_eq!(label("--activity stage")["cases"], 40);
}

#[test]
fn a_file_that_has_changed_is_refused_with_the_change() {
    let scratch = saved();
    for (edit, change) in [
        ("2s/ref/reference/", r#"it has no column "ref", and has the new column "reference""#),
        ("s/;[a-zA-Z]*$//", r#"it has no column "level""#),
        (
            r"s/^\(..\).03.2025/03.\1.2025/",
            r#"its times in "Datum", such as "03.01.2025", are not in the format dmy"#,
        ),
    ] {
        scratch.shell(&format!("sed '{edit}' shop.csv > new.csv"));
        for command in [
            "label new.csv bank.jsonl -o a.csv",
            "evaluate new.csv --truth step",
            "index new.csv --into cloud",
            "net run pay.net -i new.csv",
        ] {
            let error = scratch.fails(2, &format!("{command} --recipe recipe.toml"));
            assert_eq!(error, format!("error: new.csv does not fit the recipe: {change}"));
        }
    }
    scratch.shell("sed '2,$s/$/;extra/' shop.csv > new.csv");
    assert_eq!(scratch.json("label new.csv --recipe recipe.toml -o a.csv")["cases"], 40);
}

#[test]
fn files_that_write_one_column_in_two_ways_keep_their_formats() {
    let log = |times: [&str; 2]| format!("time,id\n{},7\n{},7\n", times[0], times[1]);
    let scratch = Scratch::with(&[
        ("uk/a.csv", &log(["01/03/2025 02:00", "25/03/2025 02:00"])),
        ("us/a.csv", &log(["03/01/2025 03:00", "03/13/2025 03:00"])),
        ("us/b.csv", &log(["03/02/2025 03:00", "03/04/2025 03:00"])),
        ("plain.csv", &log(["04/02/2025 03:00", "04/14/2025 03:00"])),
        ("either.csv", &log(["04/02/2025 03:00", "04/03/2025 03:00"])),
    ]);
    scratch.ok("discover uk us --save recipe.toml");
    let label =
        |logs: &str| format!("label {logs} --rule id --recipe recipe.toml --pm4py -o a.csv");
    scratch.ok(&label("uk us plain.csv"));
    let labelled = scratch.read("a.csv");
    let days: Vec<_> = labelled.split(",2025-").skip(1).map(|time| &time[..5]).collect();
    assert_eq!(days, ["03-01", "03-25", "03-01", "03-13", "03-02", "03-04", "04-02", "04-14"]);
    assert!(scratch.fails(2, &label("either.csv")).contains("any of the formats dmy, mdy"));
    scratch.ok(&label("uk us --time-format dmy"));

    // Nor does a stream or the index take the first of them.
    let event = |time: &str| format!("{{\"type\":\"pay\",\"id\":7,\"time\":\"{time}\"}}");
    scratch.write("pay.net", NET);
    scratch.write(
        "late.jsonl",
        &format!("{}{}\n", "{\"id\":7}\n".repeat(600), event("04/03/2025 03:00")),
    );
    let output = scratch.ok("net run pay.net -i late.jsonl --recipe recipe.toml");
    assert!(
        output.stdout.is_empty() && scratch.read("pay.rejects").contains("cannot read the time")
    );
    scratch.ok("index uk us --recipe recipe.toml --into cloud");
    let refused = scratch.run("index either.csv --into cloud");
    assert!(
        refused.code == Some(2) && refused.stderr.contains("give --time-format"),
        "{refused:?}"
    );

    let error = scratch.fails(2, "discover either.csv --save other.toml");
    assert!(error.contains("--time-format dmy") && !scratch.path("other.toml").exists(), "{error}");
}

#[test]
fn a_flawed_recipe_is_refused_with_the_cause() {
    let scratch = Scratch::with(&[("log.csv", "time,id\n2025-03-01,7\n")]);
    for (text, cause) in [
        ("rule = 'id'", "does not start with `format = 1`"),
        ("format = 2\nnovelty = 1", "use a newer unbraid"),
        ("format = 1\nrules = 'id'", "unknown field `rules`"),
        ("format = 1\ntimezone = 'Mars'", "timezone: must be a name"),
        ("format = 1\nrule = 'idd'", r#"rule: the log has no column "idd"; did you mean "id"?"#),
        ("format = 1\nactivity = 'step'", r#"activity: the log has no column "step""#),
        (
            "format = 1\n[[table]]\nname = 'log'\n[[table.event]]\nactivity = ''\ncolumn = 'time'",
            "the activity of an event is empty",
        ),
        ("format = 1\nwhere = 'x = 1'", r#"where: the log has no column "x""#),
        (
            "format = 1\n[[time]]\ncolumn = 'ts'\nformat = 's'",
            r#"time: the log has no column "ts""#,
        ),
    ] {
        scratch.write("r.toml", text);
        let output = scratch.run("label log.csv --recipe r.toml -o a.csv");
        assert_eq!(output.code, Some(2), "{text}: {output:?}");
        assert!(output.stderr.starts_with("error: --recipe: "), "{text}: {output:?}");
        assert!(output.stderr.contains(cause), "{text}: {output:?}");
    }
    scratch.write("r.toml", "\u{feff}format = 1\r\nrule = 'id'\r\n");
    assert_eq!(scratch.json("label log.csv --recipe r.toml -o a.csv")["cases"], 1);
    // As `discover --save *.csv` would give.
    assert!(scratch.run("discover --save log.csv other.csv").stderr.contains("must end in .toml"));
}

#[test]
fn sql_in_a_recipe_is_not_skipped_for_messages() {
    let scratch = saved();
    for command in ["net run pay.net --listen --no-checkpoint --bind-port 0", "serve cloud"] {
        let error = scratch.fails(2, &format!("{command} --recipe recipe.toml"));
        assert!(error.ends_with("cannot be applied to messages"), "{error}");
    }
}

#[test]
fn a_renamed_column_does_not_make_a_file_one_of_another_kind() {
    let scratch = Scratch::with(&[
        (
            "r.toml",
            "format = 1\nrule = 'a OR b'\n[[source]]\ncolumns = ['a']\n[[source]]\ncolumns = ['a', 'b']",
        ),
        ("a.csv", "a\n1\n"),
        ("renamed.csv", "a,c\n1,2\n"),
    ]);
    scratch.ok("label a.csv --recipe r.toml -o out.csv");
    let error = scratch.run("label a.csv renamed.csv --recipe r.toml -o out.csv").stderr;
    assert!(error.contains(r#"it has no column "b", and has the new column "c""#), "{error}");
}

#[test]
fn every_column_of_the_time_is_checked() {
    let recipe = "format = 1\nrule = 'id'\n[[time]]\ncolumn = 'day'\ntime_of_day = 'clock'\nformat = 'ymd'\n\
                  [[time]]\ncolumn = 'ts'\nformat = 'ms'";
    let scratch = Scratch::with(&[("r.toml", recipe)]);
    let label = |clock: &str, ts: &str| {
        scratch.write("log.csv", &format!("id,day,clock,ts\n7,2025-03-01,{clock},\n7,,,{ts}\n"));
        scratch.run("label log.csv --recipe r.toml -o a.xes").stderr
    };
    assert_eq!(
        label("09:42:00", "1740830400000"),
        "warning: found no activity, so each event has the name of its file (see --activity)\nwrote a.xes\n"
    );
    for clock in ["0942", "09h42m"] {
        assert!(
            label(clock, "1740830400000").contains(&format!("times of day, such as {clock:?}"))
        );
    }
    assert!(label("09:42:00", "1740830400").contains("are not in the format ms"));
}

#[test]
fn it_leaves_what_it_does_not_say() {
    let scratch = Scratch::with(&[
        (
            "r.toml",
            "format = 1\nrule = 'id'\nactivity = 'op'\n[[time]]\ncolumn = 'ts'\nformat = 'ymd'",
        ),
        ("pay.net", NET),
        ("log.jsonl", &"{\"ts\":\"2025-03-01 12:00\",\"op\":\"pay\",\"id\":[7,8]}\n".repeat(2)),
    ]);
    scratch.ok("index log.jsonl --rule id --timezone Europe/Berlin --into cloud");
    assert_eq!(scratch.json("index log.jsonl --recipe r.toml --into cloud")["corrected"], 0);

    let run = |flags: &str| scratch.ok(&format!("net run pay.net -i log.jsonl {flags}")).stdout;
    assert_eq!(run("--recipe r.toml").lines().count(), 2);
    assert_eq!(run("--recipe r.toml"), run("--time ts --activity op"));
}

#[test]
fn it_keeps_placeholders_if_its_run_did() {
    let line = |event: &Event| event.cells().join(",").replace("SO-4500100", "NULL");
    let scratch =
        Scratch::with(&[("log.csv", &lines("order_id,activity,time\n", &events(), line))]);
    scratch.ok("discover log.csv --keep-placeholders --save recipe.toml");
    assert_eq!(scratch.json("label log.csv --recipe recipe.toml --out cases.csv")["cases"], 30);
}

#[test]
fn a_file_must_have_the_column_inside_which_the_id_is() {
    let line = |event: &Event| {
        format!(r#""{{""order"":""{}""}}",{},{}"#, event.id(), event.step, event.at("%F %T"))
    };
    let log = |name: &str| lines(&format!("{name},activity,time\n"), &events(), line);
    let scratch = Scratch::with(&[("a.csv", &log("payload")), ("b.csv", &log("body"))]);
    scratch.ok("discover a.csv --save recipe.toml");
    let error = scratch.fails(2, "label a.csv b.csv --recipe recipe.toml --out cases.csv");
    assert!(
        error.contains(r#"b.csv does not fit the recipe: it has no column "payload""#),
        "{error}"
    );
}

#[test]
fn a_gap_in_months_is_refused_as_the_flag_refuses_it() {
    let scratch = exports();
    scratch.write("recipe.toml", "format = 1\nrule = \"ref\"\nmax_gap = \"30M\"\n");
    assert!(
        scratch.fails(2, "label shop.csv --recipe recipe.toml --out cases.csv").contains("max_gap")
    );
}
