use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::{Error, Problem, Result};

/// One version of a file in an object store.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    pub(crate) name: Arc<str>,
    pub(crate) meta: ObjectMeta,
}

impl Object {
    pub(crate) async fn open(store: Arc<dyn ObjectStore>, path: &Path, name: &str) -> Result<Self> {
        match store.head(path).await {
            Ok(meta) => Ok(Self { store, name: name.into(), meta }),
            Err(object_store::Error::NotFound { .. }) => Err(Problem::Missing.in_file(name)),
            Err(error) => Err(Problem::from(error).in_file(name)),
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.meta.size
    }

    /// Reads the part of `range` that lies in the file, unless the file has changed.
    pub(crate) async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let range = range.start..range.end.min(self.size());
        if range.is_empty() {
            return Ok(Bytes::new());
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

    pub(crate) fn error(&self, problem: Problem) -> Error {
        problem.in_file(&self.name)
    }
}
