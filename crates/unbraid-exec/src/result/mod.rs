//! Rules and instances as tables, and the files and folders that receive results.

mod bucket;
mod folder;
mod local;
mod manifest;
mod tables;
mod target;

pub use self::folder::ResultFolder;
pub(crate) use self::manifest::{Manifest, Series};
pub(crate) use self::tables::{INSTANCES, instance_batches, write_instances};
pub use self::target::LabelTarget;
