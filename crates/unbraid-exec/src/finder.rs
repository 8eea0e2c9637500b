//! The settings of a run. The modules of the jobs give [`RuleFinder`] its other methods.

use std::num::NonZeroUsize;
use std::sync::Arc;

use unbraid_core::Threshold;
use unbraid_log::{EmbeddedRunner, Log, Runner};

use crate::Progress;
use crate::progress::Observer;

/// The most partitions that a run uses. Every partition has a channel to every other.
pub const MAX_PARTITIONS: usize = 1024;

/// Finds the interesting key and reference rules of a [`Log`], and labels it by a rule.
///
/// A rule is interesting if its value ratio is at least alpha and its PI ratio at most beta. No
/// other setting changes the rules, their figures or their instances.
#[derive(Clone, Debug)]
pub struct RuleFinder {
    pub(crate) alpha: Threshold,
    pub(crate) beta: Threshold,
    pub(crate) algorithm: Algorithm,
    pub(crate) hash_placement: bool,
    pub(crate) partitions: Option<usize>,
    pub(crate) batch_rows: Option<usize>,
    pub(crate) split_bytes: Option<u64>,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) runner: Arc<dyn Runner>,
    pub(crate) observer: Option<Observer>,
}

/// How rules are found. Both give the same answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// Filters the rules, and sends each column once to each part that needs it.
    #[default]
    RfGrap,
    /// The paper's baseline: verifies every rule, each on its own copy of its columns.
    Hvc,
}

impl Default for RuleFinder {
    fn default() -> Self {
        Self::new()
    }
}

impl RuleFinder {
    /// A finder with alpha 0.01 and beta 0.5, that runs in this process with a partition for
    /// each core.
    pub fn new() -> Self {
        Self {
            alpha: Threshold::ALPHA,
            beta: Threshold::BETA,
            algorithm: Algorithm::RfGrap,
            hash_placement: false,
            partitions: None,
            batch_rows: None,
            split_bytes: None,
            memory_limit: None,
            runner: Arc::new(EmbeddedRunner::default()),
            observer: None,
        }
    }

    /// Sets the least value ratio.
    pub fn with_alpha(self, alpha: Threshold) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the greatest PI ratio.
    pub fn with_beta(self, beta: Threshold) -> Self {
        Self { beta, ..self }
    }

    /// Sets the algorithm.
    pub fn with_algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Places rules by hash and not by METIS, to measure what METIS saves.
    pub fn with_hash_placement(self) -> Self {
        Self { hash_placement: true, ..self }
    }

    /// Sets how many tasks read, count and verify side by side, up to [`MAX_PARTITIONS`].
    pub fn with_partitions(self, partitions: NonZeroUsize) -> Self {
        Self { partitions: Some(partitions.get().min(MAX_PARTITIONS)), ..self }
    }

    /// Sets the most events in a batch. Many columns or little memory make that fewer.
    pub fn with_batch_rows(self, rows: NonZeroUsize) -> Self {
        Self { batch_rows: Some(rows.get()), ..self }
    }

    /// Sets the size of the pieces in which delimited text is read.
    pub fn with_split_bytes(self, bytes: NonZeroUsize) -> Self {
        Self { split_bytes: Some(bytes.get() as u64), ..self }
    }

    /// Sets the bytes that a run may hold: in this process, or on a cluster in each executor.
    ///
    /// It then spills to the log's [`WorkDir`](unbraid_log::WorkDir), verifies parts in waves, and splits a
    /// rule across tasks. What still cannot fit is an [`Error::Memory`](unbraid_log::Error::Memory).
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// That limit, if it has one.
    pub fn memory_limit(&self) -> Option<u64> {
        self.memory_limit
    }

    /// The same log for a run of several jobs, which share what they decode unless memory is limited.
    pub(crate) fn decoding_once(&self, log: &Log) -> Log {
        if self.memory_limit.is_some() { log.clone() } else { log.clone().caching() }
    }

    /// Sets what executes the plans.
    pub fn with_runner(self, runner: Arc<dyn Runner>) -> Self {
        Self { runner, ..self }
    }

    /// Calls `observer` about ten times a second while a job runs. The Tokio runtime must have
    /// its timer enabled.
    pub fn on_progress(self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Observer(Arc::new(observer))), ..self }
    }
}
