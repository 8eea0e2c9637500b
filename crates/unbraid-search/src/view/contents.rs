//! What an index holds, in figures.

use serde::Serialize;

use crate::Index;
use crate::{Instant, Share};

/// What an index holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Contents {
    /// Its events.
    pub events: u64,
    /// The earliest time.
    pub start: Option<Instant>,
    /// The latest.
    pub end: Option<Instant>,
    /// The events of each type, commonest first.
    pub types: Vec<Share>,
    /// Its sets, and then its bridges.
    pub sets: Vec<SetSummary>,
    /// The names of all attributes.
    pub attributes: Vec<String>,
}

/// A correlation set or a bridge.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SetSummary {
    /// Its name.
    pub name: String,
    /// For a bridge, the sets that it joins.
    pub joins: Vec<String>,
    /// Its correlations.
    pub correlations: u64,
    /// The events in them.
    pub events: u64,
}

impl Index {
    /// Counts what it holds.
    pub fn contents(&self) -> Contents {
        let state = self.read();
        let (model, catalog) = (&state.manifest.model, &state.catalog);
        let layers = model.names().zip(&catalog.correlator.layers).enumerate();
        let sets = layers.map(|(at, (name, layer))| SetSummary {
            name: name.to_owned(),
            joins: state.sets_under(at).iter().map(|&set| model.sets[set].name.clone()).collect(),
            correlations: layer.live.len() as u64,
            events: layer.members.len() as u64,
        });
        Contents {
            events: catalog.len() as u64,
            start: catalog.period.map(|(start, _)| Instant(start)),
            end: catalog.period.map(|(_, end)| Instant(end)),
            types: Share::of_counts(catalog, &catalog.kind_counts),
            sets: sets.collect(),
            attributes: catalog.attributes.values().cloned().collect(),
        }
    }
}
