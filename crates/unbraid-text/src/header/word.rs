//! The chunks of a header that are neither a time nor a bracket.

pub(super) const SMALL: u8 = 1;
pub(super) const CAPITAL: u8 = 2;
pub(super) const DIGIT: u8 = 4;
pub(super) const DOT: u8 = 8;
pub(super) const COLON: u8 = 16;
/// It shows a key with its value, or a quotation.
pub(super) const PAIR: u8 = 32;
/// No name of a class has it.
const ODD: u8 = 64;
/// It ends a word.
const END: u8 = 128;

static KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0);
    while byte < kinds.len() {
        kinds[byte] = match byte as u8 {
            b'a'..=b'z' => SMALL,
            b'A'..=b'Z' => CAPITAL,
            b'0'..=b'9' => DIGIT,
            b'.' => DOT,
            b':' => COLON,
            b'=' | b'"' => PAIR,
            b' ' | b'\t' | b'|' | b'[' => END,
            b'_' | b'$' | b'/' | b'-' => 0,
            0x80.. => SMALL | ODD,
            _ => ODD,
        };
        byte += 1;
    }
    kinds
};

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    /// Those of its bytes.
    pub(super) kinds: u8,
}

impl<'a> Word<'a> {
    /// The one that `text` starts with, which has at least one character.
    #[inline]
    pub(super) fn at(text: &'a str) -> Self {
        let own = text.bytes().map(|byte| KINDS[usize::from(byte)]).take_while(|&kind| kind != END);
        let (length, kinds) = own.fold((0, 0), |(length, kinds), kind| (length + 1, kinds | kind));
        Self { text: &text[..length.max(1)], kinds }
    }
}

/// Whether it is like the name of a class, a module or a file of source code.
pub(super) fn is_dotted(name: &str) -> bool {
    let inner = name.trim_end_matches(['.', ':']).as_bytes();
    let kinds = inner.iter().fold(0, |kinds, &byte| kinds | KINDS[usize::from(byte)]);
    inner.first().is_some_and(u8::is_ascii_alphabetic)
        && kinds & (PAIR | ODD | END) == 0
        && (kinds & DOT != 0 || kinds & COLON != 0 && name.contains("::"))
}
