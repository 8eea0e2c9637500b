//! The rows that some versions have added.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::json::LineDelimitedWriter;
use delta_kernel::KernelError;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::commit_range::{CommitAction, CommitRange, DeltaAction};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::{DataFile, Error, Result, Table};

/// What some versions have added to a table.
#[derive(Debug, Default)]
pub struct Appended {
    /// In the order of their versions.
    pub files: Vec<DataFile>,
    /// The versions that have deleted earlier rows, and added none.
    pub deletions: Vec<u64>,
    /// Those that have changed earlier rows, and were left out.
    pub skipped: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    add: Option<FileAction>,
    remove: Option<FileAction>,
    commit_info: Option<Info>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileAction {
    path: String,
    data_change: bool,
    #[serde(default)]
    partition_values: HashMap<String, Option<String>>,
    deletion_vector: Option<DeletionVector>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeletionVector {
    storage_type: String,
    path_or_inline_dv: String,
    offset: Option<i32>,
    size_in_bytes: i32,
    cardinality: i64,
}

#[derive(Deserialize)]
struct Info {
    operation: Option<String>,
}

#[derive(Default)]
struct Commit {
    added: Vec<FileAction>,
    removed: HashSet<String>,
    changes_data: bool,
    operation: String,
}

impl Table {
    /// The rows that the versions `after` one have added, up to this one.
    ///
    /// Whatever happens to those rows alone is followed. A file that mixes them with earlier rows cannot be taken apart, so
    /// a version that writes one is left out if it only moves or deletes rows. Any other is an [`Error::Changed`], unless it
    /// `skips_changes`.
    pub fn appended(&self, after: u64, skips_changes: bool) -> Result<Appended> {
        let range = CommitRange::builder_for(self.snapshot.table_root(), after + 1);
        let range = range.with_end_version(self.version()).build(self.engine.as_ref());
        let range = range.map_err(|error| {
            Error::Log(format!(
                "its log no longer has all versions after {after}: {}",
                Error::from(error)
            ))
        })?;
        // It fails at a feature that a reader must know.
        Arc::clone(&self.snapshot).scan_builder().build()?;
        let wanted = [DeltaAction::Add, DeltaAction::Remove, DeltaAction::CommitInfo];
        let (mut all, mut fresh) = (Appended::default(), IndexMap::<String, FileAction>::new());
        for commit in range.commits(Arc::clone(&self.engine), None, &wanted)? {
            let commit = commit?;
            let Commit { added, removed, changes_data, operation } = self.read(&commit)?;
            let is_of_fresh = removed.iter().all(|path| fresh.contains_key(path));
            let adds_files = added.iter().any(|file| !removed.contains(&file.path));
            if is_of_fresh && operation != "RESTORE" && (changes_data || !removed.is_empty()) {
                fresh.retain(|path, _| !removed.contains(path));
                fresh.extend(added.into_iter().map(|file| (file.path.clone(), file)));
            } else if changes_data && !adds_files {
                let mut again =
                    HashMap::<_, _>::from_iter(added.into_iter().map(|it| (it.path.clone(), it)));
                fresh.retain(|path, file| {
                    !removed.contains(path) || again.remove(path).map(|now| *file = now).is_some()
                });
                all.deletions.push(commit.version());
            } else if changes_data && operation == "DELETE" {
                all.deletions.push(commit.version());
            } else if changes_data && skips_changes {
                all.skipped.push(commit.version());
            } else if changes_data {
                return Err(Error::Changed(commit.version()));
            }
        }
        all.files = fresh.into_values().map(|file| self.added(file)).collect::<Result<_>>()?;
        Ok(all)
    }

    fn read(&self, commit: &CommitAction) -> Result<Commit> {
        let mut lines = LineDelimitedWriter::new(Vec::new());
        for actions in commit.get_actions(self.engine.as_ref())? {
            let actions = ArrowEngineData::try_from_engine_data(actions?)?;
            lines.write(actions.record_batch()).map_err(KernelError::from)?;
        }
        let (lines, mut all) = (lines.into_inner(), Commit::default());
        for action in serde_json::Deserializer::from_slice(&lines).into_iter() {
            let Action { add, remove, commit_info } = action.map_err(KernelError::from)?;
            all.changes_data |= add.iter().chain(&remove).any(|file| file.data_change);
            all.added.extend(add);
            all.removed.extend(remove.map(|file| file.path));
            all.operation.extend(commit_info.and_then(|info| info.operation));
        }
        Ok(all)
    }

    fn added(
        &self,
        FileAction { path, partition_values, deletion_vector, .. }: FileAction,
    ) -> Result<DataFile> {
        let deleted = deletion_vector.map(|vector| {
            let DeletionVector {
                storage_type,
                path_or_inline_dv: place,
                offset,
                size_in_bytes,
                cardinality,
            } = vector;
            DeletionVectorDescriptor::try_new(
                storage_type.parse()?,
                place,
                offset,
                size_in_bytes,
                cardinality,
            )?
            .row_indexes(self.engine.storage_handler(), self.snapshot.table_root())
        });
        let values = partition_values.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.file(&path, &values.collect(), deleted.transpose()?.unwrap_or_default())
    }
}
