//! OCEL 2.0 in SQLite. The time and the attributes of an event are in a table for its type.

use foldhash::HashMap;
use itertools::Itertools;
use rusqlite::{Connection, Row};

use super::{NOTE, Objects};
use crate::unpack::records::Records;
use crate::unpack::sqlite::{quoted, value};
use crate::{Problem, Result};

/// A database that has these is OCEL.
pub(in crate::unpack) const TABLES: [&str; 4] =
    ["event", "event_map_type", "event_object", "object"];

/// The names of some columns, and the cells of each row.
type Table = (Vec<String>, Vec<Vec<String>>);

pub(in crate::unpack) fn read(database: &Connection, records: &mut Records<'_>) -> Result<()> {
    let name = records.name();
    let table = |query: &str| table(database, query).map_err(|problem| problem.in_file(name));
    let pairs = |query: &str| {
        Ok(table(query)?.1.into_iter().filter_map(|row| row.into_iter().next_tuple()))
    };
    let mut objects = Objects::default();
    for (id, kind) in pairs("SELECT ocel_id, ocel_type FROM object")? {
        objects.add(String::into(id), String::into(kind));
    }
    let related = pairs("SELECT ocel_event_id, ocel_object_id FROM event_object NOT INDEXED")?
        .into_group_map();
    let mut types = Vec::new();
    for (_, suffix) in pairs("SELECT ocel_type, ocel_type_map FROM event_map_type")? {
        types.push(table(&format!(
            "SELECT ocel_id, ocel_time, * FROM {}",
            quoted(&format!("event_{suffix}"))
        ))?);
    }
    let details =
        types.iter().flat_map(|(names, rows)| rows.iter().map(move |row| (&row[0], (names, row))));
    let details = HashMap::from_iter(details);

    for (id, activity) in pairs("SELECT ocel_id, ocel_type FROM event NOT INDEXED")? {
        let own = details.get(&id);
        Objects::start(records, [Some(&id), Some(&activity), own.map(|(_, row)| &*row[1])])?;
        related
            .get(&id)
            .into_iter()
            .flatten()
            .try_for_each(|object| objects.relate(records, object))?;
        let cells = own.into_iter().flat_map(|(names, row)| names.iter().zip(*row));
        for (name, text) in
            cells.filter(|(name, _)| !["ocel_id", "ocel_time"].contains(&name.as_str()))
        {
            objects.set(records, name, text)?;
        }
        records.end_row(false)?;
    }
    records.note(NOTE.to_owned());
    Ok(())
}

fn table(database: &Connection, query: &str) -> Result<Table, Problem> {
    let (mut query, mut scratch) = (database.prepare(query)?, String::new());
    let names = Vec::from_iter(query.column_names().map(String::from));
    let cells = |row: &Row<'_>| {
        let cell =
            |at| Ok(String::from_utf8_lossy(value(row.get_ref(at)?, &mut scratch)).into_owned());
        (0..names.len()).map(cell).collect()
    };
    let rows = query.query_map([], cells)?.try_collect()?;
    Ok((names, rows))
}
