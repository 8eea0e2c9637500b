//! Finds the rules that correlate the events of a log, on DataFusion.
//!
//! A [`Log`] comes from files or from a `DataFrame`. A [`RuleFinder`] runs the RF-GraP algorithm
//! on it and returns [`Findings`]: each interesting key (`order_id`) and reference
//! (`span = parent`) with its figures and, if asked, the events of its instances.
//!
//! ```
//! use unbraid_engine::datafusion::prelude::SessionContext;
//! use unbraid_engine::{Log, RuleFinder};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let context = SessionContext::new();
//! let spans = context
//!     .sql("SELECT * FROM VALUES (1, NULL), (2, 1), (3, 2), (4, NULL), (5, 4) AS t(span, parent)")
//!     .await?;
//!
//! let log = Log::from_dataframe(spans).await?;
//! let (findings, instances) = RuleFinder::new().find_with_instances(&log).await?;
//!
//! assert_eq!(findings.rules[0].rule, "span = parent");
//! assert_eq!(findings.rules[0].instances, 2);
//! // One row for each event of each instance: rule, instance, event.
//! assert_eq!(context.read_batches(instances)?.count().await?, 5);
//! # Ok(())
//! # }
//! ```
//!
//! [`RuleFinder::find`] gives the figures alone, and [`RuleFinder::find_into`] writes rules and
//! instances to a [`ResultFolder`] as Parquet. [`RuleFinder::discover`] ranks the rules, composite
//! ones too, by how good their cases are. [`RuleFinder::label_into`] writes the log with a case
//! id under one [`CaseRule`], and [`RuleFinder::evaluate`] compares rules with the true cases.
//! [`RuleFinder::analyze`] gives the waiting times and the variants of the cases, and those that deviate.
//! [`RuleFinder::label_batch`] labels new events as a part of those that a [`State`] has seen. An
//! [`Indexer`] adds logs to an index that [`search`] reads. The module [`sql`] has SQL functions,
//! and [`net`] runs event nets.
//!
//! # Features
//!
//! All are on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `search` | [`Indexer`], [`search`] and the SQL function `search_events` |
//! | `nets` | [`net`] |
//! | `postgres` | Logs, and the tables of a net, in PostgreSQL |
//! | `delta` | Delta Lake tables as logs |

#[cfg(feature = "nets")]
pub mod net;
pub mod sql;

/// What a [`Runner`] needs to execute plans in other processes.
pub mod remote {
    #[doc(hidden)]
    pub use unbraid_common::private::temporary_folder;
    pub use unbraid_exec::{JobOptions, PlanCodec, WIRE_VERSION, rules_verified};
    #[doc(hidden)]
    pub use unbraid_formats::S3_SCHEMES;
    pub use unbraid_log::Host;
    pub use unbraid_log::fault::recover_fault;
}

pub use datafusion;
pub use unbraid_analysis::{
    Activity, Analysis, Case, CaseEvent, Deviation, DeviationKind, Variant, Wait, case_id,
};
pub use unbraid_common::spelling::{Difference, Spelling};
#[doc(hidden)]
pub use unbraid_common::time::{DURATION_UNITS, rounded_duration};
#[doc(hidden)]
pub use unbraid_core::Cancellation;
pub use unbraid_core::MAX_RULES;
pub use unbraid_core::placement::Partitioner;
pub use unbraid_core::{
    CaseRule, Error as KernelError, RuleError, RuleKind, Threshold, quote_name,
};
pub use unbraid_discover::tables::Role as TableRole;
#[doc(hidden)]
pub use unbraid_exec::Excerpt;
pub use unbraid_exec::{
    Algorithm, AnalysisTable, Batch, CaseColumn, ColumnSummary, ColumnUse, Decision, Discovery,
    Evaluation, Explanation, Findings, FoundRule, Graph, GraphEdge, GraphNode, Job, JobPlan,
    LabelSummary, LabelTarget, LabelledRows, MAX_PARTITIONS, Outcome, PartStats, Placeholder,
    Progress, RankedRule, ReferenceUse, ResultFolder, RuleFinder, RuleQuality, RunSummary, Savings,
    SplitStats, State, StateOptions, Stats, TableUse, Verdict,
};
pub use unbraid_formats::time::{TimeFormat, Zone};
#[doc(hidden)]
pub use unbraid_formats::without_password;
#[doc(hidden)]
pub use unbraid_formats::write::FormulaGuard;
pub use unbraid_formats::{Error as ReadError, Problem, ReadOptions, TextFormat};
#[cfg(feature = "search")]
pub use unbraid_index::{
    Conflict, Error as IndexError, IndexEvent, IndexOptions, IndexSummary, IndexTarget, Indexer,
    Live, open_as_before,
};
#[doc(hidden)]
pub use unbraid_log::fault::FaultKind;
pub use unbraid_log::live::Envelope;
pub use unbraid_log::{
    BatchReader, CaseId, EmbeddedRunner, Error, LabelOptions, LikelyNull, Log, Notice, PageTarget,
    Recipe, RecipeTime, Reference, Result, Runner, Table, TableEvent, TimeColumns, WorkDir,
};
#[cfg(feature = "search")]
pub use unbraid_search as search;
pub use unbraid_state::{Error as StateError, Fit};
