//! Lengths of time, as people read them.

/// Each with its microseconds.
pub const DURATION_UNITS: [(&str, f64); 6] = [
    ("years", 365.25 * 864e8),
    ("days", 864e8),
    ("h", 36e8),
    ("min", 6e7),
    ("s", 1e6),
    ("ms", 1e3),
];

/// Microseconds to two or three digits, in the largest unit of which it has two. Seconds begin at one.
pub fn rounded_duration(micros: u64) -> String {
    match DURATION_UNITS
        .iter()
        .map(|(unit, size)| (unit, micros as f64 / size))
        .find(|(unit, number)| *number >= if **unit == "s" { 1.0 } else { 2.0 })
    {
        Some((unit, amount)) if amount < 10.0 => format!("{amount:.1} {unit}"),
        Some((unit, amount)) => format!("{amount:.0} {unit}"),
        None if micros == 0 => "0 s".to_owned(),
        None => format!("{micros} µs"),
    }
}
