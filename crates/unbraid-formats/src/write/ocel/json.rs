//! OCEL 2.0 as JSON.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::{ALWAYS, Item, Result, Types, Writer};
use crate::text::Kind;

#[derive(Serialize)]
struct Type<'a> {
    name: &'a str,
    attributes: Vec<Declared<'a>>,
}

#[derive(Serialize)]
struct Declared<'a> {
    name: &'a str,
    r#type: &'static str,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    r#type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<&'a str>,
    attributes: Vec<Attribute<'a>>,
    relationships: Vec<Relationship<'a>>,
}

/// The standard's schema has every value as a string.
#[derive(Serialize)]
struct Attribute<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<&'a str>,
    value: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Relationship<'a> {
    object_id: &'a str,
    qualifier: &'a str,
}

pub(super) struct Document<'a> {
    out: BufWriter<&'a mut (dyn Write + Send)>,
    has_events: bool,
    /// What comes before the next entry of the list that is open.
    separator: &'static str,
}

impl<'a> Document<'a> {
    pub(super) fn new(types: &[Types; 2], file: &'a mut (dyn Write + Send)) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        for (key, types) in ["{\"objectTypes\":", ",\n\"eventTypes\":"].into_iter().zip(types) {
            let types = types.iter().map(|(name, attributes)| {
                let declared =
                    attributes.iter().map(|(name, kind)| Declared { name, r#type: name_of(*kind) });
                Type { name, attributes: declared.collect() }
            });
            out.write_all(key.as_bytes())?;
            serde_json::to_writer(&mut out, &Vec::from_iter(types)).map_err(io::Error::from)?;
        }
        out.write_all(b",\n\"objects\":[")?;
        Ok(Self { out, has_events: false, separator: "\n" })
    }

    fn start_events(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_events, true) {
            self.separator = "\n";
            self.out.write_all(b"],\n\"events\":[")?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.start_events()?;
        self.out.write_all(b"]}\n")?;
        Ok(self.out.flush()?)
    }
}

impl Writer for Document<'_> {
    fn add(&mut self, item: &Item<'_>) -> Result<()> {
        if item.time.is_some() {
            self.start_events()?;
        }
        let since = item.time.is_none().then_some(ALWAYS);
        let entry = Entry {
            id: &item.id,
            r#type: &item.kind,
            time: item.time.as_deref(),
            attributes: item
                .attributes
                .iter()
                .map(|&(name, _, value)| Attribute { name, time: since, value })
                .collect(),
            relationships: item
                .relations
                .iter()
                .map(|(object_id, qualifier)| Relationship { object_id, qualifier })
                .collect(),
        };
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &entry).map_err(io::Error::from)?)
    }
}

fn name_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Integer => "integer",
        Kind::Float => "float",
        Kind::Boolean => "boolean",
        Kind::Time => "time",
        Kind::Text | Kind::Null => "string",
    }
}
