//! What tells the content of a local file again. A rotated log is often compressed a day later, and is still the same.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use unbraid_formats::{Problem, decompressed};
use xxhash_rust::xxh3::Xxh3;

#[derive(Default)]
pub(crate) struct Digest {
    pub(crate) whole: String,
    /// Those of its first so many bytes.
    pub(crate) starts: Vec<String>,
    pub(crate) length: u64,
    /// A single line may be a header, with which every file starts.
    pub(crate) has_several_lines: bool,
}

impl Digest {
    /// The `lengths` of the starts ascend.
    pub(crate) fn of(path: &Path, lengths: &[u64]) -> Result<Self, Problem> {
        let (mut content, mut hasher) = (decompressed(File::open(path)?)?, Xxh3::new());
        let (mut own, mut buffer, mut line_ends) = (Self::default(), vec![0; 1 << 18], 0);
        for &end in lengths.iter().chain(&[u64::MAX]) {
            let mut part = content.by_ref().take(end - own.length);
            while let read @ 1.. = part.read(&mut buffer)? {
                let bytes = &buffer[..read];
                hasher.update(bytes);
                own.length += read as u64;
                line_ends += bytes.iter().filter(|&&it| it == b'\n').take(2 - line_ends).count();
            }
            own.whole = format!("{:032x}", hasher.digest128());
            if own.length < end {
                break;
            }
            own.starts.push(own.whole.clone());
        }
        Ok(Self { has_several_lines: line_ends > 1, ..own })
    }
}
