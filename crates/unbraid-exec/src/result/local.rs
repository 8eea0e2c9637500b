//! A result on a file system, where a whole folder can take another's place in one step.

use std::collections::BTreeSet;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use unbraid_common::durable::{make_parents, sync};
use unbraid_common::swap::{Swap, new_path};
use unbraid_formats::RESULT_MANIFEST;

use super::manifest::{Manifest, SUCCESS, Sizes};
use super::tables::is_table_folder;

/// With the manifest of any earlier result.
pub(super) fn claim(path: &Path) -> Result<(Swap, Option<Manifest>)> {
    let swap = Swap::begin(real_path(path)?)?;
    let (earlier, _) = check_ours(swap.target())?;
    Ok((swap, earlier))
}

/// Moves each file of `scratch` to its name in the replacement, and puts that in place.
pub(super) fn publish(
    swap: &Swap,
    scratch: &Path,
    files: &[(String, String)],
    manifest: Manifest,
) -> Result<()> {
    let (draft, mut folders) = (swap.replacement(), BTreeSet::from([swap.replacement()]));
    let mut place = |name: &str| {
        let path = draft.join(name);
        let above = path.ancestors().skip(1).take_while(|folder| *folder != draft);
        folders.extend(above.map(Path::to_owned));
        make_parents(&path).map(|()| path)
    };
    std::fs::create_dir_all(&draft)?;
    let (earlier, mut sizes) = check_ours(swap.target())?;
    let keeps = manifest.keeps(earlier.as_ref())?;
    sizes.retain(|(name, _)| keeps(name));
    for (name, _) in &sizes {
        let (from, to) = (swap.target().join(name), place(name)?);
        // Some file systems have no links.
        std::fs::hard_link(&from, &to)
            .or_else(|_| std::fs::copy(&from, &to).and_then(|_| sync(&to)))?;
    }
    for (from, to) in files {
        let path = place(to)?;
        std::fs::rename(scratch.join(from), &path)?;
        sync(&path)?;
        sizes.push((to.clone(), path.metadata()?.len()));
    }
    for (name, text) in [(RESULT_MANIFEST, manifest.with_files(sizes)?), (SUCCESS, String::new())] {
        std::fs::write(draft.join(name), text)?;
        sync(&draft.join(name))?;
    }
    folders.iter().try_for_each(|folder| sync(folder))?;
    // The run may have been long, and someone may have saved a file there meanwhile.
    check_ours(swap.target())?;
    swap.commit()
}

/// Fails unless everything in `folder`, if it exists, was written by an earlier run. Returns the manifest of that, and
/// the size of each file.
fn check_ours(folder: &Path) -> Result<(Option<Manifest>, Sizes)> {
    let manifest =
        Manifest::parse(&std::fs::read(folder.join(RESULT_MANIFEST)).unwrap_or_default())?;
    let (mut prefixes, mut sizes) = (Vec::from_iter(folder.exists().then(String::new)), Vec::new());
    while let Some(prefix) = prefixes.pop() {
        for entry in folder.join(&prefix).read_dir()? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let metadata = entry.metadata()?;
            if metadata.is_dir()
                && manifest.is_some()
                && is_table_folder(&entry.file_name().to_string_lossy())
            {
                prefixes.push(name + "/");
            } else if metadata.is_file()
                && manifest.as_ref().is_some_and(|manifest| manifest.lists(&name, metadata.len()))
            {
                sizes.push((name, metadata.len()));
            } else {
                return Err(Manifest::not_ours(&name));
            }
        }
    }
    Ok((manifest, sizes))
}

/// The real path of a folder that can be replaced.
fn real_path(path: &Path) -> Result<PathBuf> {
    let Ok(real) = path.canonicalize() else { return new_path(path) };
    if !real.is_dir() {
        return Err(Error::other("it is a file, and a result is a folder"));
    }
    if std::env::current_dir().is_ok_and(|here| here.starts_with(&real)) || is_mount_point(&real)? {
        return Err(Error::other(
            "a result replaces its whole folder, which cannot be done to the current folder \
             or a mount point; name a new folder inside it",
        ));
    }
    Ok(real)
}

#[cfg(unix)]
fn is_mount_point(real: &Path) -> Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(real.metadata()?.dev() != real.join("..").metadata()?.dev())
}

#[cfg(not(unix))]
fn is_mount_point(_: &Path) -> Result<bool> {
    Ok(false)
}
