//! The store of an S3 bucket.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions, ObjectStore, RetryConfig};

use crate::Problem;

/// With none of these the client would wait for an instance metadata service that may not exist.
const CREDENTIALS: [&str; 6] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
];

/// The store of a bucket, configured by the `AWS_` variables of the environment.
pub fn bucket_store(bucket: &str) -> Result<Arc<dyn ObjectStore>, Problem> {
    static STORES: Mutex<BTreeMap<String, Arc<dyn ObjectStore>>> = Mutex::new(BTreeMap::new());
    let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(store) = stores.get(bucket) {
        return Ok(Arc::clone(store));
    }
    if !CREDENTIALS.iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty())) {
        return Err(Problem::NoCredentials);
    }
    let retry = RetryConfig {
        max_retries: 5,
        retry_timeout: Duration::from_secs(20),
        ..RetryConfig::default()
    };
    let mut builder = AmazonS3Builder::new().with_retry(retry).with_http_connector(Discreet);
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let key = name.starts_with("AWS_").then(|| name.to_lowercase().parse().ok()).flatten();
        // A file of variables from Windows leaves a carriage return on each.
        if let Some((key, value)) = key.zip(Some(value.trim())).filter(|(_, it)| !it.is_empty()) {
            builder = configure(builder, key, value)
                .map_err(|why| Problem::Variable(name.into(), why))?;
        }
    }
    let store: Arc<dyn ObjectStore> = Arc::new(builder.with_bucket_name(bucket).build()?);
    stores.insert(bucket.to_owned(), Arc::clone(&store));
    Ok(store)
}

/// The client panics at a value that cannot stand in a URL or a header.
fn configure(
    builder: AmazonS3Builder,
    key: AmazonS3ConfigKey,
    value: &str,
) -> Result<AmazonS3Builder, &'static str> {
    use AmazonS3ConfigKey::{Client, DefaultRegion, Endpoint, Region, S3Endpoint};
    let is_url =
        || value.starts_with("http") && url::Url::parse(value).is_ok_and(|it| it.has_host());
    let is_word = || value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match key {
        Endpoint | S3Endpoint if !is_url() || !value.chars().all(|c| c.is_ascii_graphic()) => {
            Err("must be a URL that starts with https:// or http://")
        }
        Region | DefaultRegion if !is_word() => Err("must be a region such as eu-west-1"),
        Client(_) => Ok(builder.with_config(key, value)),
        _ if value.contains(char::is_control) => Err("holds a control character"),
        Endpoint | S3Endpoint if value.starts_with("http://") => Ok(builder
            .with_config(key, value)
            .with_config(Client(ClientConfigKey::AllowHttp), "true")),
        _ => Ok(builder.with_config(key, value)),
    }
}

/// A server's reply to a refused request may quote the access key and the session token, and errors
/// end up in logs and in the scheduler's API. So of such a reply only the error code is kept.
#[derive(Debug)]
struct Discreet;

#[derive(Debug)]
struct DiscreetClient(HttpClient);

impl HttpConnector for Discreet {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(DiscreetClient(ReqwestConnector::default().connect(options)?)))
    }
}

#[async_trait]
impl HttpService for DiscreetClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.0.execute(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        let body = String::from_utf8_lossy(&body);
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
        Ok(HttpResponse::from_parts(head, code.map_or("", |(code, _)| code).to_owned().into()))
    }
}
