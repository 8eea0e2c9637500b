//! Event log files to and from Arrow batches of text.
//!
//! [`locate`] turns what a user typed into a list of files. A [`LogFile`] tells the format of one
//! by its content, and divides it into [`Split`]s that can be read independently. Whatever the
//! format, the columns come out in the one shape that [`text`] describes.
//!
//! A file that cannot be split goes through [`unpack`] first. [`time`] reads times, and [`write`](mod@write)
//! writes labelled logs. A [`Tail`] cuts up text that is still growing, and [`read_message`] reads
//! single events.

mod batch;
mod database_url;
mod delimited;
pub mod embedded;
mod encoding;
pub mod entries;
mod error;
mod file;
mod flawed;
mod hive;
mod json_lines;
mod keys;
mod learner;
mod limits;
mod locate;
mod location;
mod names;
mod object;
mod object_lists;
mod omission;
mod options;
mod parquet;
mod piece;
mod s3;
mod signature;
mod table_file;
mod table_format;
mod tail;
pub mod text;
mod unpack;
pub mod write;

pub use batch::{Batches, ColumnRequest, ReadCost, Split, TextBatch, TypedField, even_batch};
pub use database_url::{is_database_url, without_password};
pub use encoding::{BOM, decode_text};
pub use entries::ORIGINAL_COLUMN;
pub use error::{Error, Problem, Result};
pub use file::LogFile;
pub use flawed::Flawed;
use flawed::MAX_FLAWED;
pub use hive::partition_folder;
pub use keys::{DeclaredKeys, Reference};
pub use limits::{MAX_COLUMNS, MAX_EMBEDDED_COLUMNS, MAX_NESTING};
pub use locate::{
    Located, RESULT_MANIFEST, STANDARD_INPUT, STATE_MANIFEST, is_stream, locate, locate_once,
};
pub use location::{Location, S3_SCHEMES};
pub use object_lists::with_object_lists;
pub use omission::{is_hidden, is_log_extension, is_marker};
pub use options::{ReadOptions, TableLayout, TextFormat};
pub use piece::{PIECE_ROWS, PieceWriter};
pub use s3::{bucket_store, s3_settings};
pub use table_file::{PortableFields, TableFile, Versions};
pub use table_format::TableGuard;
pub use tail::{Chunk, Tail};
pub use unbraid_common::time;
pub use unbraid_text as grammar;
pub use unpack::{
    Attributes, Cell, Record, Stager, declared_encoding, decompressed, read_attributes,
    read_message, unpack,
};
