//! What is left out of a folder or an archive, by its name.

use std::ffi::OsStr;
use std::path::Path;

pub(crate) const HIDDEN: &str = "left out, as it is hidden";
pub(crate) const NOT_A_LOG: &str = "left out, as it is not named like a log";

/// Files in a folder with these extensions, or with none, are taken to be logs. Those in formats
/// that cannot be read are among them, so that they are refused and not passed over.
const LOG_EXTENSIONS: &str = "csv tsv tab psv txt dat log out err parquet parq pq \
    gz zst bz2 xz zip json jsonl ndjson jsonocel xmlocel xes xml xls xlsx xlsm arrow arrows feather ipc \
    sqlite sqlite3 avro orc";

/// The markers, summaries and work folders of Spark, Hadoop, Hive, Impala, macOS and unbraid.
const BOOKKEEPING: &str = "_SUCCESS _metadata _common_metadata _temporary _delta_log \
    _spark_metadata _symlink_format_manifest _impala_insert_staging __MACOSX .DS_Store \
    _unbraid.json _running";
/// More of them, whose names end in an id.
const BOOKKEEPING_PREFIXES: &str = "_started_ _committed_ _tmp. _task_tmp. _SCRATCH __magic \
    .spark-staging .hive-staging";
const BOOKKEEPING_SUFFIXES: &str = "._COPYING_ _$folder$ .unbraid-partial";

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn has_log_extension(path: &Path) -> bool {
    // A rotated log ends in a number or a date, as `app.log.1`, `app.log.2025-03-01` and `app.log-20250301` do.
    path.extension().and_then(OsStr::to_str).is_some_and(|extension| {
        let bare = extension.trim_end_matches(|c: char| c.is_ascii_digit() || "-_".contains(c));
        bare.is_empty() || bare == "log" || is_log_extension(extension.as_ref())
    })
}

/// Whether a file or a folder is known to be no part of a log, so that leaving it out needs no note.
pub(crate) fn is_bookkeeping(path: &Path) -> bool {
    let name = name(path);
    let has_prefix =
        || BOOKKEEPING_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix));
    BOOKKEEPING.split_whitespace().any(|known| name == known)
        || BOOKKEEPING_SUFFIXES.split_whitespace().any(|suffix| name.ends_with(suffix))
        || (has_prefix() && !path.extension().is_some_and(is_log_extension))
        // Hadoop's checksums, macOS's resource forks and Excel's locks.
        || (name.starts_with('.') && name.ends_with(".crc"))
        || name.starts_with("._")
        || name.starts_with("~$")
}

/// Whether a file or a folder is left out of the folder that it is in: another program's bookkeeping,
/// or a name with a dot in front, which is how programs hide what they are still writing.
pub fn is_hidden(path: &Path) -> bool {
    name(path).starts_with('.') || is_bookkeeping(path)
}

/// Whether a file is named like a job's flag, such as `_DONE`, and not like a log, such as `_b.csv`.
pub fn is_marker(file: &Path) -> bool {
    name(file).starts_with('_') && !has_log_extension(file)
}

pub(crate) fn is_named_like_a_log(file: &Path) -> bool {
    let is_prose = |stem: &OsStr| {
        ["readme", "license", "licence"].iter().any(|word| stem.eq_ignore_ascii_case(word))
    };
    !file.file_stem().is_some_and(is_prose)
        && !is_marker(file)
        && (file.extension().is_none() || has_log_extension(file))
}

/// Whether logs are named with this extension.
pub fn is_log_extension(extension: &OsStr) -> bool {
    LOG_EXTENSIONS.split_whitespace().any(|known| extension.eq_ignore_ascii_case(known))
}
