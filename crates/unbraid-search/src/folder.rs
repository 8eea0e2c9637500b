//! What a writer does to a folder before it writes.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;

use foldhash::HashSet;

use crate::correction::DRAFT_FOLDER;
use crate::error::At;
use crate::id_map::IdMap;
use crate::state::State;
use crate::store::{self, Facts, Manifest, PIECES_FOLDER, Piece};
use crate::{Error, Result, catalog_file};

const LOCK_FILE: &str = "writer.lock";

/// Whether `folder` is still to be made an index. It fails if something else is there.
pub(crate) fn is_new(folder: &Path) -> Result<bool> {
    match Manifest::read(folder) {
        Err(Error::NoIndex(_)) if !folder.exists() => Ok(true),
        Err(Error::NoIndex(_)) => {
            for entry in std::fs::read_dir(folder).at(folder)? {
                let entry = entry.at(folder)?;
                let name = entry.file_name().to_string_lossy().into_owned();
                // A crash may have left these while it made the index.
                let is_ours = [LOCK_FILE, "index.draft", "lost+found"].contains(&&*name)
                    || name == "events" && entry.metadata().at(folder)?.len() == 0;
                if !is_ours && !name.starts_with('.') {
                    return Err(Error::Occupied(folder.to_owned()));
                }
            }
            Ok(true)
        }
        manifest => manifest.map(|_| false),
    }
}

/// The system releases the lock when its process ends, however that happens.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK_FILE);
    let mut file = store::open_or_create(&path)?;
    match file.try_lock() {
        Ok(()) => {
            file.set_len(0).and_then(|()| write!(file, "{}", std::process::id())).at(&path)?;
            Ok(file)
        }
        Err(TryLockError::Error(cause)) => Err(cause).at(&path),
        Err(TryLockError::WouldBlock) => {
            let mut text = String::new();
            let id = file.read_to_string(&mut text).ok().and_then(|_| text.parse::<u32>().ok());
            let holder = id.map_or("another process".to_owned(), |id| format!("process {id}"));
            Err(Error::Locked { folder: folder.to_owned(), holder })
        }
    }
}

/// Writes the pieces that could not be read again, removes what is of no use, and returns
/// the number of each event by its id.
pub(crate) fn repair(folder: &Path, state: &State) -> Result<IdMap<u32>> {
    let Manifest { model, pieces: listed, .. } = &state.manifest;
    let wanted: HashSet<_> = listed.iter().map(|&span| Piece::folder(folder, span)).collect();
    for entry in std::fs::read_dir(folder.join(PIECES_FOLDER)).into_iter().flatten().flatten() {
        if !wanted.contains(&entry.path()) && entry.path().is_dir() {
            std::fs::remove_dir_all(entry.path()).at(&entry.path())?;
        }
    }
    let memory_segment = folder.join(DRAFT_FOLDER);
    if memory_segment.exists() {
        std::fs::remove_dir_all(&memory_segment).at(&memory_segment)?;
    }
    let (mut ids, catalog) = (state.stored_ids.clone(), folder.join(catalog_file::FILE));
    if ids.stored() == 0 {
        catalog_file::remove(&catalog).at(&catalog)?;
    }
    for (at, piece) in state.pieces.iter().enumerate() {
        let (place, is_listed) = (Piece::folder(folder, piece.span), at < listed.len());
        if is_listed && piece.is_memory_segment() && Piece::open(folder, piece.span).is_none() {
            Piece::write(&state.journal.span(piece.span)?.1, piece.span, folder)?;
        }
        if piece.span.next().first as usize <= ids.stored() && !piece.is_memory_segment() {
            continue;
        }
        let facts = match Facts::read(&place, model) {
            Some(facts) => facts,
            None => {
                let facts = Facts::of_span(model, &state.journal, piece.span)?;
                if is_listed {
                    facts.write(&place, model)?;
                }
                facts
            }
        };
        let known = ids.stored().saturating_sub(piece.span.first as usize);
        let numbered = facts.events.iter().zip(piece.span.first..).skip(known);
        numbered.for_each(|(fact, number)| ids.insert(fact.id, number));
    }
    Ok(ids)
}
