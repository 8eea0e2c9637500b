//! The catalog on disk, so that opening a large index need not correlate its events again.
//!
//! The file has the pages of all arrays, then a head with the rest, and last the place of that head.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::Result;
use crate::bits::WORD;
use crate::catalog::Catalog;
use crate::error::At;
use crate::id_map::IdMap;
use crate::paged::{PageFile, Place, Stored};
use crate::store::{Frame, Journal, Manifest};

pub(crate) const FILE: &str = "catalog";
/// It rises with any change to what is serialised. A file of another layout is made again.
const LAYOUT: u32 = 1;

/// What a catalog was made for. The bytes are the header of its last frame, with that frame's checksum.
type Origin = (u32, usize, String, u64, u64, Vec<u8>);

fn origin(manifest: &Manifest, journal: &Journal, last: Frame) -> Result<Origin> {
    let Manifest { created, revision, model, .. } = manifest;
    Ok((LAYOUT, WORD, created.clone(), *revision, model.fingerprint(), journal.header(last)?))
}

/// The catalog of the first events of an index, and the number of each by its id. `None` unless the file has those.
pub(crate) fn read(
    folder: &Path,
    manifest: &Manifest,
    journal: &Journal,
) -> Option<(Catalog, IdMap<u32>)> {
    let (mut file, mut end) = (File::open(folder.join(FILE)).ok()?, [[0; 8]; 3]);
    file.seek(SeekFrom::End(-24)).and_then(|_| file.read_exact(end.as_flattened_mut())).ok()?;
    let ([offset, bytes, checksum], file) = (end.map(u64::from_le_bytes), PageFile::new(file));
    let (made_for, last, head): (Origin, Frame, Place) =
        file.read(Place { offset, bytes, checksum })?;
    (made_for == origin(manifest, journal, last).ok()?).then_some(())?;
    let (mut catalog, mut ids): (Catalog, IdMap<u32>) = file.read(head)?;
    catalog.arrays().for_each(|array| array.attach(&file));
    ids.attach(&file);
    // A copy of the folder may have a later catalog than manifest.
    (catalog.len() <= manifest.pieces.last()?.next().first as usize).then_some((catalog, ids))
}

/// Both read their arrays from the new file afterwards. It takes the place of the old one unless that was damaged.
///
/// It is not synced, since its checksums show what a crash has lost.
pub(crate) fn write(
    folder: &Path,
    manifest: &Manifest,
    journal: &Journal,
    catalog: &mut Catalog,
    ids: &mut IdMap<u32>,
) -> Result<()> {
    let (path, draft) = (folder.join(FILE), folder.join(FILE).with_extension("draft"));
    let last = catalog.frame(catalog.len() as u32 - 1);
    let origin = origin(manifest, journal, last)?;
    let mut write = || {
        remove(&draft)?;
        let file = PageFile::new(File::create_new(&draft)?);
        catalog.arrays().try_for_each(|array| array.move_to(&file))?;
        ids.move_to(&file)?;
        let head = file.append(&(&*catalog, &*ids))?;
        let Place { offset, bytes, checksum } = file.append(&(&origin, last, head))?;
        file.lock().write_all([offset, bytes, checksum].map(u64::to_le_bytes).as_flattened())?;
        if ids.is_damaged() { remove(&path) } else { std::fs::rename(&draft, &path) }
    };
    write().and(remove(&draft)).at(&path)
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
