//! Carries our operators and aggregates between processes.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::AggregateUDF;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};
use unbraid_log::fault::external;
use unbraid_log::operator::{Operator, OperatorExec};
use unbraid_log::{Splits, StageWrite};

use super::aggregate::{BlockAggregate, BlockFunction};
use super::c2mb::{C2mbFunction, HvcFunction};
use super::send::Sender;
use super::source::{NumberedSplit, Reading, scan_exec, scan_parts};
use super::tally::TallyFunction;
use super::{
    CaseContinue, CaseFunction, CellScatter, CensusFunction, DiscoverFunction, HistorySample,
    InstanceWrite, LabelRoute, LabelWrite, PlaceholderFunction, QualityFunction, Round, SearchScan,
    TablesFunction,
};
use crate::memory::MemoryShare;

/// Processes can work together only if they agree on this. The number after `wire` changes with
/// any change to the bytes of a plan, a block or a tally.
pub const WIRE_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+wire.22");

/// Tells our nodes from those of the codec that we extend. No protobuf message starts with 0.
const MAGIC: &[u8] = b"\0unbraid";

#[derive(Serialize, Deserialize)]
enum Node {
    /// Each group has the numbers of its splits, which come one group after another.
    Scan {
        reading: Reading,
        splits: Splits,
        groups: Vec<Vec<u32>>,
    },
    Send(Sender),
    Write(InstanceWrite),
    Stage(StageWrite),
    RouteLabels(LabelRoute),
    WriteLabels(LabelWrite),
    Scatter(CellScatter),
    SearchScan(SearchScan),
    Round(Round),
    Histories(HistorySample),
    Continue(Box<CaseContinue>),
}

#[derive(Serialize, Deserialize)]
enum Function {
    Tally(TallyFunction),
    C2mb(C2mbFunction),
    Hvc(HvcFunction),
    Cases(CaseFunction),
    Quality(QualityFunction),
    Discover(DiscoverFunction),
    Tables(TablesFunction),
    Census(CensusFunction),
    Placeholders(PlaceholderFunction),
}

/// Serialises the plans that a [`Runner`](unbraid_log::Runner) is given, and leaves every other node
/// to another codec.
#[derive(Debug)]
pub struct PlanCodec {
    others: Arc<dyn PhysicalExtensionCodec>,
    spill_folder: Option<PathBuf>,
}

impl PlanCodec {
    /// Extends `others`.
    pub fn new(others: Arc<dyn PhysicalExtensionCodec>) -> Self {
        Self { others, spill_folder: None }
    }

    /// Sets where the plans that it decodes spill. The default is the system's temporary folder.
    pub fn with_spill_folder(self, folder: PathBuf) -> Self {
        Self { spill_folder: Some(folder), ..self }
    }
}

impl PhysicalExtensionCodec for PlanCodec {
    fn try_encode(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        buf: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let node = match scan_parts(plan.as_ref()) {
            Some((reading, groups)) => Some(scan_node(reading, &groups)),
            None => (operator(plan.as_ref()).map(Node::Send))
                .or_else(|| operator(plan.as_ref()).map(Node::Write))
                .or_else(|| operator(plan.as_ref()).map(Node::Stage))
                .or_else(|| operator(plan.as_ref()).map(Node::RouteLabels))
                .or_else(|| operator(plan.as_ref()).map(Node::WriteLabels))
                .or_else(|| operator(plan.as_ref()).map(Node::Scatter))
                .or_else(|| operator(plan.as_ref()).map(Node::SearchScan))
                .or_else(|| operator(plan.as_ref()).map(Node::Round))
                .or_else(|| operator(plan.as_ref()).map(Node::Histories))
                .or_else(|| operator(plan.as_ref()).map(Box::new).map(Node::Continue)),
        };
        match node {
            Some(node) => encode(&node, buf),
            None => self.others.try_encode(plan, buf, converter),
        }
    }

    fn try_decode(
        &self,
        buf: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(ours) = buf.strip_prefix(MAGIC) else {
            return self.others.try_decode(buf, inputs, context, converter);
        };
        let input = || take_function_args("an operator", inputs).map(|[input]| Arc::clone(input));
        Ok(match postcard::from_bytes(ours).map_err(external)? {
            Node::Send(sender) => OperatorExec::<Sender>::over(input()?, sender),
            Node::Write(write) => write.over(input()?),
            Node::Stage(stage) => stage.over(input()?),
            Node::RouteLabels(route) => OperatorExec::<LabelRoute>::over(input()?, route),
            Node::WriteLabels(write) => write.over(input()?),
            Node::Scatter(scatter) => OperatorExec::<CellScatter>::over(input()?, scatter),
            Node::SearchScan(pass) => OperatorExec::<SearchScan>::over(input()?, pass),
            Node::Round(round) => OperatorExec::<Round>::over(input()?, round),
            Node::Histories(sample) => OperatorExec::<HistorySample>::over(input()?, sample),
            Node::Continue(mut cases) => {
                cases.allowance.iter_mut().for_each(|it| it.folder.clone_from(&self.spill_folder));
                OperatorExec::<CaseContinue>::over(input()?, cases)
            }
            Node::Scan { reading, splits, groups } => {
                let mut splits = splits.0.into_iter();
                let mut split = |index| Some(NumberedSplit { index, split: splits.next()? });
                let groups =
                    groups.into_iter().map(|group| group.into_iter().map(&mut split).collect());
                scan_exec(
                    reading,
                    groups.collect::<Option<_>>().ok_or_else(|| external("a split is missing"))?,
                )
            }
        })
    }

    fn try_encode_udaf(&self, udaf: &AggregateUDF, buf: &mut Vec<u8>) -> Result<()> {
        let ours = function(udaf, Function::Tally)
            .or_else(|| function(udaf, Function::C2mb))
            .or_else(|| function(udaf, Function::Hvc))
            .or_else(|| function(udaf, Function::Cases))
            .or_else(|| function(udaf, Function::Quality))
            .or_else(|| function(udaf, Function::Discover))
            .or_else(|| function(udaf, Function::Tables))
            .or_else(|| function(udaf, Function::Census))
            .or_else(|| function(udaf, Function::Placeholders));
        match ours {
            Some(function) => encode(&function, buf),
            None => self.others.try_encode_udaf(udaf, buf),
        }
    }

    fn try_decode_udaf(&self, name: &str, buf: &[u8]) -> Result<Arc<AggregateUDF>> {
        let Some(ours) = buf.strip_prefix(MAGIC) else {
            let sql = super::c2mb_function();
            return if name == sql.name() {
                Ok(sql)
            } else {
                self.others.try_decode_udaf(name, buf)
            };
        };
        let (function, mut allowance): (_, Option<MemoryShare>) =
            postcard::from_bytes(ours).map_err(external)?;
        allowance.iter_mut().for_each(|share| share.folder.clone_from(&self.spill_folder));
        Ok(match function {
            Function::Tally(function) => BlockAggregate::udaf(function, allowance),
            Function::C2mb(function) => BlockAggregate::udaf(function, allowance),
            Function::Hvc(function) => BlockAggregate::udaf(function, allowance),
            Function::Cases(function) => BlockAggregate::udaf(function, allowance),
            Function::Quality(function) => BlockAggregate::udaf(function, allowance),
            Function::Discover(function) => BlockAggregate::udaf(function, allowance),
            Function::Placeholders(function) => BlockAggregate::udaf(function, allowance),
            Function::Tables(function) => BlockAggregate::udaf(function, allowance),
            Function::Census(function) => BlockAggregate::udaf(function, allowance),
        })
    }
}

fn operator<O: Operator + Clone>(plan: &dyn ExecutionPlan) -> Option<O> {
    Some(O::clone(&plan.downcast_ref::<OperatorExec<O>>()?.operator))
}

fn function<F: BlockFunction + Clone>(
    udaf: &AggregateUDF,
    variant: fn(F) -> Function,
) -> Option<(Function, Option<MemoryShare>)> {
    let aggregate = udaf.inner().downcast_ref::<BlockAggregate<F>>()?;
    Some((variant(F::clone(&aggregate.function)), aggregate.allowance.clone()))
}

fn scan_node(reading: &Reading, groups: &[Vec<&NumberedSplit>]) -> Node {
    Node::Scan {
        reading: reading.clone(),
        splits: Splits(groups.iter().flatten().map(|numbered| numbered.split.clone()).collect()),
        groups: groups
            .iter()
            .map(|group| group.iter().map(|numbered| numbered.index).collect())
            .collect(),
    }
}

fn encode(value: &impl Serialize, buf: &mut Vec<u8>) -> Result<()> {
    buf.extend(MAGIC);
    buf.extend(postcard::to_allocvec(value).map_err(external)?);
    Ok(())
}
