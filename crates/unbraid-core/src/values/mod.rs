//! From texts to integers.
//!
//! One table of all distinct values would outgrow the cache, take several times their size, and
//! occupy one core. So texts are only sorted into [`Buckets`] as they arrive. At the end each bucket
//! passes through a small [`Interner`] of its own, on any core. Until then a bucket can wait on disk.

mod arena;
mod buckets;
mod interner;
mod numbering;

pub(crate) use self::buckets::{Bucket, Buckets, Page};
pub(crate) use self::interner::Interner;
pub(crate) use self::numbering::{Numbering, Values};

/// The number of a distinct value. They count from 0, in no order that a result may depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub(crate) u32);

impl ValueId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}
