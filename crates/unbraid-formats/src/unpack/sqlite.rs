//! SQLite databases. Each table is staged as delimited text, so that it gives what its export would.

use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use csv::{QuoteStyle, WriterBuilder};
use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::readers::{rewound, spooled};
use super::records::Records;
use super::{Unpacker, ocel};
use crate::text::push_float;
use crate::{DeclaredKeys, Problem, ReadOptions, Reference, Result};

/// Not views, whose rows repeat those of tables, nor the tables that SQLite or an extension keeps for itself.
const TABLES: &str = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' \
    AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(format!("SQLite says: {error}"))
    }
}

impl Unpacker<'_> {
    /// A file that `is_in_place` is opened where it is, since its latest rows may be in the log beside it.
    pub(super) fn database(
        &mut self,
        input: &mut dyn Read,
        name: &str,
        is_in_place: bool,
    ) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(name);
        let mut copy = || {
            let folder = tempfile::tempdir()?;
            io::copy(input, &mut std::fs::File::create(folder.path().join("copy"))?).map(|_| folder)
        };
        let folder =
            (!is_in_place).then(&mut copy).transpose().map_err(|error| failed(error.into()))?;
        let path =
            folder.as_ref().map_or(Path::new(name).to_owned(), |folder| folder.path().join("copy"));
        let open = || {
            let database = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            // All tables are read as they were at one moment.
            database.execute_batch("PRAGMA trusted_schema = OFF; BEGIN")?;
            let tables = texts(&database, TABLES, [])?;
            Ok((database, tables))
        };
        let (database, tables) = open().map_err(failed)?;
        if ocel::sqlite::TABLES.iter().all(|table| tables.iter().any(|own| own == table)) {
            let mut records = Records::new(name, self.stager);
            ocel::sqlite::read(&database, &mut records)?;
            return records.finish();
        } else if tables.is_empty() {
            return Err(failed(Problem::Empty));
        }
        for table in &tables {
            let name = format!("{name}/{table}");
            let read = || Ok((declared(&database, table, &tables)?, text(&database, table)?));
            let (keys, mut text) = read().map_err(|problem: Problem| problem.in_file(&name))?;
            self.stager.add(&name, &mut text, &ReadOptions::for_table(keys, self.options))?;
        }
        Ok(())
    }
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn texts(
    database: &Connection,
    query: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<String>, Problem> {
    Ok(database.prepare(query)?.query_map(values, |row| row.get(0))?.try_collect()?)
}

fn key(database: &Connection, table: &str) -> Result<Vec<String>, Problem> {
    texts(database, "SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", [table])
}

/// A foreign key may spell names in another letter case, leave the other table's key to be looked up, or name no table.
fn declared(
    database: &Connection,
    table: &str,
    tables: &[String],
) -> Result<DeclaredKeys, Problem> {
    let query = "SELECT k.id, k.\"table\", k.\"from\", p.name FROM pragma_foreign_key_list(?1) k, pragma_table_info(k.\"table\") p \
        WHERE p.name = k.\"to\" COLLATE NOCASE OR k.\"to\" IS NULL AND p.pk = k.seq + 1 ORDER BY k.id, k.seq";
    let mut query = database.prepare(query)?;
    let parts: Vec<(i64, String, String, String)> =
        query.query_map([table], |row| row.try_into())?.try_collect()?;
    let reference = |parts: &[(i64, String, String, String)]| {
        let other = tables.iter().find(|other| other.eq_ignore_ascii_case(&parts[0].1))?;
        let (columns, to) = parts.iter().map(|part| (part.2.clone(), part.3.clone())).unzip();
        Some(Reference::new(columns, other.clone(), to))
    };
    let references = parts.chunk_by(|a, b| a.0 == b.0).filter_map(reference).collect();
    Ok(DeclaredKeys { key: key(database, table)?, references })
}

fn text(database: &Connection, table: &str) -> Result<impl Read + use<>, Problem> {
    let mut query = database.prepare(&format!("SELECT * FROM {} NOT INDEXED", quoted(table)))?;
    let mut out = BufWriter::new(spooled());
    let mut writer = WriterBuilder::new().quote_style(QuoteStyle::Always).from_writer(&mut out);
    writer.write_record(query.column_names()).map_err(io::Error::from)?;
    let (width, mut cell, mut rows) = (query.column_count(), String::new(), query.query([])?);
    while let Some(row) = rows.next()? {
        for at in 0..width {
            writer.write_field(value(row.get_ref(at)?, &mut cell)).map_err(io::Error::from)?;
        }
        writer.write_record(None::<&[u8]>).map_err(io::Error::from)?;
    }
    writer.flush()?;
    drop(writer);
    out.flush()?;
    Ok(rewound(out)?)
}

/// Its text, which is empty for a null. `scratch` may hold it.
pub(super) fn value<'a>(value: ValueRef<'a>, scratch: &'a mut String) -> &'a [u8] {
    scratch.clear();
    match value {
        ValueRef::Null => {}
        ValueRef::Integer(number) => scratch.push_str(itoa::Buffer::new().format(number)),
        ValueRef::Real(number) => push_float(number, scratch),
        ValueRef::Text(text) => return text,
        ValueRef::Blob(bytes) => scratch.push_str(&hex::encode(bytes)),
    }
    scratch.as_bytes()
}
