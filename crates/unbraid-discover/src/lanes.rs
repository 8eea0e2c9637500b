//! Work on the whole log, side by side.

use std::sync::{Mutex, PoisonError};

use unbraid_core::Result;

/// What `work` makes of each item, in their order. Each may hold several numbers for every event, so two are under way at
/// most, whatever the cores. Further cores help with the parallel steps of those.
pub(crate) fn in_two_lanes<T, U: Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let items = Mutex::new(items.into_iter().enumerate());
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let lane = || -> Result<Vec<_>> {
        std::iter::from_fn(next).map(|(at, item)| Ok((at, work(item)?))).collect()
    };
    let (first, second) = rayon::join(lane, lane);
    let mut done = first?;
    done.extend(second?);
    done.sort_by_key(|done| done.0);
    Ok(done.into_iter().map(|done| done.1).collect())
}
