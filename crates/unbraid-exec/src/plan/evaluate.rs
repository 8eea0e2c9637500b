//! The aggregate that measures rules against the true cases.

use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{CaseBuffer, Quality};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::{Known, Placeholder, forget_placeholders};
use unbraid_log::fault::kernel;

use super::aggregate::BlockFunction;
use super::{Census, block};

/// It gives a [`Measured`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct QualityFunction {
    /// Each with the longest pause within its cases.
    pub(crate) rules: Vec<(CaseRule<AttributeId>, Option<Duration>)>,
    pub(crate) truth: AttributeId,
    /// The attributes whose placeholders link nothing.
    pub(crate) with_placeholders: Vec<AttributeId>,
    /// The first split of each file.
    pub(crate) first_splits: Vec<u32>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Measured {
    pub(crate) census: Census,
    /// One for each rule.
    pub(crate) qualities: Vec<Quality>,
    pub(crate) placeholders: Vec<Placeholder>,
}

impl BlockFunction for QualityFunction {
    const NAME: &'static str = "case_quality";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        block::list([self.measure(buffer).map_err(kernel)?])
    }
}

impl QualityFunction {
    fn measure(&self, buffer: &mut CaseBuffer) -> unbraid_core::Result<Measured> {
        let mut events = buffer.finish(Some(&self.first_splits))?;
        let placeholders = forget_placeholders(&mut events, &self.with_placeholders, Known::Ids)?;
        let (census, truth) =
            (Census::of(&events), events.cases(&CaseRule::key(self.truth), None)?);
        let quality = |(rule, gap): &(_, _)| Ok(Quality::new(&events.cases(rule, *gap)?, &truth));
        let qualities = self.rules.iter().map(quality).collect::<unbraid_core::Result<_>>()?;
        Ok(Measured { census, qualities, placeholders })
    }
}
