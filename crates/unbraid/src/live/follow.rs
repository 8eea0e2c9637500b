//! What `index` and `serve` share when they follow logs.

use std::path::PathBuf;

use unbraid_engine::{IndexEvent, IndexSummary, without_password};

use crate::process::Failure;
use crate::terminal::{note, tell, warn};

/// Adds up what was indexed, and says each note once, as it comes.
#[derive(Default)]
pub(crate) struct Reporter {
    pub(crate) total: IndexSummary,
}

impl Reporter {
    pub(crate) fn take(&mut self, event: IndexEvent) {
        match event {
            IndexEvent::Added(summary) => {
                let said = (self.total.notes.len(), self.total.warnings.len());
                self.total.add(summary);
                tell(&self.total.notes[said.0..], &self.total.warnings[said.1..]);
            }
            IndexEvent::Skipped(error) => {
                warn(format!("{}; it is read again when it changes", Failure::from(error)))
            }
            _ => {}
        }
    }
}

/// Only files on this machine can be followed. They need not exist yet.
pub(crate) fn check_followed(paths: &[PathBuf]) -> Result<(), Failure> {
    for path in paths {
        let name = without_password(&path.to_string_lossy());
        if name == "-" || name.contains("://") {
            return Err(Failure::Misuse(format!(
                "--follow takes local files and folders, and {name} is neither"
            )));
        }
        if !path.exists() && !name.contains(['*', '?', '[']) {
            note(format!("{name} is not there yet; waiting for it"));
        }
    }
    Ok(())
}
