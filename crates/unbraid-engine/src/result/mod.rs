//! Rules and instances as tables, and the folder that stores them.

mod bucket;
mod folder;
mod local;
mod manifest;
mod swap;
mod tables;

pub use self::folder::ResultFolder;
pub(crate) use self::tables::{
    INSTANCES, columns_batch, instance_batches, rules_batch, write_instances,
};
