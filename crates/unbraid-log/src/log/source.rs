use std::sync::Arc;

use datafusion::error::Result;
use object_store::{ObjectMeta, ObjectStore};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use unbraid_formats::grammar::Extractor;
use unbraid_formats::{Location, LogFile, Problem, ReadOptions};

use super::files::Opened;
use crate::fault::reopening;

/// A file as a plan knows it. In another process it is opened again when it is first read, and
/// must then be the same version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// `None` for a file in this process's memory.
    pub location: Option<Location>,
    name: String,
    options: ReadOptions,
    size: u64,
    e_tag: Option<String>,
    is_staged: bool,
    #[serde(skip)]
    opened: OnceCell<Arc<LogFile>>,
}

impl SourceFile {
    /// Opens a file where it is, under a name.
    pub(super) async fn open(
        location: Location,
        name: &str,
        options: &ReadOptions,
    ) -> unbraid_formats::Result<Opened> {
        let file = open_at(&location, name, options).await?;
        Ok(Self::new(Some(location), file, options, false))
    }

    /// Opens a file in a work folder.
    pub(super) async fn staged(
        location: Location,
        name: &str,
        options: &ReadOptions,
    ) -> unbraid_formats::Result<Opened> {
        let file = open_at(&location, name, options).await?;
        Ok(Self::new(Some(location), file, options, true))
    }

    pub(super) async fn in_memory(
        store: Arc<dyn ObjectStore>,
        path: &object_store::path::Path,
        name: &str,
        options: &ReadOptions,
    ) -> unbraid_formats::Result<Opened> {
        Ok(Self::new(
            None,
            Arc::new(LogFile::open(store, path, name, options).await?),
            options,
            true,
        ))
    }

    fn new(
        location: Option<Location>,
        file: Arc<LogFile>,
        options: &ReadOptions,
        is_staged: bool,
    ) -> Opened {
        let ObjectMeta { size, e_tag, .. } = file.meta().clone();
        let (name, opened) = (file.name().to_owned(), OnceCell::new_with(Some(Arc::clone(&file))));
        (
            Arc::new(Self {
                location,
                name,
                options: file.pinned(options),
                size,
                e_tag,
                is_staged,
                opened,
            }),
            file,
        )
    }

    /// The same, opened as `file`.
    pub(super) fn with_file(&self, file: LogFile) -> Opened {
        Self::new(self.location.clone(), Arc::new(file), &self.options, self.is_staged)
    }

    /// The same with the grammar that a plan has carried for all its files.
    pub(super) fn with_grammar(mut self, extractor: Option<Arc<Extractor>>) -> Self {
        self.options.grammars.entries = extractor;
        self
    }

    /// What the user calls it. The pieces of one staged file share a name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it was opened.
    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    /// The path that a plan shows.
    pub fn path(&self) -> String {
        self.location.as_ref().map_or_else(|| self.name.clone(), |location| location.path().into())
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The open file. In another process, the first call opens it.
    pub async fn file(&self) -> Result<&LogFile> {
        let reopen = async || {
            let missing = || Problem::Missing.in_file(&self.name);
            let file =
                open_at(self.location.as_ref().ok_or_else(missing)?, &self.name, &self.options)
                    .await?;
            let same = (file.meta().size, &file.meta().e_tag) == (self.size, &self.e_tag);
            if same { Ok(file) } else { Err(Problem::Changed.in_file(&self.name)) }
        };
        Ok(self
            .opened
            .get_or_try_init(reopen)
            .await
            .map_err(|error| reopening(error, self.is_staged))?)
    }
}

async fn open_at(
    location: &Location,
    name: &str,
    options: &ReadOptions,
) -> unbraid_formats::Result<Arc<LogFile>> {
    LogFile::open_at(location, name, options).await.map(Arc::new)
}
