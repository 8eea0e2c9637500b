//! Rules and instances as tables, and the folder that stores them.

mod folder;
mod manifest;
mod swap;
mod tables;

pub use self::folder::ResultFolder;
pub(crate) use self::tables::{instance_batches, instance_file, rules_batch, write_instances};
