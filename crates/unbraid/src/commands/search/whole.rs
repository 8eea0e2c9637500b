//! Whole cases as text.

use std::collections::HashSet;
use std::io::Write;

use itertools::Itertools;
use unbraid_engine::search::{EventPage, Found, Index, Subject};

use super::print::{title, total};
use crate::process::Failure;
use crate::terminal::printable;

/// So many events of a case are read at a time.
const PAGE: usize = 10_000;

/// Each case once, although several hits may be in it.
pub(super) fn cases(
    out: &mut dyn Write,
    index: &Index,
    found: &Found,
    offset: usize,
) -> Result<(), Failure> {
    total(out, found, offset)?;
    let (mut seen, has_sources) = (HashSet::new(), |all: &[EventPage]| {
        !all.iter().map(|event| &event.view.source).all_equal()
    });
    for hit in &found.hits {
        let event = index.event(
            match &hit.subject {
                Subject::Event(event) => event.event,
                Subject::Correlation { correlation, .. } => correlation.first_event,
            },
            "",
        )?;
        let Some(case) = event.correlations.iter().max_by_key(|case| case.events) else {
            writeln!(out, "\nin no case:")?;
            lines(out, &event, false)?;
            continue;
        };
        if !seen.insert((case.set.clone(), case.first_event)) {
            continue;
        }
        writeln!(out, "\n{}", title(case))?;
        for start in (0..case.events as usize).step_by(PAGE) {
            let members =
                index.correlation(&case.set, case.first_event, "", start..start + PAGE)?.members;
            let events: Vec<_> =
                members.iter().map(|member| index.event(member.event, "")).try_collect()?;
            let names_source = has_sources(&events);
            events.iter().try_for_each(|event| lines(out, event, names_source))?;
        }
    }
    Ok(())
}

fn lines(out: &mut dyn Write, event: &EventPage, names_source: bool) -> std::io::Result<()> {
    let source =
        if names_source { format!("{}: ", printable(&event.view.source)) } else { String::new() };
    event.raw.lines().try_for_each(|line| {
        writeln!(out, "{source}{}", line.split('\t').map(printable).join("\t"))
    })
}
