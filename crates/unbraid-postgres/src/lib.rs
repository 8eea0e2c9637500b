//! Read-only connections to PostgreSQL, and the tables of a schema.
//!
//! An error is a message, and never shows the URL, which may hold a password.

mod connect;
mod snapshot;
mod text;
mod tls;

pub use tokio_postgres;

pub use self::connect::open;
pub use self::snapshot::{ForeignKey, Snapshot, Table};
pub use self::text::{explain, quoted};
