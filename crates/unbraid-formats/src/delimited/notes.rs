//! What a user is told about delimited text.

use super::remarks::{Comments, has_comment_mark, row_starts};
use super::sniff::Layout;
use super::tokenizer::{Tokenizer, cell_text};
use crate::ReadOptions;

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal"];

/// The guesses that a user might not expect.
pub(super) fn guesses(layout: &Layout, name: &str, options: &ReadOptions) -> Vec<String> {
    let title = layout.below_title.map(|line| match layout.has_header {
        true => format!(
            "took line {line} as the header and the text above as a title (see --header-line)"
        ),
        false => format!("took the text above line {line} as a title (see --skip-lines)"),
    });
    let is_number = |name: &String| name.trim().parse::<f64>().is_ok();
    let header = options.header_line.is_none().then(|| match layout.has_header {
        false => Some(
            "took the first row for an event, as it is like the rows below it (see --header-line)",
        ),
        true => (layout.names.iter().any(is_number)).then_some(
            "took the first row for the header, though it holds a number (see --header-line)",
        ),
    });
    let header = header.flatten().map(String::from);
    let lone = (layout.names.len() == 1 && options.separator.is_none()).then(|| {
        "found no comma, semicolon, tab or bar, so it is one column (see --separator)".to_owned()
    });
    let expected = if name.to_lowercase().contains(".tsv") { b'\t' } else { b',' };
    let separator = char::from(layout.syntax.separator);
    let unusual = (layout.syntax.separator != expected
        && options.separator.is_none()
        && lone.is_none()
        && layout.comments != Comments::All)
        .then(|| format!("took {separator:?} as the separator (see --separator)"));
    [title, header, lone, unusual].into_iter().flatten().collect()
}

/// Counts the lines that are no rows. `head` is the start of the file, or all of it if `is_whole`.
pub(super) fn skipped(
    layout: &Layout,
    head: &[u8],
    is_whole: bool,
    footer_lines: usize,
) -> impl Iterator<Item = String> {
    let Layout { syntax, comments, .. } = *layout;
    let lines = |range| row_starts(&head[range], syntax.newline);
    let above = lines(0..layout.body).filter(|line| has_comment_mark(line)).count();
    let is_header = layout.has_header && head[layout.header..].starts_with(b"#");
    let below = lines(layout.body..head.len())
        .take_while(|_| comments != Comments::Absent)
        .filter(|line| comments.include(line, syntax, layout.names.len()));
    let count = (above + below.count()).saturating_sub(is_header.into());
    let of_comments = match (comments, count) {
        (Comments::Absent, _) => None,
        (_, 0) if is_whole => None,
        _ if is_whole => Some(format!("skipped lines that are comments: {count}")),
        _ => Some(format!(
            "skipped lines that are comments: {count} at its start, and any later ones"
        )),
    };
    let of_footer = (footer_lines > 0)
        .then(|| format!("skipped lines at its end that are no rows: {footer_lines}"));
    of_comments.into_iter().chain(of_footer)
}

/// A first row of units, and a last row of totals or of remarks. Either may also be an event, so
/// neither is dropped.
pub(super) fn odd_rows(layout: &Layout, head: &[u8], tail: &[u8]) -> impl Iterator<Item = String> {
    let filled = |text: &[u8]| {
        let mut cells = Vec::new();
        let row = Tokenizer::new(text, layout.syntax)
            .next_row(|_, cell| cells.push(cell_text(cell.trim_ascii())));
        cells.retain(|cell| !cell.is_empty());
        (row.ok().flatten().map_or(0, |shape| shape.cells), cells)
    };
    let is_unit = |cell: &String| {
        let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        is_bracketed && cell.len() < 12 && !cell.contains(['"', '\''])
            || ["$", "€", "£", "%"].contains(&&**cell)
    };
    let (_, first) = filled(&head[layout.body..]);
    let units = first
        .first()
        .filter(|_| first.iter().all(is_unit))
        .map(|cell| ("first", "units", cell.clone()));

    let is_row = |line: &&[u8]| !layout.comments.include(line, layout.syntax, layout.names.len());
    let mut lines = tail.trim_ascii_end().rsplit(|&byte| byte == layout.syntax.newline);
    let line = lines.find(is_row).unwrap_or_default();
    let (width, last) = filled(line);
    let totals = last.into_iter().next().and_then(|cell| {
        let is_total = TOTALS.contains(&cell.to_lowercase().trim_end_matches(':'));
        let is_short =
            2 * width <= layout.names.len() && layout.names.len() > 2 && !line.contains(&b'"');
        let is_remark = is_short || line.starts_with(b"# ");
        (is_total || is_remark).then_some(("last", "totals or a remark", cell))
    });
    units.into_iter().chain(totals).map(|(place, what, cell)| {
        let cell = format!("{cell:.40}");
        format!("its {place} row, with {cell:?}, looks like {what} but is read as an event (see --where)")
    })
}
