use std::io::Write;
use std::path::{Path, PathBuf};

use super::swap::Swap;
use super::{local, target};
use crate::{Error, Log, Result};

/// The local file that is about to receive a page on a log. It appears whole or not at all.
#[derive(Debug)]
pub struct PageTarget {
    given: PathBuf,
    swap: Swap,
}

impl PageTarget {
    /// Claims a path, so that a run fails before its work if it could not write there.
    pub fn claim(path: impl AsRef<Path>, log: &Log) -> Result<Self> {
        let given = path.as_ref().to_owned();
        match target::spare(log, &given).and_then(|()| local::claim_file(&given)) {
            Ok(swap) => Ok(Self { given, swap }),
            Err(cause) => Err(Error::Write { path: given, cause }),
        }
    }

    /// Puts the page in place.
    pub fn commit(self, page: &str) -> Result<()> {
        let write = || {
            let mut draft = self.swap.draft_file()?;
            draft.write_all(page.as_bytes())?;
            self.swap.commit_file(&draft)
        };
        write().map_err(|cause| Error::Write { path: self.given.clone(), cause })
    }
}
