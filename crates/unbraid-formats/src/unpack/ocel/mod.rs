//! Object-centric event logs in any of their forms. An event has a list column for each type of object.

pub(super) mod sqlite;
pub(super) mod xml;

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::records::Records;
use crate::Result;
use crate::text::Kind;

pub(super) const NOTE: &str =
    "read as OCEL: its events with their objects, and not what it says of those objects";
/// The column of objects that an event names and the log does not list.
const UNLISTED: &str = "ocel:unlisted";

/// The type of each object.
#[derive(Default)]
pub(super) struct Objects<'a> {
    types: HashMap<Cow<'a, str>, Cow<'a, str>>,
    names: HashSet<Cow<'a, str>>,
}

impl<'a> Objects<'a> {
    pub(super) fn add(&mut self, id: Cow<'a, str>, kind: Cow<'a, str>) {
        self.names.insert(kind.clone());
        self.types.insert(id, kind);
    }

    /// Gives the current row its id, its activity and its time.
    pub(super) fn start(records: &mut Records<'_>, texts: [Option<&str>; 3]) -> Result<()> {
        let columns = [
            ("ocel:eid", Kind::Text),
            ("ocel:activity", Kind::Text),
            ("ocel:timestamp", Kind::Time),
        ];
        for ((name, kind), text) in columns.into_iter().zip(texts) {
            let column = records.column(name, false)?;
            text.map_or(Ok(()), |text| records.set(column, kind, text))?;
        }
        Ok(())
    }

    /// Gives it an object.
    pub(super) fn relate(&self, records: &mut Records<'_>, id: &str) -> Result<()> {
        let column = records.column(self.types.get(id).map_or(UNLISTED, |name| name), true)?;
        records.set(column, Kind::Text, id)
    }

    /// The column of an attribute of events.
    pub(super) fn column<'n>(&self, attribute: &'n str) -> Cow<'n, str> {
        if self.names.contains(attribute) {
            format!("event:{attribute}").into()
        } else {
            attribute.into()
        }
    }

    fn set(&self, records: &mut Records<'_>, attribute: &str, text: &str) -> Result<()> {
        let column = records.column(&self.column(attribute), false)?;
        if text.is_empty() { Ok(()) } else { records.set(column, Kind::Text, text) }
    }
}
