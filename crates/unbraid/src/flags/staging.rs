//! `--work-dir`.

use std::path::PathBuf;

use unbraid_engine::WorkDir;

use super::values;
use crate::process::Failure;

#[derive(clap::Args)]
pub(crate) struct Staging {
    /// Where to keep what cannot be read in place or held in memory: a folder or an S3 URL
    /// [default: the system's temporary folder]
    #[arg(long, value_name = "DIR", value_parser = values::stored(), help_heading = "Where it runs")]
    work_dir: Option<PathBuf>,
}

impl Staging {
    /// `None` if the flag is not given.
    pub(crate) fn work_dir(&self) -> Result<Option<WorkDir>, Failure> {
        self.work_dir
            .as_ref()
            .map(WorkDir::inside)
            .transpose()
            .map_err(Failure::usage("--work-dir"))
    }
}
