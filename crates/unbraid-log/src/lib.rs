//! An event log: its sources, their staging, and what is inferred about their times and activities.
//!
//! This crate is internal. `unbraid-engine` re-exports what a program may use.

mod batch;
mod error;
pub mod fault;
pub mod infer;
pub mod live;
mod log;
mod notice;
mod open;
pub mod operator;
mod options;
mod page;
mod recipe;
mod runner;
mod schema;
mod scratch;
pub mod task;

pub use unbraid_formats::{ReadOptions, Reference};

pub use self::batch::sources_of;
pub use self::error::{Error, Result};
pub use self::log::{
    BatchReader, Clock, Expression, Files, LikelyNull, Log, LogColumn, LogSplit, Opened, Origin,
    Reader, RowClocks, SESSION, Sample, SourceFile, SplitSize, Splits, StageWrite, Staging,
    TableFiles, TimeStyle, WorkDir, activity_of_file, physical,
};
pub use self::notice::Notice;
pub use self::options::{CaseId, LabelOptions, RecipeTime, Settled, TimeColumns};
pub use self::page::PageTarget;
pub use self::recipe::Recipe;
pub use self::runner::{EmbeddedRunner, Host, Runner};
pub use self::schema::{Table, TableEvent};
pub use self::scratch::Scratch;
