//! Counts the ids that columns have and share, in any spelling.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use itertools::Itertools;
use unbraid_common::spelling::Spelling;
use unbraid_core::filter::Profile;

use super::candidate::Part;
use super::history::{Histories, HistoryReader};
use crate::infer::TimeCounter;
use crate::log::ColumnPart;
use crate::{Log, Result};

/// Makes a pass over the values of a log.
#[async_trait]
pub trait ValueCounter: TimeCounter {
    /// The distinct values of its selected columns, and their overlaps.
    async fn count(&self, log: &Log) -> Result<Profile>;

    /// What `reader` finds in all its events.
    async fn histories(&self, log: &Log, reader: &HistoryReader) -> Result<Histories>;
}

/// Parts of a log in some spellings, to be counted in one job.
pub(super) struct Counts {
    log: Log,
    /// The number of each among the selected columns.
    known: BTreeMap<(usize, ColumnPart, Spelling), usize>,
    pub(super) distinct: Vec<u64>,
    shared: HashMap<(usize, usize), u64>,
}

impl Counts {
    pub(super) fn new(log: &Log) -> Self {
        let mut log = log.clone();
        log.selected.clear();
        Self { log, known: BTreeMap::new(), distinct: Vec::new(), shared: HashMap::new() }
    }

    /// The numbers of a part as it is written, and in this spelling.
    pub(super) fn add(&mut self, part: &Part, spelling: &Spelling) -> [usize; 2] {
        [true, false].map(|is_as_written| {
            let own = ColumnPart { files: part.files.clone(), is_as_written };
            *self.known.entry((part.column, own.clone(), spelling.clone())).or_insert_with(|| {
                let column = self.log.add_part(part.column, spelling, own);
                self.log.selected.push(column);
                self.log.selected.len() - 1
            })
        })
    }

    pub(super) async fn run(&mut self, counter: &dyn ValueCounter) -> Result<()> {
        if !self.known.is_empty() {
            let profile = counter.count(&self.log).await?;
            self.distinct = profile.attributes().iter().map(|counts| counts.distinct).collect();
            for pair in profile.candidates() {
                if let Some((a, b)) = pair.rule.attributes().map(|id| id.index()).collect_tuple() {
                    self.shared.extend([(a, b), (b, a)].map(|both| (both, pair.overlap.shared)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn shared(&self, a: usize, b: usize) -> u64 {
        self.shared.get(&(a, b)).copied().unwrap_or(0)
    }

    /// Whether two ids of a part become one.
    pub(super) fn merges(&self, [written, respelled]: [usize; 2]) -> bool {
        self.distinct[respelled] < self.distinct[written]
    }
}
