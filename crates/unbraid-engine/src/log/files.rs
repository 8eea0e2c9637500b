use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use tempfile::TempDir;
use unbraid_formats::text::TextColumn;
use unbraid_formats::{Located, LogFile, MAX_COLUMNS, Problem, ReadOptions, locate};

use super::SourceFile;
use crate::{Error, Result};

/// How many headers are read at a time.
const OPEN_AT_ONCE: usize = 16;

/// The files of a log, in order, and the union of their columns.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) files: Vec<(Arc<SourceFile>, Arc<LogFile>)>,
    /// In order of first appearance. A column is a list if it is one in any file.
    pub(crate) columns: Vec<TextColumn>,
    pub(crate) notes: Vec<String>,
    /// Holds staged files for as long as the log lives.
    pub(super) _staging: Option<TempDir>,
}

impl Files {
    pub(super) async fn open(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        let Located { files, notes } = locate(inputs).await?;
        let opening: Vec<_> = files.iter().map(|path| SourceFile::open(path, options)).collect();
        let files = futures::stream::iter(opening).buffered(OPEN_AT_ONCE).try_collect().await?;
        Self::new(files, notes)
    }

    pub(super) fn new(
        files: Vec<(SourceFile, Arc<LogFile>)>,
        mut notes: Vec<String>,
    ) -> Result<Self> {
        notes.extend(merged_notes(files.iter().map(|(_, file)| file.as_ref())));
        let (mut columns, mut position_of) = (Vec::<TextColumn>::new(), HashMap::new());
        for (_, file) in &files {
            for column in file.columns() {
                let position = *position_of.entry(&column.name).or_insert_with(|| {
                    columns.push(column.clone());
                    columns.len() - 1
                });
                columns[position].is_list |= column.is_list;
            }
            if columns.len() > MAX_COLUMNS {
                return Err(Problem::TooManyColumns(columns.len()).in_file(file.name()).into());
            }
        }
        if columns.is_empty() {
            return Err(Error::NoColumns);
        }
        let files = files.into_iter().map(|(source, file)| (Arc::new(source), file)).collect();
        Ok(Self { files, columns, notes, _staging: None })
    }
}

/// Each distinct note once, with the first file that it is about.
fn merged_notes<'a>(files: impl Iterator<Item = &'a LogFile>) -> Vec<String> {
    let (mut notes, mut files_with) = (Vec::new(), HashMap::new());
    for file in files {
        for note in file.notes() {
            if *files_with.entry(note).and_modify(|count| *count += 1).or_insert(1) == 1 {
                notes.push((file.name(), note));
            }
        }
    }
    let merged = |(file, note)| match files_with[note] - 1 {
        0 => format!("{file}: {note}"),
        others => format!("{file} and {others} more: {note}"),
    };
    notes.into_iter().map(merged).collect()
}
