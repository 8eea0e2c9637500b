//! Guesses the separator and the header from the start of a file.

use super::first_row::{cell_rows, is_event, names_columns};
use super::remarks::{Comments, declared_fields, has_comment_mark};
use super::tokenizer::{Flaw, Syntax, Tokenizer, cell_text};
use crate::{Problem, ReadOptions, TableLayout};

/// Where two fit equally well, the earlier one wins.
pub(crate) const SEPARATORS: [u8; 4] = *b"\t;,|";
/// The rows that a guess is tried on.
pub(super) const SAMPLE_ROWS: usize = 100;
/// A header is looked for no further down than this.
const MAX_TITLE_ROWS: usize = 20;

/// How a file is laid out.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) syntax: Syntax,
    pub(super) names: Vec<String>,
    pub(super) has_header: bool,
    /// Where the header starts, and where the rows of events do.
    pub(super) header: usize,
    pub(super) body: usize,
    /// Whether every row, but not the header, ends with a separator.
    pub(super) trailing_separator: bool,
    /// The first line of the table, if it was guessed to lie below a title.
    pub(super) below_title: Option<usize>,
    pub(super) comments: Comments,
}

impl Layout {
    /// `text` is what it was guessed from.
    pub(super) fn stated(&self, text: &[u8]) -> TableLayout {
        let above = self.syntax.line_breaks(&text[..self.header]) as u64;
        TableLayout {
            separator: self.syntax.separator,
            header_line: if self.has_header { above + 1 } else { 0 },
            skip_lines: self.below_title.filter(|_| !self.has_header).map(|_| above),
        }
    }
}

/// Where the events of a worksheet start.
#[derive(Default)]
pub(crate) struct Header {
    pub(crate) names: Vec<String>,
    pub(crate) has_header: bool,
    /// The rows above the first event, and their bytes.
    pub(crate) rows_before_events: usize,
    pub(crate) body: u64,
}

impl Header {
    /// From the start of its text. What cannot be read is left for the reader to report.
    pub(crate) fn of(text: &[u8], options: &ReadOptions) -> Self {
        let Ok(Layout { names, has_header, body, .. }) = sniff(text, b'\n', options) else {
            return Self::default();
        };
        // A line break in a cell has an odd number of quotes before it.
        let outside_quotes = text[..body].split(|&byte| byte == b'"').step_by(2);
        Self {
            names,
            has_header,
            body: body as u64,
            rows_before_events: outside_quotes.flatten().filter(|&&byte| byte == b'\n').count(),
        }
    }
}

/// The shape of a row.
#[derive(Clone, Copy, Debug)]
struct RowShape {
    start: usize,
    end: usize,
    cells: usize,
    filled: usize,
    /// One more than the position of the last filled cell.
    extent: usize,
    /// The cells that do not start with a digit, as names seldom do.
    wordy: usize,
}

/// The byte that ends most lines.
pub(super) fn newline(text: &[u8]) -> u8 {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    let lone_returns = count(b'\r') - memchr::memmem::find_iter(text, b"\r\n").count();
    if lone_returns > count(b'\n') { b'\r' } else { b'\n' }
}

/// Guesses the layout of a file from its first whole lines.
pub(super) fn sniff(text: &[u8], newline: u8, options: &ReadOptions) -> Result<Layout, Flaw> {
    let failed = |problem| Flaw { problem, row: 0, at: 0 };
    let lines = text.split_inclusive(|&byte| byte == newline);
    let first_line = lines.clone().next().unwrap_or_default();
    let declared = declared_separator(first_line);
    if let Some(layout) = with_declared_fields(text, newline, options) {
        return Ok(layout);
    }
    let above = options.header_line.and_then(|line| line.checked_sub(1)).or(options.skip_lines);
    let skip = match above {
        Some(above) => lines.take(above as usize).map(<[u8]>::len).sum(),
        None => declared.map_or(0, |_| first_line.len()),
    };
    let below_comments = |syntax| match options.header_line {
        Some(1..) => skip,
        _ => skip + leading_comments(&text[skip..], syntax),
    };

    let sample = |separator| {
        let syntax = Syntax { separator, newline };
        let rows = shapes(text, below_comments(syntax), syntax);
        let header = if options.header_line.or(above).is_some() { 0 } else { header_row(&rows) };
        (separator, header, rows)
    };
    let (separator, header, rows) = match options.separator.or(declared) {
        Some(separator) => sample(separator),
        None => (SEPARATORS.into_iter().rev().map(sample))
            .filter_map(|guess| Some((fit(&guess.2, guess.1)?, guess)))
            .max_by_key(|(fit, _)| *fit)
            .map_or_else(|| (b',', 0, sample(b',').2), |(_, guess)| guess),
    };

    let syntax = Syntax { separator, newline };
    let start = rows.get(header).map_or_else(|| below_comments(syntax), |row| row.start);
    let (mut tokenizer, mut names) = (Tokenizer::new(&text[start..], syntax), Vec::new());
    let row = tokenizer.next_row(|column, name| {
        names.resize(column, String::new());
        names.push(cell_text(name));
    });
    let row = row.map_err(|flaw| Flaw { at: start + flaw.at, ..flaw })?.ok_or_else(|| {
        failed(
            options
                .header_line
                .filter(|&line| line > 0)
                .map_or(Problem::Empty, Problem::NoHeaderAt),
        )
    })?;
    names.resize(row.cells, String::new());
    let below = &text[start + tokenizer.position()..];
    let has_header =
        options.header_line.map_or_else(|| !is_event(&names, below, syntax), |line| line > 0);
    if !has_header {
        names = (1..=row.cells).map(|number| format!("column_{number}")).collect();
    }

    let body = if has_header { below } else { &text[start..] };
    let events = rows.get(header + 1..).unwrap_or_default();
    let ends_with_separator =
        |other: &RowShape| other.cells == row.cells + 1 && other.extent <= row.cells;
    Ok(Layout {
        syntax,
        names,
        has_header,
        header: start,
        body: if has_header { start + tokenizer.position() } else { start },
        trailing_separator: events.len() > 1 && events.iter().all(ends_with_separator),
        below_title: (rows[..header].iter().any(|row| row.filled > 0))
            .then(|| syntax.line_breaks(&text[..start]) + 1),
        comments: Comments::of(&text[..start], body, syntax, row.cells),
    })
}

/// The layout of a log whose leading comments name its fields. The names may have spaces between them
/// where the rows have tabs.
fn with_declared_fields(text: &[u8], newline: u8, options: &ReadOptions) -> Option<Layout> {
    let lines = || text.split_inclusive(|&byte| byte == newline);
    let above = || lines().take_while(|line| line.starts_with(b"#"));
    let (number, fields) =
        above().enumerate().find_map(|(at, line)| Some((at, declared_fields(line)?)))?;
    if options.header_line.is_some_and(|line| line != number as u64 + 1) {
        return None;
    }
    let length = |count| lines().take(count).map(<[u8]>::len).sum::<usize>();
    let separator_in = |line: &[u8]| b"\t,".iter().copied().find(|byte| line.contains(byte));
    let between_names = separator_in(fields).unwrap_or(b' ');
    let names: Vec<_> = fields.split(|&byte| byte == between_names).map(cell_text).collect();
    let first_row = lines().find(|line| !line.starts_with(b"#")).unwrap_or_default();
    let has_tabs = memchr::memchr_iter(b'\t', first_row).count() + 1 == names.len();
    let separator = options.separator.unwrap_or(if has_tabs { b'\t' } else { between_names });
    Some(Layout {
        syntax: Syntax { separator, newline },
        names,
        has_header: true,
        header: length(number),
        body: length(above().count()),
        trailing_separator: false,
        below_title: None,
        comments: Comments::All,
    })
}

/// The length of the comments that `text` starts with. The last is the header if it is as wide as an event
/// that follows it, as in `#,id,time` and `# id,time`.
fn leading_comments(text: &[u8], syntax: Syntax) -> usize {
    let lines = text.split_inclusive(|&byte| byte == syntax.newline);
    let above: Vec<_> =
        lines.take_while(|line| has_comment_mark(line) || line.trim_ascii().is_empty()).collect();
    let length = above.iter().map(|line| line.len()).sum();
    let Some(last) = above.iter().rfind(|line| has_comment_mark(line)) else { return 0 };
    let mut rows = cell_rows(&text[length..], syntax);
    let first = rows.next().unwrap_or_default();
    let is_header = !first.contains(&String::new()) && names_columns(&first, &Vec::from_iter(rows));
    if first.is_empty() || syntax.cells(last) == Some(first.len()) && !is_header {
        let is_wide =
            |line: &&&[u8]| has_comment_mark(line) && syntax.cells(line) == syntax.cells(last);
        let rest =
            above.iter().rev().skip_while(|line| !has_comment_mark(line)).skip_while(is_wide);
        return rest.map(|line| line.len()).sum();
    }
    length
}

/// The separator in Excel's `sep=;` line.
fn declared_separator(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let (key, rest) = line.split_at_checked(4)?;
    let (&separator, rest) = rest.split_first()?;
    let alone = rest.trim_ascii().iter().all(|&byte| byte == separator || byte == b'"');
    let usable = separator.is_ascii() && !b"\"\r\n".contains(&separator);
    (key.eq_ignore_ascii_case(b"sep=") && alone && usable).then_some(separator)
}

/// The shapes of the first rows after `skip` bytes, as far as they parse.
fn shapes(text: &[u8], skip: usize, syntax: Syntax) -> Vec<RowShape> {
    let mut tokenizer = Tokenizer::new(&text[skip..], syntax);
    let next = || {
        let (mut filled, mut extent, mut wordy) = (0, 0, 0);
        let row = tokenizer.next_row(|column, cell| {
            if let Some(first) = cell.trim_ascii().first() {
                (filled, extent) = (filled + 1, column + 1);
                wordy += usize::from(!first.is_ascii_digit());
            }
        });
        let row = row.ok()??;
        let (start, end) = (skip + row.start, skip + tokenizer.position());
        Some(RowShape { start, end, cells: row.cells, filled, extent, wordy })
    };
    std::iter::from_fn(next).take(SAMPLE_ROWS).collect()
}

/// The first row that is not a title. A title has text in its first cell only, or is one of
/// several slight rows that a blank row sets apart from a fuller one, or labels groups of the
/// names below it, or has a number and is narrower than the first full row, which has none.
fn header_row(rows: &[RowShape]) -> usize {
    let rows = &rows[..rows.len().min(MAX_TITLE_ROWS + 1)];
    let set_apart = |index: &usize| {
        let (above, row) = (&rows[..*index], rows[*index]);
        let slight = |other: &RowShape| {
            other.filled < row.filled
                && (other.cells < row.cells || 2 * other.extent <= other.cells)
        };
        above.last().is_some_and(|last| last.end < row.start || last.filled == 0)
            && above.iter().all(slight)
    };
    let from = (1..rows.len()).rfind(set_apart).unwrap_or(0);
    let labels_groups = |index: usize| {
        let (row, names) = (rows[index], rows.get(index + 1));
        2 * row.filled <= row.cells
            && row.cells > 3
            && names.is_some_and(|name| name.wordy == row.cells)
    };
    let first = (from..rows.len()).find(|&index| rows[index].extent > 1 && !labels_groups(index));
    let has_number = |row: &RowShape| row.wordy < row.filled;
    let full =
        rows.iter().position(|row| row.cells > 2 && row.filled == row.cells).filter(|&index| {
            let below = &rows[index + 1..];
            !has_number(&rows[index]) && !below.is_empty() && below.iter().all(has_number)
        });
    match (first, full) {
        (Some(first), Some(full))
            if first < full
                && has_number(&rows[first])
                && rows[first].extent < rows[full].cells =>
        {
            full
        }
        _ => first.filter(|&index| 2 * rows[index].wordy >= rows[index].filled).unwrap_or(0),
    }
}

/// How well a separator fits: the rows that are as wide as the header, and then that width.
fn fit(rows: &[RowShape], header: usize) -> Option<(usize, usize)> {
    let table = rows.get(header..)?;
    let width = table.first()?.cells;
    let matching = table.iter().filter(|row| row.cells == width).count();
    // One column of free text has some lines with commas, but they do not make a table.
    let convincing = header == 0 || 10 * matching >= 8 * table.len();
    (width > 1 && convincing).then_some((matching, width))
}
