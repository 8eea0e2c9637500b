//! The files of an index.
//!
//! ```text
//! index.json       the format, the model, and which pieces are on disk
//! events           the journal: every event, whole
//! pieces/0-65536/  a tantivy index of those events, and their facts
//! catalog          the times, types, correlations and ids of the first events
//! rejects.jsonl    what could not be stored, and why
//! sources          what is needed to read its logs again
//! profiles.json    saved filters
//! ```
//!
//! An event is durable once the journal is synced. Pieces and the catalog are only a cache of it: what
//! they do not cover, or cover wrongly, is made again from the journal.

mod facts;
mod journal;
mod manifest;
mod memory_segment;
mod piece;
mod rejects;
mod segment;
mod sources;
mod terms;

use std::fs::File;
use std::io::{self};
use std::path::Path;

use unbraid_common::durable;

pub(crate) use self::facts::{FILE as FACTS_FILE, Facts};
pub(crate) use self::journal::{Appender, FILE as JOURNAL_FILE, Frame, Frames, Journal, Span};
pub(crate) use self::manifest::{FORMAT_VERSION, Manifest};
pub(crate) use self::memory_segment::{MemorySegment, TermMap};
pub(crate) use self::piece::{PIECES_FOLDER, Piece, Text};
pub use self::rejects::REJECTS_FILE;
pub(crate) use self::rejects::Rejects;
pub(crate) use self::segment::Segment;
pub use self::sources::{Extent, FilteredLog, Header, HeadlessLog, OpenRow, Sources};
pub(crate) use self::terms::{TermField, key_prefix};
use crate::Result;
use crate::error::At;

/// Replaces a file of the index durably. The caller holds a lock.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    durable::replace(path, &path.with_extension("draft"), &[bytes]).at(path)
}

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(it) if matches!(it.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        bytes => bytes.map(Some).at(path),
    }
}

/// Opens a file that only grows, or only serves as a lock.
pub(crate) fn open_or_create(path: &Path) -> Result<File> {
    File::options().create(true).read(true).append(true).open(path).at(path)
}
