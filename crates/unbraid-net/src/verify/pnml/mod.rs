//! Place/transition nets.

mod bits;
mod read;
mod report;
mod search;

use super::{Options, Report};
use crate::Error;

/// A Petri net whose tokens are all alike, with weighted arcs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PtNet {
    /// Each with its first tokens.
    places: Vec<(String, u32)>,
    transitions: Vec<Transition>,
}

/// Its arcs are the numbers of places, in order and each once, with their weights.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Transition {
    name: String,
    takes: Vec<(usize, u32)>,
    puts: Vec<(usize, u32)>,
}

impl PtNet {
    /// Reads PNML. What would make it another kind of net, such as colours or an inhibitor arc, is refused.
    pub fn from_pnml(text: &str) -> Result<Self, Error> {
        read::read(text)
    }

    /// Only a place with no bound is a violation. Of the options, only the limits on size count.
    pub fn verify(&self, options: &Options) -> Report {
        search::Search::new(self).run(options)
    }
}
