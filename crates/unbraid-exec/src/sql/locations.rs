//! The files that the location of a SQL table stands for.
//!
//! DataFusion lists them itself. It knows no table format, and passes over subfolders and other
//! extensions in silence. So its choice is compared with the files that a command would read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use datafusion::catalog::Session;
use datafusion::common::plan_err;
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::error::Result;
use futures::TryStreamExt;
use percent_encoding::percent_decode_str;
use unbraid_formats::{Problem, S3_SCHEMES, TableGuard, locate};
use unbraid_log::fault::external;

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) fn is_on_s3(location: &str) -> bool {
    location.split_once("://").is_some_and(|(scheme, _)| S3_SCHEMES.contains(&scheme))
}

/// A file, a folder or a pattern that lies in no table format.
pub(super) struct Located {
    /// As the user wrote it.
    pub(super) given: String,
    /// As a path or an S3 URL.
    location: String,
    /// As a command would read them.
    files: Vec<PathBuf>,
    /// What DataFusion is to be given for it.
    pub(super) urls: Vec<String>,
    skips_subfolders: bool,
}

impl Located {
    pub(super) async fn new(location: &str, session: &dyn Session) -> Result<Self> {
        let (given, mut urls) = (location.to_owned(), vec![location.to_owned()]);
        let is_pattern = location.contains(WILDCARDS);
        let location = match url::Url::parse(location).ok().filter(|url| url.scheme() == "file") {
            Some(url) => url.to_file_path().unwrap_or_default().display().to_string(),
            None if is_on_s3(location) && !is_pattern => {
                percent_decode_str(location).decode_utf8_lossy().into_owned()
            }
            None => location.to_owned(),
        };
        let files =
            match locate(&[&location]).await.and_then(unbraid_formats::Located::without_tables) {
                Ok(located) => located.files,
                // A folder may be yet to be filled, and a session may have other stores.
                Err(error)
                    if matches!(
                        error.problem,
                        Problem::Missing | Problem::NoFiles | Problem::Url | Problem::NotRegular
                    ) && !(is_pattern && is_on_s3(&location)) =>
                {
                    Vec::new()
                }
                Err(error) => return Err(external(error)),
            };
        let skips_subfolders = session.config_options().execution.listing_table_ignore_subdirectory;

        // DataFusion has no patterns on S3, and none that reach into a subfolder.
        let fixed = &location[..location.find(WILDCARDS).unwrap_or(0)];
        let folder = fixed.rfind('/').map_or(".", |slash| &fixed[..=slash]);
        if is_pattern && is_on_s3(&location) {
            let escaped =
                |file: &PathBuf| file.to_string_lossy().replace('%', "%25").replace('#', "%23");
            urls = files.iter().map(escaped).collect();
        } else if is_pattern && files.iter().any(|file| is_in_subfolder(file, folder)) {
            urls = files.iter().map(|file| file_url(file)).collect::<Result<_>>()?;
        } else if is_pattern && !location.contains("://") {
            let matched = matches(&location, session).await?;
            if files.is_empty() {
                TableGuard::default().check(&matched).await.map_err(external)?;
            } else if real_paths(&matched) != real_paths(&files) {
                urls = files.iter().map(|file| file_url(file)).collect::<Result<_>>()?;
            }
        }
        Ok(Self { given, location, files, urls, skips_subfolders })
    }

    /// Refuses the location if it has a file that `belongs` to the table by its name, but is in a
    /// subfolder or lacks the `extension` that the table reads.
    pub(super) fn check_whole(
        &self,
        extension: &str,
        belongs: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (location, is_folder) = (&self.location, !self.location.contains(WILDCARDS));
        for file in &self.files {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let why = match belongs(&name) {
                true if !name.ends_with(extension) => "has another extension than the other files",
                true if is_folder && self.skips_subfolders && is_in_subfolder(file, location) => {
                    "is in a subfolder"
                }
                _ => continue,
            };
            return plan_err!(
                "the table {location} would leave out {}, which {why}; name the files that you want \
                 by a pattern with * or **, or pass the folder to label_cases",
                file.display()
            );
        }
        Ok(())
    }
}

/// A partition, which is named `column=value`, does not count.
fn is_in_subfolder(file: &Path, folder: &str) -> bool {
    let (Ok(file), Ok(folder)) = (std::path::absolute(file), std::path::absolute(folder)) else {
        return false;
    };
    let below = file.strip_prefix(folder).ok().and_then(Path::parent);
    below.is_some_and(|below| below.iter().any(|name| !name.as_encoded_bytes().contains(&b'=')))
}

/// In a URL, no character of a name is taken for a wildcard.
fn file_url(file: &Path) -> Result<String> {
    match url::Url::from_file_path(std::path::absolute(file)?) {
        Ok(url) => Ok(url.into()),
        Err(()) => plan_err!("{} cannot be written as a URL", file.display()),
    }
}

/// DataFusion takes the partition folders out of a path before it tries a pattern. So to it
/// `table/*.parquet` matches the files in the partitions of `table`, and `table/*/*.parquet` does not.
async fn matches(pattern: &str, session: &dyn Session) -> Result<Vec<PathBuf>> {
    let url = ListingTableUrl::parse(pattern)?;
    let store = session.runtime_env().object_store(&url)?;
    let listed = url.list_all_files(session, store.as_ref(), "").await?;
    listed.map_ok(|file| Path::new("/").join(file.location.as_ref())).try_collect().await
}

fn real_paths(files: &[PathBuf]) -> BTreeSet<Option<PathBuf>> {
    files.iter().map(|file| file.canonicalize().ok()).collect()
}
