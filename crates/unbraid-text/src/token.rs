//! Cuts a message into the words that stay the same from entry to entry, and the values that do not.

use std::net::{IpAddr, SocketAddr};

use crate::timestamp;

/// What stands for a value in a template. The name of a column may follow the star.
pub(crate) const HOLE: &str = "<*>";
/// The rest of a longer line is not looked at.
const MAX_TOKENS: usize = 1024;
/// The value of one of these keys says what happened, so a word there stays in the template.
const TELLING_KEYS: [&str; 12] = [
    "msg",
    "message",
    "event",
    "action",
    "activity",
    "op",
    "operation",
    "step",
    "method",
    "state",
    "status",
    "result",
];
/// So many hexadecimal digits are an id by themselves. No part of a UUID has as many.
const HASH: usize = 16;
const SIZES: [&str; 9] = ["B", "KB", "MB", "GB", "TB", "kB", "KiB", "MiB", "GiB"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// One character of punctuation.
    Mark,
    /// It has a digit, or stands in quotes or after a key.
    Value,
    /// A value with slashes, between which there may be others.
    Path,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    /// As in `key=text` and `"key": text`, or else empty.
    pub(crate) key: &'a str,
    pub(crate) kind: Kind,
    /// Whether there is a space between it and the token before.
    pub(crate) is_spaced: bool,
}

impl Token<'_> {
    #[inline]
    pub(crate) fn is_variable(&self) -> bool {
        matches!(self.kind, Kind::Value | Kind::Path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Prose,
    /// The path of a request, whose parts are words and values of their own.
    Route,
}

const LETTER: u8 = 1;
/// A letter after `f`.
const NOT_HEX: u8 = 2;
const DIGIT: u8 = 4;
/// It is part of a word or a value, as in `a.b` and `req-1`.
const JOINER: u8 = 8;
const SLASH: u8 = 16;
const AT: u8 = 32;
const SPACE: u8 = 64;
/// It starts a character of a script that has no spaces between words, or a symbol.
const WIDE: u8 = 128;
const PART: u8 = LETTER | DIGIT | JOINER | SLASH | AT;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'a'..=b'f' | b'A'..=b'F' => LETTER,
            b'g'..=b'z' | b'G'..=b'Z' | 0x80..0xe0 => LETTER | NOT_HEX,
            b'0'..=b'9' => DIGIT,
            b'_' | b'-' | b'.' | b'$' | b'%' | b'+' | b'~' => JOINER,
            b'/' | b'\\' => SLASH,
            b'@' => AT,
            ..=b' ' => SPACE,
            0xe0.. => WIDE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Replaces `tokens` by those of `text`.
pub(crate) fn tokenize<'a>(text: &'a str, syntax: Syntax, tokens: &mut Vec<Token<'a>>) {
    tokens.clear();
    let part = if syntax == Syntax::Route { PART & !SLASH } else { PART };
    let mut lexer = Lexer { text, at: 0, part, is_spaced: false, tokens };
    while lexer.at < text.len() && lexer.tokens.len() < MAX_TOKENS {
        lexer.step();
    }
}

struct Lexer<'a, 'b> {
    text: &'a str,
    at: usize,
    /// The classes of the bytes in a word or a value.
    part: u8,
    is_spaced: bool,
    tokens: &'b mut Vec<Token<'a>>,
}

impl<'a> Lexer<'a, '_> {
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b' ')
    }

    #[inline(always)]
    fn class(&self, at: usize) -> u8 {
        CLASSES[usize::from(self.byte(at))]
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, end: usize, key: &'a str) {
        let (text, is_spaced) = (&self.text[self.at..end], std::mem::take(&mut self.is_spaced));
        self.tokens.push(Token { text, key, kind, is_spaced });
        self.at = end;
    }

    #[inline(always)]
    fn mark(&mut self) {
        self.push(Kind::Mark, self.at + 1, "");
    }

    #[inline(always)]
    fn step(&mut self) {
        let class = self.class(self.at);
        if class & self.part != 0 {
            return self.run("");
        }
        match self.byte(self.at) {
            _ if class == SPACE => {
                (self.at, self.is_spaced) = (self.at + 1, !self.tokens.is_empty())
            }
            _ if class == WIDE => {
                let length =
                    self.text[self.at..].bytes().take_while(|byte| !byte.is_ascii()).count();
                self.push(Kind::Word, self.at + length, "");
            }
            b'<' if let Some(end) = self.hole_end(self.at) => self.push(Kind::Value, end, ""),
            b'=' => {
                let key = self.tokens.last().filter(|token| !self.is_spaced && is_name(token.text));
                let key = key.map(|token| token.text.trim_start_matches('-'));
                self.mark();
                key.into_iter().for_each(|key| self.keyed(key));
            }
            // Empty brackets are a missing value, unless they end the name of a function.
            b'(' | b'[' | b'"' | b'\''
                if self.is_spaced
                    && ["()", "[]", "\"\"", "''"]
                        .iter()
                        .any(|pair| self.text[self.at..].starts_with(pair)) =>
            {
                self.mark();
                self.push(Kind::Value, self.at, "");
                self.mark();
            }
            quote @ (b'"' | b'\'') => self.quoted(quote),
            _ => self.mark(),
        }
    }

    fn hole_end(&self, start: usize) -> Option<usize> {
        let name = self.text[start..].strip_prefix("<*")?;
        let length = name
            .bytes()
            .take_while(|&byte| CLASSES[usize::from(byte)] & (PART | WIDE) != 0)
            .count();
        (name.as_bytes().get(length) == Some(&b'>')).then_some(start + length + HOLE.len())
    }

    /// The end of the bytes from `at` on that can be part of a word or a value, and their classes.
    #[inline(always)]
    fn part_from(&self, mut at: usize) -> (usize, u8) {
        let mut classes = 0;
        for &byte in self.text.as_bytes().get(at..).unwrap_or_default() {
            let class = CLASSES[usize::from(byte)];
            if class & self.part == 0 {
                break;
            }
            (at, classes) = (at + 1, classes | class);
        }
        (at, classes)
    }

    /// The same with the colons inside an address, a time or a URL.
    #[inline(always)]
    fn run_end(&self, is_keyed: bool) -> (usize, u8) {
        let (mut end, mut classes) = self.part_from(self.at);
        let first_end = end;
        while self.byte(end) == b':' {
            let start = end + 1 + usize::from(self.byte(end + 1) == b':');
            let (next, own) = self.part_from(start);
            let is_hex = |classes: u8| classes & (NOT_HEX | AT) == 0;
            let is_group = is_hex(classes)
                && classes & JOINER == 0
                && is_hex(own)
                && next - start <= 4
                && (end - self.at <= 4 || end > first_end);
            let is_url = self.class(start) == SLASH
                && own & SLASH != 0
                && (end - self.at == 1 || self.class(start + 1) == SLASH);
            let is_port = classes & (DIGIT | SLASH) != 0 && self.class(start) == DIGIT;
            if next == start || !(is_keyed || is_group || is_url || is_port) {
                break;
            }
            (end, classes) = (next, classes | own | if is_group { DIGIT } else { 0 });
        }
        (end, classes)
    }

    #[inline(always)]
    fn run(&mut self, key: &'a str) {
        let (mut end, classes) = self.run_end(!key.is_empty());
        // A full stop ends a sentence.
        while end > self.at + 1 && self.byte(end - 1) == b'.' && classes != JOINER {
            end -= 1;
        }
        let text = &self.text[self.at..end];
        if classes & (JOINER | AT) != 0 && key.is_empty() && self.compound(text, classes) {
            return;
        }
        let kind = match classes {
            JOINER if key.is_empty() => Kind::Mark,
            _ if classes & SLASH != 0 && (classes & DIGIT != 0 || is_path(text)) => Kind::Path,
            _ if classes & (DIGIT | AT) != 0 && text != "@"
                || classes == LETTER && text.len() >= 7 =>
            {
                Kind::Value
            }
            _ if !key.is_empty() && !TELLING_KEYS.contains(&key) => Kind::Value,
            _ if text.len() == 3
                && let Some(length) = timestamp::length(&self.text[self.at..]) =>
            {
                end = self.at + length;
                Kind::Value
            }
            _ => Kind::Word,
        };
        // The unit of a size changes with the size.
        if classes & !JOINER == DIGIT
            && self.byte(end) == b' '
            && matches!(self.byte(end + 1), b'B'..=b'T' | b'k')
        {
            let (unit, _) = self.part_from(end + 1);
            let name = self.text[end + 1..unit].trim_end_matches('.');
            end += if SIZES.contains(&name) { 1 + name.len() } else { 0 };
        }
        self.push(kind, end, key);
    }

    /// Takes `text` if it is several values in one: long hashes with hyphens between them, or a user at an address.
    #[inline]
    fn compound(&mut self, text: &str, classes: u8) -> bool {
        let is_address =
            |text: &str| text.parse::<SocketAddr>().is_ok() || text.parse::<IpAddr>().is_ok();
        let mark = match classes & (AT | NOT_HEX | SLASH) {
            0 if text.len() > HASH
                && text.split('-').any(|part| {
                    (HASH..text.len()).contains(&part.len()) && !part.contains('.')
                })
                && !text.starts_with('-') =>
            {
                '-'
            }
            other
                if other & AT != 0
                    && text.split_once('@').is_some_and(|(_, host)| is_address(host)) =>
            {
                '@'
            }
            _ => return false,
        };
        for (number, part) in text.split(mark).enumerate() {
            (number > 0).then(|| self.mark());
            (!part.is_empty()).then(|| self.push(Kind::Value, self.at + part.len(), ""));
        }
        true
    }

    /// Takes the value of `key`, unless that has a structure of its own.
    fn keyed(&mut self, key: &'a str) {
        let close = match self.byte(self.at) {
            b'<' if let Some(end) = self.hole_end(self.at) => {
                return self.push(Kind::Value, end, key);
            }
            b' ' | b',' | b';' | b'&' => return self.push(Kind::Value, self.at, key),
            // The first of a list stands for it.
            b'[' if !matches!(self.byte(self.at + 1), b'[' | b' ' | b',') => {
                self.mark();
                return self.keyed(key);
            }
            b'<' => b'>',
            quote @ (b'"' | b'\'') => quote,
            _ if self.class(self.at) & self.part != 0 => return self.run(key),
            _ => return,
        };
        let Some(end) = self
            .hole_end(self.at + 1)
            .filter(|&end| self.byte(end) == close)
            .or_else(|| self.closing(close))
        else {
            return;
        };
        let inner = &self.text[self.at + 1..end];
        let is_word = !inner.bytes().any(|byte| byte.is_ascii_digit() || b" <".contains(&byte));
        let is_path = inner.contains('/') && !inner.contains(' ') && is_path(inner);
        self.mark();
        match TELLING_KEYS.contains(&key) {
            true if inner.contains(' ') => return,
            true if is_word => self.push(Kind::Word, end, key),
            _ => self.push(if is_path { Kind::Path } else { Kind::Value }, end, key),
        }
        self.mark();
    }

    /// Where the quote at the present place closes.
    fn closing(&self, close: u8) -> Option<usize> {
        let ends = memchr::memchr_iter(close, &self.text.as_bytes()[self.at + 1..]);
        ends.map(|at| self.at + 1 + at).find(|&at| self.byte(at - 1) != b'\\')
    }

    /// One word in quotes is a value, or the key of one in JSON.
    fn quoted(&mut self, quote: u8) {
        let is_opening = self.at == 0 || self.class(self.at - 1) & (LETTER | DIGIT) == 0;
        let (end, classes) = self.part_from(self.at + 1);
        self.mark();
        if !is_opening || classes == 0 || self.byte(end) != quote {
            return;
        }
        let (key, value) =
            (&self.text[self.at..end], end + 2 + usize::from(self.byte(end + 2) == b' '));
        let is_member =
            self.tokens.iter().nth_back(1).is_none_or(|token| ["{", ","].contains(&token.text));
        let is_key =
            is_member && self.byte(end + 1) == b':' && value < self.text.len() && is_name(key);
        let kind = if is_key {
            Kind::Word
        } else if classes & SLASH != 0 {
            Kind::Path
        } else {
            Kind::Value
        };
        self.push(kind, end, "");
        self.mark();
        if is_key {
            self.mark();
            (self.is_spaced, self.at) = (value > self.at, value);
            self.keyed(key);
        }
    }
}

/// Whether it can be a key.
pub(crate) fn is_name(text: &str) -> bool {
    let text = text.trim_start_matches(['-', '@', '_']);
    text.len() <= 64
        && text.starts_with(char::is_alphabetic)
        && text.bytes().all(|byte| {
            CLASSES[usize::from(byte)] & (LETTER | DIGIT) != 0 || b"_-.".contains(&byte)
        })
}

/// `I/O` is none.
pub(crate) fn is_path(text: &str) -> bool {
    text.len() > 1 && text.starts_with(['/', '.', '~']) || text.matches(['/', '\\']).count() > 1
}

/// The letters that an id starts with, if they seem to say what it is an id of: `blk_` of `blk_-16`, `conn` of `conn9`.
#[inline]
pub(crate) fn prefix(value: &str) -> &str {
    let bytes = value.as_bytes();
    let letters = bytes.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let is_word = || bytes[..letters].iter().any(|&byte| CLASSES[usize::from(byte)] & NOT_HEX != 0);
    match &bytes[letters..] {
        [b'_' | b'-', _, ..] if letters > 0 && (letters < 4 || is_word()) => &value[..=letters],
        rest @ [_, ..] if letters > 1 && rest.iter().all(u8::is_ascii_digit) && is_word() => {
            &value[..letters]
        }
        _ => "",
    }
}
