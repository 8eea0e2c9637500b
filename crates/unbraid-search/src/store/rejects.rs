//! `rejects.jsonl`.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use unbraid_common::Reject;

use crate::error::At;
use crate::{EventId, Result};

/// The file in an index that lists what could not be stored.
pub const REJECTS_FILE: &str = "rejects.jsonl";

/// Lists each reject once, however often it comes.
#[derive(Debug)]
pub(crate) struct Rejects {
    path: PathBuf,
    file: File,
    listed: HashSet<EventId>,
    /// Whether a crash left half a line.
    is_torn: bool,
}

impl Rejects {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(REJECTS_FILE);
        let file = super::open_or_create(&path)?;
        unbraid_common::durable::sync_parent(&path).at(&path)?;
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        let (mut listed, mut is_torn) = (HashSet::default(), false);
        while reader.read_until(b'\n', &mut line).at(&path)? > 0 {
            is_torn = !line.ends_with(b"\n");
            listed.insert(EventId::of(&[line.trim_ascii_end()]));
            line.clear();
        }
        Ok(Self { path, file, listed, is_torn })
    }

    /// Returns once they are durable.
    pub(crate) fn add(&mut self, rejects: &[Reject]) -> Result<()> {
        let mut text = String::from(if std::mem::take(&mut self.is_torn) { "\n" } else { "" });
        for line in rejects.iter().map(Reject::to_line) {
            if self.listed.insert(EventId::of(&[line.as_bytes()])) {
                text.extend([&line, "\n"]);
            }
        }
        self.file.write_all(text.as_bytes()).and_then(|()| self.file.sync_data()).at(&self.path)
    }
}
