//! Hits as text.

use std::io::{self, Write};

use unbraid_engine::search::{Correlation, EventView, Found, Instant, Rank, Reading, Subject};

use crate::flags::Format;
use crate::terminal::{count, counted, has_colour, json_text, printable};

/// An event shows so many attributes that do not match, and so many characters around a match.
const PLAIN_ATTRIBUTES: usize = 8;
const CONTEXT: usize = 30;

pub(super) fn found(
    out: &mut dyn Write,
    found: &Found,
    reading: &Reading,
    offset: usize,
    format: Format,
) -> io::Result<()> {
    match format {
        Format::Json => json_text(out, found),
        Format::Csv(csv) => {
            let rows = found.hits.iter().map(|hit| {
                let (place, set, key, event) = match &hit.subject {
                    Subject::Event(it) => ((it.event, 1, it.time, it.time), "", "", Some(it)),
                    Subject::Correlation { correlation: it, matches } => (
                        (it.first_event, it.events, it.start, it.end),
                        &*it.set,
                        &*it.key,
                        matches.first(),
                    ),
                };
                let shown = (event.map(|event| &event.kind), event.map(EventView::attributes_json));
                (found.rank, hit.terms, hit.score, place, set, key, shown)
            });
            csv.write(
                out,
                "rank,terms,score,event,events,start_time,end_time,set_name,key,type,attributes",
                rows,
            )
        }
        Format::Table => listing(out, found, reading, offset),
    }
}

/// How many hits there are, and which are shown.
pub(super) fn total(out: &mut dyn Write, found: &Found, offset: usize) -> io::Result<()> {
    let noun = match found.rank {
        Rank::Event => "event",
        Rank::Correlation => "correlation",
        Rank::Bridge => "case",
    };
    write!(out, "found {} (--rank {})", counted(found.total, noun), found.rank)?;
    if (1..found.total).contains(&(found.hits.len() as u64)) {
        let [first, last] =
            [offset + 1, offset + found.hits.len()].map(|number| count(number as u64));
        write!(out, "; these are {first} to {last} (see --limit)")?;
    }
    writeln!(out)
}

pub(super) fn title(case: &Correlation) -> String {
    let lasting = case
        .duration
        .map(|seconds| format!(" over {}", unbraid_web::duration((seconds * 1e6) as u64)));
    let (set, key, events) =
        (printable(&case.set), printable(&case.key), counted(case.events.into(), "event"));
    format!("{key}, in {set}: {events}{}", lasting.unwrap_or_default())
}

fn listing(out: &mut dyn Write, found: &Found, reading: &Reading, offset: usize) -> io::Result<()> {
    total(out, found, offset)?;
    for hit in &found.hits {
        let terms = if found.terms > 1 {
            format!("  ({} of {} terms)", hit.terms, found.terms)
        } else {
            String::new()
        };
        match &hit.subject {
            Subject::Event(event) => {
                writeln!(out, "\n{}{terms}\n  {}", heading(event), attributes(event, reading))?
            }
            Subject::Correlation { correlation, matches } => {
                writeln!(out, "\n{}{terms}", title(correlation))?;
                for event in matches {
                    writeln!(out, "  {}\n    {}", heading(event), attributes(event, reading))?;
                }
            }
        }
    }
    Ok(())
}

fn heading(event: &EventView) -> String {
    let time =
        event.time.as_ref().map(Instant::to_string).map(|time| time + "  ").unwrap_or_default();
    format!("{time}{}  #{}", printable(&event.kind), event.event)
}

/// A match is coloured on a terminal, and elsewhere between asterisks.
fn attributes(event: &EventView, reading: &Reading) -> String {
    let is_styled = has_colour(&io::stdout());
    let (open, close) = if is_styled { ("\x1b[1;31m", "\x1b[0m") } else { ("*", "*") };
    let (mut shown, mut plain) = (Vec::new(), 0);
    for it in &event.attributes {
        let is_in_heading = reading.types.contains(&it.name)
            || reading.times.iter().any(|time| time.name == it.name);
        plain += usize::from(it.highlights.is_empty() && !is_in_heading);
        if it.highlights.is_empty() && (is_in_heading || plain > PLAIN_ATTRIBUTES) {
            continue;
        }
        let part = |(text, is_match): (String, bool)| match is_match {
            true => format!("{open}{}{close}", printable(&text)),
            false => printable(&text).into_owned(),
        };
        shown.push(format!(
            "{}={}",
            printable(&it.name),
            it.parts(CONTEXT).into_iter().map(part).collect::<String>()
        ));
    }
    shown.extend(
        (plain > PLAIN_ATTRIBUTES).then(|| format!("and {} more", plain - PLAIN_ATTRIBUTES)),
    );
    shown.join("  ")
}
