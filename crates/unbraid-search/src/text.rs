//! Text as it is searched: in words, with case and accents folded.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// The most words that may come between those of a phrase.
pub(crate) const MAX_SLOP: u32 = 100;
/// A longer word is searched by its start, and a longer value only by its words.
pub(crate) const MAX_WORD_BYTES: usize = 255;

/// The words of `text` by Unicode's rules, with their places. `16.10.2006` and `O'Brien` are one each.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.unicode_word_indices().map(|(at, word)| (at..at + word.len(), word))
}

/// The names of classes in a word with dots, which are searched by themselves too: `SocketException` in
/// `java.net.SocketException`.
pub(crate) fn inner_words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let dotted =
        words(if text.contains('.') { text } else { "" }).filter(|(_, word)| word.contains('.'));
    dotted.flat_map(|(place, word)| {
        let parts = word.split('.').scan(place.start, |start, part| {
            let own = *start..*start + part.len();
            *start = own.end + 1;
            Some((own, part))
        });
        parts.filter(|(_, part)| {
            part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase)
        })
    })
}

/// Whether the words of `text` are just `text`.
pub(crate) fn is_one_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        || words(text).next().is_some_and(|(_, word)| word.len() == text.len())
}

/// `text` in lower case and without accents, with spaces for control characters.
pub(crate) fn folded(text: &str) -> String {
    let mut out = String::new();
    push_folded(text, &mut out);
    out
}

/// The same, cut to [`MAX_WORD_BYTES`] and added to `out`.
pub(crate) fn push_folded(text: &str, out: &mut String) {
    let start = out.len();
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        out.push_str(&text[..text.len().min(MAX_WORD_BYTES)]);
        out[start..].make_ascii_lowercase();
        return;
    }
    // Marks of other scripts tell letters apart, and stay.
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let plain = text.nfkd().flat_map(char::to_lowercase).filter(|c| !is_accent(c)).nfc();
    for c in plain.take(MAX_WORD_BYTES) {
        match c {
            'ß' => out.push_str("ss"),
            'æ' => out.push_str("ae"),
            'œ' => out.push_str("oe"),
            'þ' => out.push_str("th"),
            'ø' => out.push('o'),
            'đ' | 'ð' => out.push('d'),
            'ħ' => out.push('h'),
            'ł' => out.push('l'),
            'ı' => out.push('i'),
            'ς' => out.push('σ'),
            '’' => out.push('\''),
            _ if c.is_control() => out.push(' '),
            _ => out.push(c),
        }
    }
    out.truncate(out.floor_char_boundary(start + MAX_WORD_BYTES));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_accents_are_folded() {
        for (text, plain) in [
            ("ZÜRICH", "zurich"),
            ("Zu\u{308}rich", "zurich"),
            ("Straße", "strasse"),
            ("Łódź", "lodz"),
            ("İstanbul", "istanbul"),
            ("O’Brien", "o'brien"),
            ("ΟΔΟΣ οδός", "οδοσ οδοσ"),
            ("ガス", "ガス"),
            ("a\0b", "a b"),
        ] {
            assert_eq!(folded(text), plain);
        }
        assert_eq!(folded(&"é".repeat(999)), "e".repeat(MAX_WORD_BYTES));
        assert_eq!(folded(&"я".repeat(999)), "я".repeat(MAX_WORD_BYTES / 2));
    }

    #[test]
    fn dates_and_names_are_single_words() {
        let found: Vec<_> = words("O'Brien, 16.10.2006: T-7 a_b").map(|(_, word)| word).collect();
        assert_eq!(found, ["O'Brien", "16.10.2006", "T", "7", "a_b"]);
    }
}
