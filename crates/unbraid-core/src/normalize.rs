/// Turns the text of one attribute into the values that are compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Normalizer {
    null_markers: Vec<String>,
    drop_point_zero: bool,
}

impl Normalizer {
    /// Also reads `marker` as null.
    pub fn add_null_marker(&mut self, marker: &str) {
        self.null_markers.push(marker.trim().to_owned());
    }

    /// Reads `123.0` as `123`. This is right only for a column that each file writes that way
    /// throughout or not at all, which the first pass finds out.
    pub fn drop_point_zero(&mut self) {
        self.drop_point_zero = true;
    }

    /// Whether it does that.
    pub fn drops_point_zero(&self) -> bool {
        self.drop_point_zero
    }

    /// `text` without the spaces around it, which is never empty, or `None` for null.
    #[inline(always)]
    pub fn text<'a>(&self, text: &'a str) -> Option<&'a str> {
        let bytes = text.as_bytes();
        let tight = bytes.first()?.is_ascii_graphic() && bytes.last()?.is_ascii_graphic();
        let text = if tight { text } else { trimmed(text) };
        (!text.is_empty() && !self.null_markers.iter().any(|marker| marker == text)).then_some(text)
    }

    /// The value that `text` stands for, or `None` for null.
    #[inline(always)]
    pub(crate) fn value<'a>(&self, text: &'a str) -> Option<&'a [u8]> {
        let value = self.text(text)?.as_bytes();
        Some(if self.drop_point_zero { without_point_zero(value).unwrap_or(value) } else { value })
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}

/// Whether some values end in `.0`, and whether some do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Endings(u8);

impl Endings {
    const PLAIN: Self = Self(1);
    const POINT_ZERO: Self = Self(2);
    const BOTH: Self = Self(3);

    pub(crate) fn of(point_zero: bool) -> Self {
        if point_zero { Self::POINT_ZERO } else { Self::PLAIN }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Whether a column has a `.0` to lose, given its endings in each file.
    pub(crate) fn drop_point_zero(mut files: impl Iterator<Item = Self> + Clone) -> bool {
        files.clone().any(|file| file == Self::POINT_ZERO) && files.all(|file| file != Self::BOTH)
    }
}

/// The integer in a value such as `123.0` or `123,0`, which is how a tool writes integers that it holds
/// as floats.
#[inline]
pub(crate) fn without_point_zero(value: &[u8]) -> Option<&[u8]> {
    let integer = value.strip_suffix(b".0").or_else(|| value.strip_suffix(b",0"))?;
    let digits = integer.strip_prefix(b"-").unwrap_or(integer);
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then_some(integer)
}

/// The same for a text, which stays as it is if it is no such integer.
pub fn trim_point_zero(text: &str) -> &str {
    without_point_zero(text.as_bytes()).map_or(text, |integer| &text[..integer.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blanks_and_markers_are_null() {
        let mut normalizer = Normalizer::default();
        normalizer.add_null_marker("Nu");
        for text in ["", "  ", "\t\u{a0}", "Nu", " Nu "] {
            assert_eq!(normalizer.value(text), None, "{text:?}");
        }
        for (text, value) in [
            ("NA", "NA"),
            ("nu", "nu"),
            (" 007\u{a0}", "007"),
            ("7.0", "7.0"),
            ("padded\0\0", "padded"),
        ] {
            assert_eq!(normalizer.value(text), Some(value.as_bytes()));
        }
    }

    #[test]
    fn only_integers_lose_point_zero() {
        assert_eq!(without_point_zero(b"-12.0"), Some(&b"-12"[..]));
        for text in [".0", "-.0", "v1.0", "10.0.0.0", "1.00", "10"] {
            assert_eq!(without_point_zero(text.as_bytes()), None, "{text}");
        }
    }
}
