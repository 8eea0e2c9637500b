//! The log, as the search sees it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use unbraid_core::cases::{EventColumn, Events};
use unbraid_core::{AttributeId, Result};

use crate::SearchSpec;
use crate::excerpt::Excerpt;
use crate::linker::Linker;
use crate::survey::{Survey, Traits};
use crate::timeline::{self, moments, stride, timeline};

pub(crate) struct Dataset<'a> {
    /// All events of the log, or those of an excerpt.
    pub(crate) events: &'a Events,
    pub(crate) excerpt: Option<&'a Excerpt<'a>>,
    /// The events of the log.
    pub(crate) count: usize,
    /// With no excerpt, the lot of each value.
    pub(crate) lots: Vec<u64>,
    pub(crate) linker: Linker<'a>,
    /// The candidates that have been made so far.
    pub(crate) trials: AtomicU64,
    pub(crate) columns: BTreeMap<AttributeId, Traits>,
    whole: BTreeMap<AttributeId, EventColumn>,
    /// The columns whose value stands in for a missing activity.
    pub(crate) stand_ins: &'a [AttributeId],
    /// The events in the order in which they happened,
    pub(crate) timeline: Vec<u32>,
    /// and the place of each in that order of the whole log.
    places: Cow<'a, [u32]>,
    /// Some events at even steps through it.
    pub(crate) spread: Vec<u32>,
    /// The time of each event, or nothing if the log has none.
    pub(crate) micros: &'a [i64],
    /// As [`Self::moment`], or empty if no event has a time.
    moments: Cow<'a, [i64]>,
    /// Whether that order is more than the order of the rows.
    pub(crate) is_ordered: bool,
    /// As [`SearchSpec::is_text`].
    pub(crate) is_text: bool,
}

impl<'a> Dataset<'a> {
    /// For a whole log, whose values have these `lots`. It takes the placeholders out.
    pub(crate) fn new(
        events: &'a mut Events,
        lots: Vec<u64>,
        survey: &Survey,
        spec: &'a SearchSpec,
    ) -> Result<Self> {
        let whole = survey.clean(events, spec)?;
        let ordered = Self::in_order(events, timeline(events, spec));
        Ok(Self { lots, whole, ..ordered.with_columns(survey, spec) })
    }

    /// The same for the `events` of an excerpt.
    pub(crate) fn of_excerpt(
        events: &'a mut Events,
        excerpt: &'a Excerpt<'a>,
        survey: &Survey,
        spec: &'a SearchSpec,
    ) -> Result<Self> {
        let whole = survey.clean(events, spec)?;
        let place = |&event: &u32| excerpt.places[event as usize] as usize;
        let mut timeline = Vec::from_iter(0..events.count() as u32);
        timeline.sort_unstable_by_key(place);
        let spread = timeline.iter().filter(|it| place(it).is_multiple_of(stride(excerpt.count)));
        Ok(Self {
            excerpt: Some(excerpt),
            count: excerpt.count,
            linker: Linker::new(events, Some(excerpt)),
            whole,
            spread: spread.copied().collect(),
            timeline,
            places: Cow::from(&excerpt.places),
            micros: &excerpt.micros,
            moments: Cow::from(&excerpt.moments),
            ..Self::in_order(events, (Vec::new(), excerpt.is_ordered)).with_columns(survey, spec)
        })
    }

    /// For events that all have a time, and no column to search.
    pub(crate) fn of_times(events: &'a Events) -> Self {
        Self::in_order(events, timeline::of_times(events.micros()))
    }

    fn in_order(events: &'a Events, (timeline, is_ordered): (Vec<u32>, bool)) -> Self {
        let mut places = vec![0; timeline.len()];
        (0..).zip(&timeline).for_each(|(place, &event)| places[event as usize] = place);
        let (excerpt, lots, columns, whole, stand_ins, is_text) = Default::default();
        Self {
            events,
            excerpt,
            count: events.count(),
            lots,
            linker: Linker::new(events, None),
            trials: 0.into(),
            columns,
            whole,
            stand_ins,
            spread: timeline.iter().step_by(stride(timeline.len())).copied().collect(),
            timeline,
            places: places.into(),
            micros: events.micros(),
            moments: moments(events.micros()),
            is_ordered,
            is_text,
        }
    }

    fn with_columns(self, survey: &Survey, spec: &'a SearchSpec) -> Self {
        let (stand_ins, is_text) = (&spec.stand_ins[..], spec.is_text);
        Self { columns: survey.columns.clone(), stand_ins, is_text, ..self }
    }

    /// The number of an event in the log.
    #[inline]
    pub(crate) fn number(&self, event: u32) -> u32 {
        self.excerpt.map_or(event, |excerpt| excerpt.numbers[event as usize])
    }

    /// A column with its placeholders.
    pub(crate) fn whole(&self, attribute: AttributeId) -> &EventColumn {
        self.whole.get(&attribute).unwrap_or_else(|| self.events.track(attribute))
    }

    #[inline]
    pub(crate) fn place(&self, event: u32) -> u32 {
        self.places[event as usize]
    }

    /// Its time, or else that of the row before it. In a log with no times it is its place.
    pub(crate) fn moment(&self, event: u32) -> i64 {
        let time = self.moments.get(event as usize).filter(|_| self.is_ordered);
        time.copied().unwrap_or_else(|| self.place(event).into())
    }

    /// The value of each of these events in a column; of a list, the first.
    pub(crate) fn values(&self, attribute: AttributeId, events: &[u32]) -> Vec<Option<u32>> {
        self.events.track(attribute).first_values(events)
    }

    /// The columns that can be part of a tuple.
    pub(crate) fn single_columns(&self) -> impl Iterator<Item = (AttributeId, &Traits)> {
        self.columns.iter().map(|(&id, traits)| (id, traits)).filter(|(_, it)| it.is_single())
    }
}
