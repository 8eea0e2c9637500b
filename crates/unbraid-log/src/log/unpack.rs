//! Stages a file or a stream that can only be read from start to end.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use object_store::ObjectStoreExt;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use unbraid_formats::{
    Flawed, Location, Problem, ReadOptions, Result, STANDARD_INPUT, Stager, is_database_url,
    is_stream, without_password,
};

use super::files::Opened;
use super::{WorkDir, postgres};

/// The files that an input has become, and notes with the name of the file that each is about.
#[derive(Default)]
pub(super) struct Unpacked {
    pub(super) files: Vec<Opened>,
    pub(super) notes: Vec<(String, String)>,
    pub(super) flawed: Vec<(String, Flawed)>,
    /// The files with nothing in them. Spark writes one for a task that has no rows.
    pub(super) empty: Vec<String>,
}

impl Unpacked {
    pub(super) fn extend(&mut self, later: Self) {
        self.files.extend(later.files);
        self.notes.extend(later.notes);
        self.flawed.extend(later.flawed);
        self.empty.extend(later.empty);
    }

    pub(super) fn leave_out_if_empty(&mut self, error: unbraid_formats::Error) -> Result<()> {
        if !matches!(error.problem, Problem::Empty) {
            return Err(error);
        }
        self.empty.push(error.file);
        Ok(())
    }
}

pub(super) async fn unpack(
    input: PathBuf,
    options: ReadOptions,
    work: WorkDir,
) -> Result<Unpacked> {
    if let Some(url) = input.to_str().filter(|input| is_database_url(input)).map(String::from) {
        let name = without_password(&url);
        return staged(name, work, move |stager, runtime| {
            postgres::stage(&url, &options, stager, runtime)
        })
        .await;
    }
    let is_stdin = input == Path::new(STANDARD_INPUT);
    let name = if is_stdin { "standard input".to_owned() } else { input.display().to_string() };
    let open = move |runtime: &Handle| {
        if is_stdin { standard_input() } else { runtime.block_on(open(&input)) }
    };
    unpack_from(open, name, options, work).await
}

/// The same for what `open` gives, on a thread that may block.
pub(super) async fn unpack_from(
    open: impl FnOnce(&Handle) -> Result<Box<dyn Read>, Problem> + Send + 'static,
    name: String,
    options: ReadOptions,
    work: WorkDir,
) -> Result<Unpacked> {
    staged(name.clone(), work, move |stager, runtime| {
        let mut reader = open(runtime).map_err(|problem| problem.in_file(&name))?;
        unbraid_formats::unpack(&mut reader, &name, &options, stager)
    })
    .await
}

/// What `stage` adds of the input that is called `name`.
async fn staged(
    name: String,
    work: WorkDir,
    stage: impl FnOnce(&mut dyn Stager, &Handle) -> Result<()> + Send + 'static,
) -> Result<Unpacked> {
    let runtime = Handle::current();
    let blocking = tokio::task::spawn_blocking(move || {
        let mut stager = IntoWorkDir { work, runtime: runtime.clone(), done: Unpacked::default() };
        stage(&mut stager, &runtime).map(|()| stager.done)
    });
    blocking.await.map_err(|error| Problem::from(io::Error::from(error)).in_file(name))?
}

fn standard_input() -> Result<Box<dyn Read>, Problem> {
    if io::stdin().is_terminal() {
        return Err(io::Error::other("it is a terminal; pipe a log into it, or name a file").into());
    }
    Ok(Box::new(io::stdin()))
}

async fn open(input: &Path) -> Result<Box<dyn Read>, Problem> {
    let location = (!is_stream(input)).then(|| Location::parse(input)).transpose()?;
    let Some(object) = location.filter(|location| !location.is_local()) else {
        return Ok(Box::new(std::fs::File::open(input)?));
    };
    let chunks = object.store()?.get(&object.path()).await?.into_stream();
    let chunks = chunks.map_err(|error| io::Error::other(Problem::from(error)));
    Ok(Box::new(SyncIoBridge::new(StreamReader::new(chunks))))
}

struct IntoWorkDir {
    work: WorkDir,
    runtime: Handle,
    done: Unpacked,
}

impl Stager for IntoWorkDir {
    fn add(&mut self, name: &str, content: &mut dyn Read, options: &ReadOptions) -> Result<()> {
        match self.work.stage(name, content, options, &self.runtime) {
            Ok(file) => self.done.files.push(file),
            Err(error) => self.done.leave_out_if_empty(error)?,
        }
        Ok(())
    }

    fn note(&mut self, name: &str, note: String) {
        self.done.notes.push((name.to_owned(), note));
    }

    fn set_aside(&mut self, name: &str, flawed: Flawed) {
        self.done.flawed.push((name.to_owned(), flawed));
    }
}
