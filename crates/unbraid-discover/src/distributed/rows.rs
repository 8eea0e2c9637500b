//! The cells of an excerpt.

use arrow::array::UInt32Array;
use arrow::compute::take;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{CaseBuffer, Events, Position, Times, pack_events};
use unbraid_core::split::Store;
use unbraid_core::{AttributeId, Column, Error, Receiver, Result};

use super::Executors;
use super::work::{Batch, Driver, Pass, within};
use crate::SearchSpec;

/// These ascending `events`, with the attributes of `spec`.
pub(super) async fn read<E: Executors>(
    driver: &mut Driver<'_, E>,
    events: &[u32],
    spec: &SearchSpec,
) -> Result<Events, E::Error> {
    let pass = ReadRows { attributes: spec.attributes().collect(), events: events.to_vec() };
    let (blocks, mut buffer) = (driver.scan(pass).await?, CaseBuffer::default());
    blocks.into_iter().flatten().try_for_each(|block| buffer.absorb(&block))?;
    Ok(buffer.finish(None)?)
}

/// Gives blocks for a [`CaseBuffer`].
#[derive(Serialize, Deserialize)]
pub(super) struct ReadRows {
    attributes: Vec<AttributeId>,
    events: Vec<u32>,
}

impl Pass for ReadRows {
    type State = Vec<Vec<u8>>;
    type Output = Vec<Vec<u8>>;

    fn attributes(&self) -> Vec<AttributeId> {
        self.attributes.clone()
    }

    fn start(&self) -> Self::State {
        Vec::new()
    }

    fn read(&self, blocks: &mut Self::State, _: &dyn Store, batch: Batch<'_>) -> Result<()> {
        let own =
            within(&self.events, batch.first.into()..u64::from(batch.first) + batch.rows as u64);
        if own.is_empty() {
            return Ok(());
        }
        let rows = UInt32Array::from_iter_values(own.iter().map(|event| event - batch.first));
        let arrays = batch.attributes.iter().map(|it| take(it.1, &rows, None));
        let arrays: Vec<_> = arrays.try_collect().map_err(|_| Error::DamagedBlock)?;
        let columns = batch.attributes.iter().zip(&arrays);
        let columns: Vec<_> =
            columns.map(|(it, array)| Column::new(it.0, array, it.2)).try_collect()?;
        let first = Position { split: 0, row: batch.first };
        blocks.push(pack_events(first, own.len(), &columns, Times::default())?);
        Ok(())
    }

    fn finish(blocks: Self::State, _: &dyn Store) -> Result<Self::Output> {
        Ok(blocks)
    }
}
