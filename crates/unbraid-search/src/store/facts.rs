//! What the catalog takes from the events of a piece, so that opening an index need not read them.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Frame, Journal, Piece, Span};
use crate::correlate::{Link, links_of};
use crate::{Error, Event, EventId, Model, Result};

pub(crate) const FILE: &str = "facts";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) frames: Vec<Frame>,
    pub(crate) kinds: Vec<String>,
    pub(crate) attributes: Vec<String>,
    pub(crate) events: Vec<Fact>,
    /// Those of all events, in order.
    pub(crate) links: Vec<Link>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub(crate) id: EventId,
    pub(crate) time: Option<i64>,
    /// A position in `kinds`.
    pub(crate) kind: u32,
    /// The bytes of its values.
    pub(crate) length: u32,
    /// How many links it has.
    pub(crate) links: u32,
}

impl Facts {
    pub(crate) fn new(model: &Model, frames: Vec<Frame>, events: &[Event]) -> Self {
        let mut facts = Self { frames, ..Self::default() };
        let (mut kinds, mut attributes) = (HashMap::default(), HashSet::default());
        for event in events {
            let kind = *kinds.entry(&event.kind).or_insert_with(|| {
                facts.kinds.push(event.kind.clone());
                facts.kinds.len() as u32 - 1
            });
            let (mut length, before) = (0, facts.links.len());
            for attribute in event.filled() {
                length += attribute.text.len() as u32;
                if attributes.insert(attribute.name) {
                    facts.attributes.push(attribute.name.to_owned());
                }
            }
            links_of(model, event, &mut facts.links);
            let links = (facts.links.len() - before) as u32;
            facts.events.push(Fact { id: event.id, time: event.time, kind, length, links });
        }
        facts
    }

    pub(crate) fn of_span(model: &Model, journal: &Journal, span: Span) -> Result<Self> {
        journal.span(span).map(|(frames, events)| Self::new(model, frames, &events))
    }

    /// Those that a piece of the index at `root` has, or else those of its events.
    pub(crate) fn of_piece(
        root: &Path,
        model: &Model,
        journal: &Journal,
        span: Span,
    ) -> Result<Self> {
        let stored = Self::read(&Piece::folder(root, span), model);
        stored.map_or_else(|| Self::of_span(model, journal, span), Ok)
    }

    /// `None` if the folder of a piece has none that are whole and were made for this model.
    pub(crate) fn read(folder: &Path, model: &Model) -> Option<Self> {
        let bytes = std::fs::read(folder.join(FILE)).ok()?;
        let (payload, checksum) = bytes.split_last_chunk()?;
        let is_whole = xxh3_64_with_seed(payload, model.fingerprint()).to_le_bytes() == *checksum;
        is_whole.then(|| postcard::from_bytes(payload).ok())?
    }

    pub(crate) fn write(&self, folder: &Path, model: &Model) -> Result<()> {
        let path = folder.join(FILE);
        let mut bytes =
            postcard::to_allocvec(self).map_err(|error| Error::damaged(&path, error))?;
        bytes.extend(xxh3_64_with_seed(&bytes, model.fingerprint()).to_le_bytes());
        super::replace(&path, &bytes)
    }
}
