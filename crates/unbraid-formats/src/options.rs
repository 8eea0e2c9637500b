//! What a user can say about how files are read.

use crate::TextFormat;

/// Overrides for what is otherwise guessed.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The byte between cells. It must be ASCII, and neither a double quote nor a line break.
    pub separator: Option<u8>,
    /// The line that names the columns, counted from 1, or 0 for none. Lines above it are skipped.
    pub header_line: Option<u64>,
    /// The format of a file that is text.
    pub format: Option<TextFormat>,
    /// The encoding of text that has no byte order mark, by one of its names on the web.
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The key of the list of events in a JSON document. Dots join the keys of nested objects.
    pub records: Option<String>,
    /// Reads for an index: a flawed row is set aside and fails nothing, a JSON event keeps its text
    /// in [`ORIGINAL_COLUMN`](crate::ORIGINAL_COLUMN), and a file that is named twice is read once.
    pub keeps_everything: bool,
    /// Whether this is a [`Chunk`](crate::Chunk) of JSON Lines, so that one line is not a whole document.
    pub(crate) is_part: bool,
}
