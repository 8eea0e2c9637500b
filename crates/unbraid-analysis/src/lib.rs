//! What the cases of a log are like: where their time goes, which paths they take, and which of them deviate.
//!
//! | Step | Module |
//! |---|---|
//! | Put the events of each case in order | `traces` |
//! | Group the cases that have one sequence | `variants` |
//! | Count which activity directly follows which, and after how long | `steps` |
//! | Tell which cases the log may have cut | `edges` |
//! | Learn what nearly all cases do, and find those that do not | `habits` |
//! | Find the steps and the cases that take far longer than their like | `pace`, `calendar` |
//!
//! There is no model to compare with: all that counts as normal is learnt from the log. The result does not depend on
//! the order in which activities were numbered.
//!
//! This crate is internal. `unbraid-engine` re-exports what a program may use.

mod analysis;
mod calendar;
mod deviation;
mod edges;
mod habits;
mod pace;
mod steps;
#[cfg(test)]
mod tests;
mod traces;
mod variants;

pub use self::analysis::{Activity, Analysis, Variant, Wait};
pub use self::deviation::{Deviation, DeviationKind};
pub use self::traces::{Case, CaseEvent, Name, TraceBuilder, TraceEvent, case_id};
