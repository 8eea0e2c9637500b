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
        |found| found.files.iter().map(|it| it.display().to_string()).chain(found.notes).collect(),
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
