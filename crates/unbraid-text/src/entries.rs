//! Which lines make one entry.

use serde::{Deserialize, Serialize};

use crate::entry::{is_route, is_structured};
use crate::header::{Header, Role};
use crate::timestamp;
use crate::token::{Kind, Syntax, Token, tokenize};
use crate::trace::{is_exception, is_trace, may_hold_trace};

/// A line that would take an entry past this size starts another.
pub const MAX_ENTRY_BYTES: usize = 1 << 20;
/// A level is padded to this width at most.
const PADDED_LEVEL: usize = 10;
/// So many words are a sentence.
const SENTENCE: usize = 5;

/// Where the entries of a file start. Any other line belongs to the entry before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Starts {
    /// At lines with a time or a level in front.
    AtHeaders,
    /// At lines that are not indented, and no part of a stack trace.
    AtMargin,
}

impl Starts {
    /// Whether a line starts an entry, whatever lines are next to it.
    #[inline]
    pub fn at(self, line: &str) -> bool {
        if let Some((_, own)) = Header::of_container(line) {
            return Self::AtMargin.at_own(own);
        }
        self.at_own(line)
    }

    /// The length of the entry that `text` starts with, and its number of lines.
    pub fn entry(self, text: &str) -> (usize, u64) {
        let (mut length, mut count, mut before) = (0, 0, "");
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            let is_more = count > 0 && length < text.len();
            let line = &text[length.min(end)..end];
            let after = || text[end..].lines().nth(1).unwrap_or_default();
            if is_more
                && (end > MAX_ENTRY_BYTES || self.at(line) || is_lone_error(before, line, after()))
            {
                break;
            }
            before = line;
            (length, count) = (
                text.len().min(end + 1),
                count + u64::from(end < text.len()).max(u64::from(count == 0)),
            );
        }
        (length, count)
    }

    fn at_own(self, line: &str) -> bool {
        if line.starts_with('\t') || line.trim_ascii().is_empty() {
            return false;
        }
        if line.starts_with("  ") {
            return has_padded_level(line);
        }
        // Most lines show this long before the end of their header.
        if timestamp::length(line).is_some() && !may_hold_trace(line) {
            return true;
        }
        let header = Header::of(line);
        match header.is_there() && !is_labelled_time(line) {
            // Syslog gives each line of a stack trace a header.
            true => header.has(Role::Level) || !is_trace(header.body),
            false if line.starts_with(' ') => false,
            false => is_structured(line) || self == Self::AtMargin && !is_trace(line),
        }
    }
}

/// Whether it has a time, but as a value and not in front of a message, as in `Expires: 2025-03-01 10:00:00`.
fn is_labelled_time(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(label, value)| {
        let value = value.trim_ascii();
        timestamp::length(value) == Some(value.len()) && !Header::of(label).is_there()
    })
}

/// Whether its indent only fills its level up to one width, as in `    INFO 2024-03-01 12:00:00 Started`.
fn has_padded_level(line: &str) -> bool {
    let text = line.trim_ascii_start();
    let level = text.bytes().take_while(u8::is_ascii_uppercase).count();
    level > 2 && line.len() - text.len() + level <= PADDED_LEVEL && {
        let header = Header::of(text);
        header.has(Role::Level) && header.has(Role::Time)
    }
}

/// Whether a line with a header only reads like part of a stack trace, since none is next to it.
fn is_lone_error(before: &str, line: &str, after: &str) -> bool {
    let is_in_trace = |line: &str| {
        let body = Header::of(line).body;
        line.starts_with([' ', '\t']) || body.starts_with([' ', '\t']) || is_trace(body)
    };
    let header = || Header::of(line);
    !line.starts_with([' ', '\t'])
        && header().is_there()
        && is_exception(header().body)
        && !is_in_trace(before)
        && !is_in_trace(after)
}

/// What some lines show of a file as a text log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// The lines that are neither indented nor part of a stack trace.
    pub lines: usize,
    /// Those of them with words after a header, or with keys and values throughout.
    pub headed: usize,
    /// Those that are like a message: a sentence, a request, or a word with a value.
    pub messages: usize,
}

impl Survey {
    /// Of these lines.
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut survey, mut tokens) = (Self::default(), Vec::new());
        for line in lines.into_iter().filter(|line| Starts::AtMargin.at(line)) {
            let header = Header::of(line);
            tokenize(header.body, Syntax::Prose, &mut tokens);
            let words = tokens.iter().filter(|token| token.kind == Kind::Word).count();
            let is_spaced = tokens.iter().any(|token| token.is_spaced || !token.key.is_empty());
            let has_value = tokens.iter().any(Token::is_variable);
            let is_message =
                is_spaced && (words >= SENTENCE || words > 0 && has_value) || is_route(header.body);
            survey.lines += 1;
            survey.headed += usize::from(header.is_there() && words > 0 || is_structured(line));
            survey.messages += usize::from(is_message);
        }
        survey
    }

    /// Where the entries start. An entry may have a few more lines at the margin, as a statement of SQL has.
    pub fn starts(self) -> Starts {
        if 5 * self.headed > self.lines { Starts::AtHeaders } else { Starts::AtMargin }
    }
}
