//! The case of every event under one rule, and how well those cases match the true ones.
//!
//! It takes one pass. [`pack_events`] sends the rule's columns to a [`CaseBuffer`], which holds
//! them as a C²MB. Once all have arrived it numbers the events, and gives their [`Cases`].

mod attach;
mod buffer;
mod events;
mod gaps;
mod ids;
mod link;
mod quality;
mod rows;
mod summary;
mod times;
mod track;

pub use self::attach::{Attached, most_copies};
pub use self::buffer::{CaseBuffer, Position, Times, pack_events};
pub use self::events::Events;
pub use self::gaps::{TimedEvent, bursts};
pub use self::ids::{CaseName, Ids, Naming, suffix};
pub use self::link::{Forest, Holders, Sides};
pub use self::quality::Quality;
pub use self::rows::{RowShape, Rows, Span, TimeCount, UNREADABLE};
pub use self::summary::{LinkingValue, Sizes, first_events};
pub use self::times::{RepeatedHour, RepeatedTime, Setback, TimeTally};
pub use self::track::{Cell, EventColumn};

/// The case of an event that has no value in the rule's columns.
pub const NO_CASE: u32 = u32::MAX;
/// The time of an event that has none. It sorts after all others.
pub const NO_TIME: i64 = i64::MAX;

/// For each event, the number of the first event of its case, or [`NO_CASE`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases(pub Vec<u32>);

#[cfg(test)]
mod tests;
