//! Refuses a URL of PostgreSQL, in a build without the feature `postgres`.

use tokio::runtime::Handle;
use unbraid_formats::{Problem, ReadOptions, Result, Stager, without_password};

pub(super) fn stage(url: &str, _: &ReadOptions, _: &mut dyn Stager, _: &Handle) -> Result<()> {
    let refusal = "this build of unbraid lacks the feature \"postgres\"";
    Err(Problem::Database(refusal.to_owned()).in_file(without_password(url)))
}
