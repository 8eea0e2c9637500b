//! Reads the usual line of JSON, which has nothing to flatten. serde takes all others.
//!
//! With serde for these lines too, a whole run of a simple net takes 11 to 23% longer.

use super::attributes::Attributes;
use crate::text::Kind;

/// Adds the members of an object that has no escapes, lists or objects. For any other text it gives `None`.
#[inline]
pub(super) fn read_plain<'a>(text: &'a str, all: &mut Attributes<'a>) -> Option<()> {
    for_each_member(text, |name, _, value| all.push((name.into(), value.into())))
}

/// The same for a visitor, which is given each name, the kind of its value, and that value.
#[inline]
pub(super) fn for_each_member<'a>(
    text: &'a str,
    mut visit: impl FnMut(&'a str, Kind, &'a str),
) -> Option<()> {
    let mut rest = behind(b'{', text)?;
    loop {
        let (name, after) = string(unspaced(rest))?;
        let after = unspaced(behind(b':', after)?);
        let text = string(after).map(|(text, after)| (Kind::Text, text, after));
        let (kind, value, after) = text.or_else(|| literal(after))?;
        visit(name, kind, value);
        match behind(b',', after) {
            Some(more) => rest = more,
            None => return (after == "}").then_some(()),
        }
    }
}

/// `str::strip_prefix` may become a call of `memcmp`.
#[inline(always)]
fn behind(mark: u8, text: &str) -> Option<&str> {
    (text.as_bytes().first() == Some(&mark)).then(|| &text[1..])
}

#[inline]
fn unspaced(text: &str) -> &str {
    behind(b' ', text).unwrap_or(text)
}

/// Its content, and what follows it.
#[inline(always)]
fn string(text: &str) -> Option<(&str, &str)> {
    let text = behind(b'"', text)?;
    let (content, rest) = text.split_at(plain_bytes(text.as_bytes()));
    Some((content, behind(b'"', rest)?))
}

/// How many come before a quote, a backslash or a control character. It tests eight at a time.
#[inline]
fn plain_bytes(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    // The lowest bit that is set marks the first byte below `limit`.
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH * limit) & !word & (EACH << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (at, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
        let found = equal(b'"') | equal(b'\\') | below(word, 0x20);
        if found != 0 {
            return 8 * at + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

/// A number with no exponent, a truth value, or null, which is blank. With what follows it.
#[inline]
fn literal(text: &str) -> Option<(Kind, &str, &str)> {
    let (value, rest) = text.split_at(text.bytes().position(|byte| byte == b',' || byte == b'}')?);
    let number = behind(b'-', value).unwrap_or(value).as_bytes();
    let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let kind = match (number.split_at(digits(number)), value) {
        (([], _), "null") => return Some((Kind::Null, "", rest)),
        (([], _), "true" | "false") => Kind::Boolean,
        (([] | [b'0', _, ..], _), _) => return None,
        ((_, []), _) => Kind::Integer,
        ((_, [b'.', fraction @ ..]), _) if (1..=digits(fraction)).contains(&fraction.len()) => {
            Kind::Float
        }
        _ => return None,
    };
    Some((kind, value, rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::read_attributes;

    const MEMBER: &str = r#" ?"[aé\\"\t]?a{0,9}": ?("[aé!#\]\x7f ]{0,18}[\\"\x1f]?"|-?[01]{0,2}\.?[0e]{0,2}|null|true|fals)"#;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_reads_what_serde_reads(members in prop::collection::vec(MEMBER, 0..3)) {
            let text = format!("{{{}}}", members.join(","));
            // With a space in front, only serde reads it.
            let spaced = format!(" {text}");
            let (mut own, mut expected) = (Attributes::new(), Attributes::new());
            let is_object = read_attributes(&spaced, false, &mut expected);
            prop_assert_eq!(read_attributes(&text, false, &mut own), is_object);
            prop_assert!(!is_object || own == expected);
        }
    }

    #[test]
    fn it_reads_the_usual_line_itself() {
        let mut all = Attributes::new();
        read_plain(r#"{"a": "Zürich, west", "b":-1.50,"c":null}"#, &mut all).unwrap();
        let expected = [("a", "Zürich, west"), ("b", "-1.50"), ("c", "")];
        assert_eq!(all[..], expected.map(|(name, text)| (name.into(), text.into())));
    }
}
