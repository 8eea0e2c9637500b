//! Readers that decompress and set limits.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek};
use std::rc::Rc;

use flate2::bufread::GzDecoder;
use tempfile::SpooledTempFile;

use crate::limits::{EXPANSION_FLOOR, MAX_EXPANSION};
use crate::signature::{Codec, Signature, signature};
use crate::{Problem, ReadOptions};

/// A copy that can be read in any order moves from memory to a temporary file at this size.
const SPOOL_BYTES: usize = 32 << 20;

/// The widest window that `zstd --long` writes, which is 2 GiB. By default a decoder takes 128 MiB.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

/// A function as a reader.
pub(super) struct ReadFn<F>(pub(super) F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadFn<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

/// How much of a file has been read, and how much has come out of it.
#[derive(Clone, Default)]
pub(super) struct Expansion(Rc<(Cell<u64>, Cell<u64>)>);

impl Expansion {
    /// Counts the bytes of the file itself.
    pub(super) fn source<R: Read>(&self, mut input: R) -> impl Read + use<R> {
        let Self(counts) = self.clone();
        ReadFn(move |buffer: &mut [u8]| {
            input.read(buffer).inspect(|&read| counts.0.update(|total| total + read as u64))
        })
    }

    /// Fails if so many more bytes would pass the limit.
    pub(super) fn allow(&self, more: u64) -> Result<(), Problem> {
        let (read, expanded) = (self.0.0.get(), self.0.1.get());
        let fits = expanded.saturating_add(more) <= EXPANSION_FLOOR + MAX_EXPANSION * read;
        if fits { Ok(()) } else { Err(Problem::Bomb) }
    }

    /// Counts the bytes of a decompressor, and names it in its errors.
    pub(super) fn output<R: Read>(&self, what: &'static str, mut input: R) -> impl Read + use<R> {
        let expansion = self.clone();
        ReadFn(move |buffer: &mut [u8]| {
            let read = input.read(buffer).map_err(|error| {
                let is_ours = error.get_ref().is_some_and(|inner| inner.is::<Problem>());
                if is_ours || error.raw_os_error().is_some() {
                    return error;
                }
                io::Error::other(Problem::damaged(what, error))
            })?;
            expansion.allow(read as u64).map_err(io::Error::other)?;
            expansion.0.1.update(|total| total + read as u64);
            Ok(read)
        })
    }

    pub(super) fn decompress<'a>(
        &self,
        codec: Codec,
        input: impl Read + 'a,
    ) -> Result<impl Read + 'a, Problem> {
        let input = BufReader::with_capacity(1 << 16, input);
        let (what, decoder): (_, Box<dyn Read>) = match codec {
            Codec::Gzip => ("gzip", Box::new(gzip_members(input))),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                ("zstd", Box::new(decoder))
            }
            Codec::Bzip2 => ("bzip2", Box::new(bzip2::bufread::MultiBzDecoder::new(input))),
            Codec::Xz => ("xz", Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input))),
        };
        Ok(self.output(what, decoder))
    }
}

/// The bytes of a file, or what those stand for if they are compressed.
pub fn decompressed<'a>(file: impl Read + 'a) -> Result<Box<dyn Read + 'a>, Problem> {
    let expansion = Expansion::default();
    let mut input = BufReader::new(expansion.source(file));
    Ok(match signature(input.fill_buf()?, &ReadOptions::default()) {
        Ok(Signature::Compressed(codec)) => Box::new(expansion.decompress(codec, input)?),
        _ => Box::new(input),
    })
}

/// Like `MultiGzDecoder`, but it allows zeros after a member, as `gzip` does. Tapes and `dd` pad files so.
fn gzip_members(input: impl BufRead) -> impl Read {
    let mut member = Some(GzDecoder::new(input));
    ReadFn(move |buffer: &mut [u8]| {
        while let Some(decoder) = &mut member {
            let read = decoder.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let rest = decoder.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            member =
                member.take().filter(|_| has_more).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    })
}

/// A file for text on its way to being staged.
pub(super) fn spooled() -> SpooledTempFile {
    SpooledTempFile::new(SPOOL_BYTES)
}

/// What has been written, to be read from its start.
pub(super) fn rewound(out: BufWriter<SpooledTempFile>) -> io::Result<SpooledTempFile> {
    let mut file = out.into_inner()?;
    file.rewind().map(|()| file)
}

/// A copy of `input`, for a format that has its index at its end.
pub(super) fn spool(input: &mut dyn Read) -> io::Result<SpooledTempFile> {
    let mut copy = spooled();
    io::copy(input, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

/// Counts the bytes that a parser takes, so that it can be stopped before it has
/// gathered one huge value.
#[derive(Clone, Default)]
pub(super) struct ByteCounter(Rc<Cell<u64>>);

impl ByteCounter {
    /// A value has ended.
    pub(super) fn reset(&self) {
        self.0.set(0);
    }

    /// Fails once more than `limit` bytes are read with no reset.
    pub(super) fn watch<R: Read>(
        &self,
        mut input: R,
        what: &'static str,
        limit: u64,
    ) -> impl Read + use<R> {
        let Self(taken) = self.clone();
        ReadFn(move |buffer: &mut [u8]| {
            if taken.get() > limit {
                return Err(io::Error::other(Problem::TooLong(what, limit)));
            }
            input.read(buffer).inspect(|&read| taken.update(|total| total + read as u64))
        })
    }
}
