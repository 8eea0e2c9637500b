//! Notices new ids that are known ones in another spelling, such as `0004500103` after `4500103`.
//!
//! The ids of a state are digests, which cannot be respelled. So each run also stores a sample of its ids as text. An id is
//! drawn by the hash of its bare form, so that runs draw the same ids however they spell them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use arrow::array::{AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use itertools::Itertools;
use parquet::errors::ParquetError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_common::spelling::{Spelling, bare};
use unbraid_core::AttributeId;
use unbraid_core::cases::Ids;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::pieces::NewEvents;
use crate::table::{GROUP_ROWS, encode, sorted};

/// A run draws about so many ids of a column, and at least one in so many.
const DRAWN: (usize, u64) = (4096, 32);
/// A single id in two spellings may be a typing error.
const FEWEST: u64 = 2;

/// An id of the sample.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spelled {
    /// A hash of its bare form, and of the columns in which it is compared.
    pub(crate) key: i64,
    text: String,
}

/// Ids that are one apart from one way to spell them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Twins {
    /// Their column and that way, in words.
    pub(crate) kind: String,
    pub(crate) example: [String; 2],
}

/// The sample of a run: for the columns that each pair of the rule compares, their name and their ids.
pub(crate) struct Sample(Vec<(String, Vec<Spelled>)>);

impl Sample {
    pub(crate) fn new(new: &NewEvents<'_>) -> Self {
        let ids = Ids::new(new.events);
        let draw = |pair: &[AttributeId; 2]| {
            let names = pair.iter().dedup().map(|column| new.naming.columns.get(column));
            let name =
                names.map(|name| Some(format!("{:?}", name?))).collect::<Option<Vec<_>>>()?;
            let name = name.join(" and ");
            let values = ids.values(&Vec::from_iter(pair.iter().copied().dedup()));
            let most = u64::MAX / DRAWN.1.min(values.len().div_ceil(DRAWN.0).max(1) as u64);
            let seed = xxh3_64(name.as_bytes());
            let drawn = values.into_par_iter().filter_map(|value| {
                let text = str::from_utf8(value).ok()?;
                let hash = xxh3_64_with_seed(bare(text).1.as_bytes(), seed);
                (hash <= most).then(|| Spelled { key: hash as i64, text: text.to_owned() })
            });
            Some((name, drawn.collect()))
        };
        Self(new.rule.all_terms().flat_map(|term| &term.0).unique().filter_map(draw).collect())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Spelled> {
        self.0.iter().flat_map(|(_, ids)| ids)
    }

    /// Those among its own ids and the `known` ones that have their keys.
    pub(crate) fn twins(&self, known: &[Spelled]) -> Vec<Twins> {
        let (known, mut kinds) = (known.iter().into_group_map_by(|id| id.key), BTreeMap::new());
        for (name, ids) in &self.0 {
            let own = ids.iter().sorted_unstable().chunk_by(|id| id.key);
            for (key, own) in &own {
                let known = known.get(&key).into_iter().flatten().copied();
                for [a, b] in pairs(own, known) {
                    let kind = format!("{name} agree apart from {}", Spelling::between(a, b));
                    kinds.entry(kind).or_insert((0, [a, b])).0 += 1;
                }
            }
        }
        let frequent = kinds.into_iter().filter(|(_, (count, _))| *count >= FEWEST);
        let shorten = |id: &str| format!("{id:.60}");
        frequent.map(|(kind, (_, ids))| Twins { kind, example: ids.map(shorten) }).collect()
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, ParquetError> {
        let ids = Vec::from_iter(self.ids().sorted_unstable());
        let batch = |ids: &[&Spelled]| {
            let keys = Int64Array::from_iter_values(ids.iter().map(|id| id.key));
            let texts = StringArray::from_iter_values(ids.iter().map(|id| &id.text));
            let columns = vec![Arc::new(keys) as _, Arc::new(texts) as _];
            RecordBatch::try_new(Arc::clone(Spelled::schema()), columns)
        };
        encode(Spelled::schema(), sorted(Spelled::schema()), ids.chunks(GROUP_ROWS).map(batch))
    }
}

/// Of ids with one bare form, pairs of which one is `new`. Ids whose prefixes have different letters are never one.
fn pairs<'a>(
    new: impl Iterator<Item = &'a Spelled>,
    known: impl Iterator<Item = &'a Spelled>,
) -> Vec<[&'a str; 2]> {
    let new = Vec::from_iter(new.map(|id| &*id.text));
    let all = known.map(|id| &*id.text).chain(new.iter().copied());
    let letters =
        |prefix: String| prefix.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let ids = all.map(|text| (letters(bare(text).0), text));
    let (ids, mut pairs) = (Vec::from_iter(ids.sorted_unstable().dedup()), Vec::new());
    let plain = ids.first().filter(|(prefix, _)| prefix.is_empty());
    for alike in ids.chunk_by(|a, b| a.0 == b.0) {
        let (prefix, first) = &alike[0];
        let others = alike[1..].iter().chain(plain.filter(|_| !prefix.is_empty()));
        pairs.extend(others.map(|&(_, other)| [*first, other]));
    }
    pairs.retain(|pair| pair.iter().any(|id| new.contains(id)));
    pairs
}

impl Spelled {
    pub(crate) fn schema() -> &'static SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            let columns = [("key", DataType::Int64), ("id", DataType::Utf8)];
            Arc::new(Schema::new(
                columns.map(|(name, kind)| Field::new(name, kind, false)).to_vec(),
            ))
        });
        &SCHEMA
    }

    pub(crate) fn decode(batch: &RecordBatch) -> impl Iterator<Item = Self> {
        let keys = batch.column(0).as_primitive::<Int64Type>().values();
        let texts = batch.column(1).as_string::<i32>().iter().flatten();
        keys.iter().zip(texts).map(|(&key, text)| Self { key, text: text.to_owned() })
    }
}
