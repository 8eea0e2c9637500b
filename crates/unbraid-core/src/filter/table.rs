//! The receiver of the first pass.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::overlap::Overlaps;
use super::sets::Sets;
use super::shard::{Packed, ValueBlock, ValueColumn};
use super::tally::{Counts, Tag, Tally};
use crate::receiver::{allocated, pack};
use crate::texts::{TextWriter, Texts};
use crate::values::{Bucket, Buckets};
use crate::{MemoryQuota, Receiver, Result};

/// The values of one shard, each with the column that it came from.
#[derive(Debug, Default)]
pub struct ValueTable {
    buckets: Buckets,
    tally: Tally,
    routes: Vec<u8>,
    room: MemoryQuota,
}

impl ValueTable {
    /// Groups by value, counts the values that each set of columns holds, and empties the table.
    pub fn finish(&mut self) -> Result<Tally> {
        let Self { buckets, mut tally, room, .. } = self.take();
        let sets = buckets
            .into_par_iter()
            .try_fold(Sets::default, |sets, (bucket, ())| sets.add(bucket, &room));
        let counts = sets.map(|sets| sets.map(|set| set.into_counts().collect()));
        let mut shared = BTreeMap::<_, u64>::new();
        for (tags, values) in counts.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten() {
            tags.iter().for_each(|&tag| tally.counts.entry(tag).or_default().distinct += values);
            if tags.len() > 1 {
                *shared.entry(tags).or_default() += values;
            }
        }
        tally.shared = shared.into_iter().collect();
        shorten(&mut tally);
        Ok(tally)
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::within(self.room.clone()))
    }
}

/// Replaces the sets by their pairs where those are fewer. Columns of small integers can give
/// nearly every value a set of its own, while 5,000 columns of 0 and 1 give two sets but
/// millions of pairs. Either way the driver receives little.
fn shorten(tally: &mut Tally) {
    let tags: Vec<Tag> = tally.counts.keys().copied().collect();
    if tally.shared.iter().map(|(set, _)| set.len()).sum::<usize>() > tags.len().pow(2) {
        let position = |tag| tags.partition_point(|&other| other < tag) as u32;
        let sets = (tally.shared.drain(..))
            .map(|(set, values)| (set.into_iter().map(position).collect(), values));
        tally.shared = Overlaps::new(tags.len(), sets.collect())
            .pairs()
            .map(|(a, b, values)| (vec![tags[a as usize], tags[b as usize]], values))
            .collect();
    }
}

impl Receiver for ValueTable {
    fn within(room: MemoryQuota) -> Self {
        Self { room, ..Self::default() }
    }

    fn absorb(&mut self, bytes: &[u8]) -> Result<()> {
        let block: ValueBlock<'_> = postcard::from_bytes(bytes)?;
        self.tally.received += block.replaces.unwrap_or(bytes.len() as u64);
        for (split, tally) in block.splits {
            self.tally.splits.entry(split).or_default().add(&tally);
        }
        for column in block.columns {
            let counts = self.tally.counts.entry(column.tag).or_default();
            counts.occurrences += column.occurrences;
            counts.text += column.text;
            let mut push = |texts: &Texts<'_>| {
                self.routes.clear();
                self.buckets.push(column.tag.0, texts, &mut self.routes)
            };
            match &column.values {
                Packed::Plain(texts) => push(texts)?,
                Packed::FrontCoded(coded) => coded.decode(|texts| push(&texts.view()))?,
            }
        }
        let room = &self.room;
        // The other half is for the tables, and for what the allocator keeps of freed pages.
        self.buckets
            .make_room(room.bytes() / 2, room, |sets, bucket, ()| Sets::sift(sets, bucket, room))
    }

    fn spill(&mut self) -> Result<Vec<Vec<u8>>> {
        let Self { buckets, tally, room, .. } = self.take();
        let column = |tag, Counts { occurrences, text, .. }, values: TextWriter| ValueColumn {
            tag,
            occurrences,
            text,
            values: Packed::Plain(values.finish()),
        };
        let counts = tally.counts.into_iter();
        let totals = pack(&ValueBlock {
            splits: tally.splits.into_iter().collect(),
            columns: counts.map(|(tag, n)| column(tag, n, TextWriter::default())).collect(),
            replaces: Some(tally.received),
        });
        let values = buckets.into_par_iter().map(|(bucket, ()): (Bucket, ())| {
            let mut held = BTreeMap::<_, TextWriter>::new();
            Sets::default().sift(bucket, &room)?.drain(&room, |page| {
                let tags = page.runs().flat_map(|(tag, run)| run.map(move |_| Tag(tag)));
                tags.zip(page.iter())
                    .for_each(|(tag, text)| held.entry(tag).or_default().push(text));
                Ok(())
            })?;
            let columns =
                held.into_iter().map(|(tag, texts)| column(tag, Counts::default(), texts));
            pack(&ValueBlock { splits: Vec::new(), columns: columns.collect(), replaces: Some(0) })
        });
        values.chain([totals]).collect()
    }

    fn size(&self) -> usize {
        self.buckets.size() + allocated(&self.routes)
    }
}
