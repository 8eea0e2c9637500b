//! Tables whose own metadata says which of their files count, such as Delta Lake's.
//!
//! Such a table keeps the files of its earlier versions and of failed writes beside the current ones.
//! Read as a folder, it would give deleted rows, and rewritten rows twice. So its files are refused, and only a Delta
//! table can be read by way of its log.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use crate::{Location, Problem, Result};

/// A folder of metadata shows what it is within so many files, which is one page of a listing on S3.
const MAX_NAMES: usize = 1000;

pub(crate) const DELTA_LOG: &str = "_delta_log";

struct TableFormat {
    /// As a message calls one of its tables.
    name: &'static str,
    /// The folder in the table's root that holds its metadata.
    folder: &'static str,
    /// Whether a file of that name in that folder proves a table.
    is_metadata: fn(&str) -> bool,
    /// Whether a file below the root may hold rows of the table.
    is_data: fn(&Path) -> bool,
}

static FORMATS: [TableFormat; 5] = [
    TableFormat {
        name: "a Delta Lake table",
        folder: DELTA_LOG,
        is_metadata: |_| true,
        is_data: is_columnar,
    },
    TableFormat {
        name: "an Iceberg table",
        folder: "metadata",
        is_metadata: is_iceberg_metadata,
        is_data: is_columnar,
    },
    TableFormat {
        name: "a Hudi table",
        folder: ".hoodie",
        is_metadata: |_| true,
        is_data: is_columnar,
    },
    TableFormat {
        name: "a Paimon table",
        folder: "manifest",
        is_metadata: |name| name.strip_prefix("manifest-").is_some_and(has_uuid),
        is_data: is_columnar,
    },
    TableFormat {
        name: "the output of a Spark streaming query",
        folder: "_spark_metadata",
        is_metadata: |_| true,
        is_data: |file| file_name(file).starts_with("part-"),
    },
];

/// Whether a local folder is the root of a Delta table.
pub(crate) fn is_delta_table(folder: &Path) -> bool {
    FORMATS.iter().any(|format| format.folder == DELTA_LOG && format.is_at(folder))
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn is_columnar(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| ["parquet", "orc", "avro"].iter().any(|known| extension == *known))
}

/// A version such as `v3.metadata.json` or `00003-UUID.metadata.json`, or a manifest.
fn is_iceberg_metadata(name: &str) -> bool {
    let version = name.strip_prefix('v').and_then(|rest| rest.split_once('.'));
    let is_numbered = version.is_some_and(|(number, _)| number.parse::<u64>().is_ok());
    match name.contains(".metadata.json") {
        true => is_numbered || has_uuid(name),
        false => name.ends_with(".avro") && has_uuid(name),
    }
}

fn has_uuid(name: &str) -> bool {
    let groups: Vec<_> = name.split(['-', '.']).map(str::len).collect();
    groups.windows(5).any(|lengths| lengths == [8, 4, 4, 4, 12])
}

/// DuckLake keeps its metadata in a database, so only the name of a file shows it.
fn check_name(file: &Path) -> Result<()> {
    match file_name(file).strip_prefix("ducklake-") {
        Some(rest) if has_uuid(rest) && is_columnar(file) => {
            Err(Problem::TableFormat("a file of a DuckLake table").in_file(file.display()))
        }
        _ => Ok(()),
    }
}

impl TableFormat {
    fn refusal(&self, root: impl ToString) -> crate::Error {
        if self.folder == DELTA_LOG { Problem::DeltaFiles } else { Problem::TableFormat(self.name) }
            .in_file(root)
    }

    /// A folder that cannot be listed proves nothing.
    fn is_at(&self, root: &Path) -> bool {
        let entries = root.join(self.folder).read_dir().into_iter().flatten().flatten();
        entries
            .take(MAX_NAMES)
            .any(|entry| (self.is_metadata)(&entry.file_name().to_string_lossy()))
    }

    /// A user may be allowed to read an object, and not to list the prefixes above it.
    async fn is_on_s3(&self, root: &Location) -> Result<bool, Problem> {
        let listing = root.store()?.list(Some(&root.join(self.folder).path())).take(MAX_NAMES);
        match listing.try_collect::<Vec<_>>().await {
            Ok(objects) => Ok(objects
                .iter()
                .filter_map(|object| object.location.filename())
                .any(self.is_metadata)),
            // The store gives a failed listing no kind of its own, and keeps its status private.
            Err(error) if error.to_string().contains("status code: 403") => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// Looks for a table in the folders above files, and asks about each folder once.
#[derive(Debug, Default)]
pub struct TableGuard {
    /// The folders of files as they were named, each with the format that was looked for.
    visited: HashSet<(&'static str, PathBuf)>,
    /// Likewise the real folders that were asked about.
    asked: HashSet<(&'static str, PathBuf)>,
}

impl TableGuard {
    /// Fails if one of `files`, which are local paths or S3 URLs, holds rows of a table.
    pub async fn check(&mut self, files: &[PathBuf]) -> Result<()> {
        for file in files {
            check_name(file)?;
            let (folder, is_link) = (file.parent().unwrap_or(file), file.is_symlink());
            for format in FORMATS.iter().filter(|format| (format.is_data)(file)) {
                if self.visited.insert((format.name, folder.to_owned())) || is_link {
                    self.check_above(format, file).await?;
                }
            }
        }
        Ok(())
    }

    fn is_new(&mut self, format: &TableFormat, folder: &Path) -> bool {
        self.asked.insert((format.name, folder.to_owned()))
    }

    async fn check_above(&mut self, format: &TableFormat, file: &Path) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(file.display());
        if crate::location::split_url(file).map_err(failed)?.is_none() {
            // A link may lead into a table, and the files of a table may be links.
            let absolute = std::path::absolute(file).ok();
            let folder = absolute.and_then(|file| file.parent()?.canonicalize().ok());
            let target = file.canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
            let mut roots = folder.iter().chain(&target).flat_map(|folder| folder.ancestors());
            return roots
                .find(|root| self.is_new(format, root) && format.is_at(root))
                .map_or(Ok(()), |root| Err(format.refusal(root.display())));
        }
        let folder = Location::parse(file).map_err(failed)?.parent();
        let above = std::iter::successors(Some(folder), |folder| {
            Some(folder.parent()).filter(|parent| parent != folder)
        });
        let roots: Vec<_> =
            above.filter(|root| self.is_new(format, Path::new(&root.to_string()))).collect();
        let asking: Vec<_> = roots.iter().map(|root| format.is_on_s3(root)).collect();
        let answers = try_join_all(asking).await.map_err(failed)?;
        let table = roots.iter().zip(answers).find(|(_, is_table)| *is_table);
        table.map_or(Ok(()), |(root, _)| Err(format.refusal(root)))
    }

    /// Like [`Self::check`] for `files` below the prefix `base`, of which `listing` has every object.
    /// That saves requests for each partition.
    pub(crate) async fn check_below(
        &mut self,
        base: &str,
        listing: &[&Path],
        files: &[&Path],
    ) -> Result<()> {
        check_listing(base, listing, files)?;
        for format in &FORMATS {
            if let Some(file) = files.iter().find(|file| (format.is_data)(file)) {
                self.check_above(format, Path::new(&format!("{base}/{}", file_name(file)))).await?;
            }
        }
        Ok(())
    }
}

/// Fails if one of `files` holds rows of a table whose metadata is in `listing`. Both have paths
/// relative to `base`, which is a prefix or an archive.
pub(crate) fn check_listing(base: &str, listing: &[&Path], files: &[&Path]) -> Result<()> {
    files.iter().try_for_each(|file| check_name(&Path::new(base).join(file)))?;
    for format in &FORMATS {
        let roots: HashSet<_> = (listing.iter())
            .filter(|path| (format.is_metadata)(file_name(path)))
            .filter_map(|path| {
                path.ancestors().skip(1).find(|folder| folder.ends_with(format.folder))
            })
            .filter_map(Path::parent)
            .collect();
        let data = files.iter().filter(|file| (format.is_data)(file));
        if let Some(root) =
            data.flat_map(|file| file.ancestors()).find(|folder| roots.contains(folder))
        {
            return Err(format.refusal(format!("{base}/{}", root.display()).trim_end_matches('/')));
        }
    }
    Ok(())
}
