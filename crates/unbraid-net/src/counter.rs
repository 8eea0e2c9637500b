//! A count that another thread watches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How far some work has come. Clones share the count, so keep one to show progress.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// The count so far.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// For the one thread that does the work.
    #[inline]
    #[doc(hidden)]
    pub fn set(&self, count: u64) {
        self.0.store(count, Ordering::Relaxed);
    }

    /// For one of several.
    pub(crate) fn add_one(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}
