//! Adds a stream as it comes.

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use unbraid_formats::Chunk;
use unbraid_log::live::{FlushPolicy, Pipe};
use unbraid_log::{Log, ReadOptions, WorkDir};
use unbraid_search::Reject;

use crate::{Error, IndexSummary, Indexer, Result, StreamPosition, grammars};

/// A row waits no longer than this for others to be committed with.
pub(crate) const PATIENCE: Duration = Duration::from_millis(200);
pub(crate) const CHUNK_BYTES: usize = 32 << 20;
const COMMITTING: FlushPolicy =
    FlushPolicy { wait: PATIENCE, silence: PATIENCE, bytes: CHUNK_BYTES };
/// Discovery needs many events.
const EXPLORING: FlushPolicy = FlushPolicy {
    wait: Duration::from_secs(30),
    silence: Duration::from_secs(2),
    bytes: 128 << 20,
};

/// How to read input that is still being written, and whom to tell.
#[derive(Debug)]
#[non_exhaustive]
pub struct Live<P, R> {
    /// How to read it.
    pub options: ReadOptions,
    /// Where to stage it.
    pub work: WorkDir,
    /// An async function that gives each part of it, as a [`Log`], its derived columns and filters.
    pub prepare: P,
    /// A function that takes each [`IndexEvent`].
    pub report: R,
}

impl<P, R> Live<P, R> {
    /// `prepare` sees each part before it is indexed, and `report` hears of it afterwards.
    pub fn new(options: ReadOptions, work: WorkDir, prepare: P, report: R) -> Self {
        Self { options, work, prepare, report }
    }
}

/// What live indexing has to report as it goes.
#[derive(Debug)]
#[non_exhaustive]
pub enum IndexEvent {
    /// Some events have been committed, or there is something to note.
    Added(IndexSummary),
    /// A file cannot be read. It is tried again when it changes.
    Skipped(Error),
}

impl Indexer {
    /// Adds a stream as it comes, until it ends. Delimited text and JSON Lines are committed within a
    /// fraction of a second, and any other format at its end.
    pub async fn add_stream(
        &mut self,
        name: &str,
        reader: impl Read + Send + 'static,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        live.options =
            grammars::learning(&live.options, &self.target.index().model().reading, true);
        let mut pipe = Pipe::new(name, reader, live.options.clone());
        let mut position = StreamPosition::default();
        loop {
            let policy = if self.wants_discovery(&self.model()?) { EXPLORING } else { COMMITTING };
            let Some(chunk) = pipe.next(policy).await? else { break };
            self.add_chunk(name, chunk, &mut position, live).await?;
        }
        let Some(rest) = pipe.into_rest() else { return Ok(()) };
        let log = Log::from_reader(name, rest, &live.options, &live.work).await?;
        self.add_part(log, &mut position, live).await
    }

    /// A chunk in the middle of a stream that does not read is rejected whole, and the stream goes on.
    pub(crate) async fn add_chunk(
        &mut self,
        name: &str,
        Chunk { bytes, options, skipped_lines, .. }: Chunk,
        position: &mut StreamPosition,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        let (bytes, work) = (Arc::<[u8]>::from(bytes), live.work.child()?);
        position.skipped_lines = skipped_lines;
        match Log::from_reader(name, Cursor::new(Arc::clone(&bytes)), &options, &work).await {
            Ok(log) => self.add_part(log, position, live).await,
            Err(error) if skipped_lines > 0 => {
                let (source, line, reason) =
                    (name.to_owned(), Some(skipped_lines + 1), error.to_string());
                self.reject(
                    Reject { source, line, reason, bytes: bytes.to_vec() },
                    &mut live.report,
                )
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn reject(&self, reject: Reject, mut report: impl FnMut(IndexEvent)) -> Result<()> {
        self.target.with_writer(|writer| writer.reject(&[reject]))?;
        report(IndexEvent::Added(IndexSummary { rejected: 1, ..Default::default() }));
        Ok(())
    }

    pub(crate) async fn add_part(
        &mut self,
        log: Log,
        position: &mut StreamPosition,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        let mut summary = IndexSummary { notes: log.notes().to_vec(), ..IndexSummary::default() };
        summary.add(self.add_from(&(live.prepare)(log).await?, position).await?);
        (live.report)(IndexEvent::Added(summary));
        Ok(())
    }
}
