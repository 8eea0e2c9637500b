//! One correlation, bridged or not.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;

use super::{EventView, moment};
use crate::find::Evidence;
use crate::query::Query;
use crate::state::State;
use crate::{Error, Index, Instant, Result, Share};

/// So many correlations of a bridged one are listed.
const MAX_PARTS: usize = 100;
/// A timeline tells so many places apart.
const PLACES: i128 = 400;

/// Events that belong together.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Correlation {
    /// The name of its set or bridge.
    pub set: String,
    /// Whether that is a bridge.
    pub bridged: bool,
    /// Its lowest event number. With the set, any of its events names it, and goes on doing so.
    pub first_event: u32,
    /// The values by which that event is in it, such as `TransportId = T2000`.
    pub key: String,
    /// How many events it has.
    pub events: u32,
    /// Its earliest time.
    pub start: Option<Instant>,
    /// Its latest.
    pub end: Option<Instant>,
    /// The seconds between those.
    pub duration: Option<f64>,
}

/// All that is known of a correlation, with some of its events.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CorrelationPage {
    /// Which one.
    #[serde(flatten)]
    pub correlation: Correlation,
    /// Its events by type, commonest first.
    pub types: Vec<Share>,
    /// For a bridged one, how many correlations it joins,
    pub part_count: u64,
    /// and the first hundred of them, by time.
    pub parts: Vec<Correlation>,
    /// The bridged correlations that it is in.
    pub bridges: Vec<Correlation>,
    /// For each type, in the order of their first events.
    pub timeline: Vec<Lane>,
    /// The events that were asked for, by time. Those with none come last.
    pub members: Vec<EventView>,
}

/// The events of one type along a correlation's time, or along its order if it has no times.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lane {
    /// The name of the type.
    #[serde(rename = "type")]
    pub kind: String,
    /// For each place that has any: how far along it is from 0 to 1, its first event, and their count.
    pub marks: Vec<(f32, u32, u32)>,
}

impl Correlation {
    pub(super) fn new(state: &State, layer: usize, group: u32) -> Result<Self> {
        let (group, under) =
            (state.catalog.correlator.layers[layer].groups[group], state.sets_under(layer));
        let (event, times) = (state.event(group.first)?, group.times());
        let sets = if under.is_empty() { &[layer] } else { under };
        let mut selectors =
            sets.iter().flat_map(|&at| state.manifest.model.sets[at].selectors_of(&event));
        let key = selectors.find_map(|selector| {
            let pair = |name: &String| Some(format!("{name} = {:.80}", event.values(name).next()?));
            selector.attributes.iter().map(pair).collect::<Option<Vec<_>>>()
        });
        Ok(Self {
            set: state.name(layer).to_owned(),
            bridged: !under.is_empty(),
            first_event: group.first,
            key: key.unwrap_or_default().join(", "),
            events: group.events,
            start: times.map(|(start, _)| Instant(start)),
            end: times.map(|(_, end)| Instant(end)),
            duration: times.map(|(start, end)| end.abs_diff(start) as f64 / 1e6),
        })
    }
}

impl Index {
    /// The correlation of a set or a bridge that has `event`. Of its events by time, those at the
    /// positions `shown` are given, highlighted for `query`.
    pub fn correlation(
        &self,
        set: &str,
        event: u32,
        query: &str,
        shown: Range<usize>,
    ) -> Result<CorrelationPage> {
        let query = Query::parse(query, self.budget())?;
        self.answer(|state| self.correlation_in(state, set, event, &query, shown.clone()))
    }

    fn correlation_in(
        &self,
        state: &State,
        set: &str,
        event: u32,
        query: &Query,
        shown: Range<usize>,
    ) -> Result<CorrelationPage> {
        let (catalog, layers) = (&state.catalog, &state.catalog.correlator.layers);
        let at = state.manifest.model.layer(set).map_err(Error::NotFound)?;
        let missing = || Error::NotFound(format!("event {event} is in no correlation of {set:?}"));
        let group = layers[at].group_of(event).ok_or_else(missing)?;
        let mut events: Vec<_> = layers[at].events(group).collect();
        events.sort_unstable_by_key(|&event| moment(state, event));

        let (mut parts, mut seen) = (Vec::new(), BTreeSet::new());
        for &event in &events {
            let own = state
                .sets_under(at)
                .iter()
                .filter_map(|&set| Some((set, layers[set].group_of(event)?)));
            parts.extend(own.filter(|part| seen.insert(*part)));
        }
        let over = (0..layers.len()).filter(|&layer| state.sets_under(layer).contains(&at));
        let view = |(layer, group)| Correlation::new(state, layer, group);
        let evidence = Evidence::gather(state, query, &Default::default(), self.budget())?;
        let members = events.iter().skip(shown.start).take(shown.len());
        Ok(CorrelationPage {
            correlation: view((at, group))?,
            types: Share::of_types(catalog, events.iter().copied()),
            part_count: parts.len() as u64,
            parts: parts.into_iter().take(MAX_PARTS).map(view).collect::<Result<_>>()?,
            bridges: over
                .map(|layer| view((layer, layers[layer].label(event))))
                .collect::<Result<_>>()?,
            timeline: timeline(state, &events, layers[at].groups[group].times()),
            members: members
                .map(|&member| EventView::new(&evidence, member))
                .collect::<Result<_>>()?,
        })
    }
}

fn timeline(state: &State, events: &[u32], times: Option<(i64, i64)>) -> Vec<Lane> {
    let (mut lanes, mut lane_of) = (Vec::<Lane>::new(), BTreeMap::new());
    let (start, end) = times.unwrap_or((0, events.len() as i64 - 1));
    for (position, &event) in (0..).zip(events) {
        let Some(time) = times.map_or(Some(position), |_| state.catalog.time(event)) else { break };
        let step =
            i128::from(time.abs_diff(start)) * PLACES / i128::from(end.abs_diff(start).max(1));
        let (place, kind) = (step as f32 / PLACES as f32, state.catalog.kind(event));
        let lane = *lane_of.entry(kind).or_insert_with(|| {
            lanes.push(Lane { kind: kind.to_owned(), marks: Vec::new() });
            lanes.len() - 1
        });
        match lanes[lane].marks.last_mut() {
            Some((last, _, count)) if *last == place => *count += 1,
            _ => lanes[lane].marks.push((place, event, 1)),
        }
    }
    lanes
}
