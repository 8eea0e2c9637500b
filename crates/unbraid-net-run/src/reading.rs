//! Makes an event for a net of the attributes of a record.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use unbraid_common::TimeAttribute;
use unbraid_common::spelling::{Spelling, with_plain_spaces};
use unbraid_formats::time::TimeFormat;
use unbraid_formats::{Attributes, Flawed, Record, read_attributes};
use unbraid_log::activity_of_file;
use unbraid_log::infer::{ACTIVITY_NAMES, Peers, TIME_NAMES, is_usual, settled_times};
use unbraid_log::live::{EventClock, Nulls, RepeatedHour, wall_clock};
use unbraid_log::{Clock, LabelOptions, Log, RecipeTime, TimeColumns};
use unbraid_net::stream::{Attribute, Decoder, Event};
use unbraid_net::{Net, PlaceId, Role, Time, parse_time};

use crate::NetOptions;

/// From 1980 to 2100, in which no time is a placeholder.
const PLAIN_TIMES: std::ops::Range<Time> = 315_532_800_000_000..4_102_444_800_000_000;

/// What a record turned out to be.
pub(crate) enum Outcome {
    Event(PlaceId, Event),
    /// An event of this type, which the net does not take.
    Unknown(String),
    /// No event, for this reason.
    Bad(String),
}

impl Outcome {
    /// `None` if it is no event.
    #[inline]
    pub(crate) fn time(&self) -> Option<Time> {
        if let Self::Event(_, event) = self { Some(event.time) } else { None }
    }
}

/// How the events of one source are read.
#[derive(Clone)]
pub(crate) struct Reading {
    net: Arc<Net>,
    decoder: Decoder,
    /// The first of these attributes that an event has is its type.
    pub(crate) types: Vec<String>,
    /// Where an event with none of them goes.
    default_place: Option<PlaceId>,
    /// `None` if events have the time of their arrival.
    clock: Option<EventClock>,
    /// Those of a recipe, or of a source with several. If there are any, the first that applies reads the time.
    clocks_in_turn: Vec<EventClock>,
    /// Where the source is in an hour that clocks repeat. Messages come in no order, and have none.
    hour: Option<Arc<Mutex<RepeatedHour>>>,
    /// The same before its first event.
    pub(crate) start_of_hour: RepeatedHour,
    nulls: Arc<Nulls>,
    spellings: Vec<(String, Spelling)>,
    id: Option<String>,
    /// Whether any name that it looks for has a dot.
    pub(crate) is_nested: bool,
    /// The names of the attributes in a sample of the source.
    pub(crate) sampled: Vec<String>,
    /// Whether the format that was given reads times of that sample. `None` if it has no time.
    pub(crate) fits_format: Option<bool>,
}

/// The trimmed text of the attribute with this name, or else with one that differs only in case.
#[inline]
fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a str> {
    let exact = attributes.iter().find(|(own, _)| *own == name);
    let found = exact.or_else(|| attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)));
    found.map(|(_, text)| text.trim()).filter(|text| !text.is_empty())
}

impl Reading {
    /// By the options, and else by the usual names. `source` is the name of a file or a stream.
    pub(crate) fn new(net: &Arc<Net>, options: &NetOptions, source: &str) -> Self {
        let roles = &options.roles;
        let mut attribute = roles.time.attribute().unwrap_or_default();
        if attribute.name.is_empty() {
            attribute.name = TIME_NAMES[0].to_owned();
        }
        attribute.zone = roles.timezone.clone().map(String::from);
        let clock = EventClock {
            attribute,
            format: roles.time_format.clone(),
            zone: roles.timezone.clone().unwrap_or_default(),
        };
        let clocks_in_turn = clocks(&roles.settled.time_attributes(roles.timezone.as_ref()));
        let nulls = Arc::new(Nulls::new(&options.nulls));
        let decoder = decoder(net, clocks_in_turn.first().unwrap_or(&clock), &nulls);
        let types = roles.activity.iter().chain(roles.settled.activities.iter().flatten());

        let inputs = net
            .places()
            .filter(|(_, place)| place.role == Role::Input && place.is_fed_from_outside());
        let only = inputs.map(|(id, _)| id).exactly_one().ok();
        let default_place = decoder.place(activity_of_file(source)).or(only);

        let columns = net
            .places()
            .filter(|(_, place)| place.is_fed_from_outside())
            .flat_map(|(_, place)| &place.columns);
        let named = types.clone().chain(&options.id).chain([&clock.attribute.name]);
        let named = named.chain(roles.settled.times.iter().flatten().flat_map(RecipeTime::columns));
        let is_nested =
            columns.map(|column| &column.name).chain(named).any(|name| name.contains('.'));
        let mut reading = Self {
            net: Arc::clone(net),
            decoder,
            types: types.cloned().collect(),
            default_place,
            clock: (roles.time != TimeColumns::None).then_some(clock),
            clocks_in_turn,
            hour: None,
            start_of_hour: RepeatedHour::default(),
            nulls,
            spellings: options.recipe.respell.clone().unwrap_or_default(),
            id: options.id.clone(),
            is_nested,
            sampled: Vec::new(),
            fits_format: None,
        };
        if roles.activity.is_none() && roles.settled.activities.is_none() {
            reading.types = ACTIVITY_NAMES
                .into_iter()
                .filter(|name| !reading.is_data(name))
                .map(String::from)
                .collect();
        }
        reading
    }

    /// The first that applies reads the time.
    pub(crate) fn set_clocks(&mut self, clocks: Vec<EventClock>) {
        clocks.iter().rev().for_each(|clock| self.set_clock(clock.clone()));
        if clocks.len() > 1 {
            self.clocks_in_turn = clocks;
        }
    }

    fn set_clock(&mut self, clock: EventClock) {
        self.decoder = decoder(&self.net, &clock, &self.nulls);
        self.is_nested |= clock.attribute.name.contains('.')
            || clock.attribute.time_of_day.as_ref().is_some_and(|name| name.contains('.'));
        self.hour = clock.zone.is_set().then(Arc::default);
        self.clock = Some(clock);
    }

    /// How it reads the times of a file.
    pub(crate) fn clock_for(&self, file: &Log) -> Option<Clock> {
        EventClock::for_log(self.clocks_in_turn.iter().chain(&self.clock), file)
    }

    /// Its source is read again from the start.
    pub(crate) fn restart(&self) {
        self.hour.iter().for_each(|hour| {
            *hour.lock().unwrap_or_else(PoisonError::into_inner) = self.start_of_hour.clone()
        });
    }

    /// Reads the times of a recipe as `source` writes them.
    pub(crate) async fn settle_times(
        &mut self,
        source: &Log,
        peers: &mut Peers,
        roles: &LabelOptions,
    ) -> crate::Result<()> {
        self.clocks_in_turn = clocks(&settled_times(source, peers, roles).await?);
        let own = self.clocks_in_turn.iter().find(|clock| source.has_own(&clock.attribute.name));
        own.cloned().into_iter().for_each(|clock| self.set_clock(clock));
        Ok(())
    }

    /// Looks for the type in this attribute first.
    pub(crate) fn set_type(&mut self, name: &str) {
        self.types.insert(0, name.to_owned());
        self.is_nested |= name.contains('.');
    }

    /// Whether the net takes events of this type.
    pub(crate) fn takes(&self, kind: &str) -> bool {
        self.decoder.place(kind).is_some()
    }

    /// Whether the default place has a column of this name, which is then no type.
    pub(crate) fn is_data(&self, name: &str) -> bool {
        self.default_place.is_some_and(|default_place| {
            self.net[default_place]
                .columns
                .iter()
                .any(|column| column.name.eq_ignore_ascii_case(name))
        })
    }

    pub(crate) fn record(&self, record: &Result<Record, Flawed>) -> Outcome {
        match record {
            Err(flawed) => Outcome::Bad(flawed.reason.clone()),
            Ok(Record { original, element: None, .. }) => {
                let mut attributes = Attributes::new();
                read_attributes(original, self.is_nested, &mut attributes);
                self.outcome(&mut attributes, None)
            }
            Ok(Record { cells, element, .. }) => {
                let attributes =
                    cells.iter().map(|cell| (Cow::from(&cell.name), Cow::from(&cell.text)));
                self.outcome(&mut attributes.collect(), element.as_deref())
            }
        }
    }

    /// `element` is the name that it has in XML.
    #[inline]
    pub(crate) fn outcome(&self, attributes: &mut Attributes, element: Option<&str>) -> Outcome {
        if !self.nulls.is_empty() {
            attributes
                .iter_mut()
                .filter(|(name, text)| self.nulls.is_null(name, text.trim()))
                .for_each(|(_, text)| *text = "".into());
        }
        for (column, spelling) in &self.spellings {
            for (_, text) in attributes.iter_mut().filter(|(name, _)| name == column) {
                *text = spelling.apply(text.trim()).into_owned().into();
            }
        }
        let element = element.filter(|name| !name.eq_ignore_ascii_case("event"));
        let named = || self.types.iter().find_map(|kind| find(attributes, kind));
        let kind =
            element.filter(|name| self.decoder.place(name).is_some()).or_else(named).or(element);
        let place_of = |kind| {
            self.decoder.place(kind).or_else(|| self.decoder.place(&with_plain_spaces(kind)))
        };
        let place = match (kind, kind.map_or(self.default_place, place_of)) {
            (_, Some(place)) => place,
            (Some(kind), None) => return Outcome::Unknown(kind.to_owned()),
            (None, None) => return Outcome::Bad("it has no type (see --activity)".to_owned()),
        };
        match self.time(attributes).and_then(|time| self.decoder.event(place, time, attributes)) {
            Ok(mut event) => {
                event.name = self.id.as_ref().and_then(|id| find(attributes, id)).map(Into::into);
                Outcome::Event(place, event)
            }
            Err(why) => Outcome::Bad(why),
        }
    }

    #[inline]
    fn time(&self, attributes: &[Attribute]) -> Result<Time, String> {
        let Some(clock) = &self.clock else { return Ok(wall_clock()) };
        let mut shared =
            self.hour.as_ref().map(|hour| hour.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut own, written) = (RepeatedHour::default(), |name: &str| find(attributes, name));
        let hour = shared.as_deref_mut().unwrap_or(&mut own);
        let read = match clock.attribute.time_of_day {
            _ if !self.clocks_in_turn.is_empty() => {
                self.clocks_in_turn.iter().find_map(|clock| clock.read(written, hour))
            }
            Some(_) => clock.read(written, hour),
            None => {
                let text = written(&clock.attribute.name).or_else(|| self.usual_time(attributes));
                // Most times are plain, and their text alone says all.
                let is_plain = |time: &Time| {
                    self.hour.is_none()
                        && (PLAIN_TIMES.contains(time) || !clock.attribute.era.is_modern)
                };
                match text.and_then(|text| self.decoder.time(text)).filter(is_plain) {
                    Some(time) => return Ok(time),
                    None => clock.read(|_| text, hour),
                }
            }
        };
        match read {
            Some((_, Some(time))) => Ok(time),
            Some((text, None)) => {
                Err(format!("cannot read the time \"{text:.60}\" (see --time-format)"))
            }
            None => Err("it has no time (see --time)".to_owned()),
        }
    }

    /// One usual name stands in for another.
    fn usual_time<'a>(&self, attributes: &'a [Attribute]) -> Option<&'a str> {
        let own = &self.clock.as_ref()?.attribute.name;
        is_usual(own, &TIME_NAMES)
            .then(|| TIME_NAMES.iter().find_map(|name| find(attributes, name)))?
    }
}

/// Their formats and zones have been parsed before.
fn clocks(times: &[TimeAttribute]) -> Vec<EventClock> {
    times.iter().flat_map(EventClock::new).collect()
}

/// It reads the times in columns as `clock` reads that of the event.
fn decoder(net: &Arc<Net>, clock: &EventClock, nulls: &Arc<Nulls>) -> Decoder {
    let is_iso = clock.attribute.zone.is_none()
        && matches!(clock.format, None | Some(TimeFormat::YearFirst));
    let clock = clock.clone();
    let times = move |text: &str| {
        is_iso.then(|| parse_time(text)).flatten().or_else(|| clock.parse(text, None))
    };
    let nulls = Arc::clone(nulls);
    Decoder::new(Arc::clone(net), Arc::new(times))
        .with_nulls(Arc::new(move |name, text| nulls.is_null(name, text)))
}
