//! The record of what a result folder holds.

use std::collections::BTreeMap;
use std::io::{Error, ErrorKind, Result};
use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_formats::RESULT_MANIFEST;

use super::tables::INSTANCES_FOLDER;

/// The version of the folder's layout and schemas.
const FORMAT: u32 = 1;

/// The empty file by which Hadoop and Spark know that a folder is complete.
pub(super) const SUCCESS: &str = "_SUCCESS";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    events: u64,
    alpha: f64,
    beta: f64,
    /// The size of each file that was written, by its path in the folder.
    files: BTreeMap<String, u64>,
}

impl Manifest {
    /// Records the files that `folder` holds now, and marks it complete.
    pub(super) fn write(folder: &Path, events: u64, alpha: f64, beta: f64) -> Result<()> {
        std::fs::write(folder.join(SUCCESS), "")?;
        let files = contents(folder)?.into_iter().filter_map(|(name, size)| Some((name, size?)));
        let manifest = Self { format: FORMAT, events, alpha, beta, files: files.collect() };
        std::fs::write(
            folder.join(RESULT_MANIFEST),
            serde_json::to_string_pretty(&manifest)? + "\n",
        )
    }

    /// Fails unless everything in `folder`, if it exists, was written by an earlier run.
    pub(super) fn check_ours(folder: &Path) -> Result<()> {
        let contents = match contents(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            contents => contents?,
        };
        let text = std::fs::read(folder.join(RESULT_MANIFEST)).unwrap_or_default();
        let version = serde_json::from_slice::<serde_json::Value>(&text).unwrap_or_default();
        if version["format"].as_u64().is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(Error::other("it holds a result from a newer version of unbraid"));
        }
        let manifest = serde_json::from_slice::<Self>(&text).ok();
        let ours = |(name, size): &(&String, &Option<u64>)| {
            manifest.as_ref().is_some_and(|manifest| {
                *name == RESULT_MANIFEST
                    || (size.is_some() && manifest.files.get(*name) == size.as_ref())
            })
        };
        match contents.iter().find(|entry| !ours(entry)) {
            None => Ok(()),
            Some((name, _)) => Err(Error::other(format!(
                "it holds {name:?}, which unbraid did not write; \
                 a result replaces its whole folder, so name a new one"
            ))),
        }
    }
}

/// The entries of `folder` and of its instances, with the size of each that is a plain file.
pub(super) fn contents(folder: &Path) -> Result<BTreeMap<String, Option<u64>>> {
    let (mut contents, mut prefixes) = (BTreeMap::new(), vec![String::new()]);
    while let Some(prefix) = prefixes.pop() {
        for entry in folder.join(&prefix).read_dir()? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let metadata = entry.metadata()?;
            if metadata.is_dir() && name == INSTANCES_FOLDER {
                prefixes.push(name + "/");
            } else {
                contents.insert(name, metadata.is_file().then_some(metadata.len()));
            }
        }
    }
    Ok(contents)
}
