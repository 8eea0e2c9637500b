//! RF-GraP, discovery and labelling as DataFusion plans, with the driver that runs them.
//!
//! This crate is internal. `unbraid-engine` re-exports what a program may use.

mod analyze;
mod discover;
mod discovered;
mod evaluate;
mod finder;
mod jobs;
mod label;
mod memory;
mod placeholders;
mod plan;
mod progress;
mod result;
mod rows;
mod rules;
mod split;
mod split_folder;
pub mod sql;
mod state;
mod time_notes;

pub use self::analyze::AnalysisTable;
pub use self::discover::{
    ColumnUse, Discovery, Excerpt, Graph, GraphEdge, GraphNode, Placeholder, RankedRule,
    ReferenceUse, Savings, TableUse, Verdict,
};
pub use self::evaluate::{Evaluation, RuleQuality};
pub use self::finder::{Algorithm, MAX_PARTITIONS, RuleFinder};
pub use self::label::{CaseColumn, LabelSummary, LabelledRows, RunSummary};
pub use self::plan::{INDEX_COLUMNS, JobOptions, PlanCodec, WIRE_VERSION, rules_verified};
pub use self::progress::{Job, Progress};
pub use self::result::{LabelTarget, ResultFolder};
pub use self::rows::Rows;
pub use self::rules::{
    ColumnSummary, Decision, Explanation, Findings, FoundRule, JobPlan, Outcome, PartStats, Stats,
};
pub use self::split::SplitStats;
pub use self::state::{Batch, State, StateOptions};
