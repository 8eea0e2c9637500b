use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use chrono::DateTime;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::{Error, Location, Problem, Result};

/// One version of a file in an object store.
///
/// A local one is read on the thread that decodes it. Its bytes are then in that core's cache, and a
/// small read does not cost two hand-overs between threads.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    pub(crate) name: Arc<str>,
    pub(crate) meta: ObjectMeta,
    local: Option<(PathBuf, Stamp)>,
    /// Whether a local file is still the same when more has been written at its end.
    may_grow: bool,
}

/// What tells the versions of a local file apart: its inode, size and time of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp(u64, u64, Option<SystemTime>);

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self(inode, metadata.len(), metadata.modified().ok())
    }
}

impl Object {
    pub(crate) async fn open(store: Arc<dyn ObjectStore>, path: &Path, name: &str) -> Result<Self> {
        match store.head(path).await {
            Ok(meta) => Ok(Self { store, name: name.into(), meta, local: None, may_grow: false }),
            Err(object_store::Error::NotFound { .. }) => Err(Problem::Missing.in_file(name)),
            Err(error) => Err(Problem::from(error).in_file(name)),
        }
    }

    pub(crate) async fn open_at(location: &Location, name: &str) -> Result<Self> {
        let store = location.store().map_err(|problem| problem.in_file(name))?;
        if !location.is_local() {
            return Self::open(store, &location.path(), name).await;
        }
        let path = location.file_path().map_err(|problem| problem.in_file(name))?;
        let stamp @ Stamp(inode, size, modified) = match path.metadata() {
            Ok(metadata) if metadata.is_file() => metadata.into(),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Problem::from(error).in_file(name));
            }
            _ => return Err(Problem::Missing.in_file(name)),
        };
        let changed = DateTime::from(modified.unwrap_or(SystemTime::UNIX_EPOCH));
        let meta = ObjectMeta {
            location: location.path(),
            last_modified: changed,
            size,
            e_tag: Some(format!("{inode}-{size}-{}", changed.timestamp_micros())),
            version: None,
        };
        Ok(Self { store, name: name.into(), meta, local: Some((path, stamp)), may_grow: false })
    }

    /// Its first bytes, or as many as it had when it was opened. More may be written after those.
    pub(crate) fn growing(&self, size: Option<u64>) -> Self {
        let mut object = Self { may_grow: true, ..self.clone() };
        if let Some((_, Stamp(inode, ..))) = &self.local {
            (object.meta.size, object.meta.e_tag) =
                (size.unwrap_or(self.size()), Some(inode.to_string()));
        }
        object
    }

    pub(crate) fn size(&self) -> u64 {
        self.meta.size
    }

    pub(crate) fn is_local(&self) -> bool {
        self.local.is_some()
    }

    /// Reads the part of `range` that lies in the file, unless the file has changed.
    pub(crate) async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let range = range.start..range.end.min(self.size());
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        if let Some(mut file) = self.file()? {
            let (length, mut bytes) = (range.end - range.start, Vec::new());
            bytes.reserve_exact(length as usize);
            let read = (file.seek(SeekFrom::Start(range.start)))
                .and_then(|_| (&file).take(length).read_to_end(&mut bytes));
            self.check(&file)?;
            return read.map(|_| bytes.into()).map_err(|error| self.error(error.into()));
        }
        let options =
            GetOptions::new().with_if_match(self.meta.e_tag.clone()).with_range(Some(range));
        let bytes =
            async { self.store.get_opts(&self.meta.location, options).await?.bytes().await };
        bytes.await.map_err(|error| match error {
            object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. } => {
                self.error(Problem::Changed)
            }
            error => self.error(Problem::from(error)),
        })
    }

    /// Opens it, if it is local. What is read from it holds only if a later [`Self::check`] passes.
    pub(crate) fn file(&self) -> Result<Option<File>> {
        let opened = self.local.as_ref().map(|(path, _)| File::open(path)).transpose();
        opened.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.error(Problem::Changed),
            _ => self.error(error.into()),
        })
    }

    /// Fails if `file` is not the version that was opened.
    pub(crate) fn check(&self, file: &File) -> Result<()> {
        let now: Stamp = file.metadata().map_err(|error| self.error(error.into()))?.into();
        let is_same = self.local.as_ref().is_some_and(|(_, stamp)| {
            *stamp == now || self.may_grow && stamp.0 == now.0 && now.1 >= self.size()
        });
        if is_same { Ok(()) } else { Err(self.error(Problem::Changed)) }
    }

    pub(crate) fn error(&self, problem: Problem) -> Error {
        problem.in_file(&self.name)
    }
}
