//! Tables that are named by a path or a URL.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{DynamicFileCatalog, TableProvider, UrlTableFactory};
use datafusion::datasource::dynamic_file::DynamicListTableFactory;
use datafusion::datasource::listing::{
    ListingTable, ListingTableConfig, ListingTableConfigExt, ListingTableUrl,
};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::prelude::SessionContext;
use unbraid_formats::locate;

use crate::fault::external;

/// Like `SessionContext::enable_url_table`, but on S3 a pattern works too, and a failure is reported
/// as itself and not as a missing table.
pub fn enable_url_tables(context: &SessionContext) {
    let stock = DynamicListTableFactory::default();
    stock.session_store().with_state(context.state_weak_ref());
    let catalogs = Arc::clone(context.state().catalog_list());
    context
        .register_catalog_list(Arc::new(DynamicFileCatalog::new(catalogs, Arc::new(Urls(stock)))));
}

/// The objects that a pattern on S3 matches. Any other location stands for itself.
pub async fn expand_location(location: &str) -> Result<Vec<String>> {
    if !is_on_s3(location) || !location.contains(['*', '?', '[']) {
        return Ok(vec![location.to_owned()]);
    }
    let files = locate(&[location]).await.map_err(external)?.files;
    Ok(files
        .iter()
        .map(|it| it.to_string_lossy().replace('%', "%25").replace('#', "%23"))
        .collect())
}

fn is_on_s3(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| unbraid_formats::S3_SCHEMES.contains(&scheme))
}

#[derive(Debug)]
struct Urls(DynamicListTableFactory);

#[async_trait]
impl UrlTableFactory for Urls {
    async fn try_new(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let session = self.0.session_store().get_session().upgrade().filter(|_| is_on_s3(name));
        let Some(state) =
            session.and_then(|it| it.read().as_any().downcast_ref::<SessionState>().cloned())
        else {
            return self.0.try_new(name).await;
        };
        let urls = expand_location(name).await?.into_iter().map(ListingTableUrl::parse);
        let config = ListingTableConfig::new_with_multi_paths(urls.collect::<Result<_>>()?);
        let config = config.infer_options(&state).await?.infer_partitions_from_path(&state).await?;
        Ok(Some(Arc::new(ListingTable::try_new(config.infer_schema(&state).await?)?)))
    }
}
