//! Lines that stand among the rows of a table and are none: comments, and a shell's count of rows.

use super::tokenizer::Syntax;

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
    /// Those with the mark that are not as wide as the table. A row may start with `#general`.
    UnlessRows,
    /// All that start with `#`, as in a file that declares its fields.
    All,
}

impl Comments {
    pub(super) fn include(self, line: &[u8], syntax: Syntax, width: usize) -> bool {
        match self {
            Self::Absent => false,
            Self::UnlessRows => has_comment_mark(line) && syntax.cells(line) != Some(width),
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
        && !line.contains(['\t', ';', '|']))
    .then_some(count)
}

/// How many bytes and lines at the end of `tail` are a count of rows, or what a shell prints after that.
pub(super) fn footer(tail: &[u8], syntax: Syntax, width: usize) -> (usize, usize) {
    let (mut footer, mut bytes, mut lines) = ((0, 0), 0, 0);
    for line in tail.split_inclusive(|&byte| byte == syntax.newline).rev() {
        let cells = syntax.cells(line).unwrap_or(0);
        (bytes, lines) = (bytes + line.len(), lines + usize::from(cells > 0));
        if cells >= width {
            break;
        } else if row_count(line).is_some() {
            footer = (bytes, lines);
        } else if cells > 1 {
            break;
        }
    }
    footer
}
