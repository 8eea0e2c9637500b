//! What a task is told of earlier runs, and how it looks things up in their tables.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use unbraid_core::cases::NO_TIME;
use unbraid_formats::Location;

use crate::id::Id;
use crate::records::{Case, Link};
use crate::spellings::{Sample, Spelled};
use crate::table::{Keys, StoredFile};
use crate::{Error, Result, merges};

/// So many tables are read at a time.
const AT_ONCE: usize = 8;

/// The tables of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tables {
    pub(crate) ids: StoredFile,
    pub(crate) cases: StoredFile,
    /// A sample of its ids as they are spelled, if it had any.
    pub(crate) spellings: Option<StoredFile>,
    /// The median of the times at which its pieces end, in microseconds. No stray date moves that.
    pub(crate) middle: Option<i64>,
}

impl Tables {
    pub(crate) fn files(&self) -> impl Iterator<Item = &StoredFile> {
        [&self.ids, &self.cases].into_iter().chain(&self.spellings)
    }
}

/// The state as it was before a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) folder: Location,
    /// The number of that run, from 1.
    pub run: u32,
    /// Those of the runs that have not been retired, oldest first.
    pub(crate) earlier: Vec<Tables>,
    pub(crate) merges: Option<StoredFile>,
    /// The number that the next case gets.
    pub(crate) next_case: i64,
    /// A case is kept for so long after its last event.
    pub retire_after: Option<Duration>,
    /// Whether the run has been committed before, and so writes no table.
    pub(crate) is_repeat: bool,
}

/// The part of the state that has been read.
#[derive(Default)]
pub(crate) struct Known {
    /// The ids that were asked for, ascending.
    pub(crate) links: Vec<Link>,
    pub(crate) cases: Vec<Case>,
    /// The cases of each group that was asked for. One that has joined another has those of that.
    pub(crate) groups: HashMap<i64, Range<usize>>,
}

impl Known {
    /// The position of the case that has an id.
    pub(crate) fn case_of(&self, link: &Link) -> Option<usize> {
        let has_time = |case: &Case| (case.start..=case.end).contains(&link.time);
        let mut cases = self.groups.get(&link.group)?.clone();
        cases.find(|&at| link.time == NO_TIME || has_time(&self.cases[at]))
    }
}

/// Reads a ledger on a thread that may block.
pub(crate) struct Reader<'a> {
    pub(crate) ledger: &'a Ledger,
    pub(crate) runtime: &'a Handle,
}

impl Reader<'_> {
    /// All that is known of some ids. That includes the other ids of each attached event, which decide where that belongs.
    pub(crate) fn look_up(&self, ids: impl Iterator<Item = Id>) -> Result<Known> {
        let (mut known, mut wanted) = (Known::default(), Vec::from_iter(ids));
        while !wanted.is_empty() {
            let (links, before) = (self.links(wanted.drain(..))?, known.cases.len());
            self.add_groups(&mut known, &links)?;
            known.links.extend(links);
            wanted.extend(known.cases[before..].iter().flat_map(|case| &case.attached_by));
        }
        known.links.sort_unstable();
        known.links.dedup();
        Ok(known)
    }

    /// The names that the merges lead away from, once a case can have been forgotten and so be named anew.
    pub(crate) fn former_names(&self) -> Result<HashSet<String>> {
        let Ledger { folder, run, earlier, merges: table, .. } = self.ledger;
        let Some(table) = table.as_ref().filter(|_| earlier.len() + 1 < *run as usize) else {
            return Ok(HashSet::default());
        };
        let bytes = self.runtime.block_on(table.read(folder))?;
        merges::former_ids(bytes, *run).map_err(Error::at(folder))
    }

    /// The links of these ids, on either side.
    pub(crate) fn links(&self, ids: impl Iterator<Item = Id>) -> Result<Vec<Link>> {
        let (keys, files) = (ids.map(|id| id.high).collect(), self.ledger.earlier.iter());
        let found = self.read(files.map(|run| &run.ids), Link::schema(), Some(Keys::new(keys)))?;
        Ok(found.iter().flatten().flat_map(Link::decode).collect())
    }

    /// The ids that earlier runs have drawn, as far as they may be those of a `sample`.
    pub(crate) fn spellings(&self, sample: &Sample) -> Result<Vec<Spelled>> {
        let keys = Keys::new(sample.ids().map(|id| id.key).collect());
        let files = self.ledger.earlier.iter().flat_map(|run| &run.spellings);
        let found = self.read(files, Spelled::schema(), Some(keys))?;
        Ok(found.iter().flatten().flat_map(Spelled::decode).collect())
    }

    /// All links of the oldest so many runs.
    pub(crate) fn oldest_links(&self, runs: usize) -> Result<Vec<Link>> {
        let files = self.ledger.earlier[..runs].iter().map(|run| &run.ids);
        let found = self.read(files, Link::schema(), None)?;
        Ok(found.iter().flatten().flat_map(Link::decode).collect())
    }

    /// Reads the groups that some links lead to.
    pub(crate) fn add_groups(&self, known: &mut Known, links: &[Link]) -> Result<()> {
        let (mut wanted, mut joined) =
            (Vec::from_iter(links.iter().map(|link| link.group)), HashMap::default());
        loop {
            wanted.retain(|group| !known.groups.contains_key(group) && !joined.contains_key(group));
            if wanted.is_empty() {
                break;
            }
            let (keys, mut seen) = (Keys::new(std::mem::take(&mut wanted)), HashSet::default());
            let files = self.ledger.earlier.iter().rev().map(|run| &run.cases);
            for run in self.read(files, Case::schema(), Some(keys))? {
                let mut taken = None;
                for case in run.iter().flat_map(Case::decode) {
                    if taken != Some(case.group) && !seen.insert(case.group) {
                        continue;
                    }
                    taken = Some(case.group);
                    if let Some(into) = case.joined {
                        joined.insert(case.group, into);
                        wanted.push(into);
                    } else {
                        let at = known.cases.len();
                        known.groups.entry(case.group).or_insert(at..at).end = at + 1;
                        known.cases.push(case);
                    }
                }
            }
        }
        // A group joins only an older one, so that has been settled first.
        let mut joined = Vec::from_iter(joined);
        joined.sort_unstable();
        for (group, into) in joined {
            known.groups.extend(known.groups.get(&into).cloned().map(|cases| (group, cases)));
        }
        Ok(())
    }

    fn read<'a>(
        &self,
        files: impl Iterator<Item = &'a StoredFile>,
        schema: &'static SchemaRef,
        keys: Option<Keys>,
    ) -> Result<Vec<Vec<RecordBatch>>> {
        if keys.as_ref().is_some_and(Keys::is_empty) {
            return Ok(Vec::new());
        }
        let (keys, folder) = (keys.map(Arc::new), &self.ledger.folder);
        let read = |file: &StoredFile| {
            let (file, state, keys) = (file.clone(), folder.clone(), keys.clone());
            let task = self.runtime.spawn(async move { file.rows(&state, schema, keys).await });
            async move { task.await.map_err(|error| Error::damaged(folder, error))? }
        };
        self.runtime.block_on(stream::iter(files).map(read).buffered(AT_ONCE).try_collect())
    }
}
