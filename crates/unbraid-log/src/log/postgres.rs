//! Stages the tables of a schema in PostgreSQL.

use std::io;

use futures::TryStreamExt;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use unbraid_formats::{
    DeclaredKeys, Problem, ReadOptions, Reference, Result, Stager, without_password,
};
use unbraid_postgres::{ForeignKey, Snapshot};

/// It blocks.
pub(super) fn stage(
    url: &str,
    options: &ReadOptions,
    stager: &mut dyn Stager,
    runtime: &Handle,
) -> Result<()> {
    let shown = without_password(url);
    let snapshot = runtime
        .block_on(Snapshot::open(url))
        .map_err(|why| Problem::Database(why).in_file(&shown))?;
    if !snapshot.tables.iter().any(|table| table.is_readable) {
        let why = "its schema has no table that this user may read; name another by ?schema=NAME";
        return Err(Problem::Database(why.to_owned()).in_file(shown));
    }
    for table in &snapshot.tables {
        let name = format!("{}/{}", shown.split('?').next().unwrap_or_default(), table.name);
        if !table.is_readable {
            stager.note(&name, "left out, as this user may not read it".to_owned());
            continue;
        }
        let reference = |ForeignKey { columns, table, to }: &ForeignKey| {
            Reference::new(columns.clone(), table.clone(), to.clone())
        };
        let keys = DeclaredKeys {
            key: table.key.clone(),
            references: table.foreign_keys.iter().map(reference).collect(),
        };
        let rows = runtime
            .block_on(snapshot.rows(table))
            .map_err(|why| Problem::Database(why).in_file(&name))?;
        let mut text =
            SyncIoBridge::new(StreamReader::new(Box::pin(rows.map_err(io::Error::other))));
        stager.add(&name, &mut text, &ReadOptions::for_table(keys, options))?;
    }
    Ok(())
}
