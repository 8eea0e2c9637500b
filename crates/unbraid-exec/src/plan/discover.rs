//! The aggregates that search for the rules with the best cases.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::CaseBuffer;
use unbraid_discover::tables::{TableSpec, discover_tables};
use unbraid_discover::{Discovered, SearchSpec, discover};
use unbraid_log::fault::kernel;

use super::aggregate::BlockFunction;
use super::{Census, block};

/// It gives a [`Searched`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DiscoverFunction(pub(super) SearchSpec);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Searched {
    pub(crate) census: Census,
    pub(crate) discovered: Discovered,
}

impl BlockFunction for DiscoverFunction {
    const NAME: &'static str = "discover";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        // The filter's job has seen every column whole, and settled how its values are read.
        let mut events = buffer.finish(None).map_err(kernel)?;
        let census = Census::of(&events);
        let discovered = discover(&mut events, &self.0).map_err(kernel)?;
        block::list([Searched { census, discovered }])
    }
}

/// It gives a [`DiscoveredTables`](unbraid_discover::tables::DiscoveredTables).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct TablesFunction(pub(super) TableSpec);

impl BlockFunction for TablesFunction {
    const NAME: &'static str = "discover_tables";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        let mut rows = buffer.finish(None).map_err(kernel)?;
        block::list([discover_tables(&mut rows, &self.0).map_err(kernel)?])
    }
}
