//! Events and correlations as an answer shows them.

mod contents;
mod correlation;
mod event;

use serde::Serialize;

pub use self::contents::{Contents, SetSummary};
pub use self::correlation::{Correlation, CorrelationPage, Lane};
pub use self::event::{AttributeView, EventPage, EventView};
use crate::find::{Evidence, Ranked};
use crate::state::State;
use crate::{Rank, Result};

/// So many events are shown for a correlation that is a hit.
const SHOWN_EVENTS: usize = 5;

/// An event or a correlation that matches a query.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// How many terms it matches.
    pub terms: u32,
    /// The narrowest scope that has all of those: one event, one correlation, or only the bridge.
    pub within: Rank,
    /// BM25.
    pub score: f32,
    /// What it is.
    #[serde(flatten)]
    pub subject: Subject,
}

/// What a hit is.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Subject {
    /// At rank 1.
    Event(EventView),
    /// At ranks 2 and 3.
    Correlation {
        /// Which one.
        #[serde(flatten)]
        correlation: Correlation,
        /// A few of its events, in order, that have as many of the terms as can be.
        matches: Vec<EventView>,
    },
}

impl Hit {
    pub(crate) fn new(evidence: &Evidence<'_>, ranked: &Ranked) -> Result<Self> {
        let view = |event| EventView::new(evidence, event);
        let subject = match ranked.layer {
            None => Subject::Event(view(ranked.first)?),
            Some(at) => {
                let group = evidence.layer(at).label(ranked.first);
                let shown = telling(evidence, evidence.layer(at).events(group).collect())?;
                Subject::Correlation {
                    correlation: Correlation::new(evidence.state, at, group)?,
                    matches: shown.into_iter().map(view).collect::<Result<_>>()?,
                }
            }
        };
        Ok(Self {
            terms: ranked.terms.0.into(),
            within: ranked.within,
            score: ranked.score(),
            subject,
        })
    }
}

/// Takes the earliest event with the most terms not yet shown, again and again. With no term to show,
/// it takes the earliest events.
fn telling(evidence: &Evidence<'_>, mut events: Vec<u32>) -> Result<Vec<u32>> {
    let when = |&event: &u32| moment(evidence.state, event);
    let (mut missing, mut shown): (Vec<_>, _) =
        (evidence.wanted().map(|(term, _)| term).collect(), Vec::new());
    while shown.len() < SHOWN_EVENTS {
        evidence.budget.check()?;
        let gain = |event: u32| missing.iter().filter(|&&term| evidence.has(event, term)).count();
        let useful = events.iter().filter(|&&event| gain(event) > 0);
        let Some(&best) = useful.min_by_key(|event| (!gain(**event), when(event))) else { break };
        missing.retain(|&term| !evidence.has(best, term));
        shown.push(best);
    }
    if shown.is_empty() {
        let count = events.len().min(3);
        events.select_nth_unstable_by_key(count - 1, when);
        shown.extend(&events[..count]);
    }
    shown.sort_unstable_by_key(when);
    Ok(shown)
}

/// Orders events as they happened. Those with no time come last.
fn moment(state: &State, event: u32) -> impl Ord + use<> {
    let turn = |time| (time, state.manifest.model.reading.turn(event));
    state.catalog.time(event).map_or((i64::MAX, ((event, 0), 0)), turn)
}
