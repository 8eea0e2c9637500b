//! `--memory-limit`.

use crate::scratch::{SPANS, Scratch};

fn with_chain() -> Scratch {
    let rows: String =
        (0..3000).map(|n| n * 7 % 3000).map(|n| format!("m{},m{n}\n", n + 1)).collect();
    Scratch::with(&[("log.csv", &format!("id,reply_to\n{rows}"))])
}

#[test]
fn sizes_have_units() {
    let scratch = Scratch::with(&[("log.csv", SPANS)]);
    for size in ["1G", "512m", "1.5GiB", "'2 GB'", "1073741824"] {
        assert_eq!(
            scratch.rules(&format!("log.csv --memory-limit {size}")),
            "parent:2, span = parent:2"
        );
    }
    for size in ["0", "512", "4096", "-1G", "much", "1GG", "99999999TB", "''"] {
        let output = scratch.run(&format!("log.csv --memory-limit {size}"));
        assert!(output.code == Some(2) && output.stderr.contains("such as 512MiB"), "{output:?}");
    }
}

#[test]
fn a_split_rule_reports_its_rounds_and_leaves_no_file() {
    let (scratch, flags) =
        (with_chain(), "log.csv --memory-limit 32K --partitions 2 --work-dir work");
    assert_eq!(scratch.rules(flags), "id = reply_to:1");
    let split = &scratch.json(flags)["stats"]["split"][0];
    let note = format!(
        "split across {} tasks and contracted in {} rounds",
        split["tasks"], split["rounds"]
    );
    assert!(scratch.ok(flags).stderr.contains(&note), "{note}");

    let labelled = scratch.json(&format!("label {flags} --rule 'id = reply_to' --out o.csv"));
    assert_eq!(
        (&labelled["max_size"], &labelled["split"]["tasks"]),
        (&3000.into(), &split["tasks"])
    );
    assert_eq!(std::fs::read_dir(scratch.path("work")).unwrap().count(), 0);
}

#[test]
fn what_cannot_fit_says_how_much_it_needs() {
    assert_eq!(
        with_chain().fails(1, "discover log.csv --memory-limit 32K"),
        "error: discovery needs a memory limit of 1 MiB, and the limit is 32768 bytes; \
         raise --memory-limit, on any executors too, or read less with --columns, --ignore or --where"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_outgrows_its_limit_stops_itself() {
    let scratch = Scratch::with(&[]);
    let mut command = scratch.program(crate::scratch::BINARY);
    // DataFusion's pool is not told of what a function allocates.
    let query = "SELECT max(length(repeat(repeat('x', 1000), 1000 + value))) FROM range(2000)";
    let output =
        crate::scratch::Output::of(command.args(["sql", "--memory-limit=1M", "-c", query]));
    assert!(
        output.code == Some(1) && output.stderr.contains("outgrew its --memory-limit"),
        "{output:?}"
    );
}

#[test]
fn a_long_text_in_many_cells_is_written_in_parts() {
    let rows: String = (0..400).map(|n| format!("k{}\n", n % 7)).collect();
    let scratch = Scratch::with(&[("log.csv", &format!("k\n{rows}"))]);
    let label =
        "label log.csv --rule k --derive \"note=repeat(k,25000)\" --partitions 1".replace('"', "'");
    for name in ["o.csv", "o.xes"] {
        let written = ["", "--memory-limit 1M"].map(|limit| {
            scratch.ok(&format!("{label} {limit} --out {name}"));
            std::fs::read(scratch.path(name)).unwrap()
        });
        assert!(written[0].len() > 20_000_000 && written[0] == written[1], "{name}");
    }
    scratch.ok(&format!("{label} --memory-limit 1M --out folder"));
    assert!(scratch.path("folder/part-00003.parquet").exists());
}

#[test]
fn a_work_folder_that_cannot_be_made_is_named() {
    let error = with_chain().fails(1, "log.csv --memory-limit 32K --work-dir log.csv/work");
    assert!(error.contains("the work folder") && error.contains("log.csv/work"), "{error}");
}
