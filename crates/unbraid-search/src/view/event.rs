//! One event.

use serde::Serialize;

use super::Correlation;
use crate::event::json_object;
use crate::find::Evidence;
use crate::query::Query;
use crate::text::folded;
use crate::{Error, Event, Index, Instant, Result};

/// An event, with what a query matches in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EventView {
    /// Its number, from 0 in the order of arrival.
    pub event: u32,
    /// The name of its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// When it happened.
    pub time: Option<Instant>,
    /// The file or the adapter that it came from.
    pub source: String,
    /// Those that are not null, in order. The items of a list share a name.
    pub attributes: Vec<AttributeView>,
}

/// An attribute, with what a query matches in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AttributeView {
    /// Its name.
    pub name: String,
    /// As it was written.
    pub value: String,
    /// Where each match starts and ends, in characters. They are in order, and do not overlap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub highlights: Vec<[usize; 2]>,
}

/// All that is known of an event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EventPage {
    /// The event.
    #[serde(flatten)]
    pub view: EventView,
    /// As it came: see [`Event::raw`].
    pub raw: String,
    /// Those that it is in, and then the bridged ones.
    pub correlations: Vec<Correlation>,
}

impl EventView {
    pub(super) fn new(evidence: &Evidence<'_>, number: u32) -> Result<Self> {
        Self::of(evidence, number, &evidence.state.event(number)?)
    }

    fn of(evidence: &Evidence<'_>, number: u32, event: &Event) -> Result<Self> {
        evidence.budget.spend(event.size())?;
        let terms: Vec<_> =
            evidence.wanted().filter(|(term, _)| evidence.has(number, *term)).collect();
        let attributes = event.filled().map(|attribute| {
            let (name, text) = (folded(attribute.name), attribute.text);
            let mut marks = Vec::new();
            for (_, term) in terms.iter().filter(|(_, term)| term.applies_to(&name)) {
                evidence.budget.check()?;
                marks.extend(term.marks(text));
            }
            marks.sort_unstable_by_key(|mark| mark.start);
            marks.dedup_by(|next, before| {
                let overlaps = next.start <= before.end;
                before.end = if overlaps { before.end.max(next.end) } else { before.end };
                overlaps
            });
            let (mut bytes, mut chars) = (0, 0);
            let mut place = |at: usize| {
                chars += text[std::mem::replace(&mut bytes, at)..at].chars().count();
                chars
            };
            let highlights =
                marks.into_iter().map(|mark| [place(mark.start), place(mark.end)]).collect();
            Ok(AttributeView {
                name: attribute.name.to_owned(),
                value: text.to_owned(),
                highlights,
            })
        });
        Ok(Self {
            event: number,
            kind: event.kind.clone(),
            time: event.time.map(Instant),
            source: event.source.clone(),
            attributes: attributes.collect::<Result<_>>()?,
        })
    }

    /// Its attributes as a JSON object of texts and lists of texts.
    pub fn attributes_json(&self) -> String {
        json_object(self.attributes.iter().map(|attribute| (&*attribute.name, &*attribute.value)))
    }

    /// Whether anything in it is highlighted.
    pub fn is_match(&self) -> bool {
        self.attributes.iter().any(|attribute| !attribute.highlights.is_empty())
    }
}

impl AttributeView {
    /// Its value in parts, each with whether it is highlighted. Text that is not is cut to about
    /// `context` characters on either side of what is.
    pub fn parts(&self, context: usize) -> Vec<(String, bool)> {
        let (chars, mut parts, mut from): (Vec<_>, _, _) =
            (self.value.chars().collect(), Vec::new(), 0);
        let end = [chars.len(); 2];
        for &[start, stop] in self.highlights.iter().take(context.max(1)).chain([&end]) {
            let plain = &chars[from..start];
            let before = if from > 0 { context } else { 0 };
            let (before, after) = match start < stop {
                true => (before, context),
                false => (before.max(context.saturating_mul(2) - before), 0),
            };
            let shown = if plain.len() > before.saturating_add(after).saturating_add(1) {
                plain[..before].iter().chain(&['…']).chain(&plain[plain.len() - after..]).collect()
            } else {
                plain.iter().collect()
            };
            parts.extend([(shown, false), (chars[start..stop].iter().collect::<String>(), true)]);
            from = stop;
        }
        parts.retain(|(text, _)| !text.is_empty());
        parts
    }
}

impl Index {
    /// The event with this number, highlighted for `query`.
    pub fn event(&self, number: u32, query: &str) -> Result<EventPage> {
        let query = Query::parse(query, self.budget())?;
        self.answer(|state| {
            if number as usize >= state.catalog.len() {
                return Err(Error::NotFound(format!("there is no event {number}")));
            }
            let evidence = Evidence::gather(state, &query, &Default::default(), self.budget())?;
            let (event, layers) = (state.event(number)?, &state.catalog.correlator.layers);
            let correlations = (layers.iter().enumerate())
                .filter_map(|(at, it)| Some(Correlation::new(state, at, it.group_of(number)?)));
            Ok(EventPage {
                view: EventView::of(&evidence, number, &event)?,
                raw: event.raw(),
                correlations: correlations.collect::<Result<_>>()?,
            })
        })
    }
}
