use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use object_store::ObjectStoreExt;
use object_store::buffered::BufWriter;
use object_store::memory::InMemory;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use unbraid_common::private;
use unbraid_formats::{Location, Problem, ReadOptions};

use super::SourceFile;
use super::files::Opened;
use crate::Result;
use crate::scratch::Scratch;

/// By default, staged files stay in memory until they reach this size together.
const MEMORY_BYTES: usize = 64 << 20;
const CHUNK_BYTES: u64 = 4 << 20;

/// Where a log is staged if it cannot be read twice in splits: a stream, a query, or a file in any
/// format but plain Parquet and delimited text. What exceeds a memory limit goes there too.
///
/// Clones share one folder, which is made when it is first needed. Only its owner can read a local
/// one. That goes with the last clone, and each log holds one. On S3, call [`clean_up`](Self::clean_up).
#[derive(Clone, Debug)]
pub struct WorkDir(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    place: Place,
    memory_used: AtomicUsize,
    caches: AtomicBool,
    folder: Mutex<Folder>,
    /// The one that it is inside, which must go after it.
    _parent: Option<WorkDir>,
}

#[derive(Clone, Debug)]
enum Place {
    /// Up to so many bytes, and then the temporary folder.
    Memory(usize),
    Temporary,
    In(Location),
}

#[derive(Debug)]
enum Folder {
    Unmade,
    Made(Location),
    /// A write that was under way may make it again, so a local one is also removed on drop.
    Removed(Option<Location>),
}

/// Memory up to 64 MiB, and beyond that the system's temporary folder.
impl Default for WorkDir {
    fn default() -> Self {
        Self::new(Place::Memory(MEMORY_BYTES))
    }
}

impl WorkDir {
    /// Memory, however much is staged.
    pub fn in_memory() -> Self {
        Self::new(Place::Memory(isize::MAX as usize))
    }

    /// The system's temporary folder, which executors on this machine see.
    pub fn temporary() -> Self {
        Self::new(Place::Temporary)
    }

    /// A folder of its own inside `parent`, which is a local path or an S3 URL.
    pub fn inside(parent: impl AsRef<Path>) -> Result<Self> {
        let parent =
            Location::parse(parent.as_ref()).map_err(|error| error.in_file("the work folder"))?;
        Ok(Self::new(Place::In(parent)))
    }

    fn new(place: Place) -> Self {
        Self::within(place, None)
    }

    fn within(place: Place, parent: Option<Self>) -> Self {
        let (memory_used, folder) = (AtomicUsize::new(0), Mutex::new(Folder::Unmade));
        Self(Arc::new(Shared { place, memory_used, caches: false.into(), folder, _parent: parent }))
    }

    /// From now on, a log that is opened with it has [its cache](super::Log::caching) from its first sample on.
    #[doc(hidden)]
    pub fn cache_columns(&self) {
        self.0.caches.store(true, Ordering::Relaxed);
    }

    pub(super) fn caches_columns(&self) -> bool {
        self.0.caches.load(Ordering::Relaxed)
    }

    /// Removes what has been staged, and stops what is being staged.
    pub async fn clean_up(&self) -> Result<()> {
        let made = {
            let mut state = self.state();
            let made = match &*state {
                Folder::Unmade => None,
                Folder::Made(folder) => Some(folder.clone()),
                Folder::Removed(_) => return Ok(()),
            };
            *state = Folder::Removed(made.clone());
            made
        };
        let Some(folder) = made else { return Ok(()) };
        Ok(folder.remove_all().await.map_err(|problem| problem.in_file(&folder))?)
    }

    /// Another in the same place, which can be cleaned up alone. Cleaning this one up removes it too.
    #[doc(hidden)]
    pub fn child(&self) -> Result<Self> {
        let place = match self.0.place {
            Place::In(_) => {
                Place::In(self.folder().map_err(|error| error.in_file("the work folder"))?)
            }
            _ => self.0.place.clone(),
        };
        Ok(Self::within(place, Some(self.clone())))
    }

    /// A new folder in it for tasks to write to.
    #[doc(hidden)]
    pub fn scratch(&self) -> Result<Scratch, Problem> {
        Ok(Scratch(self.folder()?.join(&uuid::Uuid::new_v4().to_string())))
    }

    /// Its folder, if the user named one on this machine.
    #[doc(hidden)]
    pub fn local_folder(&self) -> Result<Option<PathBuf>> {
        if !matches!(&self.0.place, Place::In(parent) if parent.is_local()) {
            return Ok(None);
        }
        Ok(Some(
            self.folder().map_err(|error| error.in_file("the work folder"))?.to_string().into(),
        ))
    }

    /// Its folder, for DataFusion's own spills. One on S3 cannot take them.
    #[doc(hidden)]
    pub fn spill_folder(&self) -> Result<Option<PathBuf>> {
        let folder = self.folder().map_err(|problem| problem.in_file("the work folder"))?;
        Ok(folder.is_local().then(|| folder.to_string().into()))
    }

    /// Whether the user named it, and so vouches that executors see it.
    #[doc(hidden)]
    pub fn is_named(&self) -> bool {
        matches!(self.0.place, Place::In(_))
    }

    fn state(&self) -> MutexGuard<'_, Folder> {
        self.0.folder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn folder(&self) -> Result<Location, Problem> {
        let mut state = self.state();
        let folder = match (&*state, &self.0.place) {
            (Folder::Made(folder), _) => folder.clone(),
            (Folder::Removed(_), _) => {
                return Err(std::io::Error::other("it has been removed").into());
            }
            (_, Place::In(parent)) => {
                let folder = parent.join(&format!("unbraid-{}", uuid::Uuid::new_v4()));
                if folder.is_local() {
                    private::make_folder(Path::new(&folder.to_string())).map_err(|error| {
                        std::io::Error::new(error.kind(), format!("{parent}: {error}"))
                    })?;
                }
                folder
            }
            _ => Location::parse(
                &private::temporary_folder(&std::env::temp_dir(), "unbraid-")?.keep(),
            )?,
        };
        *state = Folder::Made(folder.clone());
        Ok(folder)
    }

    /// Stores `content`, and opens it as a file that the user calls `name`. It blocks.
    pub(super) fn stage(
        &self,
        name: &str,
        mut content: impl Read,
        options: &ReadOptions,
        runtime: &Handle,
    ) -> unbraid_formats::Result<Opened> {
        let mut read = |most: u64| {
            let mut bytes = Vec::new();
            let outcome = content.by_ref().take(most).read_to_end(&mut bytes);
            outcome.map(|_| bytes).map_err(|error| Problem::from(error).in_file(name))
        };
        let used = &self.0.memory_used;
        let room = match self.0.place {
            Place::Memory(most) => most.saturating_sub(used.load(Ordering::Relaxed)),
            _ => 0,
        };
        let mut chunk = read(room as u64 + 1)?;
        let failed = |problem: Problem| Problem::Staging(Box::new(problem)).in_file(name);
        if chunk.len() <= room {
            used.fetch_add(chunk.len(), Ordering::Relaxed);
            let (store, path) = (Arc::new(InMemory::new()), "staged".into());
            runtime
                .block_on(store.put(&path, chunk.into()))
                .map_err(|error| failed(error.into()))?;
            return runtime.block_on(SourceFile::in_memory(store, &path, name, options));
        }

        let file = self.folder().map_err(failed)?.join(&uuid::Uuid::new_v4().to_string());
        let mut writer = BufWriter::new(file.store().map_err(failed)?, file.path());
        let copy = || {
            while !chunk.is_empty() {
                self.folder().map_err(failed)?;
                runtime.block_on(writer.put(chunk.into())).map_err(|error| failed(error.into()))?;
                chunk = read(CHUNK_BYTES)?;
            }
            self.folder().map_err(failed)
        };
        if let Err(error) = copy() {
            // The first error is the one that matters.
            let _ = runtime.block_on(writer.abort());
            return Err(error);
        }
        runtime.block_on(writer.shutdown()).map_err(|error| failed(error.into()))?;
        runtime.block_on(SourceFile::staged(file, name, options))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Ok(Folder::Made(folder) | Folder::Removed(Some(folder))) = self.folder.get_mut()
            && folder.is_local()
        {
            // There is no one left to tell.
            let _ = std::fs::remove_dir_all(folder.to_string());
        }
    }
}
