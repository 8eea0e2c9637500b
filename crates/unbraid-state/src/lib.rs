//! The cases that earlier runs have labelled, and how new events continue them.
//!
//! | Who | Step | Module |
//! |---|---|---|
//! | The driver | Locks the folder, and reads its manifest | `folder`, `lock`, `manifest` |
//! | | Picks the files that are new | `inputs`, `digest` |
//! | One task | Sums their events up as pieces of cases, each with its ids | `continuation`, `pieces` |
//! | | Looks those ids up, and reads the cases that have them | `ledger`, `records`, `table` |
//! | | Joins pieces and known cases, and attaches shared events | `stitch`, `attach` |
//! | | Looks for known ids in another spelling | `spellings` |
//! | | Writes the tables of the run | `update`, `merges` |
//! | The driver | Compares the run with earlier ones, and commits it | `fit`, `folder` |
//!
//! This crate is internal. `unbraid-engine` re-exports what a program may use.

mod attach;
mod continuation;
mod digest;
mod error;
mod fit;
mod folder;
mod id;
mod inputs;
mod ledger;
mod lock;
mod manifest;
mod merges;
mod pieces;
mod records;
mod spellings;
mod stitch;
mod table;
mod update;

pub use self::continuation::{Continuation, Continued, NewEvents};
pub use self::error::{Error, Result};
pub use self::fit::Fit;
pub use self::folder::StateFolder;
pub use self::inputs::{Selection, Source, Task};
pub use self::ledger::Ledger;
pub use self::update::Update;

#[cfg(test)]
mod tests;
