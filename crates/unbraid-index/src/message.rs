//! Messages of JSON or XML as events.

use unbraid_formats::time::Zone;
use unbraid_formats::{Cell, Record, read_message};
use unbraid_log::infer::{ACTIVITY_NAMES, TIME_NAMES};
use unbraid_log::live::{Envelope, Nulls, RepeatedHour, evident_time, wall_clock};
use unbraid_search::{Attribute, Disposition, Event, EventId, Reading, Reject, Value};

use crate::events::RoleExtractor;
use crate::{IndexTarget, Result, bookmarks, claims};

const ID_NAMES: [&str; 4] = ["id", "event_id", "eventId", "uuid"];

/// What is known of an event before the commit.
enum Pending {
    Rejected(String),
    /// It goes to the writer, perhaps without its time for this reason.
    Offered(Option<String>),
}

impl IndexTarget {
    /// Stores the events of all messages in one commit. For each message it returns what became of each
    /// of its events, with its line. It blocks.
    pub fn store(&self, messages: &[Envelope<'_>]) -> Result<Vec<Vec<(u64, Disposition)>>> {
        let reading = self.with_writer(|writer| Ok(writer.index().model().reading))?;
        let converter = Converter::new(&reading)?;
        let (mut events, mut rejects, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for message in messages {
            let mut own = Vec::new();
            for (place, record) in read_message(message.body).into_iter().enumerate() {
                let (line, reason, bytes) = match record {
                    Ok(record) if record.cells.is_empty() && record.element.is_none() => (
                        record.line,
                        "it has no attribute".to_owned(),
                        record.original.into_bytes(),
                    ),
                    Ok(record) => {
                        let line = record.line;
                        let (event, doubt) = converter.event(record, message, place);
                        own.push((line, Pending::Offered(doubt)));
                        events.push(event);
                        continue;
                    }
                    Err(flawed) => (flawed.line, flawed.reason, flawed.bytes),
                };
                own.push((line, Pending::Rejected(reason.clone())));
                rejects.push(Reject {
                    source: message.source.to_owned(),
                    line: Some(line),
                    reason,
                    bytes,
                });
            }
            outcomes.push(own);
        }
        self.settle_aliases(&mut events)?;
        let mut dispositions = self
            .with_writer(|writer| writer.reject(&rejects).and_then(|()| writer.commit(events)))?
            .into_iter();
        bookmarks::advance(self.index().folder(), messages)?;

        let mut settled = |(line, pending): (u64, Pending)| {
            let disposition = match pending {
                Pending::Rejected(reason) => Disposition::Rejected(reason),
                Pending::Offered(doubt) => match (dispositions.next()?, doubt) {
                    (Disposition::Stored, Some(reason)) => Disposition::Untimed(reason),
                    (disposition, _) => disposition,
                },
            };
            Some((line, disposition))
        };
        Ok(outcomes
            .into_iter()
            .map(|own| own.into_iter().filter_map(&mut settled).collect())
            .collect())
    }

    /// Leaves its alias only to an event that is the one which was stored under it. See [`claims`].
    fn settle_aliases(&self, events: &mut [Event]) -> Result<()> {
        let (mut claimants, mut wanted) = (Vec::new(), Vec::new());
        self.with_writer(|writer| {
            for (at, event) in events.iter_mut().enumerate() {
                if let Some(alias) = event.alias.take().filter(|&alias| writer.has(alias)) {
                    claimants.push(at);
                    wanted.push((alias, event.id));
                }
            }
            Ok(())
        })?;
        let verdicts = claims::settle(self.index().folder(), &wanted)?;
        for ((at, (alias, _)), is_granted) in claimants.into_iter().zip(wanted).zip(verdicts) {
            events[at].alias = is_granted.then_some(alias);
        }
        Ok(())
    }
}

struct Converter {
    extractor: RoleExtractor,
    nulls: Nulls,
    now: i64,
}

impl Converter {
    fn new(reading: &Reading) -> Result<Self> {
        Ok(Self {
            extractor: RoleExtractor::new(reading)?,
            nulls: Nulls::new(&reading.nulls),
            now: wall_clock(),
        })
    }

    /// The event at `place` in its message, and why it has no time if it has none.
    fn event(
        &self,
        record: Record,
        message: &Envelope<'_>,
        place: usize,
    ) -> (Event, Option<String>) {
        let mut event = Event::default();
        for Cell { name, text, value, .. } in &record.cells {
            let value = Some(value.as_deref().unwrap_or(text).trim())
                .filter(|value| !self.nulls.is_null(name, value));
            event.push_attribute(Attribute {
                name,
                text,
                value: value.map_or(Value::Null, Value::Of),
            });
        }
        let element =
            record.element.as_deref().filter(|element| !element.eq_ignore_ascii_case("event"));
        let named = || usual(&event, &ACTIVITY_NAMES).map(|cell| cell.text.trim());
        event.kind = self
            .extractor
            .kind(&event)
            .as_deref()
            .or(element)
            .or_else(named)
            .unwrap_or("event")
            .to_owned();
        let written = self
            .extractor
            .time(&event, &mut RepeatedHour::default())
            .or_else(|| usual_time(&event));
        let doubt = written.filter(|(_, time)| time.is_none()).map(|(text, _)| {
            format!(
                "the time \"{text:.60}\" is ambiguous or unreadable, so the event has none; \
                 write it as in 2024-03-01T12:00:00Z, or give the index a time_format"
            )
        });
        event.time = written.map_or(Some(self.now), |(_, time)| time);
        (event.id, event.alias) = match self.extractor.id(&event) {
            Some(declared) => (declared, None),
            None => identify(&event, record.original.as_bytes(), message, place),
        };
        (event.source, event.original) = (message.source.to_owned(), Some(record.original));
        (event, doubt)
    }
}

/// The id of an event that declares none, and the one that it has if it was stored with no key.
fn identify(
    event: &Event,
    text: &[u8],
    message: &Envelope<'_>,
    place: usize,
) -> (EventId, Option<EventId>) {
    let place = (place as u64).to_le_bytes();
    let within = |kind: &[u8], name: &[u8]| EventId::of(&[kind, name, &place, text]);
    let has_id = usual(event, &ID_NAMES).is_some();
    let by_text = || EventId::of(&[b"content", text]);
    let id = match (message.key, message.bookmark) {
        (Some(key), _) => within(b"key", key.as_bytes()),
        // An attribute that is only called an id may be an order's, so the whole event must agree too.
        (None, _) if has_id => return (by_text(), None),
        (None, Some(bookmark)) => within(message.source.as_bytes(), bookmark.as_bytes()),
        (None, None) => {
            let arrival = message.arrival.unwrap_or_else(|| uuid::Uuid::new_v4().as_u128());
            within(b"arrival", &arrival.to_le_bytes())
        }
    };
    (id, has_id.then(by_text))
}

fn usual<'a>(event: &'a Event, names: &[&str]) -> Option<Attribute<'a>> {
    names.iter().find_map(|name| event.filled().find(|cell| cell.name.eq_ignore_ascii_case(name)))
}

/// The text of the attribute that is called a time, and what that reads as.
fn usual_time(event: &Event) -> Option<(&str, Option<i64>)> {
    let text = usual(event, &TIME_NAMES)?.text.trim();
    Some((text, evident_time(text, None, &Zone::default())))
}
