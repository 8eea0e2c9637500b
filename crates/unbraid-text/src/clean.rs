//! Bytes of a log as plain text.

use std::borrow::Cow;
use std::fmt::Write;

const ESCAPE: u8 = 0x1b;
/// Text that was copied from a web page has it for a space.
const NO_BREAK_SPACE: &str = "\u{a0}";

/// The text without colour codes, the zeros that a crash leaves, and the returns before line breaks. A byte that
/// is not UTF-8 is written as in `\xE9`, so that two ids never become one. No line break is added or lost.
pub fn cleaned(bytes: &[u8]) -> Cow<'_, str> {
    let mut marks = memchr::memchr3_iter(ESCAPE, 0, b'\r', bytes).peekable();
    if marks.peek().is_none()
        && memchr::memmem::find(bytes, NO_BREAK_SPACE.as_bytes()).is_none()
        && let Ok(text) = simdutf8::basic::from_utf8(bytes)
    {
        return text.into();
    }
    let (mut text, mut from) = (String::with_capacity(bytes.len()), 0);
    for at in marks {
        let length = match &bytes[at..] {
            [ESCAPE, b'[', rest @ ..] => {
                let parameters = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'?')).count();
                2 + parameters + usize::from(matches!(rest.get(parameters), Some(b'@'..=b'~')))
            }
            // `tput sgr0` also selects a character set.
            [ESCAPE, b'(', b'0'..=b'Z', ..] => 3,
            [0, ..] | [b'\r'] | [b'\r', b'\r' | b'\n', ..] => 1,
            _ => continue,
        };
        push(&mut text, &bytes[from..at]);
        from = at + length;
    }
    push(&mut text, &bytes[from..]);
    text.into()
}

fn push(text: &mut String, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        chunk
            .valid()
            .split(NO_BREAK_SPACE)
            .enumerate()
            .for_each(|(at, part)| text.extend([if at > 0 { " " } else { "" }, part]));
        // Writing to a string cannot fail.
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
}
