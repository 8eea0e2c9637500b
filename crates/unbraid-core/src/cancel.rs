//! Stops a kernel whose answer nobody waits for.
//!
//! To drop a query stops its tasks only where they yield, and a search may compute for minutes without. A process that
//! outlives its jobs therefore gives each job threads of its own, and has those watch one flag.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

thread_local! {
    static WATCHED: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// A flag that clones share.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes the kernels that the current thread calls from now on fail once this is cancelled.
    pub fn watch(&self) {
        WATCHED.set(Some(self.clone()));
    }

    /// Sets the flag.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails if the current thread watches one that is cancelled.
    pub fn check() -> Result<()> {
        let is_set = |flag: &Self| flag.0.load(Ordering::Relaxed);
        if WATCHED.with_borrow(|flag| flag.as_ref().is_some_and(is_set)) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::Events;
    use crate::{AttributeId, CaseRule};

    #[test]
    fn only_the_threads_that_watch_are_stopped() {
        let link = || Events::at(vec![0]).unwrap().cases(&CaseRule::key(AttributeId(0)), None);
        let cancellation = Cancellation::default();
        cancellation.cancel();
        let watching = std::thread::spawn(move || {
            cancellation.watch();
            link()
        });
        assert!(matches!(watching.join().unwrap(), Err(Error::Cancelled)));
        assert!(link().is_ok());
    }
}
