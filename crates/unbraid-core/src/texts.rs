//! A sequence of byte strings, packed for a shuffle.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The length byte that announces a four-byte length.
const LONG: u8 = u8::MAX;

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

    pub(crate) fn reader(&self) -> TextReader<'_> {
        TextReader(&self.bytes)
    }
}

/// Builds [`Texts`].
#[derive(Clone, Debug, Default)]
pub(crate) struct TextWriter {
    len: usize,
    bytes: Vec<u8>,
}

impl TextWriter {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { len: 0, bytes: Vec::with_capacity(bytes) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Appends a text, which is shorter than 2 GiB because it comes from an Arrow string array.
    #[inline]
    pub(crate) fn push(&mut self, text: &[u8]) {
        if text.len() < usize::from(LONG) {
            self.bytes.push(text.len() as u8);
        } else {
            self.bytes.push(LONG);
            self.bytes.extend((text.len() as u32).to_le_bytes());
        }
        self.bytes.extend_from_slice(text);
        self.len += 1;
    }

    pub(crate) fn finish(self) -> Texts<'static> {
        Texts { len: self.len, bytes: self.bytes.into() }
    }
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
}

/// Reads [`Texts`] from first to last.
pub(crate) struct TextReader<'a>(&'a [u8]);

impl<'a> TextReader<'a> {
    #[inline]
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
