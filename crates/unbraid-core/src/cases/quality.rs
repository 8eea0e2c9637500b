//! Found cases against true ones.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Cases, NO_CASE};

/// How two divisions of the same events into cases agree on pairs of events. An event with no case
/// is a case of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quality {
    /// The events.
    pub events: u64,
    /// The found cases.
    pub cases: u64,
    /// The true cases.
    pub true_cases: u64,
    /// Pairs in one found case.
    pub found_pairs: u64,
    /// Pairs in one true case.
    pub true_pairs: u64,
    /// Pairs in both.
    pub right_pairs: u64,
}

impl Quality {
    /// Adds up the contingency table of the two, in linear time.
    pub fn new(found: &Cases, truth: &Cases) -> Self {
        // The table's cell for the true case of a found case's first event is kept in an array. For
        // a good rule that is nearly every cell, so little is hashed.
        let (mut usual, mut others) = (vec![0u32; found.0.len()], HashMap::default());
        let mut right_pairs = 0;
        for (&case, &true_case) in found.0.iter().zip(&truth.0) {
            if case != NO_CASE && true_case != NO_CASE {
                let cell = if truth.0[case as usize] == true_case {
                    &mut usual[case as usize]
                } else {
                    others.entry([case, true_case]).or_default()
                };
                right_pairs += u64::from(*cell);
                *cell += 1;
            }
        }
        let events = found.0.len() as u64;
        let [(cases, found_pairs), (true_cases, true_pairs)] = [found, truth].map(|cases| {
            let sizes = cases.size_by_first_event().into_iter().map(u64::from).filter(|&n| n > 0);
            sizes.fold((events, 0), |(cases, pairs), n| (cases - (n - 1), pairs + n * (n - 1) / 2))
        });
        Self { events, cases, true_cases, found_pairs, true_pairs, right_pairs }
    }

    /// The paper's measure: the share of the cells of the correlation matrix that are right.
    pub fn accuracy(&self) -> f64 {
        let wrong = self.found_pairs + self.true_pairs - 2 * self.right_pairs;
        let cells = self.events * self.events;
        share(cells - 2 * wrong, cells)
    }

    /// The share of the found pairs that are right.
    pub fn precision(&self) -> f64 {
        share(self.right_pairs, self.found_pairs)
    }

    /// The share of the true pairs that were found.
    pub fn recall(&self) -> f64 {
        share(self.right_pairs, self.true_pairs)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        share(2 * self.right_pairs, self.found_pairs + self.true_pairs)
    }
}

/// Where there is nothing to get wrong, all is right.
fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 1.0 } else { part as f64 / whole as f64 }
}
