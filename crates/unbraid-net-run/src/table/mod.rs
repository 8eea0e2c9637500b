//! The rows of a net's tables.

mod infer;
mod numbers;
#[cfg_attr(not(feature = "postgres"), path = "no_postgres.rs")]
mod postgres;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_formats::ORIGINAL_COLUMN;
use unbraid_formats::time::{TimeFormat, Zone};
use unbraid_formats::{Attributes, read_attributes};
use unbraid_log::live::evident_time;
use unbraid_log::task::spawned_blocking;
use unbraid_log::{Log, ReadOptions};
use unbraid_net::stream::{Attribute, Decoder};
use unbraid_net::{Column, Net, Origin, PlaceId, Row, Time, hide_passwords, parse_time};

pub(super) use self::infer::infer_columns;
use self::numbers::check_doubles;
use self::postgres::Database;
use super::summary::Notifier;
use crate::rows::Rows;
use crate::{Error, Result};

/// What the tables of a net share.
#[derive(Clone, Default)]
pub(super) struct TableOptions {
    /// Where relative paths start.
    pub(super) folder: Option<PathBuf>,
    /// That of times which give none.
    pub(super) zone: Option<Zone>,
    /// The columns that were inferred as `DOUBLE` from exact numbers, by their origin.
    pub(super) doubles: Vec<(Origin, Vec<String>)>,
    /// It is told what was guessed about a file, and what was left out.
    pub(super) notifier: Option<Notifier>,
}

impl std::fmt::Debug for TableOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("TableOptions");
        fields.field("folder", &self.folder).field("zone", &self.zone).finish_non_exhaustive()
    }
}

/// A table, and where its rows come from.
pub(super) struct Table {
    pub(super) place: PlaceId,
    net: Arc<Net>,
    store: Store,
    options: TableOptions,
}

enum Store {
    File(PathBuf),
    Database(Box<Database>),
}

impl Store {
    fn new(origin: &Origin, folder: Option<&Path>) -> Self {
        let location = &origin.location;
        let is_database = unbraid_formats::is_database_url(location);
        match folder {
            _ if is_database => Self::Database(Box::new(Database::new(origin))),
            _ if location.contains("://") => Self::File(location.into()),
            Some(folder) => Self::File(folder.join(location)),
            None => Self::File(Path::new(&origin.source).with_file_name(location)),
        }
    }
}

fn attributes_of(object: &str) -> Attributes<'_> {
    let mut attributes = Attributes::new();
    read_attributes(object, false, &mut attributes);
    attributes
}

fn read_time(text: &str, zone: Option<&Zone>) -> Option<Time> {
    match (parse_time(text), zone) {
        (Some(in_utc), None) => Some(in_utc),
        (Some(_), Some(zone)) => {
            Some(TimeFormat::YearFirst.parse(text, None, zone)?.timestamp_micros())
        }
        (None, zone) => evident_time(text, None, zone.unwrap_or(&Zone::default())),
    }
}

async fn open(path: &Path) -> Result<Log, String> {
    let mut options = ReadOptions::default();
    options.keeps_everything = true;
    let log = Log::open(&[path], &options).await.map_err(|error| error.to_string())?;
    match log.files.flawed.first() {
        Some((file, flawed)) => Err(format!("{file}, line {}: {}", flawed.line, flawed.reason)),
        None => Ok(log),
    }
}

impl Table {
    /// `None` unless the rows of `place` come from outside.
    pub(super) fn new(net: &Arc<Net>, place: PlaceId, options: &TableOptions) -> Option<Self> {
        Some(Self {
            place,
            net: Arc::clone(net),
            store: Store::new(net[place].origin.as_ref()?, options.folder.as_deref()),
            options: options.clone(),
        })
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Store::File(path) = &self.store { Some(path) } else { None }
    }

    /// All rows, as they are now.
    pub(super) async fn read(&mut self) -> Result<Vec<Row>> {
        let (net, place) = (Arc::clone(&self.net), self.place);
        // A mistyped URL is taken for a path, which a message quotes.
        let unreadable = |why: String| Error::Table {
            table: self.net[place].name.clone(),
            why: hide_passwords(&why),
        };
        let zone = self.options.zone.clone();
        let times = move |text: &str| read_time(text, zone.as_ref());
        let is_own = |origin: &Origin| net[place].origin.as_ref() == Some(origin);
        let doubles = self.options.doubles.iter().find(|(origin, _)| is_own(origin));
        let mut typed = Typed {
            doubles: doubles.map(|(_, names)| names.clone()).unwrap_or_default(),
            decoder: Decoder::new(Arc::clone(&net), Arc::new(times)),
            net,
            place,
            rows: Vec::new(),
        };
        match &mut self.store {
            Store::Database(database) => {
                let (names, objects) =
                    database.read(&self.net[place].columns).await.map_err(unreadable)?;
                typed.check_names(&names)?;
                for object in &objects {
                    typed.push(&attributes_of(object))?;
                }
                typed.finish()
            }
            Store::File(path) => {
                let log = open(path).await.map_err(unreadable)?;
                if let Some(notifier) = &self.options.notifier {
                    log.notes().iter().for_each(|note| notifier.note(note.clone()));
                }
                typed.check_names(
                    &log.columns()
                        .filter(|column| *column != ORIGINAL_COLUMN)
                        .map(String::from)
                        .collect::<Vec<_>>(),
                )?;
                let mut rows = Rows::new(log, Handle::current());
                let read = move || {
                    while rows.next_row()? {
                        typed.push(&rows.attributes())?;
                    }
                    typed.finish()
                };
                spawned_blocking(read).await?
            }
        }
    }
}

/// Gives rows the types of their table.
struct Typed {
    decoder: Decoder,
    doubles: Vec<String>,
    net: Arc<Net>,
    place: PlaceId,
    rows: Vec<Row>,
}

impl Typed {
    fn misfit(&self, why: String) -> Error {
        unbraid_net::Error::Table { table: self.net[self.place].name.clone(), why }.into()
    }

    fn check_names(&self, names: &[String]) -> Result<()> {
        let is_there = |column: &Column| {
            let mut rests = names.iter().filter_map(|name| name.strip_prefix(&column.name));
            column.is_optional || rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        match self.net[self.place].columns.iter().find(|column| !is_there(column)) {
            None => Ok(()),
            Some(it) => Err(self.misfit(format!(
                "there is no column {}, but only {:.300}",
                it.name,
                names.join(", ")
            ))),
        }
    }

    fn finish(self) -> Result<Vec<Row>> {
        self.net[self.place].check_rows(&self.rows)?;
        Ok(self.rows)
    }

    fn push(&mut self, attributes: &[Attribute]) -> Result<()> {
        let row = check_doubles(&self.doubles, attributes)
            .and_then(|()| self.decoder.row(&self.net[self.place].columns, attributes));
        let row = row.map_err(|why| self.misfit(format!("row {}: {why}", self.rows.len() + 1)))?;
        self.rows.push(row);
        Ok(())
    }
}
