//! The operator that takes the place of the aggregate `cases` when a run continues from a state.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use unbraid_core::Receiver;
use unbraid_core::cases::CaseBuffer;
use unbraid_log::fault::{kernel, of_state};
use unbraid_log::operator::{Batches, Operator, Task};
use unbraid_log::task::spawned_blocking;
use unbraid_state::{Continuation, Ledger};

use super::{CaseFunction, block};
use crate::memory::MemoryShare;

/// Gathers the blocks of its one partition, and gives the same messages. An aggregate could not wait for the state's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CaseContinue {
    pub(super) function: CaseFunction,
    pub(super) ledger: Ledger,
    pub(super) allowance: Option<MemoryShare>,
}

impl fmt::Display for CaseContinue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run={}", self.ledger.run)
    }
}

impl Operator for CaseContinue {
    fn name(&self) -> &'static str {
        "CaseContinueExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let mut blocks = task.input.execute(task.partition, task.context)?;
        let messages = async move {
            let room = self.allowance.as_ref().map(MemoryShare::room).unwrap_or_default();
            let (mut buffer, runtime) = (CaseBuffer::within(room), Handle::current());
            while let Some(batch) = blocks.try_next().await? {
                block::packed(&batch)?
                    .try_for_each(|block| buffer.absorb(block))
                    .map_err(kernel)?;
            }
            let messages = spawned_blocking(move || {
                let earlier = Continuation::new(&self.ledger, &runtime);
                rayon::scope(|_| self.function.label(&mut buffer, Some(earlier)))
            });
            let messages = messages.await?.map_err(of_state)?.into_iter();
            Result::<_>::Ok(stream::iter(messages.map(|message| block::message(&message))))
        };
        Ok(stream::once(messages).try_flatten().boxed())
    }
}
