//! Which files are followed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use unbraid_formats::{Located, Problem, locate_once};

use crate::{IndexEvent, IndexSummary, Result};

/// Expands the same inputs again and again, and says once what it leaves out.
#[derive(Default)]
pub(crate) struct FollowedPaths {
    said: HashSet<String>,
}

impl FollowedPaths {
    /// The files that `input` names now. Only a table format is an error, since waiting will not mend it.
    pub(crate) async fn of(
        &mut self,
        input: &Path,
        report: &mut impl FnMut(IndexEvent),
    ) -> Result<Vec<PathBuf>> {
        let (mut files, mut summary) = (Vec::new(), IndexSummary::default());
        match locate_once(&[input]).await.and_then(Located::without_tables) {
            Ok(located) => (files, summary.notes) = (located.files, located.notes),
            Err(error) => match error.problem {
                Problem::TableFormat(_) | Problem::DeltaFiles => return Err(error.into()),
                // A file or a folder may be yet to come, or may just have been rotated away.
                Problem::NoFiles => {}
                Problem::Missing if !Path::new(&error.file).is_symlink() => {}
                _ => summary.warnings.push(format!(
                    "{error}; until that is mended, {} is not followed",
                    input.display()
                )),
            },
        }
        for texts in [&mut summary.notes, &mut summary.warnings] {
            texts.retain(|text| self.said.insert(text.clone()));
        }
        if !summary.notes.is_empty() || !summary.warnings.is_empty() {
            report(IndexEvent::Added(summary));
        }
        Ok(files)
    }
}
