use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use datafusion::arrow::datatypes::SchemaRef;
use tokio::io::AsyncWriteExt;
use unbraid_common::swap::Swap;
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_formats::{Location, Problem};
use unbraid_log::{Error, Log, Result, Scratch};

use super::bucket::TEMPORARY;
use super::manifest::{Manifest, Series};
use super::{ResultFolder, tables};

/// The file or the folder that is about to receive a labelled log. It appears whole or not at all.
#[derive(Debug)]
pub struct LabelTarget {
    given: PathBuf,
    output: Output,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Folder(ResultFolder),
    File(Swap),
    Object { file: Location, scratch: Scratch },
    Stream(Stream),
}

struct Stream(Box<dyn Write + Send + Sync>);

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Stream")
    }
}

impl LabelTarget {
    /// Claims a local path or an S3 URL. Its extension gives the format: `csv`, `tsv`, `jsonl` or
    /// `xes`, each perhaps with `.gz`, or `parquet`. With none it is a folder of Parquet files, which
    /// is claimed like a [`ResultFolder`].
    pub async fn claim(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref().to_owned();
        let failed = |cause| Error::Write { path: given.clone(), cause };
        if given == Path::new("-") {
            return Err(Error::UnknownExtension(given));
        }
        let is_folder =
            given.extension().is_none() || given.is_dir() || given.to_string_lossy().ends_with('/');
        if is_folder {
            let place = Place::Folder(ResultFolder::claim(&given).await?);
            return Ok(Self { given, output: Output::new(OutputFormat::Parquet), place });
        }
        let location = match Location::parse(&given) {
            Err(problem @ Problem::Url) => return Err(problem.in_file("the result").into()),
            parsed => parsed.ok().filter(|location| !location.is_local()),
        };
        let output =
            Output::for_file(&given).ok_or_else(|| Error::UnknownExtension(given.clone()))?;
        let place = match location {
            Some(file) => {
                let scratch = file.parent().join(TEMPORARY).join(&uuid::Uuid::new_v4().to_string());
                Place::Object { file, scratch: Scratch(scratch) }
            }
            None => Place::File(Swap::for_file(&given).map_err(failed)?),
        };
        Ok(Self { given, output, place })
    }

    /// Writes to a stream, which messages call `name`, in the format of a file with this `extension`. Nothing is written
    /// until all events have their cases.
    pub fn stream(
        name: &str,
        extension: &str,
        out: impl Write + Send + Sync + 'static,
    ) -> Result<Self> {
        let file = PathBuf::from(format!("log.{extension}"));
        let output = Output::for_file(&file).ok_or(Error::UnknownExtension(extension.into()))?;
        Ok(Self { given: name.into(), output, place: Place::Stream(Stream(Box::new(out))) })
    }

    /// Removes what an unfinished run has written, as [`ResultFolder::clean_up`] does.
    pub async fn clean_up(&mut self) -> Result<()> {
        match &mut self.place {
            Place::Folder(folder) => folder.clean_up().await,
            Place::File(_) | Place::Stream(_) => Ok(()),
            Place::Object { scratch, .. } => {
                scratch.close().await.map_err(|error| self.error(error))
            }
        }
    }

    /// Cleans up after a run with this `outcome`.
    pub(crate) async fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let cleaned = self.clean_up().await;
        outcome.map_err(|error| error.blame(&self.given)).and_then(|done| cleaned.map(|()| done))
    }

    /// `None` for a stream.
    pub(crate) fn location(&self) -> Result<Option<Location>> {
        let is_stored = !matches!(self.place, Place::Stream(_));
        is_stored.then(|| Location::parse(&self.given)).transpose().map_err(|it| self.error(it))
    }

    /// Set if it is a folder in which the runs of a state have written.
    pub(crate) fn series(&self) -> Option<&Series> {
        if let Place::Folder(folder) = &self.place { folder.series.as_ref() } else { None }
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self.place, Place::Folder(_))
    }

    pub(crate) fn output(&self) -> Output {
        self.output.clone()
    }

    /// Where the tasks write the parts of `log`. It fails if the result would replace the log.
    pub(crate) fn scratch(&self, log: &Log) -> Result<Scratch> {
        log.check_spared(&self.given)?;
        let scratch = match &self.place {
            Place::Folder(folder) => return folder.scratch().map(Scratch),
            // The client joins the parts, so the executors need not see the file's own folder.
            _ if log.files.work.is_named() => log.files.work.scratch(),
            Place::File(swap) => {
                Location::parse(&swap.scratch(&uuid::Uuid::new_v4().to_string())).map(Scratch)
            }
            Place::Object { scratch, .. } => Ok(scratch.clone()),
            Place::Stream(_) => log.files.work.scratch(),
        };
        scratch.map_err(|error| self.error(error))
    }

    /// Puts the parts in `scratch`, which are in order, in place. Each comes after the folders of its partition.
    pub(crate) async fn commit(
        &mut self,
        (output, schema): (&Output, SchemaRef),
        scratch: &Scratch,
        parts: Vec<(String, String)>,
        manifest: Manifest,
    ) -> Result<()> {
        let files: Vec<_> = parts.iter().map(|(_, part)| scratch.0.join(part)).collect();
        let join = async |file: File| {
            let mut file = BufWriter::new(file);
            output.join(schema.clone(), &files, &mut file).await?;
            file.flush()?;
            Ok::<_, Problem>(file.into_inner().map_err(io::Error::from)?)
        };
        let outcome = async {
            match &mut self.place {
                Place::Folder(folder) => {
                    let run = manifest.series.as_ref().map(|series| series.run);
                    let name =
                        |at| run.map_or(tables::part_file(at), |run| tables::run_file(run, at));
                    let named =
                        |(at, (folders, file)): (_, (String, _))| (file, folders + &name(at));
                    let files = parts.into_iter().enumerate().map(named).collect();
                    return Ok(folder.publish(files, manifest).await?);
                }
                Place::File(swap) => swap.commit_file(&join(swap.draft_file()?).await?)?,
                Place::Object { file, .. } => {
                    upload(join(tempfile::tempfile()?).await?, file).await?
                }
                Place::Stream(Stream(out)) => {
                    let mut out = BufWriter::new(out);
                    output.join(schema.clone(), &files, &mut out).await?;
                    out.flush()?;
                }
            }
            scratch.close().await
        };
        outcome.await.map_err(|problem| self.error(problem))
    }

    pub(crate) fn error(&self, cause: impl Into<Problem>) -> Error {
        let cause = match cause.into() {
            Problem::Io(error) => error,
            other => io::Error::other(other),
        };
        Error::Write { path: self.given.clone(), cause }
    }
}

async fn upload(mut file: File, to: &Location) -> Result<(), Problem> {
    file.rewind()?;
    let mut object = object_store::buffered::BufWriter::new(to.store()?, to.path());
    tokio::io::copy(&mut tokio::fs::File::from_std(file), &mut object).await?;
    Ok(object.shutdown().await?)
}
