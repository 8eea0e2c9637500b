//! Lines that stand among the rows of a table and are none: comments, and a shell's count of rows.

use super::tokenizer::{Digits, Syntax};

/// The errors of a spreadsheet, with which a row may start.
const CELL_ERRORS: [&[u8]; 6] = [b"#N/A", b"#REF!", b"#VALUE!", b"#NAME?", b"#DIV/0!", b"#NUM!"];

/// Whether a line starts as a comment does. `#1001` is the number of an order.
pub(super) fn has_comment_mark(line: &[u8]) -> bool {
    matches!(line, [b'#', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit))
        && !CELL_ERRORS.iter().any(|error| line.starts_with(error))
}

/// The names in the `#Fields:` line of a W3C log, as IIS writes it, or in the `#fields` line of Zeek.
pub(super) fn declared_fields(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"#Fields:").or(line.strip_prefix(b"#fields\t")).map(<[u8]>::trim_ascii)
}

/// Which lines of one file are comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comments {
    /// None, since the start and the end of the file have none.
    Absent,
    /// Those that start as prose does, with `# ` or with no separator after the mark, and are unlike the first row
    /// of the table in their width or their digits.
    Prose(Digits),
    /// All that start with `#`, as in a file that declares its fields.
    All,
}

/// The lines of a text that start outside quotes.
pub(super) fn row_starts(text: &[u8], newline: u8) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    text.split(move |&byte| byte == newline).filter(move |line| {
        let starts_row = !is_quoted;
        if is_quoted || !line.starts_with(b"#") {
            is_quoted ^= memchr::memchr_iter(b'"', line).count() % 2 == 1;
        }
        starts_row
    })
}

impl Comments {
    /// Those of a table, given the lines above its rows and some of those.
    pub(super) fn of(above: &[u8], rows: &[u8], syntax: Syntax, width: usize) -> Self {
        let has_any_above = row_starts(above, syntax.newline).any(has_comment_mark);
        if !has_any_above && memchr::memchr(b'#', rows).is_none() {
            return Self::Absent;
        }
        let prose = Self::prose(rows, syntax);
        let is_comment = |line: &[u8]| prose.include(line, syntax, width);
        match has_any_above || row_starts(rows, syntax.newline).any(is_comment) {
            true => prose,
            false => Self::Absent,
        }
    }

    /// For a table whose `rows` start so.
    pub(super) fn prose(rows: &[u8], syntax: Syntax) -> Self {
        let is_row = |line: &&[u8]| !has_comment_mark(line) && !line.trim_ascii().is_empty();
        Self::Prose(
            syntax.digits(row_starts(rows, syntax.newline).find(is_row).unwrap_or_default()),
        )
    }

    pub(super) fn include(self, line: &[u8], syntax: Syntax, width: usize) -> bool {
        match self {
            Self::Absent => false,
            Self::Prose(_) if !has_comment_mark(line) => false,
            Self::Prose(row) => {
                let is_spaced = line.starts_with(b"# ") || line.starts_with(b"##");
                let is_row = syntax.cells(line) == Some(width)
                    && (width == 1 || !syntax.digits(line).is_unlike(row));
                !is_row && (is_spaced || !line.contains(&syntax.separator))
            }
            Self::All => line.starts_with(b"#"),
        }
    }
}

/// The number in a line such as `(213 rows)`, `213 rows selected.` or `213 rows in set (0.01 sec)`.
pub(crate) fn row_count(line: &[u8]) -> Option<u64> {
    let line = str::from_utf8(line).ok()?.trim();
    let mut words = line.strip_prefix('(').unwrap_or(line).split_whitespace();
    let count = words.next()?.replace(',', "").parse().ok()?;
    let noun = words.next()?.trim_end_matches([')', '.']);
    (["row", "rows", "row(s)", "row(s", "record(s)"].contains(&noun)
        && !line.contains(['\t', ';', '|'])
        && words.all(|word| !word.contains(',')))
    .then_some(count)
}

/// How many bytes and lines at the end of `tail` are a count of rows or a mark with no letter or digit, or what
/// follows that.
pub(super) fn footer(tail: &[u8], syntax: Syntax, width: usize) -> (usize, usize) {
    let is_no_text = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let (mut footer, mut bytes, mut lines) = ((0, 0), 0, 0);
    for line in tail.split_inclusive(|&byte| byte == syntax.newline).rev() {
        let cells = syntax.cells(line).unwrap_or(0);
        (bytes, lines) = (bytes + line.len(), lines + usize::from(cells > 0));
        // A quote may close a cell of several lines.
        if cells >= width || line.contains(&b'"') {
            break;
        } else if row_count(line).is_some() || cells == 1 && line.iter().all(is_no_text) {
            footer = (bytes, lines);
        } else if cells > 1 {
            break;
        }
    }
    footer
}
