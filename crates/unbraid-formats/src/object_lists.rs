//! The cells of OCEL's CSV form, which list an event's objects as Python prints them: `['i1', 'i2']`.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ListBuilder, RecordBatch, RecordBatchOptions, StringDictionaryBuilder,
};
use arrow::compute::cast;
use arrow::datatypes::{Field, Int32Type, Schema};
use arrow::error::ArrowError;

use crate::text::{TextView, plain_type, text_type};

/// Whether the column of this name has such cells.
pub(crate) fn is_list(name: &str) -> bool {
    let name = name.trim();
    name.starts_with("ocel:type:") || name == "ocel:omap"
}

/// With lists in place of any such columns, for a table that another program has read from that form.
pub fn with_object_lists(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let (mut fields, mut columns) =
        (batch.schema_ref().fields().to_vec(), batch.columns().to_vec());
    for (field, cells) in fields.iter_mut().zip(&mut columns) {
        if is_list(field.name()) && field.data_type().is_string() {
            let texts = cast(&cast(cells, &plain_type(false))?, &text_type(false))?;
            *cells = cast(&parse(&texts), &plain_type(true))?;
            *field = Arc::new(Field::new(field.name(), plain_type(true), true));
        }
    }
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &rows)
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
