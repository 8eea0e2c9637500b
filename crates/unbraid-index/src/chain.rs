//! Tells a log that comes again from another that only starts alike.
//!
//! A row's digest stands for it and all rows before it, so the digests of all logs form a tree. The
//! index has a copy of a row for each log that passes through it, and the id of each copy names the
//! digest before it. So the ids alone show where logs end: at a row with more copies than successors.
//!
//! A log is followed down the tree until it has a new row. If an earlier log ends there, this is that
//! log, which has grown. Otherwise it is an edited version, or else another log, which gets its own copies
//! of the rows that it shares. A crash among those copies leaves a log that ends there, which the next
//! run takes up.

use std::collections::{HashMap, HashSet};

use unbraid_log::{Log, activity_of_file};
use unbraid_search::{Event, EventId, Extent, OpenRow, Writer};

use crate::commits::Commits;
use crate::correct::{Corrector, ExplicitSettings};
use crate::events::RoleExtractor;
use crate::paths::full_path;
use crate::rows::{Row, content, copies, former_id};
use crate::{IndexSummary, IndexTarget, Result};

/// The first rows of a log are held up to this size. Copies of later ones are made from stored events.
const HELD_BYTES: usize = 64 << 10;
/// An event of format 1 is taken to have at most so many derived values.
const MAX_DERIVED: usize = 16;

/// The digests of the rows of one log so far.
#[derive(Debug, Default)]
pub(crate) struct DigestChain {
    /// Those of its rows.
    digests: Vec<EventId>,
    /// The first of those rows, and their size.
    held: Vec<Row>,
    held_bytes: usize,
    /// The times of its first and its last row that has one.
    times: Option<(i64, i64)>,
    /// Whether it has come to a row that the index lacked.
    is_new: bool,
}

impl DigestChain {
    fn extend(&mut self, row: &Row) {
        if self.held_bytes < HELD_BYTES {
            self.held_bytes += row.event.size();
            self.held.push(row.clone());
        }
        self.digests.push(row.digest);
        if let Some(time) = row.event.time {
            self.times.get_or_insert((time, time)).1 = time;
        }
    }

    fn previous(&self, at: usize) -> EventId {
        at.checked_sub(1).map(|before| self.digests[before]).unwrap_or_default()
    }

    fn copies(&self, writer: &Writer, at: usize) -> Vec<u32> {
        copies(writer, self.previous(at), self.digests[at])
    }

    /// How many of its rows belong to an earlier log that `next` continues.
    fn continued_rows(&self, writer: &mut Writer, next: &Row) -> unbraid_search::Result<usize> {
        let (mut rows, mut going_on) = (self.digests.len(), 0);
        while let Some(at) = rows.checked_sub(1) {
            let (numbers, digest) = (self.copies(writer, at), self.digests[at]);
            if numbers.len() > going_on {
                let former = former_successors(writer, &numbers, digest, next)?;
                if numbers.len() > former + writer.successors(digest) {
                    break;
                }
            }
            (rows, going_on) = (at, numbers.len());
        }
        Ok(rows)
    }

    /// Whether it starts as the `earlier` file at its path did, but does not come to where that ended. A log
    /// that follows another under one name starts no earlier than that has ended, so if the equal rows cover
    /// more than one instant, this is the same log.
    fn is_edit_of(&self, earlier: &Extent) -> bool {
        self.times.is_some_and(|(first, last)| first != last)
            && self.digests.first() == Some(&earlier.first)
            && !self.digests.contains(&earlier.last)
    }
}

/// Stores the rows of the files of one log, or of one part of a stream.
pub(crate) struct Deduplicator<'a> {
    target: &'a IndexTarget,
    log: &'a Log,
    explicit: &'a ExplicitSettings,
    pub(crate) commits: Commits,
    /// The digests of the rows from which an earlier log has been continued.
    continued: &'a mut HashSet<EventId>,
    /// How many files have had each digest. Files that are given together are different logs, even if
    /// they are equal. `None` for a log of one file.
    starts: Option<HashMap<EventId, u32>>,
    /// The rows that may have been half written, by the digest before them.
    open_rows: HashMap<EventId, Vec<OpenRow>>,
    /// The digests of those that have been seen whole, each with the event that must replace it, if any.
    closed: Vec<(EventId, Option<(u32, Event)>)>,
}

impl<'a> Deduplicator<'a> {
    pub(crate) fn new(
        target: &'a IndexTarget,
        log: &'a Log,
        explicit: &'a ExplicitSettings,
        commits: Commits,
        continued: &'a mut HashSet<EventId>,
    ) -> Result<Self> {
        let mut open_rows = HashMap::<_, Vec<_>>::new();
        for open in target.with_writer(|writer| Ok(writer.sources().open_rows.clone()))? {
            open_rows.entry(open.previous).or_default().push(open);
        }
        let starts = log.files.has_several_sources().then(HashMap::new);
        Ok(Self {
            target,
            log,
            explicit,
            commits,
            continued,
            starts,
            open_rows,
            closed: Vec::new(),
        })
    }

    /// Prepares for the next part of a stream. If another log has meanwhile taken the rows so far for its
    /// own start, it must be settled again whose they are.
    pub(crate) fn resume(&self, chain: &mut DigestChain) {
        chain.is_new &= chain.digests.last().is_none_or(|last| !self.continued.contains(last));
    }

    /// Takes the next row of the log whose earlier rows are in `chain`.
    pub(crate) async fn add(
        &mut self,
        chain: &mut DigestChain,
        mut row: Row,
        extractor: &RoleExtractor,
    ) -> Result<()> {
        let copy = self.starts.as_mut().map_or(0, |starts| {
            *starts.entry(row.digest).and_modify(|files| *files += 1).or_default()
        });
        let (by_place, former) = (row.id(copy), former_id(row.digest, copy));
        row.event.id = extractor.id(&row.event).unwrap_or(by_place);
        row.event.alias = Some(by_place).filter(|&id| id != row.event.id);
        row.event.former_id = Some(former);
        let completes = self.close_open_row(&row)?;
        if !chain.is_new {
            let is_stored = self.target.with_writer(|writer| {
                Ok(writer.number(by_place).or_else(|| writer.number(former)).is_some())
            })?;
            if is_stored {
                self.commits.counts.duplicates += 1;
                chain.extend(&row);
                return Ok(());
            }
            self.branch_off(chain, &row, completes, extractor).await?;
        }
        chain.extend(&row);
        if completes {
            return Ok(());
        }
        self.commits.push(row.event).await
    }

    /// Returns whether `row` is the whole of a stored row that was half written. It also notes if
    /// `row` may be half written itself.
    fn close_open_row(&mut self, row: &Row) -> Result<bool> {
        let (mut completes, id) = (false, row.event.id);
        let candidates = self.open_rows.get_mut(&row.previous);
        if candidates.is_none() && !row.is_open {
            return Ok(false);
        }
        let cells = content(&row.event, row.cells);
        let is_start = |open: &mut OpenRow| {
            let (length, hash) = open.start;
            (open.previous != EventId::default() || open.source == row.event.source)
                && cells.get(..length).is_some_and(|start| EventId::of(&[start]) == hash)
        };
        let open = candidates.and_then(|rows| rows.extract_if(.., is_start).next());
        let (own, half) = self.target.with_writer(|writer| {
            Ok((writer.number(id), open.as_ref().and_then(|open| writer.number(open.id))))
        })?;
        match (open, half) {
            (Some(open), _) if open.digest == row.digest => {
                self.closed.extend((!row.is_open).then_some((open.digest, None)));
                return Ok(false);
            }
            (Some(open), Some(half)) if own.is_none_or(|own| own == half) => {
                self.closed.push((open.digest, Some((half, row.event.clone()))));
                completes = true;
            }
            _ => {}
        }
        if row.is_open && (own.is_none() || completes) {
            let (source, start) = (row.event.source.clone(), certain_start(&cells));
            let (previous, digest) = (row.previous, row.digest);
            let start = (start.len(), EventId::of(&[start]));
            self.commits.sources.open_rows.push(OpenRow { id, source, previous, digest, start });
        }
        Ok(completes)
    }

    /// Settles whose the rows before `next` are, which is the first that the index lacks.
    async fn branch_off(
        &mut self,
        chain: &mut DigestChain,
        next: &Row,
        completes: bool,
        extractor: &RoleExtractor,
    ) -> Result<()> {
        chain.is_new = true;
        let (rows, source) = (chain.digests.len(), &next.event.source);
        let shared = self.shared_rows(chain, next, completes, extractor).await?;
        if rows == 0 {
            return Ok(());
        }
        if shared == rows {
            self.explicit.check_unchanged(self.target, self.log, &chain.held, extractor)?;
        }
        for at in shared..rows {
            let copy = self.target.with_writer(|writer| {
                let numbers = chain.copies(writer, at);
                let event = match (numbers.first(), chain.held.get(at)) {
                    (None, _) => None,
                    (_, Some(row)) => Some(row.event.clone()),
                    (Some(&number), None) => writer.event(number)?,
                };
                Ok(event.map(|event| (event, numbers.len() as u32)))
            })?;
            let Some((mut event, copy)) = copy else { continue };
            let by_place = former_id(chain.digests[at], copy).after(chain.previous(at));
            event.id = extractor.id(&event).unwrap_or(by_place);
            (event.alias, event.former_id) = (None, None);
            event.source.clone_from(source);
            event.kind = extractor
                .kind(&event)
                .as_deref()
                .unwrap_or(activity_of_file(&event.source))
                .to_owned();
            self.commits.counts.duplicates = self.commits.counts.duplicates.saturating_sub(1);
            self.commits.push(event).await?;
        }
        self.commits.flush().await
    }

    /// How many of the rows before `next` are events that the index has already.
    async fn shared_rows(
        &mut self,
        chain: &DigestChain,
        next: &Row,
        completes: bool,
        extractor: &RoleExtractor,
    ) -> Result<usize> {
        let (rows, source) = (chain.digests.len(), &next.event.source);
        if rows == 0 {
            return Ok(0);
        }
        self.commits.flush().await?;
        let continued = match completes {
            true => rows,
            false => self.target.with_writer(|writer| chain.continued_rows(writer, next))?,
        };
        self.continued.extend(chain.digests[..continued].last());
        if continued == rows {
            return Ok(rows);
        }
        let earlier = self.target.with_writer(|writer| {
            // Otherwise it has not changed, and only lacks a copy of its own.
            let is_new_row = copies(writer, next.previous, next.digest).is_empty();
            let path = full_path(source).filter(|_| is_new_row);
            Ok(path.and_then(|path| writer.sources().extents.get(&path).copied()))
        })?;
        let is_edited = earlier.is_some_and(|earlier| chain.is_edit_of(&earlier));
        let warning = match is_edited {
            true => format!(
                "{source} has changed after its event {rows}, so all later ones are stored as new \
                 events beside the old ones; a log whose rows change needs --id"
            ),
            false => format!(
                "{source} equals an earlier log up to its event {rows} and then differs, so it is \
                 stored whole as another log; versions of one log need --id"
            ),
        };
        self.commits.counts.warnings.extend(extractor.id(&next.event).is_none().then_some(warning));
        Ok(if is_edited { rows } else { continued })
    }

    /// Remembers how far the file `source` has been read, so that an edit of it can be told.
    pub(crate) fn note_extent(&mut self, source: &str, DigestChain { digests, .. }: &DigestChain) {
        if let (Some(path), Some(&first), Some(&last)) =
            (full_path(source), digests.first(), digests.last())
        {
            self.commits.sources.extents.insert(path, Extent { first, last });
        }
    }

    /// Commits what is left, and hands over the rows that complete stored ones. Returns the counts.
    pub(crate) async fn finish(mut self, corrector: &mut Corrector<'_>) -> Result<IndexSummary> {
        self.commits.flush().await?;
        for (digest, whole) in self.closed {
            corrector.close_open_row(digest, whole)?;
        }
        Ok(self.commits.counts)
    }
}

/// The ids of format 1 do not name the digest before them. This counts the events with such an id that
/// come right after one of `numbers` and continue it, but not one that is the first half of `next`.
fn former_successors(
    writer: &mut Writer,
    numbers: &[u32],
    digest: EventId,
    next: &Row,
) -> unbraid_search::Result<usize> {
    let (mut count, whole) = (0, content(&next.event, next.cells));
    for number in numbers {
        let Some(event) = writer.event(number + 1)? else { continue };
        let counts = (0..=event.attributes().count()).rev().take(MAX_DERIVED + 1);
        let mut contents = counts.map(|cells| content(&event, cells));
        let is_copy = |row| (0..numbers.len() as u32).any(|copy| former_id(row, copy) == event.id);
        let own = contents.find(|cells| is_copy(digest.then(cells)));
        count += usize::from(own.is_some_and(|own| !whole.starts_with(certain_start(&own))));
    }
    Ok(count)
}

/// What the content of a whole row must start with, if these are the cells of its first half. In an index
/// of format 1, a cell that was cut inside a character has been read as Windows-1252.
fn certain_start(cells: &[u8]) -> &[u8] {
    let cells = cells.strip_suffix(b"\0").unwrap_or(cells);
    if cells.last().is_none_or(u8::is_ascii) {
        return cells;
    }
    let last = cells.iter().rposition(|&byte| byte == 0).unwrap_or(0);
    &cells[..last + cells[last..].iter().take_while(|byte| byte.is_ascii()).count()]
}
