//! Opens the files of a Delta table where they are. Like the pieces of a staged file, they share one name.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::parquet::arrow::ArrowWriter;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use unbraid_delta::{Appended, DataFile, Error, Table};
use unbraid_formats::{Location, PortableFields, Problem, ReadOptions, TableFile, Versions};

use super::files::OPEN_AT_ONCE;
use super::unpack::{Unpacked, unpack_from};
use super::{SourceFile, WorkDir};
use crate::Result;
use crate::task::{spawned, spawned_blocking};

/// The id of a table, and its latest version.
pub(crate) async fn latest(root: &Path) -> Result<(String, u64)> {
    read(root, None, |table| Ok((table.id().to_owned(), table.version()))).await
}

pub(super) async fn open(root: &Path, options: &ReadOptions, work: &WorkDir) -> Result<Unpacked> {
    let (versions, name) = (options.versions, root.display().to_string());
    let list = move |table: &Table| {
        let appended = match versions {
            Some(Versions { after: Some(after), skips_changes, .. }) => {
                table.appended(after, skips_changes)?
            }
            _ => Appended { files: table.files()?, ..Appended::default() },
        };
        Ok((table.schemas()?, table.maps_by_id(), appended))
    };
    let ([shown, stored], maps_by_id, Appended { files, deletions, skipped }) =
        read(root, versions.map(|versions| versions.until), list).await?;
    let folder = Location::parse(root).map_err(|problem| problem.in_file(&name))?;
    let open = |DataFile { url, partition, deleted }| {
        let [shown, stored] =
            [&shown, &stored].map(|schema| PortableFields(schema.fields().clone()));
        let (mut options, name, place) =
            (ReadOptions::default(), name.clone(), folder.beside(&url));
        options.table_file =
            Some(Arc::new(TableFile { shown, stored, maps_by_id, partition, deleted }));
        spawned(async move {
            let elsewhere =
                || Problem::Delta("it has files in other storage".to_owned()).in_file(&name);
            let place = place.ok_or_else(elsewhere)?;
            let opened = SourceFile::open(place.clone(), &name, &options).await;
            opened.map_err(|error| match error.problem {
                Problem::Missing => {
                    let why = format!("its file {place} is gone; if a vacuum removed that before it was labelled, start a new state");
                    Problem::Delta(why).in_file(&name)
                }
                problem => problem.in_file(&place),
            })
        })
    };
    let opening = stream::iter(Vec::from_iter(files.into_iter().map(open))).buffered(OPEN_AT_ONCE);
    let files = opening.try_collect::<Vec<_>>().await?.into_iter().try_collect()?;
    let mut all = Unpacked { files, ..Unpacked::default() };
    if all.files.is_empty() {
        all = without_rows(shown, name.clone(), work).await?;
    }
    for (versions, what) in [
        (deletions, "deleted rows, which stay in the output"),
        (skipped, "rewrote rows, so any that it added are left out"),
    ] {
        let note = format!("version {} {what}", versions.iter().format(", "));
        all.notes.extend((!versions.is_empty()).then(|| (name.clone(), note)));
    }
    Ok(all)
}

/// It still has its columns.
async fn without_rows(schema: Schema, name: String, work: &WorkDir) -> Result<Unpacked> {
    let bytes = ArrowWriter::try_new(Vec::new(), Arc::new(schema), None)?.into_inner()?;
    let open = |_: &_| Ok(Box::new(Cursor::new(bytes)) as _);
    Ok(unpack_from(open, name, ReadOptions::default(), work.clone()).await?)
}

async fn read<T: Send + 'static>(
    root: &Path,
    version: Option<u64>,
    read: impl FnOnce(&Table) -> Result<T, Error> + Send + 'static,
) -> Result<T> {
    let path = root.to_owned();
    let outcome = spawned_blocking(move || {
        let folder = Location::parse(&path)?;
        let table = Table::open(folder.store()?, &folder.folder_url()?, version);
        table.and_then(|table| read(&table)).map_err(|error| match error {
            Error::Log(why) => Problem::Delta(why),
            Error::Changed(version) => Problem::DeltaChanged(version),
        })
    });
    Ok(outcome.await?.map_err(|problem| problem.in_file(root.display()))?)
}
