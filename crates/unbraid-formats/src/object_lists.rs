//! The cells of OCEL's CSV form, which list an event's objects as Python prints them: `['i1', 'i2']`.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, StringDictionaryBuilder};
use arrow::datatypes::Int32Type;

use crate::text::TextView;

/// Whether the column of this name has such cells.
pub(crate) fn is_list(name: &str) -> bool {
    let name = name.trim();
    name.starts_with("ocel:type:") || name == "ocel:omap"
}

/// A text column of such cells as one of lists.
pub(crate) fn parse(cells: &ArrayRef) -> ArrayRef {
    let (view, mut lists) =
        (TextView::new(cells), ListBuilder::new(StringDictionaryBuilder::<Int32Type>::new()));
    for row in 0..cells.len() {
        let items = view.get(row).map(items).unwrap_or_default();
        items.iter().for_each(|item| lists.values().append_value(item));
        lists.append(!items.is_empty());
    }
    Arc::new(lists.finish())
}

/// A cell with no brackets is one object.
fn items(cell: &str) -> Vec<String> {
    let cell = cell.trim();
    let Some(inside) =
        cell.strip_prefix(['[', '{', '(']).and_then(|rest| rest.strip_suffix([']', '}', ')']))
    else {
        return Vec::from_iter((cell != "set()").then(|| cell.to_owned()));
    };
    let (mut items, mut item, mut quote, mut chars) =
        (Vec::new(), String::new(), None, inside.chars());
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (',', None) => items.push(std::mem::take(&mut item)),
            (' ', None) if item.is_empty() => {}
            ('\\', Some(_)) => item.extend(chars.next()),
            _ if Some(c) == quote => quote = None,
            _ => item.push(c),
        }
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_of_python_and_of_json_are_read() {
        for (cell, expected) in [
            (r#"['a, b', "it's", 'c\'d']"#, &["a, b", "it's", "c'd"][..]),
            (r#"["a","b"]"#, &["a", "b"]),
            ("{1, 2}", &["1", "2"]),
            ("a, b", &["a, b"]),
            ("[]", &[]),
            ("set()", &[]),
        ] {
            assert_eq!(super::items(cell), expected);
        }
    }
}
