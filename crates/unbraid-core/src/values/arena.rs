use prefetch_index::prefetch_index;

use crate::receiver::allocated;
use crate::texts::Text;
use crate::{Error, Result};

/// Texts start at multiples of this, so that 32 bits address 32 GiB.
const UNIT: usize = 8;
/// A text starts within this many bytes of its page.
const PAGE_BYTES: usize = UNIT << 16;

/// Texts that never move. A place is a page and then an offset, in 16 bits each.
#[derive(Debug, Default)]
pub(super) struct Arena {
    pages: Vec<Vec<u8>>,
}

impl Arena {
    pub(super) fn size(&self) -> usize {
        self.pages.iter().map(allocated).sum()
    }

    pub(super) fn clear(&mut self) {
        self.pages.truncate(1);
        self.pages.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub(super) fn push(&mut self, text: Text<'_>) -> Result<u32> {
        let padded = text.len.next_multiple_of(UNIT);
        if self.pages.last().is_none_or(|page| page.len() + padded > PAGE_BYTES) {
            if self.pages.len() == 1 << 16 {
                return Err(Error::Capacity("distinct text"));
            }
            let room = if self.pages.is_empty() { 0 } else { PAGE_BYTES };
            self.pages.push(Vec::with_capacity(room.max(padded)));
        }
        let index = self.pages.len() - 1;
        let page = &mut self.pages[index];
        let start = page.len();
        // Whatever follows the text pads it as well as zeros do.
        page.extend_from_slice(&text.onwards[..padded.min(text.onwards.len())]);
        page.resize(start + padded, 0);
        Ok(((index << 16) | (start / UNIT)) as u32)
    }

    #[inline]
    pub(super) fn get(&self, place: u32, len: usize) -> &[u8] {
        &self.pages[place as usize >> 16][usize::from(place as u16) * UNIT..][..len]
    }

    #[inline]
    pub(super) fn prefetch(&self, place: u32) {
        if let Some(page) = self.pages.get(place as usize >> 16) {
            prefetch_index(page, usize::from(place as u16) * UNIT);
        }
    }
}
