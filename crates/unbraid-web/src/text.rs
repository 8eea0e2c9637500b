//! Numbers and names, as people read them.

#[doc(hidden)]
pub use unbraid_engine::rounded_duration as duration;

/// A share as a percentage, which is 100% only for all and 0% only for none.
#[doc(hidden)]
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 99.0 && percent < 100.0 => format!("{:.1}%", percent.min(99.9)),
        percent if percent > 0.0 && percent < 1.0 => "under 1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// A count with its thousands set apart.
pub(crate) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// The same as [`duration`], from seconds.
pub(crate) fn seconds(seconds: f64) -> String {
    duration((seconds * 1e6).round() as u64)
}

/// A time in UTC, with as many decimals as it has, or only its date.
pub(crate) fn time(micros: i64, as_date: bool) -> String {
    let time = chrono::DateTime::from_timestamp_micros(micros);
    time.map(
        |time| if as_date { time.date_naive().to_string() } else { time.naive_utc().to_string() },
    )
    .unwrap_or_default()
}

/// At most two lines of about `width` characters. The second keeps the end of a longer name, which is
/// where the names of a family differ.
pub(crate) fn lines(name: &str, width: usize) -> Vec<String> {
    let chars: Vec<_> = name.chars().collect();
    if chars.len() <= width {
        return vec![name.to_owned()];
    }
    let gap = chars[..width].iter().rposition(|&c| " ./_:-".contains(c));
    let (first, rest) =
        chars.split_at(gap.filter(|&at| 2 * at >= width).map_or(width, |at| at + 1));
    let second = match rest.len().checked_sub(width) {
        Some(over @ 1..) => ['…'].iter().chain(&rest[over + 1..]).collect(),
        _ => rest.iter().collect(),
    };
    vec![first.iter().collect(), second]
}
