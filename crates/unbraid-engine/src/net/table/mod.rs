//! The rows of a net's tables.

mod postgres;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_formats::ORIGINAL_COLUMN;
use unbraid_formats::text::{Kind, TextColumn};
use unbraid_formats::time::Zone;
use unbraid_net::stream::{Attribute, Attributes, Decoder, read_object};
use unbraid_net::{Column, Net, Origin, PlaceId, Row, Type, parse_time};

use self::postgres::Database;
use super::source::Rows;
use crate::incoming::evident_time;
use crate::runner::spawned_blocking;
use crate::{Error, Log, ReadOptions, Result};

/// A table, and where its rows come from.
pub(super) struct Table {
    pub(super) place: PlaceId,
    net: Arc<Net>,
    store: Store,
}

enum Store {
    File(PathBuf),
    Database(Box<Database>),
}

impl Store {
    fn new(origin: &Origin, folder: Option<&Path>) -> Self {
        let location = &origin.location;
        match folder {
            _ if Database::is_meant(location) => Self::Database(Box::new(Database::new(origin))),
            _ if location.contains("://") => Self::File(location.into()),
            Some(folder) => Self::File(folder.join(location)),
            None => Self::File(Path::new(&origin.source).with_file_name(location)),
        }
    }
}

/// Those that a table has where it comes from. All are optional.
pub(super) async fn columns(origin: &Origin, folder: Option<&Path>) -> Result<Vec<Column>, String> {
    let column = |TextColumn { name, is_list, kind, .. }: &TextColumn| {
        let kind = match kind {
            Kind::Integer => Type::Int,
            Kind::Float => Type::Float,
            Kind::Boolean => Type::Bool,
            Kind::Time => Type::Time,
            _ => Type::Text,
        };
        Column::optional(name, if *is_list { Type::List(Box::new(kind)) } else { kind })
    };
    match Store::new(origin, folder) {
        Store::Database(mut database) => database.columns().await,
        Store::File(path) => {
            let log = open(&path).await?;
            Ok(log
                .files
                .columns
                .iter()
                .filter(|it| it.name != ORIGINAL_COLUMN)
                .map(column)
                .collect())
        }
    }
}

async fn open(path: &Path) -> Result<Log, String> {
    let mut options = ReadOptions::default();
    options.keeps_everything = true;
    let log = Log::open(&[path], &options).await.map_err(|it| it.to_string())?;
    match log.files.flawed.first() {
        Some((file, flawed)) => Err(format!("{file}, line {}: {}", flawed.line, flawed.reason)),
        None => Ok(log),
    }
}

impl Table {
    /// `None` unless the rows of `place` come from outside.
    pub(super) fn new(net: &Arc<Net>, place: PlaceId, folder: Option<&Path>) -> Option<Self> {
        Some(Self {
            place,
            net: Arc::clone(net),
            store: Store::new(net[place].origin.as_ref()?, folder),
        })
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Store::File(path) = &self.store { Some(path) } else { None }
    }

    /// All rows, as they are now.
    pub(super) async fn read(&mut self) -> Result<Vec<Row>> {
        let (net, place) = (Arc::clone(&self.net), self.place);
        let unreadable = |why| Error::Table { table: self.net[place].name.clone(), why };
        let times =
            |text: &str| parse_time(text).or_else(|| evident_time(text, None, &Zone::default()));
        let mut typed = Typed {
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
                    let mut attributes = Attributes::new();
                    read_object(object, false, &mut attributes);
                    typed.push(&attributes)?;
                }
                typed.finish()
            }
            Store::File(path) => {
                let log = open(path).await.map_err(unreadable)?;
                typed.check_names(
                    &log.columns()
                        .filter(|it| *it != ORIGINAL_COLUMN)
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
            let mut rests = names.iter().filter_map(|it| it.strip_prefix(&column.name));
            column.is_optional || rests.any(|it| it.is_empty() || it.starts_with('.'))
        };
        match self.net[self.place].columns.iter().find(|it| !is_there(it)) {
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
        let row = self.decoder.row(&self.net[self.place].columns, attributes);
        let row = row.map_err(|why| self.misfit(format!("row {}: {why}", self.rows.len() + 1)))?;
        self.rows.push(row);
        Ok(())
    }
}
