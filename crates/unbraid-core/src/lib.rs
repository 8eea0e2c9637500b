//! The RF-GraP algorithm of Cheng, van Dongen and van der Aalst (*Efficient Event Correlation
//! over Distributed Systems*), as kernels that know nothing of files or query plans.
//!
//! | Steps of the paper | Module | From | To |
//! |---|---|---|---|
//! | 1, 2 | [`filter`] | columns | the rules that reach alpha |
//! | 3 | [`placement`] | rules | parts |
//! | 4, 5, 6 | [`verify`] | columns and parts | instances |
//!
//! [`cases`] labels the events by one [`CaseRule`], which may be composite. [`split`] stands in for
//! `verify` and `cases` where one rule is too large for a task.
//!
//! All passes over a log have the same shape. A *sender* turns a batch of [`Column`]s into
//! blocks of bytes, one for each destination, and a [`Receiver`] absorbs them in any order. What it
//! computes at the end is shared among the threads of the current Rayon pool.

pub mod bits;
mod cancel;
mod case_rule;
pub mod cases;
mod column;
mod components;
mod error;
pub mod filter;
pub mod footprint;
mod normalize;
mod null_markers;
pub mod placement;
pub mod random;
mod receiver;
mod room;
mod rule;
pub mod split;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod texts;
mod threshold;
mod values;
pub mod verify;

pub use bits::ones;
pub use cancel::Cancellation;
pub use case_rule::{CaseRule, MAX_TERMS, RuleError, Term};
pub use column::Column;
pub use error::{Error, Result};
pub use normalize::{Normalizer, trim_point_zero};
pub use null_markers::{NULL_MARKERS, is_null_marker};
pub use receiver::Receiver;
pub use room::{Disk, MemoryQuota};
pub use rule::{AttributeId, MAX_RULES, Rule, RuleKind, literal, literal_text, quote_name};
pub use threshold::Threshold;
