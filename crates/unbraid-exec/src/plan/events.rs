//! What the aggregates over all events of a log have in common.
//!
//! One task holds their columns as a C²MB. The pool is not told of what they need to finish, which
//! [`Footprint`](unbraid_core::footprint::Footprint) gives.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use serde::{Deserialize, Serialize};
use unbraid_core::AttributeId;
use unbraid_core::cases::{CaseBuffer, Events, TimeTally};
use unbraid_discover::{Known, forget_placeholders};
use unbraid_log::fault::kernel;

use super::aggregate::BlockFunction;
use super::block;

/// How many events a log has, and how their times parse.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Census {
    pub(crate) events: u64,
    pub(crate) times: TimeTally,
}

impl Census {
    pub(super) fn of(events: &Events) -> Self {
        Self { events: events.count() as u64, times: events.time_tally().clone() }
    }
}

/// The aggregate that gives only a [`Census`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CensusFunction {
    /// The first split of each file.
    pub(super) first_splits: Vec<u32>,
}

impl BlockFunction for CensusFunction {
    const NAME: &'static str = "census";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        let events = buffer.finish(Some(&self.first_splits)).map_err(kernel)?;
        block::list([Census::of(&events)])
    }
}

/// The aggregate that gives only the placeholders of some attributes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PlaceholderFunction {
    pub(super) attributes: Vec<AttributeId>,
    /// The first split of each file.
    pub(super) first_splits: Vec<u32>,
}

impl BlockFunction for PlaceholderFunction {
    const NAME: &'static str = "placeholders";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        let mut events = buffer.finish(Some(&self.first_splits)).map_err(kernel)?;
        block::list([
            forget_placeholders(&mut events, &self.attributes, Known::Ids).map_err(kernel)?
        ])
    }
}
