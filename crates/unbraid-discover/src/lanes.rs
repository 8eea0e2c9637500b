//! Work on the whole log, side by side.

use std::sync::{Mutex, PoisonError};

use unbraid_core::Result;

/// What `work` makes of each item, in their order. Each may hold several numbers for every event, so two are under way at
/// most, whatever the cores. Further cores help with the parallel steps of those.
///
/// It goes on after a failure, so that the items ask all their questions of an excerpt at once.
pub(crate) fn in_two_lanes<T, U: Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let items = Mutex::new(items.into_iter().enumerate());
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let lane = || Vec::from_iter(std::iter::from_fn(next).map(|(at, item)| (at, work(item))));
    let (mut done, second) = rayon::join(lane, lane);
    done.extend(second);
    done.sort_by_key(|done| done.0);
    done.into_iter().map(|done| done.1).collect()
}
