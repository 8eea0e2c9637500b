use serde::{Deserialize, Serialize};

use crate::time::Era;

/// Where a time is, and how it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TimeAttribute {
    /// The attribute of the time, or of the date.
    pub name: String,
    /// That of the time of day.
    pub time_of_day: Option<String>,
    /// Whether that is written as HHMM.
    pub lacks_seconds: bool,
    /// The format, once it is known.
    pub format: Option<String>,
    /// The zone of times that give none.
    pub zone: Option<String>,
    /// What its log has shown of when it was written.
    #[serde(default)]
    pub era: Era,
}
