//! What a run adds to a state, and what it retires.
//!
//! The tables of an old run are dropped whole. The run that does so first copies into its own what they have of cases that
//! are still young, so each id is copied at most once in each span of the age.

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::bits::BitSet;
use unbraid_core::cases::Sizes;

use crate::ledger::{Ledger, Reader, Tables};
use crate::records::{Case, Link};
use crate::spellings::{Sample, Twins};
use crate::stitch::Stitched;
use crate::table::StoredFile;
use crate::{Error, Result, merges};

/// What the task of a run tells the driver.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub(crate) tables: Tables,
    pub(crate) merges: StoredFile,
    pub(crate) next_case: i64,
    /// The tables of so many runs are no longer needed.
    pub(crate) retired_runs: usize,
    /// If there are any: the cases in them that ended before this time, in microseconds, are forgotten.
    pub retired_before: Option<i64>,
    /// The cases that have new events, with all their events so far.
    pub(crate) sizes: Sizes,
    /// Those of them that were known.
    pub(crate) continued: u64,
    /// The known cases that have joined older ones, and the most that have joined a single one.
    pub(crate) merged: u64,
    pub(crate) most_merged: u64,
    /// The new ids that may be others in another spelling.
    pub(crate) twins: Vec<Twins>,
}

/// What has grown old.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expiry {
    /// A case that ended before this time, and the tables of the oldest so many runs.
    before: Option<i64>,
    pub(crate) runs: usize,
}

impl Expiry {
    /// The present is the second latest of the runs' middle times, so that one file with wrong dates retires nothing.
    pub(crate) fn new(ledger: &Ledger, middle: Option<i64>, has_events: bool) -> Result<Self> {
        let Some(age) = ledger.retire_after.filter(|_| !ledger.is_repeat) else {
            return Ok(Self::default());
        };
        let middles = || ledger.earlier.iter().map(|run| run.middle);
        if has_events && middles().chain([middle]).all(|middle| middle.is_none()) {
            return Err(Error::NoTime);
        }
        let Some(present) = middles().chain([middle]).flatten().k_largest(2).nth(1) else {
            return Ok(Self::default());
        };
        let before = present.saturating_sub(age.as_micros().try_into().unwrap_or(i64::MAX));
        let is_old = |middle: &Option<i64>| middle.is_none_or(|it| it < before || it > present);
        Ok(Self { before: Some(before), runs: middles().take_while(is_old).count() })
    }

    fn spares(self, case: &Case) -> bool {
        self.before.is_none_or(|before| case.end >= before)
    }
}

/// All that a run has found out. A case goes by its position among those that are `stitched`.
pub(crate) struct Changes<'a> {
    pub(crate) stitched: &'a Stitched,
    /// Those of the new events.
    pub(crate) links: Vec<Link>,
    /// The known links of the same ids, each with a case of its group,
    pub(crate) found: Vec<(Link, u32)>,
    /// and likewise all in the tables that are retired.
    pub(crate) expiring: Vec<(Link, u32)>,
    /// Each known event that is now attached to other cases, with those.
    pub(crate) moved: Vec<(u32, &'a [u32])>,
    pub(crate) sample: &'a Sample,
}

impl Changes<'_> {
    pub(crate) fn write(
        self,
        reader @ Reader { ledger, runtime }: &Reader<'_>,
        expiry: Expiry,
        middle: Option<i64>,
        next_case: i64,
    ) -> Result<Update> {
        let Stitched { cases, has_grown, merges, .. } = self.stitched;
        let (folder, name) = (&ledger.folder, |at: u32| &*cases[at as usize].name);
        let store = |kind: &str, bytes: Result<Vec<u8>, _>| {
            let stem = format!("{kind}-{:06}", ledger.run);
            let bytes = bytes.map_err(Error::at::<parquet::errors::ParquetError>(folder))?;
            runtime.block_on(StoredFile::write(folder, (&stem, "parquet"), bytes))
        };
        let merged = Vec::from_iter(merges.iter().map(|(old, new)| (&**old, name(*new))));
        let moved = self
            .moved
            .iter()
            .flat_map(|&(event, hosts)| hosts.iter().map(move |&host| (name(event), name(host))));
        let moved = Vec::from_iter(moved);
        let all_merges = || match &ledger.merges {
            Some(same) if merged.is_empty() && moved.is_empty() => Ok(same.clone()),
            earlier => {
                let read = earlier.as_ref().map(|file| runtime.block_on(file.read(folder)));
                let new = merges::New { run: ledger.run, merged: &merged, moved: &moved };
                store("merges", new.after(read.transpose()?))
            }
        };
        let sample = self.sample;
        let spellings = || {
            let table = sample.ids().next().map(|_| store("spellings", sample.encode()));
            Ok::<_, Error>((table.transpose()?, sample.twins(&reader.spellings(sample)?)))
        };
        let tables = || {
            let (kept, is_kept) = self.kept(expiry);
            rayon::join(
                || store("ids", Link::encode(&self.into_links(&is_kept))),
                || store("cases", Case::encode(&kept)),
            )
        };
        let ((ids, written), (all_merges, spellings)) =
            rayon::join(tables, || (all_merges(), spellings()));
        let (spellings, twins) = spellings?;

        let grown = cases.iter().zip(has_grown).filter(|(case, has)| **has && !case.is_attached());
        let grown = grown.map(|(case, _)| case);
        let size = |case: &Case| case.events.try_into().unwrap_or(u32::MAX);
        Ok(Update {
            tables: Tables { ids: ids?, cases: written?, spellings, middle },
            twins,
            merges: all_merges?,
            next_case,
            retired_runs: expiry.runs,
            retired_before: expiry.before.filter(|_| expiry.runs > 0),
            sizes: Sizes::of(&Vec::from_iter(grown.clone().map(size))),
            continued: grown.filter(|case| case.number < ledger.next_case).count() as u64,
            merged: merges.len() as u64,
            most_merged: merges.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max().unwrap_or(0)
                as u64,
        })
    }

    /// The rows of the groups that have grown or would be lost, in order, and the positions of all cases in those.
    fn kept<'a>(&self, expiry: Expiry) -> (Vec<&'a Case>, BitSet)
    where
        Self: 'a,
    {
        let Stitched { cases, has_grown, groups, joined, .. } = self.stitched;
        let is_expiring = BitSet::new(cases.len(), self.expiring.iter().map(|link| link.1));
        let stays = |at: &usize| has_grown[*at] || expiry.spares(&cases[*at]);
        let groups = groups.iter().filter(|&group| {
            group.clone().any(|at| has_grown[at] || is_expiring.has(at as u32))
                && group.clone().any(|at| stays(&at))
        });
        let all = groups.cloned().flatten();
        let mut kept = Vec::from_iter(all.clone().filter(stays).map(|at| &cases[at]).chain(joined));
        kept.par_sort_by_cached_key(|case| case.group);
        (kept, BitSet::new(cases.len(), all.map(|at| at as u32)))
    }

    fn into_links(self, is_kept: &BitSet) -> Vec<Link> {
        let Self { stitched, mut links, found, expiring, .. } = self;
        let now =
            |(link, case): (Link, u32)| Link { group: stitched.cases[case as usize].group, ..link };
        let found = foldhash::HashSet::from_iter(found.into_iter().map(now));
        links.retain(|link| !found.contains(link));
        links.extend(expiring.into_iter().filter(|link| is_kept.has(link.1)).map(now));
        links.par_sort_unstable();
        links.dedup();
        links
    }
}
