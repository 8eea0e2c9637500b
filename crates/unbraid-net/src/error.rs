//! Why a run cannot go on.

use crate::{Time, format_time};

/// Why a run or an analysis cannot go on. What is wrong with a net's source is a [`Diagnostic`](crate::Diagnostic).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Transitions keep firing while no time passes.
    #[error(
        "the net does not come to rest at {}: after {limit} firings and tokens it still fires {}",
        format_time(*time),
        transitions.join(", ")
    )]
    #[non_exhaustive]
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
    #[non_exhaustive]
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
    /// Producers and the net answer each other while no time passes.
    #[error(
        "the simulation does not get past {}: {producer} keeps firing; give it a delay with AFTER",
        format_time(*time)
    )]
    #[non_exhaustive]
    Feedback {
        /// When.
        time: Time,
        /// The one that fired last.
        producer: String,
    },
    /// Tokens pile up in a simulation.
    #[error("at {} the simulation holds over {limit} tokens, most of them in {holder}", format_time(*time))]
    #[non_exhaustive]
    Overflow {
        /// When.
        time: Time,
        /// The place or the agent that has the most.
        holder: String,
        /// How many are allowed.
        limit: u64,
    },
    /// The log of a simulation cannot be written.
    #[error("cannot write the log: {why}")]
    #[non_exhaustive]
    Log {
        /// Of the cause.
        kind: std::io::ErrorKind,
        /// Its text.
        why: String,
    },
    /// A file is no place/transition net.
    #[error("line {line}: {why}")]
    #[non_exhaustive]
    Pnml {
        /// From 1.
        line: usize,
        /// What is wrong there.
        why: String,
    },
    /// What was asked does not fit the net.
    #[error("{0}")]
    Request(String),
    /// A snapshot does not fit a net.
    #[error("it has tokens for {place}, which this net lacks or declares with other columns")]
    #[non_exhaustive]
    OtherNet {
        /// The name of the place.
        place: String,
    },
}
