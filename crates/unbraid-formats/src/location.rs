//! Where a file or a folder is: on this machine's file system, or in an S3 bucket.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use crate::{Problem, bucket_store};

/// A path that means the same to every process that shares the storage. It holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    bucket: Option<String>,
    /// A valid object store path.
    path: String,
}

impl Location {
    /// Parses an `s3://` or `s3a://` URL, whose path is taken literally, or else a local path.
    pub fn parse(text: &std::path::Path) -> Result<Self, Problem> {
        let (bucket, path) = match split_url(text)? {
            Some((bucket, path)) => (Some(bucket.to_owned()), Path::parse(path).ok()),
            None => {
                let path = Path::from_absolute_path(resolved(&std::path::absolute(text)?)).ok();
                let files = LocalFileSystem::new();
                (None, path.filter(|path| path.is_root() || files.path_to_filesystem(path).is_ok()))
            }
        };
        Ok(Self { bucket, path: path.ok_or(Problem::BadName)?.into() })
    }

    /// Whether this is on the file system.
    pub fn is_local(&self) -> bool {
        self.bucket.is_none()
    }

    /// The location of `relative`, which must be a valid object store path, in this folder.
    pub fn join(&self, relative: &str) -> Self {
        let path = if self.path.is_empty() {
            relative.to_owned()
        } else {
            format!("{}/{relative}", self.path)
        };
        Self { bucket: self.bucket.clone(), path }
    }

    /// The folder that this is in.
    pub fn parent(&self) -> Self {
        let path = self.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        Self { bucket: self.bucket.clone(), path: path.to_owned() }
    }

    /// The path in [`Self::store`].
    pub fn path(&self) -> Path {
        Path::parse(&self.path).unwrap_or_else(|_| Path::from(self.path.as_str()))
    }

    /// Its URL as a folder.
    pub fn folder_url(&self) -> Result<url::Url, Problem> {
        let root =
            self.bucket.as_ref().map_or("file:///".to_owned(), |name| format!("s3://{name}/"));
        let mut url = url::Url::parse(&root).map_err(|_| Problem::Url)?;
        let parts = self.path.split('/').filter(|part| !part.is_empty());
        url.path_segments_mut().map_err(|()| Problem::Url)?.pop_if_empty().extend(parts).push("");
        Ok(url)
    }

    /// The file at a URL, if that is in the same store.
    pub fn beside(&self, url: &url::Url) -> Option<Self> {
        let bucket = url.host_str().filter(|_| S3_SCHEMES.contains(&url.scheme()));
        let is_same =
            bucket == self.bucket.as_deref() && (bucket.is_some() || url.scheme() == "file");
        let path = Path::from_url_path(url.path()).ok().filter(|_| is_same)?;
        Some(Self { bucket: self.bucket.clone(), path: path.into() })
    }

    /// The path of a local one.
    pub(crate) fn file_path(&self) -> Result<std::path::PathBuf, Problem> {
        Ok(LocalFileSystem::new().path_to_filesystem(&self.path())?)
    }

    /// The store, with the credentials of this process.
    pub fn store(&self) -> Result<Arc<dyn ObjectStore>, Problem> {
        self.bucket
            .as_deref()
            .map_or_else(|| Ok(Arc::new(LocalFileSystem::new()) as _), bucket_store)
    }

    /// Whether a file has exactly this name. On S3 a folder may have it too.
    pub async fn is_file(&self) -> Result<bool, Problem> {
        if self.path.is_empty() {
            return Ok(false);
        }
        match self.store()?.head(&self.path()).await {
            // Some servers answer for a folder as for an empty object.
            Ok(meta) => Ok(meta.size > 0),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// The whole file.
    pub async fn read(&self) -> Result<bytes::Bytes, Problem> {
        // The store would allocate it on another thread, which keeps the memory when this one frees it.
        if self.is_local() {
            return Ok(std::fs::read(self.file_path()?)?.into());
        }
        Ok(self.store()?.get(&self.path()).await?.bytes().await?)
    }

    /// The whole of a file that is no longer needed. A local one is removed, so that its copy can have its room.
    pub(crate) async fn take(&self) -> Result<bytes::Bytes, Problem> {
        let bytes = self.read().await?;
        if self.is_local() {
            std::fs::remove_file(self.file_path()?)?;
        }
        Ok(bytes)
    }

    /// Writes the whole file, which appears in one step.
    pub async fn write(&self, bytes: Vec<u8>) -> Result<(), Problem> {
        Ok(self.store()?.put(&self.path(), bytes.into()).await.map(drop)?)
    }

    /// The objects below this folder, by their path in it.
    pub async fn list(&self) -> Result<BTreeMap<String, ObjectMeta>, Problem> {
        let objects: Vec<_> = self.store()?.list(Some(&self.path())).try_collect().await?;
        let relative = |meta: ObjectMeta| {
            let name = meta.location.as_ref().strip_prefix(&self.path)?.trim_start_matches('/');
            (!name.is_empty()).then(|| name.to_owned()).map(|name| (name, meta.clone()))
        };
        Ok(objects.into_iter().filter_map(relative).collect())
    }

    /// Removes this folder, if it exists, with all that is in it.
    pub async fn remove_all(&self) -> Result<(), Problem> {
        if self.is_local() {
            return match std::fs::remove_dir_all(self.file_path()?) {
                Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => {
                    Err(error.into())
                }
                _ => Ok(()),
            };
        }
        let paths = self.list().await?.into_values().map(|meta| Ok(meta.location));
        let removed = self.store()?.delete_stream(futures::stream::iter(paths).boxed());
        Ok(removed.try_for_each(async |_| Ok(())).await?)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bucket {
            Some(bucket) => write!(f, "s3://{bucket}/{}", self.path),
            None => write!(f, "/{}", self.path),
        }
    }
}

/// An absolute path, with links and `..` resolved as far as it exists.
fn resolved(path: &std::path::Path) -> std::path::PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolved(folder).join(name),
        None => path.to_owned(),
    })
}

/// The schemes of URLs on S3. The second is Hadoop's.
pub const S3_SCHEMES: [&str; 2] = ["s3", "s3a"];

/// The bucket and the path of a URL, or `None` for a local path.
pub(crate) fn split_url(text: &std::path::Path) -> Result<Option<(&str, &str)>, Problem> {
    let Some((scheme, rest)) = text.to_str().and_then(|text| text.split_once("://")) else {
        let lacks_a_slash = S3_SCHEMES.iter().any(|scheme| text.starts_with(format!("{scheme}:")))
            && !text.exists();
        return if lacks_a_slash { Err(Problem::Url) } else { Ok(None) };
    };
    let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
    let is_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    match scheme {
        _ if S3_SCHEMES.contains(&scheme) && !bucket.is_empty() && bucket.chars().all(is_name) => {
            Ok(Some((bucket, path)))
        }
        _ if text.exists() => Ok(None),
        _ => Err(Problem::Url),
    }
}
