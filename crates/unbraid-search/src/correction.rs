//! Puts other events in the place of stored ones, which keep their numbers.
//!
//! A new journal and the pieces that differ are first written to a folder of their own. The manifest
//! then stops listing those pieces, the files are moved into place, and the manifest lists them again.
//! As pieces are only a cache, a crash at any step leaves either all the old events or all the new.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use unbraid_common::durable;

use crate::error::At;
use crate::store::{FACTS_FILE, Facts, Frames, JOURNAL_FILE, Journal, Manifest, Piece, Span};
use crate::{Event, Index, Result};

pub(crate) const DRAFT_FOLDER: &str = "correction";

/// Events that are to replace stored ones. They wait on the disk, in a file with no name.
#[derive(Debug)]
pub struct Corrections {
    folder: PathBuf,
    file: File,
    /// For the number of each event, where the file has its replacement, and the length of that.
    places: BTreeMap<u32, (u64, u32)>,
}

impl Corrections {
    /// None yet, for the events of `index`.
    pub fn new(index: &Index) -> Result<Self> {
        let folder = index.folder().to_owned();
        Ok(Self {
            file: tempfile::tempfile_in(&folder).at(&folder)?,
            folder,
            places: BTreeMap::new(),
        })
    }

    /// Notes that `event` is to replace the one with this number.
    pub fn push(&mut self, number: u32, event: &Event) -> Result<()> {
        let bytes = postcard::to_allocvec(event).map_err(io::Error::other).at(&self.folder)?;
        let offset = self.file.seek(SeekFrom::End(0)).at(&self.folder)?;
        self.places.insert(number, (offset, bytes.len() as u32));
        self.file.write_all(&bytes).at(&self.folder)
    }

    fn read(&self, (offset, length): (u64, u32)) -> io::Result<Event> {
        let (mut file, mut bytes) = (&self.file, vec![0; length as usize]);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }

    fn touch(&self, span: Span) -> bool {
        self.places.range(span.first..span.next().first).next().is_some()
    }

    /// Rewrites the index, whose pieces cover all of its journal. Returns the new manifest.
    pub(crate) fn apply(&self, journal: &Journal, manifest: Manifest) -> Result<Manifest> {
        let (folder, memory_segment) = (&self.folder, self.folder.join(DRAFT_FOLDER));
        fs::create_dir_all(&memory_segment).at(&memory_segment)?;
        let kept = manifest.pieces.iter().take_while(|&&span| !self.touch(span)).count();
        let spans = self.write_memory_segment(journal, &manifest, kept, &memory_segment)?;

        let (pieces, revision) = (spans[..kept].to_vec(), manifest.revision + 1);
        let between = Manifest { pieces, revision, ..manifest };
        between.write(folder)?;
        rename(&memory_segment.join(JOURNAL_FILE), &folder.join(JOURNAL_FILE))?;
        for &span in &spans[kept..] {
            let (from, to) = (Piece::folder(&memory_segment, span), Piece::folder(folder, span));
            if self.touch(span) {
                fs::remove_dir_all(&to).at(&to)?;
                rename(&from, &to)?;
            } else {
                rename(&from.join(FACTS_FILE), &to.join(FACTS_FILE))?;
            }
        }
        let manifest = Manifest { pieces: spans, revision: revision + 1, ..between };
        manifest.write(folder)?;
        fs::remove_dir_all(&memory_segment).at(&memory_segment)?;
        Ok(manifest)
    }

    /// Writes the new journal, and what differs in all pieces but the first `kept`. Returns the spans of all.
    fn write_memory_segment(
        &self,
        journal: &Journal,
        manifest: &Manifest,
        kept: usize,
        memory_segment: &Path,
    ) -> Result<Vec<Span>> {
        let (model, path) = (&manifest.model, memory_segment.join(JOURNAL_FILE));
        let (mut file, mut spans) = (File::create(&path).at(&path)?, Vec::<Span>::new());
        for (at, &old) in manifest.pieces.iter().enumerate() {
            let before = spans.last().copied().unwrap_or_default();
            let place = Piece::folder(memory_segment, old);
            if self.touch(old) {
                let (_, mut events) = journal.span(old)?;
                for (number, &waiting) in self.places.range(old.first..old.next().first) {
                    events[(number - old.first) as usize] = self.read(waiting).at(&self.folder)?;
                }
                let frames = Frames::encode(&events, before).at(&path)?;
                file.write_all(&frames.bytes).at(&path)?;
                spans.push(Span::over(frames.frames.iter().copied()));
                Piece::write(&events, old, memory_segment)?;
                Facts::new(model, frames.frames, &events).write(&place, model)?;
                continue;
            }
            file.write_all(&journal.read(old.offset, old.bytes)?).at(&path)?;
            let offset = before.next().offset;
            spans.push(Span { offset, ..old });
            if at >= kept {
                let mut facts = Facts::of_piece(&self.folder, model, journal, old)?;
                for frame in &mut facts.frames {
                    frame.offset = frame.offset - old.offset + offset;
                }
                fs::create_dir_all(&place).at(&place)?;
                facts.write(&place, model)?;
            }
        }
        file.sync_all().at(&path)?;
        Ok(spans)
    }
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).and_then(|()| durable::sync_parent(to)).at(to)
}
