use arrow::datatypes::DataType;

use crate::MAX_RULES;

/// The result of a kernel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel could not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A threshold is not a ratio.
    #[error("must be a number from 0 to 1")]
    Threshold,
    /// The filter left more than [`MAX_RULES`] references.
    #[error("more than {MAX_RULES} reference rules would have to be verified")]
    TooManyRules,
    /// One task met more of something than its 32-bit ids can number.
    #[error("one partition holds more {0} than it can number")]
    Capacity(&'static str),
    /// A term of a rule attaches so many events to so many cases that this many copies do not suffice.
    #[error(
        "the rule attaches events to cases more than {0} times; leave out what most cases share"
    )]
    TooManyCopies(usize),
    /// An array is not a text column.
    #[error("expected dictionary-encoded text or a list of it, not {0}")]
    NotText(DataType),
    /// A block was not written by this version of its sender.
    #[error("a block is damaged")]
    DamagedBlock,
    /// What cannot be spilled takes at least so many bytes, which is more than its room.
    #[error(
        "one task needs more than {} MiB for distinct values, which the memory limit does not allow",
        .0 >> 20
    )]
    Memory(usize),
    /// What did not fit in memory could not be kept elsewhere.
    #[error(transparent)]
    Disk(#[from] std::io::Error),
    /// Its [`Cancellation`](crate::Cancellation) was set.
    #[error("the job was cancelled")]
    Cancelled,
    /// The graph partitioner failed.
    #[error("METIS could not partition the correlation graph: {0}")]
    Metis(String),
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::DamagedBlock
    }
}
