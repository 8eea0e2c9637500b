//! Tells a text log from a table.
//!
//! Its lines must be like those of a log, and they must not be like the rows of a table, even of a flawed one.

use itertools::Itertools;
use unbraid_text::{Survey, cleaned, time_length};

use crate::ReadOptions;
use crate::delimited::{DrawnTable, SEPARATORS};

/// So many lines are looked at,
const LINES: usize = 200;
/// of which so many may be a title above a table.
const TITLE_LINES: usize = 20;
const LONGEST_NAME: usize = 64;

/// `head` is the start of a file, in UTF-8.
pub(crate) fn is_text_log(head: &[u8], options: &ReadOptions) -> bool {
    let is_laid_out =
        options.separator.is_some() || options.header_line.or(options.skip_lines).is_some();
    if is_laid_out || starts_as_table(head) {
        return false;
    }
    let text = cleaned(&head[..memchr::memrchr(b'\n', head).unwrap_or(head.len())]);
    // Some JSON among the lines says nothing for a text log, and a comment nothing against a table.
    let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with(['{', '#']);
    let lines = Vec::from_iter(text.lines().filter(is_telling).take(LINES));
    let survey = Survey::of(lines.iter().copied());
    let is_headed = 2 * survey.headed > survey.lines;
    let has_headers = 5 * survey.headed > survey.lines && (is_headed || survey.headed > 1);
    let is_one_column =
        !is_headed && lines.first().is_some_and(|name| is_name(name) && !name.contains(' '));
    let declares_table =
        |line: &str| ["#Fields", "#fields", "sep="].iter().any(|start| line.starts_with(start));
    (has_headers || 2 * survey.messages > survey.lines && survey.lines > 1)
        && !is_one_column
        && text.lines().take(LINES).filter(|line| line.starts_with('{')).count() <= lines.len()
        && !text.lines().take(TITLE_LINES).any(declares_table)
        && !SEPARATORS.into_iter().any(|separator| Rows::new(&lines, separator, survey).are_table())
        && DrawnTable::of(head, options).is_none()
}

/// Most tables show at once what they are: names with no space between them, above a row with as many cells.
fn starts_as_table(head: &[u8]) -> bool {
    let Some((first, second)) = head.split(|&byte| byte == b'\n').next_tuple() else {
        return false;
    };
    let count = |line: &[u8], separator| memchr::memchr_iter(separator, line).count();
    !first.contains(&b' ')
        && !first.contains(&b':')
        && SEPARATORS
            .into_iter()
            .any(|separator| (1..=count(second, separator)).contains(&count(first, separator)))
}

fn is_name(cell: &str) -> bool {
    let cell = cell.trim_matches([' ', '"']);
    cell.split(' ').count() <= 5
        && !cell.starts_with(|c: char| c.is_ascii_digit() || c == '[')
        && !cell.contains(": ")
        && !cell.contains('=')
}

/// Whether the byte `at` is the comma before a fraction of a second, as in `12:00:00,123 INFO`.
fn is_in_time(line: &[u8], at: usize) -> bool {
    let around = at.checked_sub(3).and_then(|start| line.get(start..at + 5));
    matches!(around, Some([b':', _, _, b',', digits @ .., b' ' | b']' | b':']) if digits.iter().all(u8::is_ascii_digit))
}

/// Some lines, cut at a separator.
struct Rows<'a> {
    cells: Vec<Vec<&'a str>>,
    separator: char,
    survey: Survey,
}

impl<'a> Rows<'a> {
    fn new(lines: &[&'a str], separator: u8, survey: Survey) -> Self {
        let separator = char::from(separator);
        let cut = |line: &&'a str| {
            // A statement of SQL ends with a semicolon.
            let line = line.strip_suffix(';').filter(|rest| !rest.contains(';')).unwrap_or(line);
            let (mut is_quoted, mut at) = (false, 0);
            let cuts = line.split(|c: char| {
                (is_quoted, at) = (is_quoted ^ (c == '"'), at + c.len_utf8());
                c == separator && !is_quoted && !is_in_time(line.as_bytes(), at - c.len_utf8())
            });
            cuts.collect()
        };
        // The rest of a quoted cell has a quote left over, or is indented.
        let rows = lines.iter().filter(|line| {
            !line.starts_with(['\t', ' ']) || line.contains(separator) && separator != '\t'
        });
        Self { cells: rows.map(cut).collect(), separator, survey }
    }

    fn share(&self, holds: impl Fn(&[&str]) -> bool) -> f64 {
        self.cells.iter().filter(|row| holds(row)).count() as f64 / self.cells.len() as f64
    }

    fn are_table(&self) -> bool {
        let is_spaced = |row: &[&str]| row[1..].iter().all(|cell| cell.starts_with(' '));
        let has_time_cell = |row: &[&str]| {
            let mut cells = row.iter().map(|cell| cell.trim_matches([' ', '"']));
            cells.any(|cell| {
                time_length(cell) == Some(cell.len())
                    || cell.parse::<f64>().is_ok() && cell.len() >= 10
            })
        };
        let is_headed = 2 * self.survey.headed > self.survey.lines;
        let has_cells = !is_headed || self.share(has_time_cell) >= 0.5;

        let mut first = self.cells.iter().take(TITLE_LINES).filter(|row| row.len() > 1);
        let is_header = |names: &&Vec<&str>| {
            let is_wide = |row: &[&str]| row.len() >= names.len();
            names.iter().all(|cell| is_name(cell))
                && Survey::of([&*names.join(" ")]).headed == 0
                && match is_spaced(names) {
                    true => has_cells && self.share(|row| row.len() == names.len()) >= 0.8,
                    false => {
                        self.share(is_wide) > 0.5
                            || std::ptr::eq(*names, &self.cells[0])
                                && self.cells.get(1).is_some_and(|row| is_wide(row))
                    }
                }
        };
        // Above rows that have their time in a cell, a row of short texts has names, however those look.
        let is_short = |cell: &&str| {
            cell.len() <= LONGEST_NAME
                && cell.contains(char::is_alphabetic)
                && !cell.contains([':', '='])
        };
        let has_names =
            self.cells.first().is_some_and(|row| row.len() > 2 && row.iter().all(is_short));
        if has_names && is_headed && has_cells || first.any(|row| is_header(&row)) {
            return true;
        }

        let widths = self.cells.iter().map(Vec::len).counts();
        let Some((_, width @ 2..)) = widths.into_iter().map(|(width, count)| (count, width)).max()
        else {
            return false;
        };
        let regular = self.share(|row| row.len() == width);
        let is_regular = if self.share(is_spaced) > 0.5 {
            width > 2 && regular > 0.98
        } else {
            regular >= if is_headed { 0.5 } else { 0.8 }
        };
        // Programs that write bars or tabs between the parts of a header end with the message.
        let last = self.cells.iter().filter_map(|row| row.last().copied());
        let last = Survey::of(last.filter(|cell| cell.contains(|c: char| c.is_ascii_digit())));
        let is_log = is_headed
            && "|\t".contains(self.separator)
            && (regular < 0.8 || 2 * last.messages > self.survey.lines);
        is_regular && has_cells && !is_log
    }
}
