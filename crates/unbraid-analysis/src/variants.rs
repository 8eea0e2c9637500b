//! The cases that have one sequence of activities.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::traces::Traces;

pub(crate) struct Group<'a> {
    pub(crate) sequence: &'a [u32],
    /// Ascending.
    pub(crate) cases: Vec<usize>,
}

/// The commonest come first.
pub(crate) fn groups(traces: &Traces) -> Vec<Group<'_>> {
    let mut cases = HashMap::<_, Vec<_>>::default();
    (0..traces.count()).for_each(|case| cases.entry(traces.sequence(case)).or_default().push(case));
    let mut groups =
        Vec::from_iter(cases.into_iter().map(|(sequence, cases)| Group { sequence, cases }));
    groups.par_sort_unstable_by_key(|group| (Reverse(group.cases.len()), group.sequence));
    groups
}
