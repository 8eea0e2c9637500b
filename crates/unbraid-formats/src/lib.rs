//! Event log files as Arrow batches of text.
//!
//! [`locate`] turns what a user typed into a list of files. A [`LogFile`] tells the format of one
//! by its content, and divides it into [`Split`]s that can be read independently. Whatever the
//! format, the columns come out in the one shape that [`text`] describes.

mod delimited;
mod error;
mod file;
mod hive;
mod locate;
mod location;
mod names;
mod object;
mod parquet;
mod signature;
pub mod text;

pub use error::{Error, Problem, Result, without_body};
pub use file::{Batches, LogFile, MAX_COLUMNS, ReadOptions, Split, TextBatch};
pub use locate::{Located, RESULT_MANIFEST, locate};
pub use location::{Location, bucket_store};
