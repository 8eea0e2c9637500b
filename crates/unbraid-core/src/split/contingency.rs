//! Compares the cases of a split rule with the true ones, in two further rounds.
//!
//! The first sends each event's cell of the contingency table to the task that the cell's hash names. The second counts
//! the events of each cell. So no task holds more than its share of the cells, however large a case is.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::shuffle_file::{Kind, ShuffleReader, ShuffleWriter};
use super::{CaseTally, Delivery, Receipt, SplitLayout, Store};
use crate::Result;
use crate::cases::Quality;

/// A share of the cells of a contingency table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableShare {
    pub(super) shape: SplitLayout,
    pub(super) incoming: ShuffleReader,
}

impl Delivery {
    /// Sends the cell of each of its events, given what [`Self::read`] gives for them under the true rule.
    pub fn cross(&self, truth: &[u64], store: &dyn Store) -> Result<Receipt> {
        let mut cells = ShuffleWriter::new(self.shape, 0, Kind::Crossings);
        for (found, &truth) in self.read(store)?.into_iter().zip(truth) {
            if found.max(truth) != u64::MAX {
                let place = xxh3_64(&(found << 32 | truth).to_le_bytes()) % self.shape.events;
                cells.send(store, [place, found, truth])?;
            }
        }
        Ok(Receipt { shuffle_files: cells.finish(store)?, ..Receipt::default() })
    }
}

impl TableShare {
    /// The pairs of events that are in one of its cells. The log has fewer than 2³² events.
    pub fn pairs(&self, store: &dyn Store) -> Result<u64> {
        // A table that grew would be there twice.
        let room = self.shape.width as usize;
        let mut cells = HashMap::<_, u32>::with_capacity_and_hasher(room, Default::default());
        let mut pairs = 0;
        self.incoming.read(&self.shape, store, |records: &[[u64; 3]]| {
            for &[_, found, truth] in records {
                let events = cells.entry([found as u32, truth as u32]).or_default();
                pairs += u64::from(*events);
                *events += 1;
            }
            Ok(())
        })?;
        Ok(pairs)
    }
}

impl CaseTally {
    /// Of these cases among so many `events`, where the shares of the table have `right_pairs` together.
    pub fn quality(&self, truth: &Self, events: u64, right_pairs: u64) -> Quality {
        let [(cases, found_pairs), (true_cases, true_pairs)] = [self, truth].map(|tally| {
            tally.by_size.iter().fold((events, 0), |(cases, pairs), (&size, &(count, _))| {
                (cases - count * (size - 1), pairs + count * (size * (size - 1) / 2))
            })
        });
        Quality { events, cases, true_cases, found_pairs, true_pairs, right_pairs }
    }
}
