//! Opens the files that one of many runs labels. Those have only some of the columns and tables of the whole log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use unbraid_formats::entries::Learner;
use unbraid_formats::{Versions, is_stream, locate_once, without_password};
use unbraid_state::Source;

use crate::log::delta;
use crate::{Log, Recipe, Result, WorkDir};

/// The files and the Delta tables that some inputs stand for, with notes on what was left out.
pub async fn sources_of(inputs: &[impl AsRef<Path>]) -> Result<(Vec<Source>, Vec<String>)> {
    let (located, mut sources) = (locate_once(inputs).await?, Vec::new());
    for path in located.files {
        if is_stream(&path) {
            let name = without_password(&path.to_string_lossy());
            let name = if name == "-" { "standard input".to_owned() } else { name };
            return Err(unbraid_state::Error::Stream(name).into());
        }
        let table = match located.tables.contains(&path) {
            true => Some(delta::latest(&path).await?),
            false => None,
        };
        sources.push(Source { path, table });
    }
    Ok((sources, located.notes))
}

impl Recipe {
    /// Opens and shapes some `sources`, each with its versions if it is a Delta table. If it `learns`, their text logs may add
    /// to its templates.
    #[doc(hidden)]
    pub async fn open_batch(
        &self,
        sources: &[(PathBuf, Option<Versions>)],
        learns: bool,
        work: &WorkDir,
    ) -> Result<Log> {
        let mut read = self.read.clone();
        if learns && read.grammars.entries.is_some() {
            read.learner = Some(Learner::new(read.grammars.clone(), false));
            read.grammars.entries = None;
        }
        let own =
            sources.iter().filter(|(_, versions)| versions.is_some()).map(|(path, versions)| {
                let mut read = read.clone();
                read.versions = *versions;
                (path.clone(), read)
            });
        let paths = Vec::from_iter(sources.iter().map(|(path, _)| path));
        let log = Log::open_each(&paths, &read, &HashMap::from_iter(own), work).await?;
        self.shape_batch(log).await
    }
}
