//! What a scheduler, its executors and its clients tell each other beyond Ballista's protocol.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unbraid_engine::remote::Host;

/// The header in which every call to the scheduler gives its version.
pub(crate) const VERSION_HEADER: &str = "unbraid-version";

pub(crate) const STATUS_PATH: &str = "/unbraid/status";

/// Ballista's record of an executor has no field for its memory. So its id ends in this and its limit.
pub(crate) const LIMIT_IN_ID: &str = "-memory-";

/// What the scheduler serves at [`STATUS_PATH`]. Every version must keep the field `version`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub(crate) version: String,
    /// The cores of all executors.
    pub(crate) cores: usize,
    /// Each size of executor that there is.
    pub(crate) hosts: BTreeSet<Host>,
    /// The stage that the job in the query string is at, if it is running.
    pub(crate) stage: Option<Stage>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub(crate) number: usize,
    pub(crate) of: usize,
    pub(crate) tasks_done: usize,
    pub(crate) tasks: usize,
}
