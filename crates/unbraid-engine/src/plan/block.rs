//! Blocks as rows of a shuffle.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{
    ArrayRef, BinaryViewArray, BinaryViewBuilder, RecordBatch, UInt32Array,
};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::exec_datafusion_err;
use datafusion::common::hash_utils::create_hashes;
use datafusion::error::Result;
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;

/// The column by which a block is repartitioned and grouped.
pub(super) const ROUTE: &str = "route";
/// The column that holds a block. It is a view, so that moving the row does not copy the bytes.
pub(super) const BLOCK: &str = "block";

pub(super) static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new(ROUTE, DataType::UInt32, false),
        Field::new(BLOCK, DataType::BinaryView, false),
    ]))
});

/// For each of so many partitions, a key that a hash repartition sends there.
///
/// The hash may differ between platforms, so the keys are found where the plan executes.
pub(super) fn routes(partitions: usize) -> Result<Vec<u32>> {
    let mut routes = vec![None; partitions];
    let (mut key, mut missing) = (0, partitions);
    while missing > 0 {
        let array: ArrayRef = Arc::new(UInt32Array::from(vec![key]));
        let mut hash = [0];
        create_hashes([&array], REPARTITION_RANDOM_STATE.random_state(), &mut hash)?;
        let route = &mut routes[(hash[0] % partitions as u64) as usize];
        missing -= usize::from(route.is_none());
        route.get_or_insert(key);
        key += 1;
    }
    Ok(routes.into_iter().flatten().collect())
}

/// A batch of one block. Blocks do not share a batch, as each would keep the others alive.
pub(super) fn batch(route: u32, block: Vec<u8>) -> Result<RecordBatch> {
    let columns: Vec<ArrayRef> =
        vec![Arc::new(UInt32Array::from(vec![route])), Arc::new(array([block])?)];
    Ok(RecordBatch::try_new(Arc::clone(&SCHEMA), columns)?)
}

/// An array that takes over the memory of `blocks`.
pub(super) fn array(blocks: impl IntoIterator<Item = Vec<u8>>) -> Result<BinaryViewArray> {
    let mut views = BinaryViewBuilder::with_capacity(1);
    for block in blocks {
        let length = i32::try_from(block.len())
            .map_err(|_| exec_datafusion_err!("a batch of events holds more than 2 GiB of text"))?;
        let buffer = views.append_block(Buffer::from_vec(block));
        views.try_append_view(buffer, 0, length as u32)?;
    }
    Ok(views.finish())
}
