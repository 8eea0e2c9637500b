use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use datafusion::physical_plan::ExecutionPlan;
use serde::Serialize;

/// How often a running job is looked at.
const INTERVAL: Duration = Duration::from_millis(100);

/// A pass over a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Job {
    /// Counts values, to filter the rules by alpha.
    Filter,
    /// Finds the instances of the rules that are left.
    Verify,
    /// Only counts events, in place of the filter, for `Algorithm::Hvc`.
    Count,
    /// Reads delimited text from its start, because a split of it did not parse.
    Survey,
    /// Gives each event its case under a rule, and writes or evaluates them.
    Cases,
    /// Tries a format on every time, because a sample fits two.
    Times,
    /// Looks for values such as `NULL` in the columns of a rule.
    Placeholders,
    /// Counts the ids that files would share if they were spelled alike, or compares their events.
    Spellings,
    /// Searches for the rules that give the best cases.
    Discover,
    /// Divides by value the cells of a rule that is too large for one task.
    Scatter,
    /// One round of the work on such a rule. It counts tasks in place of splits.
    Round,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Filter => "filter",
            Self::Verify => "verify",
            Self::Count => "count",
            Self::Survey => "survey",
            Self::Cases => "cases",
            Self::Times => "times",
            Self::Placeholders => "placeholders",
            Self::Spellings => "spellings",
            Self::Discover => "discover",
            Self::Scatter => "scatter",
            Self::Round => "round",
        })
    }
}

/// How far a job has read. It goes on working for a while after its last split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The job that is running.
    pub job: Job,
    /// The splits of the log that it has read.
    pub done: usize,
    /// The splits of the log.
    pub total: usize,
}

/// A caller's interest in progress.
#[derive(Clone)]
pub(crate) struct Observer(pub(crate) Arc<dyn Fn(Progress) + Send + Sync>);

impl Observer {
    /// Awaits `running`, which executes `plan`, and reports from the metrics of the plan's scan.
    pub(crate) async fn watch<T>(
        &self,
        job: Job,
        splits: usize,
        plan: &dyn ExecutionPlan,
        running: impl Future<Output = T>,
    ) -> T {
        let mut scan = plan;
        while let Some(&child) = scan.children().first() {
            scan = child.as_ref();
        }
        let report = || {
            let done = scan.metrics().and_then(|metric| metric.sum_by_name("files_processed"));
            let done =
                done.map(|metric| metric.as_usize()).or_else(|| plan.metrics()?.output_rows());
            self.0(Progress { job, done: done.unwrap_or(0).min(splits), total: splits });
        };
        let mut running = std::pin::pin!(running);
        loop {
            report();
            if let Ok(outcome) = tokio::time::timeout(INTERVAL, &mut running).await {
                report();
                return outcome;
            }
        }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
