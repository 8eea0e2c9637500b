//! A result in an object store, which can rename nothing.
//!
//! Files are written under `_temporary` and copied into place. `_SUCCESS` is removed before the
//! first copy and written after the last, so a folder that has it holds one whole result.

use std::io::{self, Error};
use std::time::{Duration, SystemTime};

use object_store::{ObjectStoreExt, PutMode};
use unbraid_formats::{Location, Problem, RESULT_MANIFEST};

use super::manifest::{Manifest, SUCCESS, Sizes};
use super::tables::is_table_file;

pub(super) const TEMPORARY: &str = "_temporary";
/// A lock that is older than this was left by a run that died.
const LOCK_LIFETIME: Duration = Duration::from_secs(600);

/// Fails unless everything in `folder` was written by an earlier run. Returns the manifest of that, and the size of each file.
pub(super) async fn check_ours(folder: &Location) -> io::Result<(Option<Manifest>, Sizes)> {
    if folder.is_file().await.unwrap_or(false) {
        return Err(Error::other("it is a file, and a result is a folder"));
    }
    let mut files = folder.list().await.map_err(Error::other)?;
    files.retain(|name, _| name.split('/').next() != Some(TEMPORARY));
    let mut manifest = None;
    if files.contains_key(RESULT_MANIFEST) {
        manifest =
            Manifest::parse(&folder.join(RESULT_MANIFEST).read().await.map_err(Error::other)?)?;
    }
    // A commit that stopped halfway leaves files of two results, so only names are compared.
    let ours = |name: &&String| {
        manifest.is_some()
            && (is_table_file(name) || [SUCCESS, RESULT_MANIFEST].contains(&name.as_str()))
    };
    files.keys().find(|name| !ours(name)).map_or(Ok(()), |name| Err(Manifest::not_ours(name)))?;
    Ok((manifest, files.into_iter().map(|(name, meta)| (name, meta.size)).collect()))
}

/// Copies each file of `scratch` to its name in `folder`, in place of an earlier result.
pub(super) async fn publish(
    folder: &Location,
    scratch: &Location,
    files: &[(String, String)],
    manifest: Manifest,
) -> io::Result<()> {
    let lock = folder.join(TEMPORARY).join("lock");
    if !take_lock(&lock).await.map_err(Error::other)? {
        return Err(Error::other("another run is writing to it"));
    }
    let outcome = async {
        let (earlier, sizes) = check_ours(folder).await?;
        let keeps = manifest.keeps(earlier.as_ref())?;
        let earlier = sizes.into_iter().partition(|(name, _)| keeps(name));
        replace(folder, scratch, files, manifest, earlier).await.map_err(Error::other)
    };
    let outcome = outcome.await;
    let unlocked = async { Ok(lock.store()?.delete(&lock.path()).await?) };
    outcome.and(unlocked.await.map_err(|problem: Problem| Error::other(problem)))
}

async fn take_lock(lock: &Location) -> Result<bool, Problem> {
    let (store, path) = (lock.store()?, lock.path());
    let mode = match store.head(&path).await {
        Err(_) => PutMode::Create,
        Ok(held)
            if SystemTime::from(held.last_modified)
                .elapsed()
                .is_ok_and(|age| age > LOCK_LIFETIME) =>
        {
            PutMode::Update(object_store::UpdateVersion {
                e_tag: held.e_tag,
                version: held.version,
            })
        }
        Ok(_) => return Ok(false),
    };
    match store.put_opts(&path, uuid::Uuid::new_v4().to_string().into(), mode.into()).await {
        Ok(_) => Ok(true),
        Err(
            object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. },
        ) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

async fn replace(
    folder: &Location,
    scratch: &Location,
    files: &[(String, String)],
    manifest: Manifest,
    (kept, replaced): (Sizes, Sizes),
) -> Result<(), Problem> {
    let (store, written) = (folder.store()?, scratch.list().await?);
    let sizes = files
        .iter()
        .map(|(from, to)| Ok((to.clone(), written.get(from).ok_or(Problem::Missing)?.size)));
    let manifest = manifest
        .with_files(sizes.chain(kept.into_iter().map(Ok)).collect::<Result<Vec<_>, Problem>>()?)?;

    if replaced.iter().any(|(name, _)| name == SUCCESS) {
        store.delete(&folder.join(SUCCESS).path()).await?;
    }
    store.put(&folder.join(RESULT_MANIFEST).path(), manifest.into()).await?;
    for (name, _) in replaced.iter().filter(|(name, _)| is_table_file(name)) {
        store.delete(&folder.join(name).path()).await?;
    }
    for (from, to) in files {
        store.copy(&scratch.join(from).path(), &folder.join(to).path()).await?;
    }
    store.put(&folder.join(SUCCESS).path(), Vec::new().into()).await?;
    Ok(())
}
