//! Zip files. An archive is read like a folder.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use zip::read::{Config, ZipFileEntry};
use zip::result::ZipResult;
use zip::unstable::read::ZipIterable;
use zip::{ZipArchive, ZipReadOptions};

use super::Unpacker;
use super::readers::spool;
use crate::omission::{HIDDEN, NOT_A_LOG, is_bookkeeping, is_named_like_a_log};
use crate::table_format::check_listing;
use crate::{Problem, Result, is_hidden};

type Member = (PathBuf, ZipFileEntry<'static>);

/// The files of an archive, by name. A `ZipArchive` would give only the last of those that share one.
fn members(file: impl Read + Seek) -> ZipResult<Vec<Member>> {
    let (mut zip, mut members) = (ZipIterable::try_new(file, Config::default())?, Vec::new());
    for entry in zip.files()? {
        let entry = entry?;
        if !entry.is_dir() {
            let path = PathBuf::from(&*entry.name()?);
            members.push((path, entry));
        }
    }
    members.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(members)
}

impl Unpacker<'_> {
    pub(super) fn archive(&mut self, input: &mut dyn Read, name: &str, depth: usize) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(name);
        let damaged = |error| failed(Problem::damaged("zip", error));
        let mut file = spool(input).map_err(|error| failed(error.into()))?;
        let members = members(&mut file).map_err(damaged)?;
        let claimed = members.iter().map(|(_, entry)| entry.size()).fold(0, u64::saturating_add);
        self.expansion.allow(claimed).map_err(failed)?;

        let has = |wanted| members.iter().any(|(path, _)| path == Path::new(wanted));
        if has("xl/workbook.xml") {
            return self.workbook(ZipArchive::new(file).map_err(damaged)?, name);
        } else if has("[Content_Types].xml") || has("META-INF/manifest.xml") {
            return Err(failed(Problem::Unsupported("an office document other than .xlsx")));
        }
        let listing: Vec<_> = members.iter().map(|(path, _)| path.clone()).collect();
        let logs = self.logs_among(members, name);
        if logs.is_empty() {
            return Err(failed(Problem::NoFiles));
        }
        let paths: Vec<_> = logs.iter().map(|(path, _)| path.as_path()).collect();
        check_listing(name, &listing.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &paths)?;

        let names = self.distinct_names(&paths, name);
        for ((_, entry), name) in logs.into_iter().zip(names) {
            let content = entry.with_reader(&mut file, ZipReadOptions::new());
            let content = content.map_err(|error| Problem::damaged("zip", error).in_file(&name))?;
            self.layer(&mut self.expansion.output("zip", content), &name, depth)?;
        }
        Ok(())
    }

    /// Those that a folder would give. If all have one name, that may be any.
    fn logs_among(&mut self, mut members: Vec<Member>, archive: &str) -> Vec<Member> {
        let mut leave_out = |path: &Path, why: &str| {
            self.stager.note(&format!("{archive}/{}", path.display()), why.to_owned());
        };
        members.retain(|(path, _)| !path.ancestors().any(is_bookkeeping));
        for (path, _) in members.extract_if(.., |(path, _)| path.ancestors().any(is_hidden)) {
            leave_out(&path, HIDDEN);
        }
        if members.windows(2).any(|pair| pair[0].0 != pair[1].0) {
            for (path, _) in members.extract_if(.., |(path, _)| !is_named_like_a_log(path)) {
                leave_out(&path, NOT_A_LOG);
            }
        }
        members
    }

    /// Of members with one path, the last has the plain name and the others are in `ARCHIVE#1` and so
    /// on. Each is then a source of its own, whose file name and partitions are unchanged.
    fn distinct_names(&mut self, paths: &[&Path], archive: &str) -> Vec<String> {
        let mut names = Vec::new();
        for copies in paths.chunk_by(|a, b| a == b) {
            let (path, count) = (copies[0].display(), copies.len());
            names.extend((1..count).map(|copy| format!("{archive}#{copy}/{path}")));
            names.push(format!("{archive}/{path}"));
            if count > 1 {
                let note = format!("the archive has {count} files of this name, and all are read");
                self.stager.note(&format!("{archive}/{path}"), note);
            }
        }
        names
    }

    fn workbook(&mut self, mut zip: ZipArchive<impl Read + Seek>, name: &str) -> Result<()> {
        let (mut members, mut merged) = (0..zip.len(), Finder::default());
        // The workbook's reader holds all its strings, and the sizes that a zip states may be lies.
        let mut measure = |index| {
            let content = zip.by_index(index).map_err(|error| Problem::damaged("zip", error))?;
            Ok(io::copy(&mut self.expansion.output("zip", content), &mut merged)?)
        };

        members
            .try_for_each(|index| measure(index).map(drop))
            .map_err(|problem: Problem| problem.in_file(name))?;
        self.sheets(zip.into_inner(), name, merged.is_found)
    }
}

/// Looks for the tag of merged cells in what is written to it. That saves other workbooks a pass over each sheet.
#[derive(Default)]
struct Finder {
    recent: Vec<u8>,
    is_found: bool,
}

impl Write for Finder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const TAG: &[u8] = b"mergeCell";
        self.recent.drain(..self.recent.len().saturating_sub(TAG.len()));
        self.recent.extend_from_slice(bytes);
        self.is_found |= memchr::memmem::find(&self.recent, TAG).is_some();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
