//! JSON objects in the cells of delimited text, as a database exports them. Their values become columns.

use std::collections::HashMap;

use arrow::array::ArrayRef;
use itertools::Itertools;
use serde::de::IgnoredAny;

use crate::text::{TextBuilder, TextView};
use crate::{Attributes, MAX_EMBEDDED_COLUMNS, Problem, read_attributes};

/// A value in the objects of a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Member {
    /// The position of that column.
    pub column: usize,
    /// The keys that lead to the value, with dots between them.
    pub path: String,
}

/// The values in a cell with their paths, if it is an object. An array stays one text.
fn values(cell: &str) -> Attributes<'_> {
    let mut all = Attributes::new();
    if !cell.starts_with('{') || !read_attributes(cell, true, &mut all) {
        all.clear();
    }
    let is_object =
        |text: &str| text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let arrays = all.iter().filter(|(_, text)| text.starts_with('['));
    let insides = Vec::from_iter(arrays.map(|(path, _)| format!("{path}.")));
    all.retain(|(path, text)| {
        !text.is_empty()
            && !is_object(text)
            && !insides.iter().any(|inside| path.starts_with(inside))
    });
    all
}

/// The members that some `cells` have. Each cell comes with its column.
pub(crate) fn members(cells: &[(usize, String)]) -> Vec<Member> {
    let paths = cells
        .iter()
        .flat_map(|(column, cell)| values(cell).into_iter().map(|(path, _)| (*column, path)));
    let members = paths.unique().map(|(column, path)| Member { column, path: path.into_owned() });
    members.take(MAX_EMBEDDED_COLUMNS).collect()
}

/// A text column for each of the `paths`, from one of objects.
pub fn extract(cells: &ArrayRef, paths: &[&str]) -> Result<Vec<ArrayRef>, Problem> {
    let (view, rows) = (TextView::new(cells), cells.len());
    let places: HashMap<_, _> = paths.iter().copied().zip(0..).collect();
    let mut builders = Vec::from_iter(paths.iter().map(|_| TextBuilder::new(rows)));
    for row in 0..rows {
        for (path, text) in values(view.get(row).unwrap_or_default().trim()) {
            if let Some(&at) = places.get(&*path) {
                builders[at].set(row, text.as_bytes());
            }
        }
    }
    let repair = |text: &[u8]| String::from_utf8_lossy(text).into_owned();
    let columns = builders.into_iter().map(|builder| builder.finish(rows, repair));
    // A column can only fail by its size.
    columns.try_collect().map_err(|_| Problem::LongRow)
}
