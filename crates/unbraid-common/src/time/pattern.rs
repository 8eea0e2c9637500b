//! Times by a `strftime` pattern.

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Timelike};

use super::{SOME_YEAR, Written, Year, Zone, ZoneName, calendar};

pub(super) fn parse(pattern: &str, text: &str) -> Option<Written> {
    // To Python, `%f` is a fraction. To chrono it is a number of nanoseconds, and `%.f` a fraction.
    let with_point =
        text.rsplit_once(',').filter(|_| pattern.contains(",%f")).map(|(a, b)| format!("{a}.{b}"));
    let (pattern, text) = (
        &pattern.replace(".%f", "%.f").replace(",%f", "%.f"),
        with_point.as_deref().unwrap_or(text),
    );
    let mut parsed = Parsed::new();
    // chrono would skip the name of a zone.
    let (before, after) =
        pattern.split_once("%Z").map_or((&**pattern, None), |(a, b)| (a, Some(b)));
    let mut rest = parse_and_remainder(&mut parsed, text, StrftimeItems::new(before)).ok()?;
    let mut name = "";
    if after.is_some() {
        (name, rest) = rest.split_at(
            rest.find(|c: char| !c.is_alphanumeric() && !"+-:/_".contains(c)).unwrap_or(rest.len()),
        );
    }
    chrono::format::parse(&mut parsed, rest, StrftimeItems::new(after.unwrap_or_default())).ok()?;
    if let Some(seconds) = parsed.timestamp() {
        let time = DateTime::from_timestamp(seconds, parsed.nanosecond().unwrap_or(0))?;
        return Some(Written::utc(time));
    }
    // What the pattern lacks is taken from the start of a year. A field that it has refuses to be set.
    let year = match (
        parsed.year().or(parsed.year_mod_100()).or(parsed.isoyear()),
        parsed.month().or(parsed.ordinal()).or(parsed.day()),
    ) {
        (Some(_), _) => Year::Plain,
        (None, Some(_)) => Year::Missing,
        (None, None) => Year::NoDate,
    };
    if parsed.to_naive_date().is_err() && parsed.year_mod_100().is_none() {
        let _ = (parsed.set_year(SOME_YEAR.into()), parsed.set_month(1), parsed.set_day(1));
    }
    if parsed.hour_mod_12().is_none() {
        parsed.set_hour(0).ok()?;
    }
    let _ = parsed.set_minute(0);
    let time = parsed.to_naive_time().ok()?;
    // chrono keeps a leap second as a fraction above one. Here it is the second before it, as in `calendar`.
    let time = time.with_nanosecond(time.nanosecond() % 1_000_000_000)?;
    let local = parsed.to_naive_date().ok()?.and_time(time);
    let number = name.strip_prefix("UTC").or(name.strip_prefix("GMT")).unwrap_or(name);
    let offset = parsed.to_fixed_offset().ok().or_else(|| calendar::offset(number));
    let offset = offset.or_else(|| {
        name.contains('/')
            .then(|| name.parse::<Zone>().ok()?.offsets_at(local))?
            .map(|(first, _)| first)
    });
    let zone = if offset.is_none() && !name.is_empty() { Some(ZoneName::new(name)?) } else { None };
    Some(Written { local, offset, zone, year })
}
