//! OCEL 2.0 in XML, where the objects come before the events.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{NOTE, Objects};
use crate::unpack::records::Records;
use crate::{Problem, Result};

const VERSION: XmlVersion = XmlVersion::Implicit1_0;

/// Whether a document that starts so is OCEL, and not XES.
pub(in crate::unpack) fn is_ocel(head: &str) -> bool {
    ["<object-types", "<event-types"].iter().any(|tag| head.contains(tag))
}

pub(in crate::unpack) fn read(input: impl BufRead, records: &mut Records<'_>) -> Result<()> {
    let (mut reader, mut buffer, name) = (Reader::from_reader(input), Vec::new(), records.name());
    let flaw = |why: &dyn ToString| Problem::Ocel(why.to_string()).in_file(name);
    reader.config_mut().expand_empty_elements = true;
    let (mut objects, mut path, mut has_events) = (Objects::default(), Vec::<String>::new(), false);
    // The name of the attribute that is open, and its text so far.
    let (mut attribute, mut text) = (None, String::new());
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(|error| flaw(&error))? {
            Event::Start(tag) => {
                let get = |key| value(&tag, key).map_err(|error| flaw(&error));
                path.push(tag.local_name().into_inner().to_owned());
                match Vec::from_iter(path.iter().map(String::as_str))[..] {
                    [_, "objects", "object"] if has_events => {
                        return Err(flaw(&"its objects must come before its events"));
                    }
                    [_, "objects", "object"] => {
                        objects.add(
                            get("id")?.unwrap_or_default().into(),
                            get("type")?.unwrap_or_default().into(),
                        );
                    }
                    [_, "events", "event"] => {
                        has_events = true;
                        let texts = [get("id")?, get("type")?, get("time")?];
                        Objects::start(records, texts.each_ref().map(Option::as_deref))?;
                    }
                    [_, "events", "event", "objects", _] => {
                        get("object-id")?.map_or(Ok(()), |id| objects.relate(records, &id))?;
                    }
                    [_, "events", "event", "attributes", _] => {
                        (attribute, text) = (get("name")?, String::new())
                    }
                    _ => {}
                }
            }
            Event::End(_) => {
                attribute.take().map_or(Ok(()), |name| objects.set(records, &name, &text))?;
                if matches!(&path[..], [_, events, _] if events == "events") {
                    records.end_row(false)?;
                }
                path.pop();
            }
            Event::Text(part) if attribute.is_some() => text += &part.xml_content(VERSION),
            Event::CData(part) if attribute.is_some() => text += &part.xml_content(VERSION),
            Event::GeneralRef(entity) if attribute.is_some() => {
                text += &quick_xml::escape::unescape(&format!("&{};", &*entity))
                    .map_err(|error| flaw(&error))?;
            }
            Event::Eof if !path.is_empty() => {
                return Err(flaw(&"it ends before </log>, so it looks truncated"));
            }
            Event::Eof => break,
            _ => {}
        }
    }
    records.note(NOTE.to_owned());
    Ok(())
}

fn value(tag: &BytesStart<'_>, key: &str) -> quick_xml::Result<Option<String>> {
    let Some(attribute) = tag.try_get_attribute(key)? else { return Ok(None) };
    Ok(Some(attribute.normalized_value(VERSION)?.into_owned()))
}
