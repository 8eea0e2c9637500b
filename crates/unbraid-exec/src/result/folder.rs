use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use datafusion::arrow::array::RecordBatch;
use tokio::task::JoinHandle;
use unbraid_common::swap::Swap;
use unbraid_formats::{Location, Problem};
use unbraid_log::{Error, Result, Scratch};

use super::manifest::{Manifest, Series};
use super::tables::{self, RULES_FILE};
use super::{bucket, local};

/// A folder that is about to receive a result: `rules.parquet`, and the instances as Parquet
/// files under `instances/`.
///
/// On a file system the result is built beside the folder and takes its place in one step, so the
/// folder always holds one whole result or none. On S3 that holds whenever it has `_SUCCESS`.
#[derive(Debug)]
pub struct ResultFolder {
    given: PathBuf,
    /// The name of the folder in which this run's tasks write.
    run: String,
    place: Place,
    /// Set if the runs of a state had written there when it was claimed.
    pub(super) series: Option<Series>,
}

#[derive(Debug)]
enum Place {
    Local(Swap),
    Bucket {
        folder: Location,
        /// A commit is a task of its own, so that dropping a run does not stop it halfway.
        committing: Option<JoinHandle<io::Result<()>>>,
    },
}

impl ResultFolder {
    /// Claims a local path or an S3 URL, which must be new, empty, or an earlier result and
    /// nothing else. A local path is refused while another `ResultFolder`, in any process, has it.
    pub async fn claim(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref().to_owned();
        let place = match Location::parse(&given) {
            // What is not a valid URL may hold a password.
            Err(problem @ Problem::Url) => return Err(problem.in_file("the result").into()),
            Ok(folder) if !folder.is_local() => bucket::check_ours(&folder)
                .await
                .map(|(earlier, _)| (Place::Bucket { folder, committing: None }, earlier)),
            _ => local::claim(&given).map(|(swap, earlier)| (Place::Local(swap), earlier)),
        };
        match place {
            Ok((place, earlier)) => {
                let run = format!("run-{}", uuid::Uuid::new_v4());
                Ok(Self { given, run, place, series: earlier.and_then(|earlier| earlier.series) })
            }
            Err(cause) => Err(Error::Write { path: given, cause }),
        }
    }

    /// Removes what an unfinished run has written. A run that ends does this itself, and so does
    /// dropping a local folder; on S3, call it after dropping a run.
    pub async fn clean_up(&mut self) -> Result<()> {
        if let Place::Bucket { committing, .. } = &mut self.place
            && let Some(commit) = committing.take()
        {
            commit.await.map_err(io::Error::from).flatten().map_err(|cause| self.error(cause))?;
        }
        Scratch(self.scratch()?).close().await.map_err(|cause| self.error(io::Error::other(cause)))
    }

    /// Where the tasks write.
    pub(crate) fn scratch(&self) -> Result<Location> {
        match &self.place {
            Place::Local(swap) => Location::parse(&swap.scratch(&self.run))
                .map_err(|cause| self.error(io::Error::other(cause))),
            Place::Bucket { folder, .. } => Ok(folder.join(bucket::TEMPORARY).join(&self.run)),
        }
    }

    /// Adds the rules to the file that each part wrote, and puts the result in place.
    pub(crate) async fn commit(
        &mut self,
        rules: RecordBatch,
        mut parts: BTreeMap<usize, String>,
        manifest: Manifest,
    ) -> Result<()> {
        let scratch = self.scratch()?;
        if parts.is_empty() {
            let file = parts.entry(0).or_insert("empty.parquet".to_owned());
            tables::write_instances(&scratch.join(file), tables::instance_batches(Vec::new()))
                .await?;
        }
        tables::write_parquet(&scratch.join(RULES_FILE), rules.schema(), [Ok(rules)].into_iter())
            .await?;

        let parts = parts.into_iter().map(|(part, file)| (file, tables::instance_file(part)));
        let files: Vec<_> = parts.chain([(RULES_FILE.to_owned(), RULES_FILE.to_owned())]).collect();
        let published = self.publish(files, manifest).await;
        published.map_err(|cause| self.error(cause))
    }

    /// Puts files of the scratch folder in place, each under its second name.
    pub(super) async fn publish(
        &mut self,
        files: Vec<(String, String)>,
        manifest: Manifest,
    ) -> io::Result<()> {
        let scratch = self.scratch().map_err(io::Error::other)?;
        match &mut self.place {
            Place::Local(swap) => local::publish(swap, &swap.scratch(&self.run), &files, manifest),
            Place::Bucket { folder, committing } => {
                let folder = folder.clone();
                let publish =
                    async move { bucket::publish(&folder, &scratch, &files, manifest).await };
                let outcome = committing.insert(tokio::spawn(publish)).await;
                *committing = None;
                outcome.map_err(io::Error::from).flatten()
            }
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.given
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Write { path: self.given.clone(), cause }
    }
}
