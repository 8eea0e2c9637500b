use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::error::DataFusionError;
use object_store::local::LocalFileSystem;

use super::manifest::{Manifest, contents};
use super::swap::{Swap, sync};
use super::tables::{self, INSTANCES_FOLDER, RULES_FILE};
use crate::{Error, Findings, Result};

/// A folder that is about to receive a result: `rules.parquet`, and the instances as Parquet
/// files under `instances/`.
///
/// The result is built beside the folder and takes its place in one step, so the folder always
/// holds one whole result or none. Dropping this removes an unfinished one.
#[derive(Debug)]
pub struct ResultFolder {
    given: PathBuf,
    swap: Swap,
}

impl ResultFolder {
    /// Claims `path`, which must be new, empty, or an earlier result and nothing else. It fails
    /// while another `ResultFolder`, in any process, has the same path.
    pub fn claim(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref().to_owned();
        let claim = || {
            let swap = Swap::begin(real_path(&given)?)?;
            Manifest::check_ours(swap.target())?;
            Ok(swap)
        };
        match claim() {
            Ok(swap) => Ok(Self { given, swap }),
            Err(cause) => Err(Error::Write { folder: given, cause }),
        }
    }

    /// Empties the place where the result is built, and returns it.
    pub(crate) fn begin(&mut self) -> Result<object_store::path::Path> {
        self.swap.restart().map_err(|cause| self.error(cause))?;
        let path = object_store::path::Path::from_absolute_path(self.swap.replacement());
        path.map_err(|cause| self.error(io::Error::other(cause)))
    }

    /// Completes the result at `draft`, whose instances are written, and puts it in place.
    pub(crate) async fn commit(
        &self,
        draft: &object_store::path::Path,
        findings: &Findings,
    ) -> Result<()> {
        let store = Arc::new(LocalFileSystem::new());
        let write = async {
            if findings.rules.is_empty() {
                let (file, none) = (tables::instance_file(draft, 0), Vec::new());
                tables::write_instances(store.clone(), file, tables::instance_batches(none))
                    .await?;
            }
            let (file, rules) = (draft.clone().join(RULES_FILE), findings.rules_batch()?);
            tables::write_parquet(store, file, rules.schema(), [Ok(rules)].into_iter()).await?;
            Ok(())
        };
        write.await.map_err(|error| self.blame(error))?;
        self.swap_in(findings).map_err(|cause| self.error(cause))
    }

    fn swap_in(&self, findings: &Findings) -> io::Result<()> {
        let draft = self.swap.replacement();
        Manifest::write(&draft, findings.events, findings.alpha, findings.beta)?;
        contents(&draft)?.keys().try_for_each(|name| sync(&draft.join(name)))?;
        sync(&draft.join(INSTANCES_FOLDER))?;
        sync(&draft)?;
        // The run may have been long, and someone may have saved a file there meanwhile.
        Manifest::check_ours(self.swap.target())?;
        self.swap.commit()
    }

    /// Names this folder in an error that came from writing. A job reads through our own source,
    /// so in a job only the writer gives errors of Parquet's.
    pub(crate) fn blame(&self, error: Error) -> Error {
        let Error::DataFusion(cause) = &error else { return error };
        let DataFusionError::ParquetError(cause) = cause.find_root() else { return error };
        let causes =
            std::iter::successors(Some(cause.as_ref() as &dyn std::error::Error), |it| it.source());
        self.error(io::Error::other(causes.last().map(ToString::to_string).unwrap_or_default()))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Write { folder: self.given.clone(), cause }
    }
}

/// The real path of a folder that can be replaced, with the folders above it created.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let Ok(real) = path.canonicalize() else {
        if path.is_symlink() {
            return Err(io::Error::other("it is a link to nothing"));
        }
        let path = std::path::absolute(path)?;
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
        std::fs::create_dir_all(parent)?;
        return Ok(parent.canonicalize()?.join(name));
    };
    if !real.is_dir() {
        return Err(io::Error::other("it is a file, and a result is a folder"));
    }
    if std::env::current_dir().is_ok_and(|here| here.starts_with(&real)) || is_mount_point(&real)? {
        return Err(io::Error::other(
            "a result replaces its whole folder, which cannot be done to the current folder \
             or a mount point; name a new folder inside it",
        ));
    }
    Ok(real)
}

#[cfg(unix)]
fn is_mount_point(real: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(real.metadata()?.dev() != real.join("..").metadata()?.dev())
}

#[cfg(not(unix))]
fn is_mount_point(_: &Path) -> io::Result<bool> {
    Ok(false)
}
