//! What counts as a line of JSON.

use std::io::{self, Read};

use serde_json::Deserializer;
use serde_json::value::RawValue;

use crate::BOM;

/// So many lines may come before the first event, such as the banner of a program.
pub(crate) const MAX_LEADING_LINES: usize = 32;

/// Whether its first lines are whole objects, as none are in an array, a document or a table.
pub(crate) fn is_json_lines(text: &[u8]) -> bool {
    if memchr::memchr(b'{', text).is_none() {
        return false;
    }
    let text = text.strip_prefix(BOM).unwrap_or(text).trim_ascii_start();
    let lines = || text.split(|&byte| byte == b'\n').take(MAX_LEADING_LINES);
    let is_object = |line: &[u8]| line.starts_with(b"{") && objects(line).is_ok();
    // One such line may be a value in a document that the first has opened, or in a table's quoted cell.
    let opens =
        |line: &[u8]| line.trim_ascii_end().last().is_some_and(|byte| b"[{,:".contains(byte));
    let (mut quotes, mut in_a_row) = (0, 0);
    let needed = if lines().next().is_some_and(opens) { 2 } else { 1 };
    lines().any(|line| {
        let is_quoted = quotes % 2 == 1 && !text.starts_with(b"{");
        quotes += memchr::memchr_iter(b'"', line).count();
        in_a_row = if !is_quoted && is_object(line) { in_a_row + 1 } else { 0 };
        in_a_row == needed
    })
}

/// The same, where objects also outnumber the other lines. A table or a text log may have one among its own.
pub(crate) fn is_mostly_json_lines(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let from_first = lines.skip_while(|line| !line.starts_with(b"{"));
    is_json_lines(text)
        && from_first.map(|line| if line.starts_with(b"{") { 1 } else { -1 }).sum::<isize>() > 0
}

/// The values in `text`, or what is wrong with it.
pub(crate) fn values(text: &[u8]) -> Result<Vec<Box<RawValue>>, String> {
    let parse = |text: &[u8]| Deserializer::from_slice(text).into_iter().collect::<Result<_, _>>();
    if str::from_utf8(text).is_err() {
        return Err("it is not valid UTF-8".to_owned());
    }
    parse(text).or_else(|error: serde_json::Error| {
        let mut mended = Vec::new();
        let read = without_nan(text).read_to_end(&mut mended);
        let values = read.ok().and_then(|_| parse(&mended).ok());
        values.ok_or_else(|| {
            format!("it is not JSON: {error}").replace(" line 1 column ", " column ")
        })
    })
}

pub(crate) fn objects(line: &[u8]) -> Result<Vec<Box<RawValue>>, String> {
    let values = values(line)?;
    let are_objects = values.iter().all(|value| value.get().starts_with('{'));
    if are_objects { Ok(values) } else { Err("it is not a JSON object".to_owned()) }
}

/// What [`without_nan`] puts in the place of `NaN`: an empty object of the same length.
pub(crate) const NAN: &str = "{ }";

/// Python writes these numbers, which are not JSON. Each becomes a value of the same length.
const NOT_FINITE: [(&str, &str); 2] = [("NaN", NAN), ("Infinity", "1e999999")];

/// Replaces what is [`NOT_FINITE`].
pub(crate) fn without_nan(input: impl Read) -> impl Read {
    WithoutNan { input, at: At::Structure }
}

struct WithoutNan<R> {
    input: R,
    at: At,
}

#[derive(Clone, Copy)]
enum At {
    Structure,
    String,
    Escape,
    /// In one of [`NOT_FINITE`], after so many of its letters.
    Word(u8, u8),
}

impl At {
    fn in_word(word: u8, letters: u8, byte: u8) -> (Self, u8) {
        let ((written, value), at) = (NOT_FINITE[usize::from(word)], usize::from(letters));
        if written.as_bytes()[at] != byte {
            return (Self::Structure, b'?');
        }
        let is_last = at + 1 == written.len();
        (
            if is_last { Self::Structure } else { Self::Word(word, letters + 1) },
            value.as_bytes()[at],
        )
    }
}

impl<R: Read> Read for WithoutNan<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        for byte in &mut buffer[..read] {
            (self.at, *byte) = match (self.at, *byte) {
                (At::Structure, b'N') => At::in_word(0, 0, b'N'),
                (At::Structure, b'I') => At::in_word(1, 0, b'I'),
                (At::Word(word, letters), byte) => At::in_word(word, letters, byte),
                (At::String, b'\\') => (At::Escape, b'\\'),
                (At::String, b'"') => (At::Structure, b'"'),
                (At::Structure, byte @ b'"') | (At::String | At::Escape, byte) => {
                    (At::String, byte)
                }
                (At::Structure, byte) => (At::Structure, byte),
            };
        }
        Ok(read)
    }
}
