//! Tells a header from a first event.

use super::tokenizer::{Syntax, Tokenizer, cell_text};
use crate::time::FormatGuess;

/// The first row is compared with so many others.
const ROWS: usize = 100;

/// The trimmed cells of the first rows.
pub(super) fn cell_rows(text: &[u8], syntax: Syntax) -> impl Iterator<Item = Vec<String>> {
    let mut tokenizer = Tokenizer::new(text, syntax);
    let next = move || {
        let mut cells = Vec::new();
        let row = tokenizer.next_row(|column, cell| {
            cells.resize(column, String::new());
            cells.push(cell_text(cell.trim_ascii()));
        });
        cells.resize(row.ok()??.cells, String::new());
        Some(cells)
    };
    std::iter::from_fn(next).take(ROWS)
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
}

/// Whether a row has a word above a column in which nearly all cells have digits.
pub(super) fn names_columns(cells: &[String], below: &[Vec<String>]) -> bool {
    let is_name = |(at, cell): (usize, &String)| {
        let with_digits =
            below.iter().filter(|row| row.get(at).is_some_and(|cell| has_digit(cell)));
        cell.contains(char::is_alphabetic)
            && !has_digit(cell)
            && 10 * with_digits.count() > 9 * below.len()
    };
    cells.iter().enumerate().any(is_name)
}

/// Whether a first row is an event, and no header: it has a time above other times, or each of its cells is
/// like those `below` it.
pub(super) fn is_event(cells: &[String], below: &[u8], syntax: Syntax) -> bool {
    let is_time = |cell: &str| FormatGuess::new(&[cell]).is_some();
    // Nobody calls a column by a date with a time of day.
    if cells.iter().any(|cell| cell.contains(':') && is_time(cell.trim())) {
        return true;
    }
    if !cells.iter().any(|cell| has_digit(cell)) {
        return false;
    }
    let is_repeat = |row: &Vec<String>| row.iter().eq(cells.iter().map(|cell| cell.trim()));
    let rows: Vec<_> = cell_rows(below, syntax).filter(|row| !is_repeat(row)).collect();
    if names_columns(cells, &rows) {
        return false;
    }
    let column = |at: usize| rows.iter().filter_map(move |row| row.get(at));
    let without_digits = |cell: &str| cell.replace(|c: char| c.is_ascii_digit(), "");
    let is_alike = |at: usize, cell: &str| {
        let has_form = |other: &str| {
            has_digit(cell) && has_digit(other) && without_digits(other) == without_digits(cell)
        };
        cell.is_empty() || column(at).any(|other| other == cell || has_form(other))
    };
    let cells = || cells.iter().map(|cell| cell.trim()).enumerate();
    // Columns that have no name are numbered, as `0` by pandas and as `_c0` by Spark.
    let is_numbered = cells().all(|(at, cell)| {
        cell.is_empty()
            || cell
                .trim_start_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .is_ok_and(|number: usize| number.abs_diff(at) <= 1)
    });
    cells().any(|(at, cell)| is_time(cell) && column(at).take(4).any(|other| is_time(other)))
        || !is_numbered && cells().all(|(at, cell)| is_alike(at, cell))
}
