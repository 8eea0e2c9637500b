use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::object_store::{DefaultObjectStoreRegistry, ObjectStoreRegistry};
use object_store::ObjectStore;
use unbraid_formats::bucket_store;
use url::Url;

use crate::fault::external;

/// Object stores for a session. Every `s3://` and `s3a://` bucket is there without being
/// registered, with the credentials in the environment, so that no plan need carry any.
#[derive(Debug, Default)]
pub struct Stores(DefaultObjectStoreRegistry);

impl ObjectStoreRegistry for Stores {
    fn register_store(
        &self,
        url: &Url,
        store: Arc<dyn ObjectStore>,
    ) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        match (url.scheme(), url.host_str()) {
            ("s3" | "s3a", Some(bucket)) => bucket_store(bucket).map_err(external),
            _ => self.0.get_store(url),
        }
    }
}
