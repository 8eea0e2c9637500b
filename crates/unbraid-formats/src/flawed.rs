//! Rows that are set aside, so that the rest of their file can be read.

/// A file with more flawed rows than this is refused at its next: it is the file that is wrong.
pub(crate) const MAX_FLAWED: usize = 100_000;

/// A row or a line that is no event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flawed {
    /// Where it starts, counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
    /// All of it.
    pub bytes: Vec<u8>,
}

impl Flawed {
    /// Without the line break at its end.
    pub fn new(line: u64, reason: impl ToString, bytes: &[u8]) -> Self {
        Self { line, reason: reason.to_string(), bytes: bytes.trim_ascii_end().to_vec() }
    }
}
