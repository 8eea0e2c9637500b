//! Messages of JSON or XML as events.

use unbraid_formats::time::Zone;
use unbraid_formats::{Cell, Record, read_message};
use unbraid_search::{Attribute, Event, EventId, Fate, Reading, Reject, Value};

use super::IndexTarget;
use super::events::Maker;
use crate::incoming::{Nulls, TIME_NAMES, TYPE_NAMES, evident_time, wall_clock};
use crate::{Envelope, Result};

const ID_NAMES: [&str; 4] = ["id", "event_id", "eventId", "uuid"];

impl IndexTarget {
    /// Stores the events of all messages in one commit. For each message it returns what became of each
    /// of its events, with its line. It blocks.
    pub fn store(&self, messages: &[Envelope<'_>]) -> Result<Vec<Vec<(u64, Fate)>>> {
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
                        own.push((record.line, None));
                        events.push(converter.event(record, message, place));
                        continue;
                    }
                    Err(flawed) => (flawed.line, flawed.reason, flawed.bytes),
                };
                own.push((line, Some(Fate::Rejected(reason.clone()))));
                rejects.push(Reject {
                    source: message.source.to_owned(),
                    line: Some(line),
                    reason,
                    bytes,
                });
            }
            outcomes.push(own);
        }
        let mut fates = self
            .with_writer(|it| it.reject(&rejects).and_then(|()| it.commit(events)))?
            .into_iter();
        let mut settled =
            |(line, fate): (u64, Option<Fate>)| Some((line, fate.or_else(|| fates.next())?));
        Ok(outcomes
            .into_iter()
            .map(|own| own.into_iter().filter_map(&mut settled).collect())
            .collect())
    }
}

struct Converter {
    maker: Maker,
    nulls: Nulls,
    now: i64,
}

impl Converter {
    fn new(reading: &Reading) -> Result<Self> {
        Ok(Self {
            maker: Maker::new(reading)?,
            nulls: Nulls::new(&reading.nulls),
            now: wall_clock(),
        })
    }

    /// It is at `place` in its message.
    fn event(&self, record: Record, message: &Envelope<'_>, place: usize) -> Event {
        let mut event = Event::default();
        for Cell { name, text, value, .. } in &record.cells {
            let value = Some(value.as_deref().unwrap_or(text).trim())
                .filter(|it| !self.nulls.is_null(name, it));
            event.push_attribute(Attribute {
                name,
                text,
                value: value.map_or(Value::Null, Value::Of),
            });
        }
        let element = record.element.as_deref().filter(|it| !it.eq_ignore_ascii_case("event"));
        let named = || usual(&event, &TYPE_NAMES).map(|it| it.text.trim());
        event.kind =
            self.maker.kind(&event).or(element).or_else(named).unwrap_or("event").to_owned();
        event.time = self
            .maker
            .time(&event)
            .map(|it| it.1)
            .or_else(|| usual_time(&event))
            .unwrap_or(Some(self.now));

        // An attribute that is only called an id may be an order's, so the whole event must agree too.
        let content = record.original.as_bytes();
        event.id = self.maker.id(&event).unwrap_or_else(|| match message.key {
            _ if usual(&event, &ID_NAMES).is_some() => EventId::of(&[b"content", content]),
            Some(key) => {
                EventId::of(&[b"key", key.as_bytes(), &(place as u64).to_le_bytes(), content])
            }
            None => EventId::of(&[uuid::Uuid::new_v4().as_bytes()]),
        });
        (event.source, event.original) = (message.source.to_owned(), Some(record.original));
        event
    }
}

fn usual<'a>(event: &'a Event, names: &[&str]) -> Option<Attribute<'a>> {
    names.iter().find_map(|name| event.filled().find(|it| it.name.eq_ignore_ascii_case(name)))
}

/// `None` if no attribute is called a time.
fn usual_time(event: &Event) -> Option<Option<i64>> {
    Some(evident_time(usual(event, &TIME_NAMES)?.text.trim(), None, &Zone::default()))
}
