//! Event types, correlation sets and bridges. The serialised form is part of the index format.

mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unbraid_common::TimeAttribute;
use unbraid_common::spelling::Spelling;
use unbraid_core::CaseRule;

use crate::error::suggestion;
use crate::{Error, Event, Result};

/// The most sets and bridges that a model may have together.
pub const MAX_SETS: usize = 256;
/// The most combinations that the lists in a tuple may give.
pub(crate) const MAX_TUPLES: usize = 1 << 16;

/// What the events of an index are, and which belong together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// How rows and messages become events.
    pub reading: Reading,
    /// For some types, the attributes that each of their events must have.
    types: BTreeMap<String, Vec<String>>,
    pub(crate) sets: Vec<Set>,
    pub(crate) bridges: Vec<Bridge>,
    /// For some attributes, the values that are searched but link nothing.
    pub(crate) placeholders: BTreeMap<String, BTreeSet<String>>,
}

/// Which attributes say what an event is. The index keeps it, so that later events are read alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reading {
    /// The first of these that an event has is its type.
    pub types: Vec<String>,
    /// The first of these that it has is its time.
    pub times: Vec<TimeAttribute>,
    /// The attribute that tells events apart.
    pub id: Option<String>,
    /// Texts that stand for no value, each as `TEXT` or `ATTRIBUTE=TEXT`.
    pub nulls: BTreeSet<String>,
    /// The attributes that a log has written as `7.0` throughout. In all events they correlate as `7`.
    pub point_zero: BTreeSet<String>,
    /// The attributes in which one log has both forms, `7.0` and `7`. They never lose that ending.
    #[serde(default)]
    pub keeps_point_zero: BTreeSet<String>,
    /// The name and the SQL of each derived column, in the order in which they are computed.
    #[serde(default)]
    pub derived: Vec<(String, String)>,
    /// The SQL conditions that were last given for the rows of a log.
    #[serde(default)]
    pub conditions: BTreeSet<String>,
    /// How files were told to be read, the latest last.
    #[serde(default)]
    pub layouts: Vec<FileLayout>,
    /// What is ignored when the values of an attribute are correlated.
    #[serde(default)]
    pub spellings: BTreeMap<String, Spelling>,
    /// Whether those were given, so that no others are looked for.
    #[serde(default)]
    pub are_spellings_given: bool,
    /// Whether no placeholders are looked for.
    #[serde(default)]
    pub keeps_placeholders: bool,
    /// The files whose events with one time are not in the order of their numbers, ascending.
    #[serde(default)]
    #[doc(hidden)]
    pub ties: Vec<TieOrder>,
    /// How messages are taken apart, in a form that is up to the reader of logs.
    #[serde(default)]
    #[doc(hidden)]
    pub grammars: serde_json::Value,
}

/// Where the events of one file stand among others with the same time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct TieOrder {
    /// The name of the file.
    pub source: String,
    /// The numbers of its events. They end at the greatest number while it is being stored.
    pub events: Range<u32>,
    /// The first number of its log, and its place among the files of that.
    pub place: (u32, u32),
    /// Whether its rows are taken last to first.
    pub is_reversed: bool,
}

impl Reading {
    /// Of two events with one time, that came first for which this is less.
    pub(crate) fn turn(&self, event: u32) -> ((u32, u32), u32) {
        let file = self.ties.get(self.ties.partition_point(|file| file.events.end <= event));
        match file.filter(|file| file.events.contains(&event)) {
            Some(file) => (file.place, if file.is_reversed { !event } else { event }),
            None => ((event, 0), 0),
        }
    }
}

/// How the files with certain columns are read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileLayout {
    /// The names of their columns.
    pub columns: BTreeSet<String>,
    /// The keys and values of a recipe's `[read]`.
    pub settings: BTreeMap<String, String>,
}

/// A correlation set: events are correlated if their selectors give the same values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Set {
    pub(crate) name: String,
    pub(crate) selectors: Vec<Selector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selector {
    /// The type of the events that it applies to, or `None` for all.
    pub(crate) kind: Option<String>,
    pub(crate) attributes: Vec<String>,
    pub(crate) side: Side,
}

/// Of a reference, a value correlates only once both sides have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Side {
    Both,
    Left,
    Right,
}

/// Joins those correlations of some sets that share an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bridge {
    pub(crate) name: String,
    pub(crate) sets: Vec<usize>,
}

impl Set {
    pub(crate) fn selectors_of(&self, event: &Event) -> impl Iterator<Item = &Selector> {
        self.selectors
            .iter()
            .filter(|selector| selector.kind.as_ref().is_none_or(|kind| *kind == event.kind))
    }
}

impl Model {
    /// Adds a set for each part of a rule that OR joins, and a bridge if there are several. Each is
    /// named by its text.
    pub fn add_rule(&mut self, rule: &CaseRule) -> Result<()> {
        self.add_named_rule(&rule.to_string(), rule)
    }

    fn add_named_rule(&mut self, name: &str, rule: &CaseRule) -> Result<()> {
        if rule.attaches() {
            return Err(Error::Model(format!(
                "{name}: an index cannot share an event among cases; index the events that labelling writes"
            )));
        }
        let parts: Vec<_> = rule.parts().collect();
        let mut sets = Vec::new();
        for (part, [left, right]) in &parts {
            let selector = |attributes: &[&String], side| Selector {
                kind: None,
                attributes: attributes.iter().copied().cloned().collect(),
                side,
            };
            let selectors = if left == right {
                vec![selector(left, Side::Both)]
            } else {
                vec![selector(left, Side::Left), selector(right, Side::Right)]
            };
            let name = if parts.len() == 1 { name.to_owned() } else { part.to_string() };
            sets.push(self.add_set(Set { name, selectors })?);
        }
        if sets.len() > 1 {
            self.add_bridge(Bridge { name: name.to_owned(), sets })
        } else {
            Ok(())
        }
    }

    fn add_set(&mut self, set: Set) -> Result<usize> {
        if let Some(known) = self.sets.iter().position(|other| *other == set) {
            return Ok(known);
        }
        self.admit(&set.name)?;
        self.sets.push(set);
        Ok(self.sets.len() - 1)
    }

    fn add_bridge(&mut self, bridge: Bridge) -> Result<()> {
        if !self.bridges.contains(&bridge) {
            self.admit(&bridge.name)?;
            self.bridges.push(bridge);
        }
        Ok(())
    }

    fn admit(&self, name: &str) -> Result<()> {
        Err(Error::Model(if name.trim().is_empty() {
            "a set or a bridge has no name".to_owned()
        } else if self.names().any(|other| other == name) {
            format!("two sets or bridges are called {name:?}")
        } else if self.names().count() == MAX_SETS {
            format!("there are more than the limit of {MAX_SETS} sets and bridges")
        } else {
            return Ok(());
        }))
    }

    /// The same types and reading, with no set.
    pub fn without_sets(&self) -> Self {
        Self { reading: self.reading.clone(), types: self.types.clone(), ..Self::default() }
    }

    /// Lets `text` link nothing where it is the value of `attribute`. It can still be searched for.
    pub fn add_placeholder(&mut self, attribute: &str, text: &str) {
        self.placeholders.entry(attribute.to_owned()).or_default().insert(text.to_owned());
    }

    /// The names of the sets, and then of the bridges.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let bridges = self.bridges.iter().map(|bridge| bridge.name.as_str());
        self.sets.iter().map(|set| set.name.as_str()).chain(bridges)
    }

    /// Whether it has no set.
    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// The types and the attributes that its sets name.
    #[doc(hidden)]
    pub fn mentions(&self) -> [BTreeSet<&str>; 2] {
        let selectors = || self.sets.iter().flat_map(|set| &set.selectors);
        let attributes = selectors().flat_map(|selector| &selector.attributes).map(String::as_str);
        [
            selectors().filter_map(|selector| selector.kind.as_deref()).collect(),
            attributes.collect(),
        ]
    }

    /// The position among [`Self::names`].
    pub(crate) fn layer(&self, name: &str) -> Result<usize, String> {
        self.names().position(|other| other == name).ok_or_else(|| {
            format!("there is no set or bridge {name:?}{}", suggestion(name, self.names()))
        })
    }

    /// Why an event does not fit.
    pub(crate) fn objection(&self, event: &Event) -> Option<String> {
        let mut required = self.types.get(&event.kind).into_iter().flatten();
        if let Some(name) = required.find(|name| event.values(name).next().is_none()) {
            return Some(format!("an event of type {:?} must have {name:?}", event.kind));
        }
        let tuples = |selector: &Selector| {
            let sizes = selector.attributes.iter().map(|name| event.values(name).count());
            sizes.fold(1, usize::saturating_mul)
        };
        let set = self.sets.iter().find(|set| {
            set.selectors_of(event)
                .any(|selector| selector.attributes.len() > 1 && tuples(selector) > MAX_TUPLES)
        });
        set.map(|set| format!("its lists give over {MAX_TUPLES} combinations in {:?}", set.name))
    }

    /// The same for all models that correlate alike.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut point_zero = self.mentions()[1].clone();
        point_zero.retain(|name| self.reading.point_zero.contains(*name));
        let parts =
            postcard::to_allocvec(&(&self.sets, &self.bridges, &self.placeholders, point_zero));
        let mut parts = parts.unwrap_or_default();
        for spelling in &self.reading.spellings {
            parts.extend(postcard::to_allocvec(&spelling).unwrap_or_default());
        }
        xxhash_rust::xxh3::xxh3_64(&parts)
    }
}
