//! An index of events and their correlations, after "Event Cloud: Searching for Correlated Business
//! Events" by Rozsnyai, Vecera, Schiefer and Schatten.
//!
//! A [`Model`] says which events belong together. A [`Writer`] adds [`Event`]s to a folder, and an
//! [`Index`] searches it: single events, correlations or bridged correlations, as the [`Rank`] says.
//!
//! ```
//! use unbraid_search::{Event, EventId, Model, Rank, Search, Writer};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let mut writer = Writer::open(folder.path())?;
//! writer.set_model(Model::from_toml("rules = ['transport']")?)?;
//! let events = [("Start", "Vienna"), ("End", "Madrid")].map(|(kind, place)| {
//!     let mut event = Event::new(EventId::of(&[kind.as_bytes()]), kind);
//!     event.push("transport", "T2000");
//!     event.push("place", place);
//!     event
//! });
//! writer.commit(events.into())?;
//!
//! let total = |rank| writer.index().search(&Search::new("+vienna +madrid").at(rank));
//! assert_eq!(total(Rank::Event)?.total, 0);
//! assert_eq!(total(Rank::Correlation)?.total, 1);
//! # Ok(())
//! # }
//! ```

mod bits;
mod budget;
mod catalog;
mod catalog_file;
mod correction;
mod correlate;
mod error;
mod event;
mod find;
mod folder;
mod id_map;
mod index;
mod instant;
mod model;
mod paged;
mod profile;
mod query;
mod search;
mod snapshot;
mod state;
mod store;
mod tally;
mod text;
mod view;
mod writer;

pub use unbraid_common::{Disposition, Reject, TimeAttribute};

pub use self::budget::Budget;
#[doc(hidden)]
pub use self::correction::Corrections;
pub use self::error::{Error, QueryError, Result};
pub use self::event::{Attribute, Event, EventId, MAX_EVENT_BYTES, Value};
pub use self::find::{Bar, Filter, Overview, Rank, Share};
pub use self::index::Index;
pub use self::instant::{Instant, Period};
pub use self::model::{FileLayout, MAX_SETS, Model, Reading, TieOrder};
pub use self::profile::Profile;
pub use self::query::{MAX_QUERY_BYTES, MAX_TERMS, query_for};
pub use self::search::{Found, Search};
pub use self::state::{PIECE_EVENTS, PIECE_MEMORY};
pub use self::store::REJECTS_FILE;
#[doc(hidden)]
pub use self::store::{Extent, FilteredLog, Header, HeadlessLog, OpenRow, Sources};
pub use self::view::{
    AttributeView, Contents, Correlation, CorrelationPage, EventPage, EventView, Hit, Lane,
    SetSummary, Subject,
};
pub use self::writer::Writer;
