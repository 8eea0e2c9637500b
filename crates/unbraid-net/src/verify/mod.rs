//! Explores all that a net can do, and checks what should hold.
//!
//! [`verify`] takes an event net in the world of its producers. [`PtNet::verify`] takes a place/transition net
//! from PNML. Both search breadth first, so the trace of a finding is a shortest one.
//!
//! ```
//! use unbraid_net::verify::{Options, Verdict, verify};
//! use unbraid_net::{Net, Source};
//!
//! let text = "
//!     CREATE INPUT job(size INT);
//!     CREATE TRANSITION work TAKE job j WHERE j.size < 3;
//!     CREATE PRODUCER arrivals EVERY '1m' EMIT job(uniform(1, 3));";
//! let net = Net::compile(Source { name: "jobs.net".into(), text: text.into() }, &mut ())?;
//!
//! let report = verify(&net, &Vec::new(), &Options::default())?;
//! assert_eq!(report.verdict, Verdict::Violated);
//! assert_eq!(report.violations[0].marking, ["job(size: 3)"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod events;
mod pnml;
mod pump;
mod report;
mod set;
mod stop;

use std::collections::BTreeMap;

pub use self::events::verify;
pub use self::pnml::PtNet;
pub use self::report::{Bound, Dead, Finding, FindingKind, Limit, Report, Step, Verdict};
use crate::{Counter, START, Time};

/// The configuration to verify, and how far to go.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// With more states than this, the result is inconclusive.
    pub max_states: u64,
    /// And so it is if they take more bytes than this.
    pub max_bytes: u64,
    /// How often a periodic producer fires, unless it has a limit of its own.
    pub cases: u64,
    /// Limits in place of those, by the names of producers. `None` is no limit.
    pub limits: BTreeMap<String, Option<u64>>,
    /// Timers and windows stop recurring so many microseconds after all else has ended. `None` is never.
    pub settle: Option<i64>,
    /// Whether ties are broken only as a run breaks them: by declaration, and for the oldest tokens.
    pub is_ordered: bool,
    /// The names of transitions, agents and instances that need not fire, besides those that the net gives.
    pub expected_dead: Vec<String>,
    /// When the clock starts.
    pub start: Time,
    /// It counts the states that have been found.
    pub counter: Counter,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_states: u64::MAX,
            max_bytes: 4 << 30,
            cases: 1,
            limits: BTreeMap::new(),
            settle: None,
            is_ordered: false,
            expected_dead: Vec::new(),
            start: START,
            counter: Counter::default(),
        }
    }
}
