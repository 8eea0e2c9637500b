//! Opens files as the inputs of a net.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Either;
use tokio::runtime::Handle;
use unbraid_formats::{Chunk, Problem, Tail, locate_once};
use unbraid_net::Net;

use super::lines::Lines;
use super::{Flaws, Input, Rows, Source};
use crate::net::NetOptions;
use crate::net::reading::Reading;
use crate::net::summary::Voice;
use crate::roles::Peers;
use crate::{Error, Log, ReadOptions, Result};

const SAMPLE_BYTES: u64 = 256 << 10;
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub(in crate::net) struct Opener {
    pub(in crate::net) net: Arc<Net>,
    pub(in crate::net) options: Arc<NetOptions>,
    pub(in crate::net) voice: Voice,
}

impl Opener {
    pub(in crate::net) fn read_options(&self) -> ReadOptions {
        let mut options = self.options.read.clone();
        options.keeps_everything = true;
        options
    }

    /// The files that `paths` stand for.
    pub(in crate::net) async fn locate(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
        let located = locate_once(paths).await?;
        located.notes.into_iter().for_each(|it| self.voice.note(it));
        Ok(located.files)
    }

    /// A file may be an archive of several, and the rows that its reader set aside are an input of their own.
    pub(in crate::net) async fn files(&self, paths: Vec<PathBuf>) -> Result<Vec<Input>> {
        let (mut opened, are_several) = (Vec::new(), paths.len() > 1);
        for path in paths {
            opened.extend(self.file(path, are_several).await?);
        }
        let logs = opened.iter().filter_map(|it| it.as_ref().right()).flat_map(Log::sources);
        let mut peers = Peers::new(logs, opened.iter().filter(|it| it.is_left()).count());
        let mut inputs = Vec::new();
        for file in opened {
            match file {
                Either::Left(lines) => inputs.push(lines),
                Either::Right(log) => inputs.extend(self.rows(log, &mut peers).await?),
            }
        }
        Ok(inputs)
    }

    pub(in crate::net) async fn log(&self, log: Log) -> Result<Vec<Input>> {
        let mut peers = Peers::new(log.sources(), 0);
        self.rows(log, &mut peers).await
    }

    /// Plain JSON Lines are ready to be read.
    async fn file(&self, path: PathBuf, has_peers: bool) -> Result<Option<Either<Input, Log>>> {
        let (name, may_grow) = (path.display().to_string(), self.options.keeps_waiting);
        let reading = self.sample(&path).and_then(|it| self.for_lines(&name, &it.bytes, has_peers));
        if let Some(reading) = reading.map(Arc::new) {
            return Ok(Some(Either::Left(Box::new(move || {
                let file = File::open(&path).map_err(|it| Problem::from(it).in_file(&name))?;
                let lines =
                    Lines::new(&name, BufReader::with_capacity(BUFFER_BYTES, file), 0, may_grow);
                Ok(Source::new(&name, &reading, lines))
            }))));
        }
        match Log::open_in(&[&path], &self.read_options(), &self.options.work).await {
            // A quiet day leaves an empty file, and so does a net that derives nothing.
            Err(error) if is_empty(&error) => {
                self.voice.note(format!("{name} has no events"));
                Ok(None)
            }
            log => Ok(Some(Either::Right(log?))),
        }
    }

    async fn rows(&self, log: Log, peers: &mut Peers) -> Result<Vec<Input>> {
        log.notes().iter().for_each(|it| self.voice.note(it.clone()));
        let mut inputs = Vec::<Input>::new();
        for flawed in log.files.flawed.chunk_by(|a, b| a.0 == b.0) {
            let (name, flawed) =
                (flawed[0].0.clone(), flawed.iter().map(|it| it.1.clone()).collect::<Vec<_>>());
            let reading = Arc::new(Reading::new(&self.net, &self.options, &name));
            inputs.push(Box::new(move || {
                Ok(Source::new(&name, &reading, Flaws::new(flawed.clone(), 0)))
            }));
        }
        for source in log.sources() {
            let (name, runtime) = (source.source_name().to_owned(), Handle::current());
            let reading = Arc::new(self.for_rows(&name, &source, peers).await?);
            inputs.push(Box::new(move || {
                Ok(Source::new(&name, &reading, Rows::new(source.clone(), runtime.clone())))
            }));
        }
        Ok(inputs)
    }

    /// The first lines of a local file of plain JSON Lines. One line alone may be a document that wraps the events.
    fn sample(&self, path: &Path) -> Option<Chunk> {
        let (mut head, mut tail) = (Vec::new(), Tail::new(self.read_options()));
        path.is_file()
            .then(|| File::open(path).ok()?.take(SAMPLE_BYTES).read_to_end(&mut head).ok())??;
        tail.push(&head);
        let is_wrapper = |text: &[u8]| !text.trim_ascii().contains(&b'\n') && text.contains(&b'[');
        tail.take(false).filter(|it| self.is_plain(it) && !is_wrapper(&it.bytes))
    }

    pub(super) fn is_plain(&self, chunk: &Chunk) -> bool {
        chunk.is_json_lines()
            && self.options.read.encoding.is_none()
            && self.options.read.records.is_none()
    }
}

pub(super) fn is_empty(error: &Error) -> bool {
    matches!(error, Error::Read(it) if matches!(it.problem, Problem::Empty | Problem::NoEvents))
}
