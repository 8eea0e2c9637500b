//! Refuses a Delta table, in a build without the feature `delta`.

use std::path::Path;

use unbraid_formats::{Problem, ReadOptions};

use super::WorkDir;
use super::unpack::Unpacked;
use crate::Result;

pub(crate) async fn latest(root: &Path) -> Result<(String, u64)> {
    let refusal = "this build of unbraid lacks the feature \"delta\"";
    Err(Problem::Delta(refusal.to_owned()).in_file(root.display()).into())
}

pub(super) async fn open(root: &Path, _: &ReadOptions, _: &WorkDir) -> Result<Unpacked> {
    latest(root).await.map(|_| Unpacked::default())
}
