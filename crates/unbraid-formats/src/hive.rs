//! Columns that a partitioned table keeps in the names of its folders.

use percent_encoding::percent_decode_str;

/// How Hive, Spark and DuckDB write a null.
const NULLS: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

/// The name of the folder for the rows that have this `value` in a `column`. An empty text is null.
pub fn partition_folder(column: &str, value: Option<&str>) -> String {
    let escaped = |text: &str, is_like_null: bool| {
        let is_odd = |at: usize, c: char| {
            c.is_ascii_control() || "\"#%'*/:=?\\{[]^<>|".contains(c) || at == 0 && is_like_null
        };
        let spell =
            |(at, c)| if is_odd(at, c) { format!("%{:02X}", u32::from(c)) } else { c.into() };
        String::from_iter(text.char_indices().map(spell))
    };
    let value = value.filter(|text| !text.is_empty());
    let value =
        value.map(|text| escaped(text, NULLS.iter().any(|it| it.eq_ignore_ascii_case(text))));
    // A folder that starts with a dot is hidden.
    format!("{}={}", escaped(column, column.starts_with('.')), value.as_deref().unwrap_or(NULLS[0]))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_back_its_column_and_its_value() {
        for value in [None, Some("NULL"), Some(NULLS[0]), Some("../a=b%20 ü\n")] {
            let path = format!("{}/part", partition_folder(".a:b", value));
            let expected = (".a:b".to_owned(), value.map(String::from));
            assert_eq!(Vec::from_iter(partitions(&path)), [expected]);
        }
    }
}
