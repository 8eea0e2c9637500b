//! A sequence of byte strings, packed for a shuffle.

use std::borrow::Cow;

use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The length byte that announces a four-byte length.
const LONG: u8 = u8::MAX;
/// A text that is shorter than this is handled as one word.
pub(crate) const WORD: usize = 16;
/// For each such length, the bits of a word that the text takes.
pub(crate) const MASKS: [u128; WORD] = {
    let (mut masks, mut len) = ([0; WORD], 0);
    while len < WORD {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// Non-empty byte strings, each behind its length.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Texts<'a> {
    len: usize,
    #[serde(borrow, with = "serde_bytes")]
    bytes: Cow<'a, [u8]>,
}

impl Texts<'_> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Their size when packed.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn reader(&self) -> TextReader<'_> {
        TextReader(&self.bytes)
    }
}

/// Builds [`Texts`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TextWriter {
    len: usize,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl TextWriter {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { len: 0, bytes: Vec::with_capacity(bytes) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The bytes that it holds on the heap.
    pub(crate) fn size(&self) -> usize {
        self.bytes.capacity()
    }

    /// Whether `text` can be added without growing.
    #[inline]
    pub(crate) fn has_room_for(&self, text: Text<'_>) -> bool {
        self.bytes.capacity() - self.bytes.len() >= text.room()
    }

    /// Like [`Self::push`], and faster.
    #[inline(always)]
    pub(crate) fn push_text(&mut self, text: Text<'_>) {
        match text.onwards.first_chunk() {
            Some(&word) if text.len < WORD => self.push_word(u128::from_le_bytes(word), text.len),
            _ => self.push(text.bytes()),
        }
    }

    /// Appends the first `len` bytes of a word, which are fewer than all.
    #[inline(always)]
    pub(crate) fn push_word(&mut self, word: u128, len: usize) {
        append_word(&mut self.bytes, len as u8, word, len);
        self.len += 1;
    }

    /// Appends the text that is `start` and then `rest`.
    #[inline]
    pub(crate) fn push_joined(&mut self, start: &[u8], rest: &[u8]) {
        append_length(&mut self.bytes, start.len() + rest.len());
        self.bytes.extend_from_slice(start);
        self.bytes.extend_from_slice(rest);
        self.len += 1;
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.len = 0;
    }

    /// Starts to load the memory that will soon be written. The processor does not foresee that when
    /// many writers take turns.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch_index(&self.bytes, self.bytes.len() + 128);
    }

    /// Appends a text, which is shorter than 2 GiB because it comes from an Arrow string array.
    #[inline]
    pub(crate) fn push(&mut self, text: &[u8]) {
        append_text(&mut self.bytes, text);
        self.len += 1;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut reader = TextReader(&self.bytes);
        std::iter::from_fn(move || reader.read().ok().map(Text::bytes))
    }

    pub(crate) fn view(&self) -> Texts<'_> {
        Texts { len: self.len, bytes: Cow::Borrowed(&self.bytes) }
    }

    pub(crate) fn finish(self) -> Texts<'static> {
        Texts { len: self.len, bytes: self.bytes.into() }
    }
}

/// Writes a text behind its length.
#[inline]
pub(crate) fn append_text(bytes: &mut Vec<u8>, text: &[u8]) {
    append_length(bytes, text.len());
    bytes.extend_from_slice(text);
}

#[inline]
fn append_length(bytes: &mut Vec<u8>, len: usize) {
    if len < usize::from(LONG) {
        bytes.push(len as u8);
    } else {
        bytes.push(LONG);
        bytes.extend((len as u32).to_le_bytes());
    }
}

/// Writes a `header` and the first `len` bytes of a word, with no branch on that length.
#[inline(always)]
pub(crate) fn append_word(bytes: &mut Vec<u8>, header: u8, word: u128, len: usize) {
    let end = bytes.len() + 1 + len;
    bytes.extend_from_slice(&(word << 8 | u128::from(header)).to_le_bytes());
    bytes.truncate(end);
}

/// One text, with the bytes that follow it, so that a short text can be loaded as a whole word.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Text<'a> {
    pub(crate) len: usize,
    pub(crate) onwards: &'a [u8],
}

impl<'a> Text<'a> {
    #[inline]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.onwards[..self.len]
    }

    /// The free bytes that a [`TextWriter`] needs to add it.
    #[inline]
    pub(crate) fn room(self) -> usize {
        self.len + WORD
    }

    /// A short text, padded with zeros. Work on that has no branch on its length.
    #[inline(always)]
    pub(crate) fn word(self) -> Option<u128> {
        let mask = *MASKS.get(self.len)?;
        Some(match self.onwards.first_chunk() {
            Some(&word) => u128::from_le_bytes(word) & mask,
            None => padded(self.bytes()),
        })
    }

    /// As [`Self::word`], or else the first bytes of a long text.
    #[inline(always)]
    pub(crate) fn head(self) -> u128 {
        let first = || self.onwards.first_chunk().map_or(0, |&word| u128::from_le_bytes(word));
        self.word().unwrap_or_else(first)
    }
}

#[cold]
#[inline(never)]
fn padded(text: &[u8]) -> u128 {
    text.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte))
}

impl<'a> From<&'a [u8]> for Text<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self { len: bytes.len(), onwards: bytes }
    }
}

/// Reads [`Texts`] from first to last.
pub(crate) struct TextReader<'a>(&'a [u8]);

impl<'a> TextReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub(crate) fn read(&mut self) -> Result<Text<'a>> {
        let (len, onwards) = match self.0 {
            [LONG, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest),
            [len, rest @ ..] => (usize::from(*len), rest),
            [] => return Err(Error::DamagedBlock),
        };
        if len == 0 || len > onwards.len() {
            return Err(Error::DamagedBlock);
        }
        self.0 = &onwards[len..];
        Ok(Text { len, onwards })
    }
}
