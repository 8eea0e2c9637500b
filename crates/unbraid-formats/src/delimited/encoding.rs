use bytes::Bytes;

/// What may come before a text in UTF-8, and is no part of it.
pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// How a file's bytes stand for text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// UTF-8, in which a cell that is not valid is read as Windows-1252. Separators, quotes and
    /// line breaks are the same bytes in both.
    Narrow,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// The encoding of a file, and the length of its byte order mark.
    pub(crate) fn detect(head: &[u8]) -> (Self, usize) {
        match head {
            [0xef, 0xbb, 0xbf, ..] => (Self::Narrow, 3),
            [0xff, 0xfe, ..] => (Self::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Self::Utf16Be, 2),
            [b' '..=b'~', 0, 1..=b'~', 0, ..] => (Self::Utf16Le, 0),
            [0, b' '..=b'~', 0, 1..=b'~', ..] => (Self::Utf16Be, 0),
            _ => (Self::Narrow, 0),
        }
    }

    pub(crate) fn wide(self) -> Option<&'static encoding_rs::Encoding> {
        match self {
            Self::Narrow => None,
            Self::Utf16Le => Some(encoding_rs::UTF_16LE),
            Self::Utf16Be => Some(encoding_rs::UTF_16BE),
        }
    }

    /// The bytes of an ASCII character.
    pub(super) fn unit(self) -> usize {
        if self == Self::Narrow { 1 } else { 2 }
    }

    /// The offset just past the first `newline` at or after `from`.
    pub(super) fn line_end(self, stored: &[u8], from: usize, newline: u8) -> Option<usize> {
        let rest = stored.get(from..)?;
        let wide = |pair: [u8; 2]| rest.as_chunks().0.iter().position(|it| *it == pair);
        let units = match self {
            Self::Narrow => memchr::memchr(newline, rest),
            Self::Utf16Le => wide([newline, 0]),
            Self::Utf16Be => wide([0, newline]),
        };
        Some(from + (units? + 1) * self.unit())
    }

    /// Stored bytes as bytes that the tokenizer can read.
    pub(crate) fn decode(self, stored: Bytes) -> Bytes {
        let Some(wide) = self.wide() else { return stored };
        wide.decode_without_bom_handling(&stored).0.into_owned().into()
    }

    /// The stored length of whole lines that [`Self::decode`] gave.
    pub(super) fn stored_len(self, decoded: &[u8]) -> usize {
        match self {
            Self::Narrow => decoded.len(),
            _ => 2 * String::from_utf8_lossy(decoded).encode_utf16().count(),
        }
    }
}

/// The text of a small file in UTF-8, UTF-16 or else Windows-1252, without a byte order mark.
pub fn decode_text(stored: &[u8]) -> String {
    let (encoding, mark) = Encoding::detect(stored);
    cell_text(&encoding.decode(Bytes::copy_from_slice(&stored[mark..])))
}

/// The text of a cell.
pub(super) fn cell_text(cell: &[u8]) -> String {
    match simdutf8::basic::from_utf8(cell) {
        Ok(text) => text.to_owned(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(cell).0.into_owned(),
    }
}
