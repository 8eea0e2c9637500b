//! Files that are still being written, rotated and replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;

use unbraid_formats::{Problem, is_stream};
use unbraid_log::Log;
use unbraid_search::{Header, Reject};

use crate::followed::{Followed, ReadOutcome};
use crate::followed_paths::FollowedPaths;
use crate::headers::Headers;
use crate::layouts::{self, Trial};
use crate::stream::PATIENCE;
use crate::{
    Error, IndexEvent, IndexSummary, Indexer, Live, Result, StreamPosition, grammars,
    open_as_before,
};

/// A file that has not changed for the first number of looks has probably been written, and after the
/// second its writer has probably gone.
const QUIET_LOOKS: u32 = 2;
const STALLED_LOOKS: u32 = 25;
/// So many files are kept open, which lets them be read to their end after they are renamed.
const MAX_OPEN: usize = 256;

/// Why a part of a line is rejected.
const TRUNCATED: &str = "the file was truncated in the middle of this line";
const RENAMED: &str = "the file was renamed, and no line break came to end this line";

impl Indexer {
    /// Adds the local files that `inputs` name, and goes on adding new files and new rows. It returns
    /// only if the index fails, or if an input is in a table format.
    pub async fn follow(
        &mut self,
        inputs: &[PathBuf],
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        self.is_following = true;
        live.options =
            grammars::learning(&live.options, &self.target.index().model().reading, true);
        let kept = self.target.with_writer(|writer| Ok(writer.sources().headers.clone()))?;
        let mut headers = Headers::new(kept);
        let (mut current, mut renamed) = (BTreeMap::<PathBuf, Followed>::new(), Vec::new());
        let mut followed = FollowedPaths::default();
        loop {
            let mut paths = Vec::new();
            for input in inputs.iter().filter(|input| !is_stream(input)) {
                paths.extend(followed.of(input, &mut live.report).await?);
            }
            let named: BTreeSet<_> = paths.iter().collect();
            let gone =
                current.extract_if(.., |path, file| !named.contains(path) || file.is_renamed());
            let mut has_new_header = false;
            for (_, mut file) in gone.filter(|(_, file)| file.handle.is_some()) {
                file.quiet = 0;
                renamed.push(file);
            }
            // Their writers may not have moved on yet.
            for file in &mut renamed {
                self.advance(file, true, live).await?;
            }
            renamed.retain(|file| file.handle.is_some());
            for (at, path) in paths.iter().enumerate() {
                // A copy may be seen before its first row has been written.
                if current.get(path).is_some_and(Followed::is_blank) {
                    current.remove(path);
                }
                let file = current
                    .entry(path.clone())
                    .or_insert_with(|| Followed::new(path, live.options.clone(), headers.of(path)));
                self.advance(file, false, live).await?;
                file.handle.take_if(|_| paths.len() - at > MAX_OPEN);
                if let Some(header) = file.header.as_ref().filter(|_| file.has_new_header) {
                    has_new_header |= headers.set(path, header);
                }
                file.has_new_header = false;
            }
            if has_new_header {
                self.target.with_writer(|writer| {
                    writer.update_sources(|sources| sources.headers.clone_from(&headers.by_path))
                })?;
            }
            tokio::time::sleep(PATIENCE).await;
        }
    }

    /// Until its format is settled, gives a file the options that the index knows for such a start.
    /// Returns whether it must be read again with them.
    async fn choose_options<P>(
        &self,
        file: &mut Followed,
        live: &mut Live<P, impl FnMut(IndexEvent)>,
    ) -> bool {
        let Some(tail) = file.tail.as_ref().filter(|tail| !tail.has_begun()) else { return false };
        let layouts = self.target.index().model().reading.layouts;
        let choose = async |start| {
            layouts::choose(&layouts, &live.options, Trial::Start(start), &live.work).await
        };
        let under_header;
        let mut chosen = choose(tail.pending()).await;
        if let Some(header) =
            file.header.as_ref().filter(|_| chosen.is_none() && !layouts.is_empty())
        {
            under_header = [&header.lines[..], tail.pending()].concat();
            chosen = choose(&under_header).await;
        }
        let options = chosen.unwrap_or_else(|| live.options.clone());
        if options.settings().eq(file.options.settings()) {
            return false;
        }
        let notes = Vec::from_iter(layouts::note(&options, &live.options));
        (live.report)(IndexEvent::Added(IndexSummary { notes, ..Default::default() }));
        file.options = options;
        file.restart(file.header.as_ref().is_some_and(|header| header.was_cut));
        true
    }

    /// Only a failure of the index is one here.
    async fn advance(
        &mut self,
        file: &mut Followed,
        is_renamed: bool,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        let Ok(now) = file.handle.as_ref().map_or_else(|| file.path.metadata(), File::metadata)
        else {
            return Ok(());
        };
        file.look(&now);
        let reading = async {
            self.add_new_rows(file, live).await?;
            if is_renamed {
                self.give_up(file, live).await
            } else {
                self.add_if_quiet(file, live).await
            }
        };
        match reading.await {
            Ok(()) => {}
            Err(error @ Error::Index(_)) => return Err(error),
            Err(error) => {
                file.is_done = true;
                file.tail.take_if(|tail| tail.has_begun());
                (live.report)(IndexEvent::Skipped(error));
            }
        }
        Ok(())
    }

    async fn add_new_rows(
        &mut self,
        file: &mut Followed,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        let is_waiting = file.tail.as_ref().is_some_and(|tail| tail.deadline().is_some());
        let mut has_more = file.quiet == 0 || is_waiting;
        if has_more && file.tail.is_none() && file.has_restarted() {
            file.restart(false);
        }
        while has_more && file.tail.is_some() {
            let name = file.name();
            let reading = file.read_on().map_err(|cause| Problem::from(cause).in_file(&name))?;
            has_more = reading != ReadOutcome::AtEnd;
            if reading == ReadOutcome::Truncated {
                file.tail.take_if(|tail| !tail.has_begun());
                let was_cut = self.end(file, TRUNCATED, live).await?;
                file.restart(was_cut);
                continue;
            }
            if self.choose_options(file, live).await {
                has_more = true;
                continue;
            }
            let Some(tail) = &mut file.tail else { break };
            let (had_begun, chunk) = (tail.has_begun(), tail.take(false));
            if let Some(lines) = (!had_begun).then(|| tail.header()).flatten() {
                if tail.has_inherited() {
                    file.position.has_inherited_header = true;
                    let notes = vec![format!(
                        "{name}: it has no header, so it keeps the column names from before its rotation"
                    )];
                    (live.report)(IndexEvent::Added(IndexSummary { notes, ..Default::default() }));
                }
                let fragment = tail.take_fragment().unwrap_or_default();
                file.header = Some(Header { lines, was_cut: !fragment.is_empty() });
                file.has_new_header = true;
                self.reject_half(&name, &fragment, TRUNCATED, &mut live.report)?;
            }
            if let Some(chunk) = chunk {
                self.add_chunk(&name, chunk, &mut file.position, live).await?;
            }
            file.tail.take_if(|tail| tail.is_uncuttable());
        }
        Ok(())
    }

    /// Reads a file whole if it cannot be cut into rows, or is too short to tell.
    async fn add_if_quiet(
        &mut self,
        file: &mut Followed,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        if let Some(tail) = &file.tail {
            let is_short = !tail.has_begun() && file.is_plain_lines();
            let is_stalled = file.quiet == STALLED_LOOKS && !tail.pending().is_empty();
            file.has_stalled |= is_short && is_stalled;
            if is_stalled && !is_short {
                let note = format!(
                    "{}: its last line is not read until a line break ends it",
                    file.name()
                );
                (live.report)(IndexEvent::Added(IndexSummary {
                    notes: vec![note],
                    ..Default::default()
                }));
            }
            if !(is_short && file.has_stalled) {
                return Ok(());
            }
        } else {
            file.handle = None;
        }
        if file.quiet < QUIET_LOOKS || file.is_done {
            return Ok(());
        }
        file.is_done = true;
        let (folder, work) = (self.target.index().folder(), live.work.child()?);
        let (log, notes) = open_as_before(folder, &[&file.path], &live.options, &work).await?;
        (live.report)(IndexEvent::Added(IndexSummary { notes, ..Default::default() }));
        self.add_part(log, &mut StreamPosition::default(), live).await
    }

    /// Lets go of a renamed file once its writer has gone.
    async fn give_up(
        &mut self,
        file: &mut Followed,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<()> {
        if file.tail.is_some() && file.quiet < STALLED_LOOKS {
            return Ok(());
        }
        file.handle = None;
        self.end(file, RENAMED, live).await.map(drop)
    }

    /// Adds the whole lines that were still waiting in a file that will get no more. Returns whether
    /// half a line follows them, which is rejected for `reason`.
    async fn end(
        &mut self,
        file: &mut Followed,
        reason: &str,
        live: &mut Live<impl AsyncFn(Log) -> unbraid_log::Result<Log>, impl FnMut(IndexEvent)>,
    ) -> Result<bool> {
        let (name, Some(mut tail)) = (file.name(), file.tail.take()) else { return Ok(false) };
        let half = tail.take_open_line();
        if !tail.pending().is_empty()
            && let Some(chunk) = tail.take(true)
        {
            self.add_chunk(&name, chunk, &mut file.position, live).await?;
        }
        self.reject_half(&name, &half, reason, &mut live.report)?;
        Ok(!half.is_empty())
    }

    fn reject_half(
        &self,
        name: &str,
        half: &[u8],
        reason: &str,
        report: impl FnMut(IndexEvent),
    ) -> Result<()> {
        if half.trim_ascii().is_empty() {
            return Ok(());
        }
        let (source, reason, bytes) =
            (name.to_owned(), reason.to_owned(), half.trim_ascii_end().to_vec());
        self.reject(Reject { source, line: None, reason, bytes }, report)
    }
}
