//! Columns that a partitioned table keeps in the names of its folders.

use percent_encoding::percent_decode_str;

/// How Hive, Spark and DuckDB write a null.
const NULLS: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

/// The column and the value of each folder in `path` that is named `column=value`.
pub(crate) fn partitions(path: &str) -> impl Iterator<Item = (String, Option<String>)> {
    let mut folders = path.split(std::path::is_separator);
    folders.next_back();
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (folders.filter_map(|folder| folder.split_once('=')))
        .filter(|(column, _)| !column.is_empty())
        .map(move |(column, value)| {
            (decode(column), (!NULLS.contains(&value)).then(|| decode(value)))
        })
}
