//! Rules and instances as tables, and the files and folders that receive results.

mod bucket;
mod folder;
mod local;
mod manifest;
mod page;
mod swap;
mod tables;
mod target;

pub use self::folder::ResultFolder;
pub use self::page::PageTarget;
pub(crate) use self::tables::{
    INSTANCES, columns_batch, instance_batches, rules_batch, write_instances,
};
pub use self::target::LabelTarget;
