//! OCEL 2.0 as an SQLite database, which has a table for each type.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use itertools::Itertools;
use rusqlite::{Connection, params_from_iter};
use tempfile::TempDir;

use super::{ALWAYS, Item, Result, Types, Writer};
use crate::text::Kind;
use crate::unpack::quoted;

const SCHEMA: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN;
CREATE TABLE object_map_type (ocel_type TEXT PRIMARY KEY, ocel_type_map TEXT);
CREATE TABLE event_map_type (ocel_type TEXT PRIMARY KEY, ocel_type_map TEXT);
CREATE TABLE object (ocel_id TEXT PRIMARY KEY, ocel_type TEXT REFERENCES object_map_type (ocel_type));
CREATE TABLE event (ocel_id TEXT PRIMARY KEY, ocel_type TEXT REFERENCES event_map_type (ocel_type));
CREATE TABLE object_object (ocel_source_id TEXT REFERENCES object (ocel_id), ocel_target_id TEXT REFERENCES object (ocel_id),
  ocel_qualifier TEXT, PRIMARY KEY (ocel_source_id, ocel_target_id, ocel_qualifier));
CREATE TABLE event_object (ocel_event_id TEXT REFERENCES event (ocel_id), ocel_object_id TEXT REFERENCES object (ocel_id),
  ocel_qualifier TEXT, PRIMARY KEY (ocel_event_id, ocel_object_id, ocel_qualifier));";
/// For objects and for events: the table of all, and the columns that the table of each type starts with.
const FAMILIES: [(&str, &str); 2] = [
    (
        "object",
        "ocel_id TEXT REFERENCES object (ocel_id), ocel_time TIMESTAMP, ocel_changed_field TEXT",
    ),
    ("event", "ocel_id TEXT PRIMARY KEY REFERENCES event (ocel_id), ocel_time TIMESTAMP"),
];

pub(super) struct Database<'a> {
    connection: Connection,
    folder: TempDir,
    /// For each type of object, and of event.
    tables: [BTreeMap<&'a str, TypeTable<'a>>; 2],
}

/// The attributes of a type, and the statement that adds a row to its table.
type TypeTable<'a> = (&'a [(String, Kind)], String);

impl<'a> Database<'a> {
    pub(super) fn new(types: &'a [Types; 2]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let connection = Connection::open(folder.path().join("log"))?;
        connection.execute_batch(SCHEMA)?;
        connection
            .set_prepared_statement_cache_capacity(4 + types.iter().map(Types::len).sum::<usize>());
        let mut tables = <[BTreeMap<_, _>; 2]>::default();
        for (((family, start), types), tables) in FAMILIES.into_iter().zip(types).zip(&mut tables) {
            let mut suffixes = HashSet::from(["object", "map_type"].map(String::from));
            for (name, attributes) in types {
                let suffix =
                    unused(name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), &mut suffixes);
                connection.execute(
                    &format!("INSERT INTO {family}_map_type VALUES (?, ?)"),
                    [name, &suffix],
                )?;
                let mut names =
                    HashSet::from(["ocel_id", "ocel_time", "ocel_changed_field"].map(String::from));
                let mut column =
                    |name: &String| quoted(&unused(name.replace('\0', ""), &mut names));
                let own = attributes
                    .iter()
                    .map(|(name, kind)| format!("{} {}", column(name), type_of(*kind)));
                let columns = Vec::from_iter(start.split(", ").map(String::from).chain(own));
                connection.execute(
                    &format!("CREATE TABLE {family}_{suffix} ({})", columns.join(", ")),
                    [],
                )?;
                let insert = format!(
                    "INSERT INTO {family}_{suffix} VALUES ({})",
                    columns.iter().map(|_| "?").join(", ")
                );
                tables.insert(&**name, (&attributes[..], insert));
            }
        }
        Ok(Self { connection, folder, tables })
    }

    pub(super) fn finish(self, file: &mut (dyn Write + Send)) -> Result<()> {
        self.connection.execute_batch("COMMIT")?;
        self.connection.close().map_err(|(_, error)| error)?;
        io::copy(&mut std::fs::File::open(self.folder.path().join("log"))?, file)?;
        Ok(())
    }
}

impl Writer for Database<'_> {
    fn add(&mut self, item: &Item<'_>) -> Result<()> {
        let run = |statement: &str, values: &mut dyn Iterator<Item = Option<&str>>| {
            self.connection.prepare_cached(statement)?.execute(params_from_iter(values))
        };
        let (id, is_event) = (Some(&*item.id), item.time.is_some());
        let (listing, relating, start) = match is_event {
            true => (
                "INSERT INTO event VALUES (?, ?)",
                "INSERT INTO event_object VALUES (?, ?, ?)",
                &[id, item.time.as_deref()][..],
            ),
            false => (
                "INSERT INTO object VALUES (?, ?)",
                "INSERT INTO object_object VALUES (?, ?, ?)",
                &[id, Some(ALWAYS), None][..],
            ),
        };
        run(listing, &mut [id, Some(&*item.kind)].into_iter())?;
        let (attributes, insert) = &self.tables[usize::from(is_event)][&*item.kind];
        let value = |(name, _): &(String, Kind)| {
            item.attributes.iter().find(|own| own.0 == name).map(|own| own.2)
        };
        run(insert, &mut start.iter().copied().chain(attributes.iter().map(value)))?;
        for (object, qualifier) in &item.relations {
            run(relating, &mut [id, Some(&**object), Some(*qualifier)].into_iter())?;
        }
        Ok(())
    }
}

/// SQLite does not tell names apart by their letter case.
fn unused(mut name: String, taken: &mut HashSet<String>) -> String {
    while !taken.insert(name.to_ascii_lowercase()) {
        name.push('_');
    }
    name
}

fn type_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Integer => "INTEGER",
        Kind::Float => "REAL",
        Kind::Time => "TIMESTAMP",
        Kind::Boolean | Kind::Text | Kind::Null => "TEXT",
    }
}
