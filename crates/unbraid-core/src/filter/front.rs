//! Front coding: a text leaves out the start that it shares with the one before, as ids and times in a column mostly do.
//!
//! The high half of a text's first byte counts the shared bytes, and the low half those that follow. If that is 0, they
//! follow behind their own length.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::texts::{MASKS, Text, TextReader, TextWriter, WORD, append_text, append_word};
use crate::{Error, Result};

/// Coding a text and decoding it take about as long as moving so many bytes.
const WORTHWHILE: usize = 6;
/// So many texts show how much those of a column share.
const TRIED: usize = 64;

/// Whether texts that start with these are worth coding.
pub(super) fn is_worthwhile<'a>(texts: impl Iterator<Item = Text<'a>>) -> bool {
    let (mut coder, mut saved, mut count) = (FrontCoder::default(), 0, 0);
    for text in texts.take(TRIED) {
        (saved, count) = (saved + coder.shared_with(text), count + 1);
    }
    saved > WORTHWHILE * count
}

/// Non-empty byte strings.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct FrontCoded<'a>(#[serde(borrow, with = "serde_bytes")] Cow<'a, [u8]>);

#[derive(Debug, Default)]
pub(super) struct FrontCoder {
    bytes: Vec<u8>,
    /// The head of the last text.
    last: u128,
}

impl FrontCoder {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), last: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes that it can leave out of the next text.
    #[inline(always)]
    fn shared_with(&mut self, text: Text<'_>) -> usize {
        let head = text.head();
        let differing = std::mem::replace(&mut self.last, head) ^ head;
        (differing.trailing_zeros() as usize / 8).min(text.len.min(WORD) - 1)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, text: Text<'_>) {
        let shared = self.shared_with(text);
        let rest = Text { len: text.len - shared, onwards: &text.onwards[shared..] };
        match rest.word() {
            Some(word) => {
                append_word(&mut self.bytes, (shared << 4 | rest.len) as u8, word, rest.len)
            }
            None => {
                self.bytes.push((shared << 4) as u8);
                append_text(&mut self.bytes, rest.bytes());
            }
        }
    }

    pub(super) fn finish(self) -> FrontCoded<'static> {
        FrontCoded(self.bytes.into())
    }
}

impl FrontCoded<'_> {
    /// Hands over its texts, some at a time, so that they stay in the cache.
    pub(super) fn decode(&self, mut visit: impl FnMut(&TextWriter) -> Result<()>) -> Result<()> {
        const AT_ONCE: usize = 1024;
        let (mut bytes, mut last, mut texts) = (&*self.0, 0, TextWriter::default());
        while let [header, after @ ..] = bytes {
            let (shared, len) = (usize::from(header >> 4), usize::from(header & 15));
            let rest = match len {
                0 => TextReader::new(after).read()?,
                len if len <= after.len() => Text { len, onwards: after },
                _ => return Err(Error::DamagedBlock),
            };
            (bytes, last) =
                (&rest.onwards[rest.len..], last & MASKS[shared] | rest.head() << (8 * shared));
            match shared + rest.len {
                len @ ..WORD => texts.push_word(last, len),
                _ => texts.push_joined(&last.to_le_bytes()[..shared], rest.bytes()),
            }
            if texts.len() == AT_ONCE || bytes.is_empty() {
                visit(&texts)?;
                texts.clear();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(32))]

        /// Most bytes are 0, which looks like padding and makes long shared starts.
        #[test]
        fn texts_come_back_as_they_were(
            texts in vec(prop_oneof![50 => vec(prop_oneof![9 => Just(0u8), 1 => any::<u8>()], 1..36), 1 => vec(0..2u8, 250..290)], 0..1500)
        ) {
            let (mut coder, mut decoded) = (FrontCoder::default(), Vec::new());
            texts.iter().for_each(|text| coder.push(text[..].into()));
            coder.finish().decode(|some| {
                decoded.extend(some.iter().map(<[u8]>::to_vec));
                Ok(())
            }).unwrap();
            prop_assert_eq!(decoded, texts);
        }
    }
}
