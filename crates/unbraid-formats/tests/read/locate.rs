use std::fs;

use tempfile::TempDir;
use unbraid_formats::{RESULT_MANIFEST, locate};

fn folder(files: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in files.iter().map(|file| folder.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    folder
}

/// The files and then the notes, or the error, with paths relative to the folder.
fn located(folder: &TempDir, inputs: &[&str]) -> String {
    let inputs: Vec<_> = inputs.iter().map(|input| folder.path().join(input)).collect();
    let lines = futures::executor::block_on(locate(&inputs)).map_or_else(
        |error| vec![error.to_string()],
        |found| {
            found.files.iter().map(|file| file.display().to_string()).chain(found.notes).collect()
        },
    );
    lines.join(" ").replace(&format!("{}/", folder.path().display()), "")
}

#[test]
fn inputs_keep_their_order_and_folders_go_by_name() {
    let folder =
        folder(&["z.csv", "d/b.csv", "d/a/part-0", "d/c.CSV.gz", "d/_SUCCESS", "d/.b.csv.crc"]);
    assert_eq!(
        located(&folder, &["z.csv", "d", "d/_SUCCESS"]),
        "z.csv d/a/part-0 d/b.csv d/c.CSV.gz"
    );
}

#[test]
fn other_files_and_results_in_a_folder_are_left_out() {
    let manifest = format!("d/out/{RESULT_MANIFEST}");
    let folder = folder(&["d/a.csv", "d/README.txt", "d/out/rules.parquet", &manifest]);
    assert_eq!(
        located(&folder, &["d"]),
        "d/a.csv d/README.txt: left out, as it is not named like a log"
    );
}

#[test]
fn patterns_match_each_file_once_but_a_real_name_wins() {
    let folder = folder(&[
        "d/b.csv",
        "d/e/a.csv",
        "d/_temporary/c.csv",
        "d/out/_unbraid.json",
        "d/out/r.csv",
        "[1].csv",
        "1.csv",
    ]);
    assert_eq!(located(&folder, &["d/**/*.csv"]), "d/b.csv d/e/a.csv");
    for pattern in ["d/**/*", "d/**", "d/*"] {
        assert_eq!(located(&folder, &[pattern]), "d/b.csv d/e/a.csv", "{pattern}");
    }
    assert_eq!(located(&folder, &["d/_temporary/*"]), "d/_temporary/c.csv");
    assert_eq!(located(&folder, &["[1].csv"]), "[1].csv");
}

#[test]
fn what_is_missing_or_doubled_is_named() {
    let folder = folder(&["d/_SUCCESS", "a.csv"]);
    assert_eq!(located(&folder, &["a.csv", "b.csv"]), "b.csv: no such file or folder");
    assert_eq!(located(&folder, &["*.tsv"]), "*.tsv: no log files found");
    assert_eq!(located(&folder, &["d"]), "d: no log files found");
    assert!(
        located(&folder, &["a.csv", "*.csv"]).ends_with("given twice, so its events count twice")
    );
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_is_walked_once() {
    let folder = folder(&["d/a.csv"]);
    std::os::unix::fs::symlink(folder.path().join("d"), folder.path().join("d/again")).unwrap();
    assert_eq!(located(&folder, &["d"]), "d/a.csv");
}

#[test]
fn a_leading_underscore_hides_no_log_and_what_is_hidden_is_named() {
    let folder = folder(&[
        "d/_b.csv",
        "d/_old/c.csv",
        "d/.e.csv",
        "d/.git/HEAD",
        "d/_DONE",
        "d/_SUCCESS",
        "d/_committed_17",
        "d/_common_metadata",
        "d/_temporary/0/f.csv",
        "d/g.csv._COPYING_",
        "d/~$h.xlsx",
    ]);
    let (files, marker) =
        ("d/_b.csv d/_old/c.csv", "d/_DONE: left out, as it is not named like a log");
    let hidden = "d/.e.csv: left out, as it is hidden d/.git: left out, as it is hidden";
    assert_eq!(located(&folder, &["d"]), format!("{files} {hidden} {marker}"));
    assert_eq!(located(&folder, &["d/*"]), format!("{files} {marker}"));
    assert_eq!(located(&folder, &["d/.e.csv"]), "d/.e.csv");
    assert_eq!(located(&folder, &["d/_b.csv", "d/_common_metadata", "d/_temporary"]), "d/_b.csv");
}

#[test]
fn a_table_format_is_refused_however_its_files_are_reached() {
    let uuid = "0f8fad5b-d9cb-469f-a165-70867728950e";
    for (metadata, name) in [
        ("metadata/v1.metadata.json".to_owned(), "an Iceberg table"),
        (format!("metadata/00001-{uuid}.gz.metadata.json"), "an Iceberg table"),
        (format!("metadata/snap-17-1-{uuid}.avro"), "an Iceberg table"),
        (".hoodie/hoodie.properties".to_owned(), "a Hudi table"),
        (format!("manifest/manifest-list-{uuid}-0"), "a Paimon table"),
        ("_spark_metadata/0".to_owned(), "the output of a Spark streaming query"),
    ] {
        let file = "lake/t/data/day=1/part-0.parquet";
        let folder =
            folder(&[file, &format!("lake/t/{metadata}"), "lake/t/notes.csv", "lake/a.parquet"]);
        for input in ["lake", "lake/t", "lake/t/data", file, "lake/**/*.parquet", "lake/t/data/*"] {
            let refusal = located(&folder, &[input]);
            assert!(refusal.contains(&format!("lake/t: this is {name},")), "{input}: {refusal}");
        }
        assert_eq!(
            located(&folder, &["lake/*.parquet", "lake/t/notes.csv"]),
            "lake/a.parquet lake/t/notes.csv"
        );
    }
}

#[test]
fn a_delta_table_is_one_file_and_its_own_are_refused() {
    let file = "lake/t/day=1/part-0.parquet";
    let folder = folder(&[file, "lake/t/_delta_log/0.json", "lake/a.parquet"]);
    assert_eq!(located(&folder, &["lake/t/"]), "lake/t");
    for input in ["lake", "lake/*", "lake/**"] {
        assert_eq!(located(&folder, &[input]), "lake/a.parquet lake/t");
    }
    for input in ["lake/t/day=1", file, "lake/**/*.parquet", "lake/t/*"] {
        assert!(
            located(&folder, &[input]).contains("lake/t: this is a Delta Lake table,"),
            "{input}"
        );
    }
}

#[test]
fn the_files_of_a_ducklake_table_are_refused() {
    let file = "lake/main/t/ducklake-019cb0fd-7a31-7c52-9d0e-5f2b1c3a4d6e.parquet";
    let folder = folder(&[file, "lake/ducklake-export.parquet"]);
    for input in ["lake", file, "lake/**/*.parquet"] {
        assert!(located(&folder, &[input]).contains("of a DuckLake table"), "{input}");
    }
    assert_eq!(located(&folder, &["lake/*.parquet"]), "lake/ducklake-export.parquet");
}

#[test]
fn folders_that_are_only_named_like_those_of_a_table_are_read() {
    let files = ["d/data/a.parquet", "d/manifest/manifest-1.csv", "d/metadata/a.metadata.json"];
    assert_eq!(located(&folder(&files), &["d"]), files.join(" "));
}

#[cfg(unix)]
#[test]
fn a_link_into_a_table_is_refused() {
    let folder = folder(&["t/_delta_log/0.json", "t/day=1/a.parquet"]);
    for (target, link) in [("t/day=1", "day"), ("t/day=1/a.parquet", "b.parquet")] {
        std::os::unix::fs::symlink(folder.path().join(target), folder.path().join(link)).unwrap();
        assert!(located(&folder, &[link]).contains("t: this is a Delta Lake table"), "{link}");
    }
}
