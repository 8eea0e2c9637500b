//! unbraid in SQL.
//!
//! ```
//! use unbraid_engine::datafusion::prelude::SessionContext;
//! use unbraid_engine::sql::SqlFunctions;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let context = SessionContext::new();
//! SqlFunctions::default().register(&context);
//! context.sql("CREATE TABLE log (order_id INT) AS VALUES (1), (1), (2), (2)").await?;
//! let rules = context.sql("SELECT * FROM correlation_rules('log', 0.01, 0.5)").await?;
//! assert_eq!(rules.count().await?, 1);
//! # Ok(())
//! # }
//! ```

mod c2mb;
mod planner;
mod stores;
mod tables;

use std::path::Path;
use std::sync::Arc;

use datafusion::prelude::SessionContext;
use unbraid_formats::Location;

pub use self::c2mb::c2mb_function;
pub use self::planner::RunnerPlanner;
pub use self::stores::Stores;
use self::tables::{Kind, TableFunction};
use crate::{Result, RuleFinder};

/// The table functions `attribute_stats`, `correlation_rules` and `correlation_instances`, and the
/// aggregate `c2mb`.
#[derive(Clone, Debug, Default)]
pub struct SqlFunctions {
    finder: RuleFinder,
    work_dir: Option<Location>,
}

impl SqlFunctions {
    /// Functions that run on `finder`, with its thresholds as their defaults.
    pub fn new(finder: RuleFinder) -> Self {
        Self { finder, work_dir: None }
    }

    /// Stages tables and views in this folder, local or on S3, and not in memory. A runner that
    /// executes in other processes needs one that they all see.
    pub fn with_work_dir(self, folder: impl AsRef<Path>) -> Result<Self> {
        let folder =
            Location::parse(folder.as_ref()).map_err(|it| it.in_file("the work folder"))?;
        Ok(Self { work_dir: Some(folder), ..self })
    }

    /// Adds the functions to a session.
    pub fn register(&self, context: &SessionContext) {
        context.register_udaf(Arc::unwrap_or_clone(c2mb_function()));
        for kind in [Kind::Stats, Kind::Rules, Kind::Instances] {
            context.register_udtf(
                kind.name(),
                Arc::new(TableFunction { kind, functions: self.clone() }),
            );
        }
    }
}
