//! The session as DataFusion's shell sees it.
//!
//! For each statement that names S3, the shell builds a store of its own, which the session never
//! uses. It would search for credentials, and ask Amazon for the bucket's region whatever the
//! endpoint, both at first and again after an error.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion_cli::cli_context::CliSessionContext;
use datafusion_cli::object_storage::AwsOptions;
use object_store::ObjectStore;
use unbraid_engine::datafusion::common::plan_err;
use unbraid_engine::datafusion::error::{DataFusionError, Result};
use unbraid_engine::datafusion::execution::{SessionState, TaskContext};
use unbraid_engine::datafusion::logical_expr::{DdlStatement, LogicalPlan};
use unbraid_engine::datafusion::prelude::{DataFrame, SessionContext};
use unbraid_engine::sql::expand_location;

pub(super) struct Shell(pub(super) SessionContext);

#[async_trait]
impl CliSessionContext for Shell {
    fn task_ctx(&self) -> Arc<TaskContext> {
        self.0.task_ctx()
    }

    /// With a key and a region given, it looks for neither.
    fn session_state(&self) -> SessionState {
        let (mut state, unused) = (self.0.state(), || Some("unused".to_owned()));
        state.table_options_mut().extensions.insert(AwsOptions {
            access_key_id: unused(),
            secret_access_key: unused(),
            region: unused(),
            ..AwsOptions::default()
        });
        state
    }

    fn register_object_store(
        &self,
        url: &url::Url,
        store: Arc<dyn ObjectStore>,
    ) -> Option<Arc<dyn ObjectStore>> {
        let is_new = self.0.runtime_env().object_store_registry.get_store(url).is_err();
        is_new.then(|| self.0.register_object_store(url, store)).flatten()
    }

    fn register_table_options_extension_from_scheme(&self, scheme: &str) {
        CliSessionContext::register_table_options_extension_from_scheme(&self.0, scheme);
    }

    async fn execute_logical_plan(&self, mut plan: LogicalPlan) -> Result<DataFrame> {
        let options = match &plan {
            LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) => Some(&table.options),
            LogicalPlan::Copy(copy) => Some(&copy.options),
            _ => None,
        };
        if options.is_some_and(|it| it.keys().any(|key| key.starts_with("aws."))) {
            return plan_err!(
                "S3 takes no options here; set AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and the like"
            );
        }
        if let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) = &mut plan {
            for location in std::mem::take(&mut table.locations) {
                table.locations.extend(expand_location(&location).await?);
            }
        }
        self.0.execute_logical_plan(plan).await.map_err(|error| match error {
            DataFusionError::ObjectStore(cause) => DataFusionError::External(cause),
            other => other,
        })
    }
}
