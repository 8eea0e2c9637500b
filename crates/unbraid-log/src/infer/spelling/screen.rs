//! A quick look that rules out spellings in a log that is merely split into many files.

use futures::TryStreamExt;
use xxhash_rust::xxh3::xxh3_64;

use crate::log::Sample;
use crate::{Log, Result};

/// What the values of a column in one file have, in bits. Files that spell a column differently differ in these.
#[derive(Clone, Copy, Default, PartialEq)]
struct Marks {
    /// Each punctuation mark, and one bit each for capitals and for small letters.
    characters: u128,
    /// A hash of each text in front of a number.
    prefixes: u64,
    /// The length of each number with zeros in front.
    widths: u64,
}

impl Marks {
    fn with(mut self, value: &str) -> Self {
        for byte in value.bytes() {
            self.characters |= 1
                << match byte {
                    b'0'..=b'9' => b'0',
                    b'A'..=b'Z' => b'A',
                    b'a'..=b'z' | 128.. => b'a',
                    mark => mark,
                };
        }
        if let Some((prefix, number)) =
            value.find(|c: char| c.is_ascii_digit()).map(|at| value.split_at(at))
        {
            self.prefixes |= 1 << (xxh3_64(prefix.as_bytes()) % 64);
            self.widths |=
                u64::from(number.len() > 1 && number.starts_with('0')) << (number.len() % 64);
        }
        self
    }
}

/// Whether some file lacks any of the `columns`, or may spell it in another way than the rest do.
pub(super) async fn is_any_different(log: &Log, columns: &[usize]) -> Result<bool> {
    let files = log.source_count();
    let sampled = log.for_each_source(|file| {
        let columns = columns.to_vec();
        async move {
            let sample = Sample::at_ends(&file, &columns, files).await;
            let marks =
                |&at: &usize| sample.cells(at).flatten().fold(Marks::default(), Marks::with);
            Vec::from_iter(columns.iter().map(marks))
        }
    });
    let all: Vec<Vec<Marks>> = sampled.try_collect().await?;
    Ok(all.iter().any(|file| *file != all[0]))
}
