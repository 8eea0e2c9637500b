use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A bound on a ratio: a number from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "f64")]
pub struct Threshold(f64);

impl Threshold {
    /// The default alpha, the least value ratio of an interesting rule.
    pub const ALPHA: Self = Self(0.01);
    /// The default beta, the greatest PI ratio of an interesting rule.
    pub const BETA: Self = Self(0.5);

    /// Checks that `value` lies from 0 to 1.
    pub fn new(value: f64) -> Result<Self> {
        if (0.0..=1.0).contains(&value) { Ok(Self(value)) } else { Err(Error::Threshold) }
    }

    /// The number.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Threshold {
    type Error = Error;

    fn try_from(value: f64) -> Result<Self> {
        Self::new(value)
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text.parse().map_err(|_| Error::Threshold)?)
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ratios_parse() {
        for (text, value) in [("0", 0.0), ("1", 1.0), (".25", 0.25), ("1e-2", 0.01)] {
            assert_eq!(text.parse::<Threshold>().unwrap().get(), value);
        }
        for text in ["-0.1", "1.01", "NaN", "inf", "", "5%"] {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }
}
