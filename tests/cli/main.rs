//! Runs the `unbraid` binary in scratch folders.

mod errors;
mod input;
mod out;
mod output;
mod scratch;
