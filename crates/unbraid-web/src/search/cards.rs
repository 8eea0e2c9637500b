//! What templates show of events, correlations and charts.

use minijinja::{Value, context};
use unbraid_search::query_for;
use unbraid_search::{
    Bar, Contents, Correlation, CorrelationPage, EventView, Hit, Instant, Subject,
};

use crate::templates::COLOURS;
use crate::text;

/// In a list, an event shows about so many attributes, and so many characters around a match.
const LISTED_ATTRIBUTES: usize = 12;
const LISTED_CONTEXT: usize = 60;
const MAX_LANES: usize = 30;

/// The attribute with the text of an entry of a log, which is shown however many others come before it.
const MESSAGE: &str = "message";

/// How much of an event is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// Its first attributes and those that match, each cut short.
    Matches,
    /// The same attributes, each whole.
    Values,
    All,
}

pub(super) struct Cards<'a> {
    pub(super) contents: &'a Contents,
    /// The attributes that a list shows beside the others, as the type and the time.
    pub(super) roles: Vec<String>,
}

pub(super) fn time(instant: Option<Instant>) -> Option<String> {
    instant.map(|instant| text::time(instant.0, false))
}

impl Cards<'_> {
    /// The commonest types have colours.
    pub(super) fn colour(&self, kind: &str) -> String {
        let place = self.contents.types.iter().take(COLOURS).position(|share| share.name == kind);
        place.map(|at| format!("c{at}")).unwrap_or_default()
    }

    pub(super) fn event(&self, event: &EventView, extent: Extent) -> Value {
        let (is_listed, is_cut) = (extent != Extent::All, extent == Extent::Matches);
        let (mut room, mut hidden) = (LISTED_ATTRIBUTES, 0);
        let mut attributes = Vec::new();
        for it in &event.attributes {
            let is_plain = is_listed && it.highlights.is_empty();
            if is_plain && self.roles.contains(&it.name) {
                continue;
            }
            let is_over =
                is_plain && room == 0 || is_listed && attributes.len() >= 2 * LISTED_ATTRIBUTES;
            if is_over && it.name != MESSAGE {
                hidden += 1;
                continue;
            }
            room = room.saturating_sub(1);
            let parts = it.parts(if is_cut { LISTED_CONTEXT } else { usize::MAX });
            attributes
                .push(context! { name => it.name, parts, query => query_for(&it.name, &it.value) });
        }
        context! {
            number => event.event,
            kind => event.kind,
            colour => self.colour(&event.kind),
            time => time(event.time),
            source => event.source,
            is_match => event.is_match(),
            attributes,
            hidden,
        }
    }

    pub(super) fn correlation(correlation: &Correlation) -> Value {
        context! {
            start => time(correlation.start),
            end => time(correlation.end),
            duration => correlation.duration.map(|seconds| text::duration((seconds * 1e6) as u64)),
            ..Value::from_serialize(correlation)
        }
    }

    pub(super) fn hit(&self, hit: &Hit) -> Value {
        let (correlation, events) = match &hit.subject {
            Subject::Event(event) => (None, std::slice::from_ref(event)),
            Subject::Correlation { correlation, matches } => {
                (Some(Self::correlation(correlation)), &matches[..])
            }
        };
        let events: Vec<_> =
            events.iter().map(|event| self.event(event, Extent::Matches)).collect();
        context! { terms => hit.terms, correlation, events }
    }

    /// A lane for each type, with places as percentages.
    pub(super) fn timeline(&self, page: &CorrelationPage) -> Value {
        let lanes = page.timeline.iter().take(MAX_LANES).map(|lane| {
            let marks = lane.marks.iter().map(|&(place, event, count)| {
                context! { x => format!("{:.2}%", 1.5 + 97.0 * place), event, count }
            });
            let events = page.types.iter().find(|kind| kind.name == lane.kind).map_or(0, |kind| kind.count);
            context! { kind => lane.kind, colour => self.colour(&lane.kind), events, marks => marks.collect::<Vec<_>>() }
        });
        context! { lanes => lanes.collect::<Vec<_>>(), hidden => page.timeline.len().saturating_sub(MAX_LANES) }
    }
}

/// Bars with sizes as percentages, and the filter that each stands for.
pub(super) fn histogram(bars: &[Bar]) -> Option<Value> {
    const DAY: i64 = 86_400_000_000;
    let (first, last) = (bars.first()?, bars.last()?);
    let (width, most) = (first.to.0 + 1 - first.from.0, bars.iter().map(|bar| bar.count).max()?);
    // A filter names all of its last unit, so the last day or second stands for a bar's end.
    let unit = [DAY, 1_000_000].into_iter().find(|unit| width % unit == 0).unwrap_or(1);
    let label = |instant: Instant| text::time(instant.0 - instant.0.rem_euclid(unit), unit == DAY);
    let step = 100.0 / bars.len().max(12) as f64;
    let margin = (100.0 - step * bars.len() as f64) / 2.0;
    let drawn = bars.iter().enumerate().filter(|(_, bar)| bar.count > 0).map(|(at, bar)| {
        let height = (100.0 * bar.count as f64 / most as f64).max(3.0);
        let [x, width, y, height] =
            [margin + step * at as f64, 0.9 * step, 100.0 - height, height].map(|percent| format!("{percent:.2}%"));
        context! { x, y, width, height, count => bar.count, start => label(bar.from), end => label(bar.to) }
    });
    let each = if width == DAY {
        "1 day".to_owned()
    } else {
        text::duration(width as u64).replace(".0 ", " ")
    };
    Some(
        context! { bars => drawn.collect::<Vec<_>>(), start => label(first.from), end => label(last.to), each, most },
    )
}
