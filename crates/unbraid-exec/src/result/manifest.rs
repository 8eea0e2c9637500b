//! The record of what a result folder holds.

use std::collections::BTreeMap;
use std::io::{Error, Result};

use serde::{Deserialize, Serialize};
use unbraid_formats::RESULT_MANIFEST;

use super::tables::run_of;

/// The version of the folder's layout and schemas.
const FORMAT: u32 = 1;

/// The empty file by which Hadoop and Spark know that a folder is complete.
pub(super) const SUCCESS: &str = "_SUCCESS";

/// Some files of a folder, each with its size.
pub(super) type Sizes = Vec<(String, u64)>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    events: u64,
    #[serde(flatten)]
    content: Content,
    /// Set if the runs of a state add to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) series: Option<Series>,
    /// The size of each file that was written, by its path in the folder.
    files: BTreeMap<String, u64>,
}

/// The runs of one state, each with files of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Series {
    pub(crate) state: String,
    /// The run that wrote last, and the runs that the state had committed by then.
    pub(crate) run: u32,
    pub(crate) committed: u32,
    /// Whether that run takes the place of one that was stopped while it wrote here.
    #[serde(skip)]
    pub(crate) is_resumed: bool,
    pub(crate) partition_by: Vec<String>,
    pub(crate) pm4py: bool,
    /// Those that the files have, each with its Arrow type.
    pub(crate) columns: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    Rules { alpha: f64, beta: f64 },
    Labels { rule: String, cases: u64 },
}

impl Manifest {
    pub(crate) fn of_rules(events: u64, alpha: f64, beta: f64) -> Self {
        Self::new(events, Content::Rules { alpha, beta })
    }

    pub(crate) fn of_labels(events: u64, rule: String, cases: u64) -> Self {
        Self::new(events, Content::Labels { rule, cases })
    }

    fn new(events: u64, content: Content) -> Self {
        Self {
            format: FORMAT,
            events,
            content,
            series: None,
            files: [(SUCCESS.to_owned(), 0)].into(),
        }
    }

    /// The text of the manifest of a result with these tables.
    pub(super) fn with_files(mut self, sizes: Sizes) -> Result<String> {
        self.files.extend(sizes);
        Ok(serde_json::to_string_pretty(&self)? + "\n")
    }

    /// `None` if the text is not a manifest.
    pub(super) fn parse(text: &[u8]) -> Result<Option<Self>> {
        let fields = serde_json::from_slice::<serde_json::Value>(text).unwrap_or_default();
        if fields["format"].as_u64().is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(Error::other("it holds a result from a newer version of unbraid"));
        }
        Ok(serde_json::from_value(fields).ok())
    }

    /// Tells whether a file of the `earlier` result in its folder stays. It fails if it would replace the output of runs,
    /// which cannot be made again.
    pub(super) fn keeps(&self, earlier: Option<&Self>) -> Result<impl Fn(&str) -> bool + use<>> {
        let known = earlier.and_then(|earlier| earlier.series.as_ref());
        let is_same = |own: &Series| {
            known.is_some_and(|it| it.state == own.state && it.committed <= own.committed)
        };
        let own = self.series.clone().filter(is_same);
        // A first run that was stopped has made a state that never was.
        let is_resumed = self.series.as_ref().is_some_and(|own| own.is_resumed);
        if own.is_none() && known.is_some_and(|known| !is_resumed || known.committed > 0) {
            return Err(Error::other(
                "it holds the output of the runs of another state, which would be lost; name a new folder",
            ));
        }
        Ok(move |name: &str| {
            own.as_ref()
                .zip(run_of(name))
                .is_some_and(|(own, run)| run != own.run && run <= own.committed)
        })
    }

    pub(super) fn lists(&self, name: &str, size: u64) -> bool {
        name == RESULT_MANIFEST || self.files.get(name) == Some(&size)
    }

    pub(super) fn not_ours(name: &str) -> Error {
        Error::other(format!(
            "it holds {name:?}, which unbraid did not write; \
             a result replaces its whole folder, so name a new one"
        ))
    }
}
