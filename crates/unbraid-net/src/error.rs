//! Why a run cannot go on.

use crate::{Time, format_time};

/// Why a run cannot go on. What is wrong with a net's source is a [`Diagnostic`](crate::Diagnostic).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Transitions keep firing while no time passes.
    #[error("the net does not come to rest at {}: after {limit} firings and tokens it still fires {}", format_time(*time), transitions.join(", "))]
    Livelock {
        /// When.
        time: Time,
        /// Those that fired last.
        transitions: Vec<String>,
        /// How much was allowed.
        limit: u64,
    },
    /// Waits keep following each other after the last event.
    #[error("the net does not come to rest after its last event: it keeps firing {}", transitions.join(", "))]
    Endless {
        /// Those that fired last.
        transitions: Vec<String>,
    },
    /// The rows of a table do not fit its declaration.
    #[error("in the table {table}, {why}")]
    Table {
        /// Its name.
        table: String,
        /// What is wrong.
        why: String,
    },
    /// A snapshot does not fit a net.
    #[error("it has tokens for {place}, which this net lacks or declares with other columns")]
    OtherNet {
        /// The name of the place.
        place: String,
    },
}
