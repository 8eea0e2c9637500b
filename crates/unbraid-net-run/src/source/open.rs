//! Opens files as the inputs of a net.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_formats::{Chunk, Problem, Tail, locate_once};
use unbraid_log::infer::{Peers, RowOrder, reversal_note};
use unbraid_log::{Error as LogError, Log, ReadOptions};
use unbraid_net::Net;

use super::ending::Ending;
use super::learn::Coverage;
use super::lines::Lines;
use super::{Flaws, Input, Source};
use crate::reading::Reading;
use crate::records::Records;
use crate::rows::Rows;
use crate::summary::Notifier;
use crate::{NetOptions, Result};

pub(super) const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_LINES: usize = 512;
const BUFFER_BYTES: usize = 128 << 10;

/// A file, before it is known how its events are read.
#[derive(Clone)]
pub(super) enum Opened {
    /// Plain JSON Lines, which are read in place, with a log of the first of them.
    Lines(PathBuf, Log),
    /// Any other format, with how its text ends.
    Rows(Log, Ending),
}

impl Opened {
    pub(super) fn log(&self) -> &Log {
        let (Self::Lines(_, log) | Self::Rows(log, _)) = self;
        log
    }
}

/// The same once that is known.
struct Settled {
    input: Input,
    reading: Arc<Reading>,
    order: RowOrder,
}

#[derive(Clone)]
pub(crate) struct Opener {
    pub(crate) net: Arc<Net>,
    pub(crate) options: Arc<NetOptions>,
    pub(crate) notifier: Notifier,
}

impl Opener {
    pub(crate) fn read_options(&self) -> ReadOptions {
        let mut options = self.options.read.clone();
        options.keeps_everything = true;
        // A net reads the columns of a table as they are, unless a recipe takes them apart.
        options.grammars.columns.get_or_insert_default();
        options
    }

    /// The files that `paths` stand for.
    pub(crate) async fn locate(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
        let located = locate_once(paths).await?;
        located.notes.into_iter().for_each(|note| self.notifier.note(note));
        Ok(located.files)
    }

    /// A file may be an archive of several, and the rows that its reader set aside are an input of their own.
    pub(crate) async fn files(&self, paths: Vec<PathBuf>) -> Result<Vec<Input>> {
        let (mut opened, mut texts) = (Vec::new(), Vec::new());
        for path in &paths {
            let sample = match self.head(path) {
                Some(head) => self.first_lines(&path.display().to_string(), &head).await?,
                None => None,
            };
            match sample {
                Some(sample) => opened.push(Opened::Lines(path.clone(), sample)),
                None => {
                    let whole = self.whole(path).await?;
                    texts.extend(whole.iter().filter(|(log, _)| log.has_text()).map(|_| path));
                    opened.extend(whole.map(|(log, ending)| Opened::Rows(log, ending)));
                }
            }
        }
        // Text logs have one grammar, as they do for labelling.
        if texts.len() > 1 && self.options.read.grammars.entries.is_none() {
            let mut options = NetOptions::clone(&self.options);
            options.read.grammars.entries =
                Log::open_in(&texts, &self.read_options(), &options.work).await?.grammars().entries;
            return Box::pin(Self { options: Arc::new(options), ..self.clone() }.files(paths))
                .await;
        }
        self.inputs(opened).await
    }

    pub(crate) async fn log(&self, log: Log) -> Result<Vec<Input>> {
        self.inputs(vec![Opened::Rows(log, Ending::Finished)]).await
    }

    async fn inputs(&self, opened: Vec<Opened>) -> Result<Vec<Input>> {
        let mut peers = Peers::new(opened.iter().map(Opened::log).flat_map(Log::sources));
        let mut inputs = Vec::new();
        for file in opened {
            inputs.extend(match file {
                Opened::Lines(path, sample) => self.lines(path, &sample, &mut peers).await?,
                Opened::Rows(log, ending) => self.rows(log, ending, &mut peers).await?,
            });
        }
        self.check_files(&Vec::from_iter(inputs.iter().map(|file| Arc::clone(&file.reading))))?;
        let sorted = RowOrder::sorted(inputs.into_iter().map(|file| (file.order, file.input)));
        Ok(sorted.into_iter().map(|(_, input)| input).collect())
    }

    /// For one source, whose records `open` gives from the start.
    async fn settled<R: Records + 'static>(
        &self,
        file: Opened,
        mut reading: Reading,
        peers: &Peers,
        open: impl Fn() -> Result<R> + Send + 'static,
    ) -> Result<Settled> {
        let order = self.row_order(&file, &mut reading, !peers.are_several()).await?;
        let (name, reading) = (file.log().source_name().to_owned(), Arc::new(reading));
        let is_reversed = order.reverses_ties() && self.options.sorts();
        reversal_note(is_reversed.then_some(&*name).into_iter())
            .into_iter()
            .for_each(|note| self.notifier.note(note));
        let (own, check) =
            (Arc::clone(&reading), self.hour_check(file, Arc::clone(&reading), order.clone()));
        let open = move || {
            own.restart();
            Ok(Source { check_hour: Some(Arc::clone(&check)), ..Source::new(&name, &own, open()?) })
        };
        let input = Input { open: Box::new(open), reverses_ties: order.reverses_ties() };
        Ok(Settled { input, reading, order })
    }

    async fn lines(&self, path: PathBuf, sample: &Log, peers: &mut Peers) -> Result<Vec<Settled>> {
        let Ok(reading) = self.reading(sample, Coverage::FirstLines, peers).await else {
            // The rest of the file may settle what its first lines leave open, such as the order of day and month.
            return match self.whole(&path).await? {
                Some((log, ending)) => self.rows(log, ending, peers).await,
                None => Ok(Vec::new()),
            };
        };
        let (name, file) =
            (sample.source_name().to_owned(), Opened::Lines(path.clone(), sample.clone()));
        let open = move || {
            let file = File::open(&path).map_err(|error| Problem::from(error).in_file(&name))?;
            Ok(Lines::new(&name, BufReader::with_capacity(BUFFER_BYTES, file), 0))
        };
        Ok(vec![self.settled(file, reading, peers, open).await?])
    }

    /// A file as a log. `None` if it has no events.
    async fn whole(&self, path: &Path) -> Result<Option<(Log, Ending)>> {
        let name = path.display();
        match Log::open_in(&[path], &self.read_options(), &self.options.work).await {
            // A quiet day leaves an empty file, and so does a net that derives nothing.
            Err(error) if is_empty(&error) => {
                self.notifier.note(format!("{name} has no events"));
                Ok(None)
            }
            Err(error) => Err(error.into()),
            // Only a checkpoint remembers how a file ended.
            Ok(log) if self.options.checkpoint.is_some() && path.is_file() => {
                let ending = Ending::of_file(&log, path, self.read_options())
                    .map_err(|error| Problem::from(error).in_file(&name))?;
                Ok(Some((log, ending)))
            }
            Ok(log) => Ok(Some((log, Ending::Finished))),
        }
    }

    async fn rows(&self, log: Log, ending: Ending, peers: &mut Peers) -> Result<Vec<Settled>> {
        log.notes().iter().for_each(|note| self.notifier.note(note.clone()));
        let log = self.options.shape(log, true).await?;
        let mut inputs = Vec::new();
        for flawed in ending.other_flaws(&log).chunk_by(|a, b| a.0 == b.0) {
            let (name, flawed) = (
                flawed[0].0.clone(),
                flawed.iter().map(|(_, row)| row.clone()).collect::<Vec<_>>(),
            );
            let reading = Arc::new(Reading::new(&self.net, &self.options, &name));
            let own = Arc::clone(&reading);
            let open = move || Ok(Source::new(&name, &own, Flaws::new(flawed.clone(), 0)));
            let input = Input { open: Box::new(open), reverses_ties: false };
            inputs.push(Settled { input, reading, order: RowOrder::default() });
        }
        for source in log.sources() {
            let reading = self.reading(&source, Coverage::AllColumns, peers).await?;
            let (file, ending) = (Opened::Rows(source.clone(), ending.clone()), ending.clone());
            let runtime = Handle::current();
            let open = move || Ok(ending.after(Rows::new(source.clone(), runtime.clone()), 0));
            inputs.push(self.settled(file, reading, peers, open).await?);
        }
        Ok(inputs)
    }

    /// The start of plain JSON Lines as a log. `None` if it has no event.
    pub(super) async fn first_lines(&self, name: &str, chunk: &Chunk) -> Result<Option<Log>> {
        let lines = chunk.bytes.split_inclusive(|&byte| byte == b'\n').take(SAMPLE_LINES);
        let text = io::Cursor::new(lines.collect::<Vec<_>>().concat());
        Ok(Log::from_reader(name, text, &chunk.options, &self.options.work.child()?).await.ok())
    }

    /// The first lines of a local file, if it is plain JSON Lines.
    fn head(&self, path: &Path) -> Option<Chunk> {
        let mut head = Vec::new();
        path.is_file()
            .then(|| File::open(path).ok()?.take(SAMPLE_BYTES).read_to_end(&mut head).ok())??;
        self.plain_lines(&head)
    }

    /// The first lines of a text, if it is plain JSON Lines. One line alone may be a document that wraps the events.
    pub(super) fn plain_lines(&self, text: &[u8]) -> Option<Chunk> {
        let mut tail = Tail::new(self.read_options());
        tail.push(&text[..text.len().min(SAMPLE_BYTES as usize)]);
        let is_wrapper = |text: &[u8]| !text.trim_ascii().contains(&b'\n') && text.contains(&b'[');
        tail.take(false).filter(|chunk| self.is_plain(chunk) && !is_wrapper(&chunk.bytes))
    }

    pub(super) fn is_plain(&self, chunk: &Chunk) -> bool {
        chunk.is_json_lines()
            && !self.options.recipe.has_sql()
            && self.options.read.encoding.is_none()
            && self.options.read.records.is_none()
            && self.options.read.grammars.columns.iter().all(BTreeMap::is_empty)
    }
}

pub(super) fn is_empty(error: &LogError) -> bool {
    matches!(error, LogError::Read(it) if matches!(it.problem, Problem::Empty | Problem::NoEvents))
}
