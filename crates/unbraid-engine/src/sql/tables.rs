//! The table functions. Each has a fixed schema and runs its jobs only when it is read, so that
//! `EXPLAIN` is cheap.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{
    ScalarValue, TableReference, internal_datafusion_err, plan_datafusion_err,
};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::SessionContext;
use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, stream};
use unbraid_core::Threshold;
use unbraid_formats::{Location, Problem};

use super::SqlFunctions;
use crate::driver::Instances;
use crate::fault::external;
use crate::result::{INSTANCES, columns_batch, instance_batches, rules_batch};
use crate::{Error, Log, ReadOptions, RuleFinder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Stats,
    Rules,
    Instances,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Stats => "attribute_stats",
            Self::Rules => "correlation_rules",
            Self::Instances => "correlation_instances",
        }
    }

    fn schema(self) -> Result<SchemaRef> {
        Ok(match self {
            Self::Stats => columns_batch(&[])?.schema(),
            Self::Rules => rules_batch(&[])?.schema(),
            Self::Instances => Arc::clone(&INSTANCES),
        })
    }
}

#[derive(Debug)]
pub(super) struct TableFunction {
    pub(super) kind: Kind,
    pub(super) functions: SqlFunctions,
}

impl TableFunctionImpl for TableFunction {
    fn call_with_args(&self, args: TableFunctionArgs<'_, '_>) -> Result<Arc<dyn TableProvider>> {
        let kind = self.kind;
        let usage = || {
            let thresholds = if kind == Kind::Stats { "" } else { " [, alpha [, beta]]" };
            plan_datafusion_err!(
                "expected {}('table or path'{thresholds} [, 'null text' ...])",
                kind.name()
            )
        };
        let mut values = args.exprs().iter().map(Expr::as_literal).peekable();
        let text = |value: Option<&ScalarValue>| Some(value?.try_as_str()??.to_owned());
        let log = values.next().and_then(text).ok_or_else(usage)?;

        let mut finder = self.functions.finder.clone();
        for (name, threshold) in [("alpha", &mut finder.alpha), ("beta", &mut finder.beta)] {
            let is_number =
                |it: &Option<&ScalarValue>| it.is_some_and(|it| it.data_type().is_numeric());
            if let Some(Some(number)) = values.next_if(|it| kind != Kind::Stats && is_number(it)) {
                let ScalarValue::Float64(Some(number)) = number.cast_to(&DataType::Float64)? else {
                    return Err(usage());
                };
                *threshold =
                    Threshold::new(number).map_err(|why| plan_datafusion_err!("{name} {why}"))?;
            }
        }
        let nulls = values.map(text).collect::<Option<_>>().ok_or_else(usage)?;
        let work_dir = self.functions.work_dir.clone();
        Ok(Arc::new(Call { kind, schema: kind.schema()?, log, nulls, finder, work_dir }))
    }
}

#[derive(Clone, Debug)]
struct Call {
    kind: Kind,
    schema: SchemaRef,
    log: String,
    nulls: Vec<String>,
    finder: RuleFinder,
    work_dir: Option<Location>,
}

#[async_trait]
impl TableProvider for Call {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let state = (session.as_any().downcast_ref::<SessionState>())
            .ok_or_else(|| internal_datafusion_err!("{} needs a SessionState", self.kind.name()))?;
        let jobs = Arc::new(Jobs { call: self.clone(), state: state.clone() });
        Ok(Arc::new(StreamingTableExec::try_new(
            self.schema(),
            vec![jobs],
            projection,
            [],
            false,
            limit,
        )?))
    }
}

#[derive(Clone, Debug)]
struct Jobs {
    call: Call,
    state: SessionState,
}

impl PartitionStream for Jobs {
    fn schema(&self) -> &SchemaRef {
        &self.call.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let jobs = self.clone();
        let batches = async move {
            let name = format!("unbraid-{}", uuid::Uuid::new_v4());
            let scratch = jobs.call.work_dir.as_ref().map(|folder| folder.join(&name));
            let batches = jobs.run(scratch.as_ref()).await.map_err(external);
            match scratch {
                Some(scratch) => scratch.remove_all().await.map_err(external).and(batches),
                None => batches,
            }
        };
        Box::pin(RecordBatchStreamAdapter::new(self.call.schema(), batches.try_flatten_stream()))
    }
}

impl Jobs {
    async fn run(
        &self,
        scratch: Option<&Location>,
    ) -> crate::Result<BoxStream<'static, Result<RecordBatch>>> {
        let Call { kind, nulls, finder, .. } = &self.call;
        let log = nulls.iter().fold(self.log(scratch).await?, |log, text| log.with_null(text));
        Ok(match kind {
            Kind::Stats => stream::iter([columns_batch(&finder.describe(&log).await?)]).boxed(),
            Kind::Rules => stream::iter([rules_batch(&finder.find(&log).await?.rules)]).boxed(),
            Kind::Instances => {
                stream::iter(instance_batches(finder.run(&log, Instances::Return).await?.members))
                    .boxed()
            }
        })
    }

    /// A table or a view of that name, or else files.
    async fn log(&self, scratch: Option<&Location>) -> crate::Result<Log> {
        let Call { log: name, finder, .. } = &self.call;
        let context = SessionContext::new_with_state(self.state.clone());
        let names = [TableReference::from(name), TableReference::bare(name.as_str())];
        let Some(table) =
            names.into_iter().find(|it| context.table_exist(it.clone()).unwrap_or(false))
        else {
            return Log::open(&[name], &ReadOptions::default()).await.map_err(
                |error| match error {
                    Error::Read(unbraid_formats::Error { problem: Problem::Missing, .. }) => {
                        external(format!("there is no table, view, file or folder {name:?}")).into()
                    }
                    error => error,
                },
            );
        };
        let frame = context.table(table).await?;
        match scratch {
            Some(folder) => Log::staged_in(frame, finder.runner.as_ref(), folder).await,
            None if finder.runner.is_remote() => Err(Error::NoWorkDir),
            None => Log::from_dataframe(frame).await,
        }
    }
}
