//! The one file that says what a state holds. It is a stored format, and replacing it commits a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use unbraid_formats::Versions;

use crate::Fit;
use crate::ledger::Tables;
use crate::table::StoredFile;

/// The version of the folder's layout, its tables and the digests in them.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format: u32,
    /// The output that a run is putting in place. It may have ids that the state does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) writing: Option<String>,
    /// The merges of all runs.
    pub(crate) merges: Option<StoredFile>,
    pub(crate) runs: Vec<Run>,
    /// The kinds of ids that look like two spellings of one, and have been accepted as two.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) kept_apart: BTreeSet<String>,
    /// What was last seen at each place where a log has been.
    pub(crate) places: BTreeMap<String, Seen>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    #[serde(flatten)]
    pub(crate) fit: Fit,
    pub(crate) inputs: Vec<Input>,
    /// Where it wrote, unless that was a pipe.
    pub(crate) output: Option<String>,
    /// As it was after the run, and likewise the next two.
    pub(crate) recipe: StoredFile,
    pub(crate) next_case: i64,
    /// The tables of so many runs were no longer needed.
    pub(crate) retired_runs: usize,
    pub(crate) tables: Tables,
}

/// A file that a run labelled, or some versions of a Delta table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    /// The digest of that file, or the id of that table.
    pub(crate) content: String,
    /// The bytes that went into that digest, if they have several lines. Another file that starts with them has grown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) length: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) versions: Option<Versions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// While a file keeps this, it is not read again.
    pub(crate) stamp: String,
    pub(crate) content: String,
}

impl Default for Manifest {
    fn default() -> Self {
        let (writing, merges, runs, kept_apart, places) = Default::default();
        Self { format: FORMAT, writing, merges, runs, kept_apart, places }
    }
}

impl Manifest {
    pub(crate) fn parse(text: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error| format!("the manifest is damaged: {error}");
        match serde_json::from_slice::<Version>(text).map_err(damaged)?.format {
            ..=FORMAT => {}
            later => {
                return Err(format!(
                    "it has state format {later}, and this unbraid reads up to {FORMAT}; use a newer unbraid"
                ));
            }
        }
        let manifest: Self = serde_json::from_slice(text).map_err(damaged)?;
        let is_sound = (1..).zip(&manifest.runs).all(|(number, run): (u32, _)| {
            run.fit.run == number && run.retired_runs < number as usize
        });
        let is_plain = |file: &StoredFile| !file.name.contains(['/', '\\']);
        match is_sound && manifest.needed().all(is_plain) {
            true => Ok(manifest),
            false => Err("the manifest is damaged".to_owned()),
        }
    }

    /// The runs whose tables a run reads that comes after so many.
    pub(crate) fn live_after(&self, runs: usize) -> std::ops::Range<usize> {
        self.runs[..runs].last().map_or(0, |last| last.retired_runs)..runs
    }

    /// The first run whose tables are still there. The last run can be repeated, so those that it retired stay until the next.
    pub(crate) fn first_kept(&self) -> usize {
        self.live_after(self.runs.len().saturating_sub(1)).start
    }

    pub(crate) fn needed(&self) -> impl Iterator<Item = &StoredFile> {
        let runs = self.runs[self.first_kept()..].iter();
        runs.flat_map(|run| run.tables.files().chain([&run.recipe])).chain(&self.merges)
    }
}
