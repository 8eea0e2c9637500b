//! The figures of a simulation, as people read them.

use unbraid_engine::DURATION_UNITS;
use unbraid_engine::net::simulate::{Estimate, Unit};

use crate::text::count;

/// A mean to three digits or more, and how far its confidence interval reaches: `1,617 ± 25`, `2.25 ± 0.04 min`.
#[doc(hidden)]
pub fn estimate(value: Estimate, unit: Unit) -> String {
    let largest = DURATION_UNITS.iter().find(|(_, size)| value.mean.abs() * 1e6 >= 2.0 * *size);
    let (name, size) = match (unit, largest) {
        (Unit::Seconds, Some(&(name, micros))) => (name, micros / 1e6),
        (Unit::Seconds, None) => ("s", 1.0),
        _ => ("", 1.0),
    };
    let (mean, margin) = (
        value.mean / size,
        value
            .margin()
            .map(|margin| margin / size)
            .filter(|margin| *margin > 1e-9 * value.mean.abs() / size),
    );
    let is_whole = mean == 0.0 || margin.is_none() && mean.fract() == 0.0;
    let decimals =
        if is_whole { 0 } else { (2.0 - mean.abs().log10().floor()).clamp(0.0, 9.0) as usize };
    let text = |number: f64| match decimals {
        0 if number.abs() < 1e18 => {
            format!("{}{}", if number < 0.0 { "-" } else { "" }, count(number.abs().round() as u64))
        }
        _ => format!("{number:.decimals$}"),
    };
    let margin = margin.map(|margin| format!(" ± {}", text(margin))).unwrap_or_default();
    format!("{}{margin} {name}", text(mean)).trim_end().to_owned()
}
