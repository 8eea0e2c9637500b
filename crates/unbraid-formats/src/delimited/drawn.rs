//! Tables as the shells of databases draw them, with a rule under the header and perhaps a frame.
//!
//! ```text
//!  id | step        +----+------+       id step       id,step
//! ----+-----        | id | step |       -- ----       --,----
//!   7 | paid        +----+------+        7 paid       7,paid
//! (1 row)           |  7 | paid |
//!                   +----+------+
//! ```
//!
//! Such a table is staged as CSV. A line that is no row becomes a blank one, so lines keep their numbers.

use std::io::{BufRead, Write};
use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::remarks::row_count;
use crate::encoding::unmarked;
use crate::limits::MAX_ROW_BYTES;
use crate::{Problem, ReadOptions};

/// The rule is looked for no further down than this.
const MAX_LINES_ABOVE: usize = 20;
const BARS: [char; 3] = ['|', '│', '┃'];
const SEPARATORS: [char; 3] = [',', ';', '\t'];

/// How the cells of a line are told apart.
#[derive(Debug)]
enum Cells {
    /// By a bar or a separator, which a frame repeats at both ends of the line.
    Between { mark: char, is_framed: bool },
    /// Only by where they stand.
    Aligned,
}

#[derive(Debug)]
pub(crate) struct DrawnTable {
    cells: Cells,
    /// The lines of the header and of the first row, from 0.
    header: usize,
    body: usize,
    width: usize,
    /// Where the rule has its strokes, in the columns of a terminal.
    strokes: Vec<Range<usize>>,
}

fn is_stroke(c: char) -> bool {
    "-=─━═".contains(c)
}

fn is_rule(line: &str) -> bool {
    let is_joint =
        |c: char| " +|:".contains(c) || SEPARATORS.contains(&c) || ('─'..='╿').contains(&c);
    line.chars().all(|c| is_stroke(c) || is_joint(c))
        && strokes(line).iter().any(|run| run.len() >= 3)
}

fn turns_quotes(line: &str) -> bool {
    line.matches('"').count() % 2 == 1
}

fn strokes(rule: &str) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for (at, _) in rule.chars().enumerate().filter(|&(_, c)| is_stroke(c)) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}

impl DrawnTable {
    /// The table that a text starts with, if it is drawn so.
    pub(crate) fn of(head: &[u8], options: &ReadOptions) -> Option<Self> {
        let lines = unmarked(head).split(|&byte| byte == b'\n').take(MAX_LINES_ABOVE);
        let lines: Vec<_> =
            lines.map(|line| str::from_utf8(line.trim_ascii_end()).unwrap_or("?")).collect();
        // A cell of CSV may hold a table that somebody has pasted.
        let is_quoted =
            |at: usize| lines[..at].iter().filter(|line| turns_quotes(line)).count() % 2 == 1;
        let mut rules = (0..lines.len()).filter(|&at| is_rule(lines[at]) && !is_quoted(at));
        let first = rules.next()?;
        let is_framed = |at: usize| {
            lines.get(at).is_some_and(|line| line.starts_with(BARS) && line.ends_with(BARS))
        };
        let is_top = is_framed(first + 1) && !first.checked_sub(1).is_some_and(is_framed);
        // DuckDB has the types between the header and its rule.
        let (header, rule) =
            if is_top { (first + 1, rules.next()?) } else { (first.checked_sub(1)?, first) };
        let (names, strokes) = (lines[header], strokes(lines[rule]));

        let is_between = |mark: &char| lines[rule].contains(*mark) && names.contains(*mark);
        let mark = BARS
            .into_iter()
            .find(|&bar| names.contains(bar))
            .or(SEPARATORS.into_iter().find(is_between));
        let cells = mark
            .map_or(Cells::Aligned, |mark| Cells::Between { mark, is_framed: is_framed(header) });
        let mut table = Self { cells, header, body: rule + 1, width: strokes.len(), strokes };
        table.width = table.split(names).or_else(|| table.cut(names))?.len();

        // A rule further down in a plain table, as above its totals, has rows above it.
        let is_row = |line: &&str| {
            mark.map_or(line.contains(SEPARATORS) && lines[header].contains(SEPARATORS), |_| {
                table.split(line).is_some_and(|cells| cells.len() == table.width)
            })
        };
        let is_whole = is_top || table.strokes.len() == table.width;
        let has_rows_above =
            lines[..header.min(first)].iter().any(is_row) || is_top && rule > header + 2;
        let is_as_given = options.header_line.is_none_or(|line| line == header as u64 + 1);
        (table.width > 1 && is_whole && !has_rows_above && is_as_given).then_some(table)
    }

    /// The cells between the marks. `None` if it has none, or the line lacks its frame.
    fn split<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let Cells::Between { mark, is_framed } = self.cells else { return None };
        let inside = if is_framed { line.strip_prefix(mark)?.strip_suffix(mark)? } else { line };
        Some(inside.split(mark).collect())
    }

    /// The cells above the strokes. `None` if any text lies between those, or past a frame.
    fn cut<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let (mut cells, mut column) = (vec![None::<Range<usize>>; self.strokes.len()], 0);
        let is_open_ended = !matches!(self.cells, Cells::Between { is_framed: true, .. });
        for (at, c) in line.char_indices() {
            let cell = self.strokes.partition_point(|run| run.start <= column).checked_sub(1);
            let is_inside = |&cell: &usize| {
                column < self.strokes[cell].end || is_open_ended && cell + 1 == cells.len()
            };
            match (cell.filter(is_inside), &self.cells) {
                (Some(cell), _) => cells[cell].get_or_insert(at..at).end = at + c.len_utf8(),
                (None, Cells::Aligned) if c.is_whitespace() => {}
                (None, &Cells::Between { mark, .. }) if c == mark => {}
                (None, _) => return None,
            }
            // SQL*Plus fills with tabs.
            column += if c == '\t' { 8 - column % 8 } else { c.width().unwrap_or(0) };
        }
        let reaches_last = matches!(self.cells, Cells::Aligned)
            || cells.iter().rev().nth(1).is_some_and(Option::is_some);
        reaches_last
            .then(|| cells.into_iter().map(|cell| &line[cell.unwrap_or_default()]).collect())
    }

    /// A cell may hold the mark itself, since shells do not quote.
    fn row<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        self.split(line)
            .filter(|cells| cells.len() == self.width)
            .or_else(|| self.cut(line).filter(|cells| cells.len() == self.width))
    }

    /// The separator of what [`Self::write`] gives.
    pub(crate) fn separator(&self) -> u8 {
        match self.cells {
            Cells::Between { mark, .. } if SEPARATORS.contains(&mark) => mark as u8,
            _ => b',',
        }
    }

    /// Writes the text as delimited text, and returns how many of its lines were neither blank nor rows. An
    /// error may name its line.
    pub(crate) fn write(
        &self,
        mut text: impl BufRead,
        out: &mut impl Write,
    ) -> Result<u64, (Option<u64>, Problem)> {
        let (mut line, mut header, mut skipped, mut rows) = (String::new(), String::new(), 0, 0);
        // Whether the table has ended, so that other text may follow.
        let (mut is_outside, mut is_quoted) = (true, false);
        for at in 0.. {
            line.clear();
            let read = std::io::Read::take(&mut text, MAX_ROW_BYTES).read_line(&mut line);
            let flaw = |problem| Err((Some(at as u64 + 1), problem));
            match read.map_err(|error| (None, error.into()))? as u64 {
                0 => break,
                MAX_ROW_BYTES => return flaw(Problem::LongRow),
                _ => {}
            }
            if self.keeps_lines() && at >= self.body {
                let goes_on = is_quoted;
                let opens =
                    || line.split(self.separator() as char).any(|cell| cell.starts_with('"'));
                is_quoted ^= turns_quotes(&line) && (goes_on || opens());
                if goes_on || is_quoted {
                    rows += u64::from(!goes_on);
                    out.write_all(line.as_bytes()).map_err(|error| (None, error.into()))?;
                    continue;
                }
            }
            let line = line.trim_end_matches([' ', '\r', '\n']);
            let is_framed = matches!(self.cells, Cells::Between { is_framed: true, .. });
            let stated = row_count(line.trim_matches(BARS).as_bytes());
            let is_decoration = at < self.body && at != self.header
                || line.is_empty()
                || line == header
                || is_rule(line);
            let cells = (!is_decoration).then(|| self.row(line)).flatten();
            let is_footer = |cells: &Vec<_>| {
                matches!(self.cells, Cells::Aligned)
                    && (stated.is_some()
                        || is_outside && rows == 0 && at > self.body && !cells.is_empty())
            };
            let written = match (cells.filter(|cells| !is_footer(cells)), stated) {
                (Some(cells), _) => {
                    (rows, is_outside) = (rows + u64::from(at != self.header), false);
                    self.write_row(line, &cells, out)
                }
                (None, Some(stated)) if at >= self.body => {
                    // DuckDB says so in a line of its own, or beside the count.
                    if stated != rows || line.contains("shown)") {
                        return flaw(Problem::RowCount { stated, found: rows });
                    }
                    (skipped, rows, is_outside) = (skipped + 1, 0, true);
                    writeln!(out)
                }
                _ if is_decoration || is_outside => {
                    skipped += u64::from(!line.is_empty());
                    is_outside = is_outside && line != header
                        || is_framed && is_rule(line) && at >= self.body;
                    writeln!(out)
                }
                // It may have quotes, and its reader will tell.
                _ if self.keeps_lines() => {
                    rows += 1;
                    writeln!(out, "{line}")
                }
                _ => return flaw(Problem::Misaligned),
            };
            written.map_err(|error| (None, error.into()))?;
            if at == self.header {
                line.clone_into(&mut header);
            }
        }
        Ok(skipped)
    }

    fn keeps_lines(&self) -> bool {
        matches!(self.cells, Cells::Between { mark, .. } if SEPARATORS.contains(&mark))
    }

    fn write_row(&self, line: &str, cells: &[&str], out: &mut impl Write) -> std::io::Result<()> {
        if self.keeps_lines() && line.contains('"') {
            return writeln!(out, "{line}");
        }
        let quoted = cells.iter().map(|cell| format!("\"{}\"", cell.trim().replace('"', "\"\"")));
        writeln!(out, "{}", Vec::from_iter(quoted).join(&char::from(self.separator()).to_string()))
    }
}
