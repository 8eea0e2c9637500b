use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

use crate::receiver::allocated;

/// The items of a full page.
pub(crate) const PAGE: usize = 1 << 15;

/// A vector in pages of one size.
///
/// A vector that doubles leaves behind as much freed memory as it holds, in pieces too small for
/// its next step. This never moves a full page, and any freed page serves as the next.
#[derive(Debug)]
pub(crate) struct Paged<T> {
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<T: Copy> Paged<T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn size(&self) -> usize {
        self.pages.iter().map(allocated).sum()
    }

    /// Appends `item` until there are at least `len` items.
    pub(crate) fn fill_to(&mut self, len: usize, item: T) {
        while self.len < len {
            let (page, used) = (self.len / PAGE, self.len % PAGE);
            if used == 0 {
                self.pages.push(Vec::with_capacity(if page == 0 { 0 } else { PAGE }));
            }
            let added = (len - self.len).min(PAGE - used);
            self.pages[page].resize(used + added, item);
            self.len += added;
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<T> {
        self.pages.get(index / PAGE)?.get(index % PAGE).copied()
    }

    /// Starts loading the item at `index`, and those up to `reach` after it.
    #[inline]
    pub(crate) fn prefetch(&self, index: usize, reach: usize) {
        if let Some(page) = self.pages.get(index / PAGE) {
            prefetch_index(page, index % PAGE);
            prefetch_index(page, index % PAGE + reach);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = T> {
        self.pages.iter().flatten().copied()
    }

    pub(crate) fn into_pages(self) -> impl Iterator<Item = Vec<T>> {
        self.pages.into_iter()
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.pages[index / PAGE][index % PAGE]
    }
}

impl<T> IndexMut<usize> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.pages[index / PAGE][index % PAGE]
    }
}
