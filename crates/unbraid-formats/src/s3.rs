//! The store of an S3 bucket.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions, ObjectStore, RetryConfig};

use crate::Problem;

/// The store of a bucket, configured by the `AWS_` variables of the environment.
pub fn bucket_store(bucket: &str) -> Result<Arc<dyn ObjectStore>, Problem> {
    static STORES: Mutex<BTreeMap<String, Arc<dyn ObjectStore>>> = Mutex::new(BTreeMap::new());
    let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(store) = stores.get(bucket) {
        return Ok(Arc::clone(store));
    }
    // A request that stalls fails after 30 seconds, and is tried again only within `retry_timeout`.
    let retry = RetryConfig {
        max_retries: 5,
        retry_timeout: Duration::from_secs(100),
        ..RetryConfig::default()
    };
    let builder =
        s3_settings(std::env::vars_os())?.with_retry(retry).with_http_connector(RedactingConnector);
    let store: Arc<dyn ObjectStore> = Arc::new(builder.with_bucket_name(bucket).build()?);
    stores.insert(bucket.to_owned(), Arc::clone(&store));
    Ok(store)
}

/// What the `AWS_` ones among `variables` say, if that names a whole source of credentials. It reads
/// no file and makes no request.
pub fn s3_settings(
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<AmazonS3Builder, Problem> {
    let mut builder = AmazonS3Builder::new();
    for (name, value) in variables {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let key = name.starts_with("AWS_").then(|| name.to_lowercase().parse().ok()).flatten();
        // A file of variables from Windows leaves a carriage return on each.
        if let Some((key, value)) =
            key.zip(Some(value.trim())).filter(|(_, value)| !value.is_empty())
        {
            builder = configure(builder, key, value)
                .map_err(|why| Problem::Variable(name.into(), why))?;
        }
    }
    check_credentials(&builder).map(|()| builder)
}

/// `AmazonS3Builder::build` takes the first of its sources that is whole, and with none it asks the
/// instance metadata service. That would use a role which the user has not named, or wait for a service
/// that does not exist. The sources are here in its order.
fn check_credentials(builder: &AmazonS3Builder) -> Result<(), Problem> {
    use AmazonS3ConfigKey as Key;
    let has = |key| builder.get_config_value(&key).is_some();
    let lacks = |name: &str, why| Err(Problem::Variable(name.to_owned(), why));
    let skips_signature = builder.get_config_value(&Key::SkipSignature).is_some_and(|value| {
        ["1", "true", "on", "yes", "y"].iter().any(|word| value.eq_ignore_ascii_case(word))
    });
    match (has(Key::AccessKeyId), has(Key::SecretAccessKey)) {
        (true, true) => Ok(()),
        (true, false) => lacks("AWS_ACCESS_KEY_ID", "needs AWS_SECRET_ACCESS_KEY"),
        (false, true) => lacks("AWS_SECRET_ACCESS_KEY", "is set, so set AWS_ACCESS_KEY_ID too"),
        _ if skips_signature => Ok(()),
        _ if has(Key::WebIdentityTokenFile) => match has(Key::RoleArn) {
            true => Ok(()),
            false => lacks("AWS_WEB_IDENTITY_TOKEN_FILE", "needs AWS_ROLE_ARN"),
        },
        _ if has(Key::ContainerCredentialsRelativeUri) => Ok(()),
        _ if has(Key::ContainerCredentialsFullUri) => {
            match has(Key::ContainerAuthorizationTokenFile) {
                true => Ok(()),
                false => lacks(
                    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                    "needs AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
                ),
            }
        }
        _ if has(Key::MetadataEndpoint) => Ok(()),
        _ => Err(Problem::NoCredentials),
    }
}

/// The client panics at a value that cannot stand in a URL or a header.
fn configure(
    builder: AmazonS3Builder,
    key: AmazonS3ConfigKey,
    value: &str,
) -> Result<AmazonS3Builder, &'static str> {
    use AmazonS3ConfigKey::{
        Client, ContainerCredentialsFullUri, ContainerCredentialsRelativeUri, DefaultRegion,
        Endpoint, MetadataEndpoint, Region, S3Endpoint, StsEndpoint,
    };
    let is_graphic = || value.chars().all(|c| c.is_ascii_graphic());
    let is_url =
        || value.starts_with("http") && url::Url::parse(value).is_ok_and(|url| url.has_host());
    let is_word = || value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match key {
        Endpoint | S3Endpoint | StsEndpoint | MetadataEndpoint | ContainerCredentialsFullUri
            if !is_url() || !is_graphic() =>
        {
            Err("must be a URL that starts with https:// or http://")
        }
        // It is appended to an address, and anything else would change the host.
        ContainerCredentialsRelativeUri if !value.starts_with('/') || !is_graphic() => {
            Err("must be a path that starts with /")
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
struct RedactingConnector;

#[derive(Debug)]
struct RedactingClient(HttpClient);

impl HttpConnector for RedactingConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(RedactingClient(ReqwestConnector::default().connect(options)?)))
    }
}

#[async_trait]
impl HttpService for RedactingClient {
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
