//! Stages a file or a stream that can only be read from start to end.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use object_store::ObjectStoreExt;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use unbraid_formats::{Location, Problem, ReadOptions, Result, STANDARD_INPUT, Stager, is_stream};

use super::WorkDir;
use super::files::Opened;

/// The files that an input has become, and notes with the name of the file that each is about.
#[derive(Default)]
pub(super) struct Unpacked {
    pub(super) files: Vec<Opened>,
    pub(super) notes: Vec<(String, String)>,
}

pub(super) async fn unpack(
    input: PathBuf,
    options: ReadOptions,
    work: WorkDir,
) -> Result<Unpacked> {
    let is_stdin = input == Path::new(STANDARD_INPUT);
    let name = if is_stdin { "standard input".to_owned() } else { input.display().to_string() };
    let (runtime, shown) = (Handle::current(), name.clone());
    let blocking = tokio::task::spawn_blocking(move || {
        let reader = if is_stdin { standard_input() } else { runtime.block_on(open(&input)) };
        let mut reader = reader.map_err(|problem| problem.in_file(&name))?;
        let mut stager = IntoWorkDir { work, runtime, done: Unpacked::default() };
        unbraid_formats::unpack(&mut reader, &name, &options, &mut stager)?;
        Ok(stager.done)
    });
    blocking.await.map_err(|error| Problem::from(io::Error::from(error)).in_file(shown))?
}

fn standard_input() -> Result<Box<dyn Read>, Problem> {
    if io::stdin().is_terminal() {
        return Err(io::Error::other("it is a terminal; pipe a log into it, or name a file").into());
    }
    Ok(Box::new(io::stdin()))
}

async fn open(input: &Path) -> Result<Box<dyn Read>, Problem> {
    let location = (!is_stream(input)).then(|| Location::parse(input)).transpose()?;
    let Some(object) = location.filter(|it| !it.is_local()) else {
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
        self.done.files.push(self.work.stage(name, content, options, &self.runtime)?);
        Ok(())
    }

    fn note(&mut self, name: &str, note: String) {
        self.done.notes.push((name.to_owned(), note));
    }
}
