//! OCEL 1.0 and 2.0 as JSON.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::flatten::{Nesting, RowWriter};
use super::value::{Object, items};
use crate::Result;
use crate::unpack::ocel::{NOTE, Objects};

/// What both versions say of an event.
struct Event<'a> {
    id: Option<Cow<'a, str>>,
    activity: Option<&'a RawValue>,
    time: Option<&'a RawValue>,
    attributes: Vec<(Cow<'a, str>, &'a RawValue)>,
    objects: Vec<&'a RawValue>,
}

/// Returns whether the document is OCEL.
pub(super) fn read(document: &Object<'_>, out: &mut RowWriter<'_, '_>) -> Result<bool> {
    let mut types = Objects::default();
    if let Some(events) = document.get(&["ocel:events"]) {
        let objects =
            document.get(&["ocel:objects"]).map(|objects| out.object(objects)).transpose()?;
        for (id, object) in objects.unwrap_or_default().0 {
            add(&mut types, Some(id), out.object(object)?.get(&["ocel:type"]), out)?;
        }
        for (id, event) in out.object(events)?.0 {
            let event = out.object(event)?;
            let attributes =
                event.get(&["ocel:vmap"]).map(|values| out.object(values)).transpose()?;
            let event = Event {
                id: Some(id),
                activity: event.get(&["ocel:activity"]),
                time: event.get(&["ocel:timestamp"]),
                attributes: attributes.unwrap_or_default().0,
                objects: event.get(&["ocel:omap"]).and_then(items).unwrap_or_default(),
            };
            event.write(&types, out)?;
        }
    } else if document.get(&["objectTypes"]).and(document.get(&["events"])).is_some() {
        let id = |object: &Object<'_>, out: &RowWriter<'_, '_>| {
            object.get(&["id"]).map(|id| out.text(id).map(|id| id.into_owned().into())).transpose()
        };
        for object in out.objects(document.get(&["objects"]))? {
            add(&mut types, id(&object, out)?, object.get(&["type"]), out)?;
        }
        for event in out.objects(document.get(&["events"]))? {
            let attributes = out.objects(event.get(&["attributes"]))?.into_iter();
            let attributes = attributes
                .filter_map(|attribute| attribute.get(&["name"]).zip(attribute.get(&["value"])));
            let attributes = attributes.map(|(name, value)| Ok((out.text(name)?, value)));
            let relations = out.objects(event.get(&["relationships"]))?;
            let event = Event {
                id: id(&event, out)?,
                activity: event.get(&["type"]),
                time: event.get(&["time"]),
                attributes: attributes.collect::<Result<_>>()?,
                objects: relations
                    .iter()
                    .filter_map(|relation| relation.get(&["objectId"]))
                    .collect(),
            };
            event.write(&types, out)?;
        }
    } else {
        return Ok(false);
    }
    out.sink.note(NOTE.to_owned());
    Ok(true)
}

fn add<'a>(
    objects: &mut Objects<'a>,
    id: Option<Cow<'a, str>>,
    kind: Option<&'a RawValue>,
    out: &RowWriter<'_, '_>,
) -> Result<()> {
    let kind = kind.map(|kind| out.text(kind)).transpose()?;
    id.zip(kind).into_iter().for_each(|(id, kind)| objects.add(id, kind));
    Ok(())
}

impl Event<'_> {
    fn write(self, objects: &Objects<'_>, out: &mut RowWriter<'_, '_>) -> Result<()> {
        let text = |value: Option<_>| value.map(|value| out.text(value)).transpose();
        let texts = [self.id, text(self.activity)?, text(self.time)?];
        Objects::start(out.sink, texts.each_ref().map(Option::as_deref))?;
        for object in self.objects {
            let id = out.text(object)?;
            objects.relate(out.sink, &id)?;
        }
        for (name, value) in self.attributes {
            out.member(&objects.column(&name), value, Nesting::default())?;
        }
        out.end_event()
    }
}
