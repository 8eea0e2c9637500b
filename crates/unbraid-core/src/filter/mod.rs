//! Steps 1 and 2: find the rules whose value ratio reaches alpha.
//!
//! [`shard_values`] sends each value to the shard that its hash names. There a [`ValueTable`]
//! groups by value and keeps the set of columns that hold it. No two shards share a value, so
//! their [`Tally`]s add up to a [`Profile`] with every distinct count and every overlap. No
//! pair of columns is ever joined.

mod front;
mod overlap;
mod profile;
mod sets;
mod shard;
mod table;
mod tally;

pub use profile::{AttributeProfile, Candidate, Overlap, Profile};
pub(crate) use shard::shard_of;
pub use shard::shard_values;
pub use table::ValueTable;
pub use tally::Tally;
