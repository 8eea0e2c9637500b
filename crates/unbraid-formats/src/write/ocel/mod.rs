//! OCEL 2.0. A part is a series of [`Item`]s.
//!
//! The parts are read twice when they are joined. The first pass finds the types with their attributes, and which
//! objects there are. The second writes each object once, and no relation to one that is not there.

mod json;
mod sqlite;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::Result;
use crate::Location;
use crate::text::Kind;

/// The time of an attribute that an object has always had.
const ALWAYS: &str = "1970-01-01T00:00:00Z";

/// An event or an object.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Item<'a> {
    /// No other event has that of an event. An object may come several times, and its first counts.
    pub id: String,
    /// Its activity, or the type of an object.
    pub kind: Cow<'a, str>,
    /// By RFC 3339. Only an event has one.
    pub time: Option<String>,
    /// Each with its name and its type.
    #[serde(borrow)]
    pub attributes: Vec<(&'a str, Kind, &'a str)>,
    /// The id of each object that it has to do with, and the qualifier that says how.
    #[serde(borrow)]
    pub relations: Vec<(String, &'a str)>,
    /// Other ids by which relations name an object.
    pub aliases: Vec<String>,
}

impl Item<'_> {
    /// Adds it to a part.
    pub fn write(&self, part: &mut Vec<u8>) -> Result<()> {
        *part = postcard::to_extend(self, std::mem::take(part)).map_err(io::Error::other)?;
        Ok(())
    }
}

/// Each type with its attributes, in the order in which they first come.
type Types = BTreeMap<String, Vec<(String, Kind)>>;

/// What the first pass finds.
#[derive(Default)]
struct Catalog {
    /// Those of objects, and those of events.
    types: [Types; 2],
    /// A hash of the id of each object.
    objects: HashSet<u128>,
    aliases: HashMap<String, String>,
}

/// Takes all objects, and then all events.
trait Writer {
    fn add(&mut self, item: &Item<'_>) -> Result<()>;
}

pub(super) async fn join(
    parts: &[Location],
    is_sqlite: bool,
    file: &mut (dyn Write + Send),
) -> Result<()> {
    let mut catalog = Catalog::default();
    for_each(parts, |item| {
        catalog.add(item);
        Ok(())
    })
    .await?;
    if is_sqlite {
        let mut writer = sqlite::Database::new(&catalog.types)?;
        catalog.write(parts, &mut writer).await?;
        writer.finish(file)
    } else {
        let mut writer = json::Document::new(&catalog.types, file)?;
        catalog.write(parts, &mut writer).await?;
        writer.finish()
    }
}

async fn for_each(parts: &[Location], mut visit: impl FnMut(Item<'_>) -> Result<()>) -> Result<()> {
    for part in parts {
        let bytes = part.read().await?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let item;
            (item, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            visit(item)?;
        }
    }
    Ok(())
}

fn hash(id: &str) -> u128 {
    xxh3_128(id.as_bytes())
}

impl Catalog {
    fn add(&mut self, item: Item<'_>) {
        let types = &mut self.types[usize::from(item.time.is_some())];
        let known = types.entry(item.kind.into_owned()).or_default();
        for (name, kind, _) in item.attributes {
            match known.iter_mut().find(|(other, _)| other == name) {
                Some((_, known)) => *known = known.merge(kind),
                None => known.push((name.to_owned(), kind)),
            }
        }
        if item.time.is_none() {
            self.objects.insert(hash(&item.id));
            self.aliases.extend(item.aliases.into_iter().map(|alias| (alias, item.id.clone())));
        }
    }

    async fn write(&self, parts: &[Location], writer: &mut (impl Writer + Send)) -> Result<()> {
        let mut written = HashSet::default();
        for are_events in [false, true] {
            for_each(parts, |mut item| {
                if item.time.is_some() != are_events
                    || !are_events && !written.insert(hash(&item.id))
                {
                    return Ok(());
                }
                for (id, _) in &mut item.relations {
                    self.aliases.get(id).into_iter().for_each(|own| id.clone_from(own));
                }
                let mut seen = HashSet::default();
                item.relations.retain(|(id, qualifier)| {
                    self.objects.contains(&hash(id)) && seen.insert((hash(id), *qualifier))
                });
                writer.add(&item)
            })
            .await?;
        }
        Ok(())
    }
}
