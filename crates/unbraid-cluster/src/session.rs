//! The settings and codecs that all processes of a cluster share.

use std::sync::Arc;

use ballista_core::ConfigProducer;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use unbraid_engine::remote::{JobOptions, PlanCodec};
use unbraid_engine::sql::Stores;

use crate::Security;

/// The largest plan, and the largest batch of results.
pub(crate) const MAX_MESSAGE: usize = 1 << 30;

pub(crate) fn codec() -> PlanCodec {
    PlanCodec::new(Arc::new(BallistaPhysicalExtensionCodec::default()))
}

pub(crate) fn runtime() -> RuntimeEnvBuilder {
    RuntimeEnvBuilder::new().with_object_store_registry(Arc::new(Stores::default()))
}

/// The functions and stores with which the servers decode a plan.
pub(crate) fn state(config: SessionConfig) -> Result<SessionState> {
    let state = SessionStateBuilder::new().with_default_features().with_config(config);
    Ok(state.with_runtime_env(runtime().build_arc()?).build())
}

/// A server's settings, on top of which each job's are applied.
pub(crate) fn server_config(security: &Security) -> ConfigProducer {
    let endpoints = security.endpoints();
    Arc::new(move || {
        SessionConfig::new_with_ballista()
            .with_option_extension(JobOptions::default())
            .with_ballista_override_create_grpc_client_endpoint(Arc::clone(&endpoints))
    })
}

/// The settings under which an ordinary query is planned.
pub(crate) fn query_config() -> SessionConfig {
    SessionConfig::new_with_ballista()
        // Ballista would turn a scalar subquery into a join, which hides the error of giving several rows.
        .set_bool("datafusion.optimizer.enable_physical_uncorrelated_scalar_subquery", true)
        // An order that is pushed into a scan is lost when the plan is encoded.
        .set_bool("datafusion.optimizer.enable_sort_pushdown", false)
}

/// Those of an ordinary query are the defaults.
pub(crate) fn job_options(config: &SessionConfig) -> JobOptions {
    config.options().extensions.get().cloned().unwrap_or_default()
}

pub(crate) fn job_config(config: SessionConfig, owner: &str) -> SessionConfig {
    let (batch_size, JobOptions { shuffle_bytes: memory, name, .. }) =
        (config.batch_size(), job_options(&config));
    let config = config
        .upgrade_for_ballista()
        .with_ballista_job_name(&format!("{owner}: {}", name.as_deref().unwrap_or("query")))
        // The adaptive planner does not survive the loss of an executor.
        .with_ballista_adaptive_query_planner(false)
        .with_ballista_grpc_client_max_message_size(MAX_MESSAGE)
        // Otherwise one executor takes several partitions while another has none.
        .set_usize("ballista.scheduler.max_partitions_per_task", 1)
        .set_usize("ballista.shuffle.sort_based.batch_size", batch_size)
        // Blocks are already dictionary-encoded, and compressing them costs more than sending them.
        .set_str("ballista.shuffle.compression.codec", "none")
        .set_usize("ballista.client.io_retry_wait_time_ms", 1000);
    let Some(bytes) = memory else { return config };
    config
        .set_usize("ballista.shuffle.sort_based.memory_limit_per_task_bytes", bytes)
        .set_usize("ballista.shuffle.reader.max_bytes_in_flight", bytes)
}
