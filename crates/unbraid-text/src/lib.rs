//! Lines of text as events.
//!
//! | Step | Module | Needs |
//! |---|---|---|
//! | Take out colour codes and stray bytes | `clean` | |
//! | Join the lines of an entry | `entries` | |
//! | Take the time, the level and the like from its first line | `header`, `timestamp` | |
//! | Cut the rest into words and values | `entry`, `token` | |
//! | Give it a template, and its values their columns | `extract`, `template` | A [`Grammar`] |
//!
//! [`mine`] makes a grammar from a sample. After that, what an entry becomes depends on that entry alone, so
//! any part of a log can be read by itself. A line that no template fits still gets one, and its ids are still
//! found by their keys.

mod clean;
mod entries;
mod entry;
mod extract;
mod grammar;
mod header;
mod mine;
mod template;
#[cfg(test)]
mod tests;
mod timestamp;
mod token;
mod trace;

pub use self::clean::cleaned;
pub use self::entries::{MAX_ENTRY_BYTES, Starts, Survey};
pub use self::extract::{Extractor, Reader};
pub use self::grammar::{Field, Grammar, MESSAGE, SOURCE_LINE, TEMPLATE};
pub use self::header::Role;
pub use self::mine::{Purpose, SAMPLE_ENTRIES, mine};
pub use self::timestamp::length as time_length;
