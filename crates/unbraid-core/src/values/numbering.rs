//! Gives every text of many dictionaries its id, once all of them are there.

use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::buckets::{BUCKETS, Page, SPREAD_BYTES};
use super::{Bucket, Buckets, Interner, ValueId};
use crate::receiver::allocated;
use crate::texts::{Text, TextWriter, Texts};
use crate::{Error, MemoryQuota, Result};

/// A segment ends after so many texts, which are more than one bucket holds before it is spread.
const SEGMENT_TEXTS: usize = SPREAD_BYTES;

/// Dictionaries that wait for their ids, each with a `T`.
#[derive(Debug)]
pub(crate) struct Numbering<T> {
    buckets: Buckets<Known>,
    segments: Vec<Segment<T>>,
    texts: usize,
}

/// Consecutive dictionaries, whose ids one core gathers.
#[derive(Debug)]
struct Segment<T> {
    /// The bucket of each text.
    routes: Vec<u8>,
    /// Each with its number of texts.
    items: Vec<(T, usize)>,
}

/// What sifting a bucket has left.
#[derive(Debug, Default)]
struct Known {
    /// The id, within the bucket, of each text that it has been given.
    ids: Vec<ValueId>,
    /// The bucket starts with so many distinct values, in the order of their ids.
    distinct: usize,
}

impl Known {
    /// Numbers the rest of a bucket, and gives its distinct values if they are `wanted`.
    fn add(
        &mut self,
        bucket: Bucket,
        interner: &mut Interner,
        room: &MemoryQuota,
        wanted: bool,
    ) -> Result<Bucket> {
        let (mut ids, mut distinct, mut repeated) = (Vec::new(), Bucket::default(), self.distinct);
        self.ids.reserve_exact(bucket.len() - repeated);
        interner.clear();
        interner.expect(bucket.len());
        bucket.drain(room, |page| {
            let mut next = interner.len();
            interner.intern(&page.texts(), &mut ids)?;
            let skipped = repeated.min(ids.len());
            repeated -= skipped;
            self.ids.extend(&ids[skipped..]);
            let is_new = |_, at: usize| {
                let is_new = ids[at].index() == next;
                next += usize::from(is_new);
                is_new
            };
            if wanted { page.sift(&mut distinct, is_new) } else { Ok(()) }
        })?;
        self.distinct = interner.len();
        Ok(distinct)
    }
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { buckets: Buckets::default(), segments: Vec::new(), texts: 0 }
    }
}

impl<T: Send + Sync> Numbering<T> {
    /// Not counting the items.
    pub(crate) fn size(&self) -> usize {
        let ids: usize = self.buckets.states().iter().map(|state| allocated(&state.ids)).sum();
        let open = self
            .segments
            .last()
            .map_or(0, |segment| allocated(&segment.routes) - segment.routes.len());
        self.buckets.size() + self.texts + open + ids
    }

    pub(crate) fn push(&mut self, texts: &Texts<'_>, item: T) -> Result<()> {
        if self.segments.last().is_none_or(|last| last.routes.len() >= SEGMENT_TEXTS) {
            self.segments.last_mut().into_iter().for_each(|segment| segment.routes.shrink_to_fit());
            self.segments.push(Segment { routes: Vec::new(), items: Vec::new() });
        }
        let last = self.segments.len() - 1;
        let Segment { routes, items } = &mut self.segments[last];
        items.push((item, texts.len()));
        self.texts += texts.len();
        self.buckets.push(0, texts, routes)
    }

    /// Keeps the texts within `bytes`.
    pub(crate) fn make_room(&mut self, bytes: usize, room: &MemoryQuota) -> Result<()> {
        let sift =
            |interner: &mut _, bucket, known: &mut Known| known.add(bucket, interner, room, true);
        self.buckets.make_room(bytes, room, sift)
    }

    /// What `resolve` makes of each item and the ids of its texts, in the order in which they came.
    /// The values keep their texts only if `with_texts`.
    pub(crate) fn finish<U: Send>(
        self,
        room: &MemoryQuota,
        with_texts: bool,
        resolve: impl Fn(T, &[ValueId]) -> Result<U> + Sync,
    ) -> Result<(Values, impl Iterator<Item = U>)> {
        let number = |interner: &mut Interner, (bucket, mut known): (Bucket, Known)| {
            known.add(bucket, interner, room, with_texts).map(|distinct| (known, distinct))
        };
        let numbered = self.buckets.into_par_iter().map_init(Interner::default, number);
        let (mut values, mut buckets) = (Values::default(), Vec::new());
        for (known, distinct) in numbered.collect::<Result<Vec<_>>>()? {
            buckets.push((values.len as u32, known.ids));
            values.extend(distinct, known.distinct)?;
        }

        // Where each segment's texts start in each bucket.
        let counts: Vec<_> =
            self.segments.par_iter().map(|segment| histogram(&segment.routes)).collect();
        let starts = counts.into_iter().scan([0; BUCKETS], |next, counts| {
            Some(std::mem::replace(next, std::array::from_fn(|at| next[at] + counts[at])))
        });
        let gather = |(Segment { routes, items }, mut next): (Segment<T>, [usize; BUCKETS])| {
            let (mut routes, mut ids) = (&routes[..], Vec::new());
            let resolved = items.into_iter().map(|(item, texts)| {
                ids.clear();
                let own;
                (own, routes) = routes.split_at(texts);
                ids.extend(own.iter().map(|&route| usize::from(route)).map(|route| {
                    let (first, ids) = &buckets[route];
                    next[route] += 1;
                    prefetch_index(ids, next[route] + 32);
                    ValueId(first + ids[next[route] - 1].0)
                }));
                resolve(item, &ids)
            });
            resolved.collect::<Result<Vec<_>>>()
        };
        let resolved = self.segments.into_par_iter().zip(starts.collect::<Vec<_>>()).map(gather);
        Ok((values, resolved.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }
}

fn histogram(routes: &[u8]) -> [usize; BUCKETS] {
    let mut counts = [0; BUCKETS];
    routes.iter().for_each(|&route| counts[usize::from(route)] += 1);
    counts
}

/// Distinct values, in the order of their ids.
#[derive(Debug, Default)]
pub(crate) struct Values {
    /// Each with the id of its first text.
    pages: Vec<(u32, Page)>,
    len: usize,
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Adds so many values, whose `texts` may have been left out.
    fn extend(&mut self, texts: Bucket, count: usize) -> Result<()> {
        let mut next = self.len;
        self.len += count;
        if self.len >= u32::MAX as usize {
            return Err(Error::Capacity("distinct values"));
        }
        texts.drain(&MemoryQuota::default(), |page| {
            let first = next as u32;
            next += page.texts().len();
            self.pages.push((first, page));
            Ok(())
        })
    }

    /// Every value, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ValueId, &[u8])> {
        self.pages.iter().flat_map(Self::on_page)
    }

    /// What `map` makes of each, in order, on every core.
    pub(crate) fn map<T: Clone + Default + Send>(&self, map: impl Fn(&[u8]) -> T + Sync) -> Vec<T> {
        let mut all = vec![T::default(); self.len];
        let mut rest = &mut all[..];
        let pages = self
            .pages
            .iter()
            .filter_map(|(_, page)| Some((page, rest.split_off_mut(..page.texts().len())?)));
        Vec::from_iter(pages).into_par_iter().with_min_len(64).for_each(|(page, own)| {
            own.iter_mut().zip(page.iter()).for_each(|(mapped, text)| *mapped = map(text));
        });
        all
    }

    /// Every value, on every core.
    pub(crate) fn par_iter(&self) -> impl ParallelIterator<Item = (ValueId, &[u8])> {
        self.pages.par_iter().with_min_len(64).flat_map_iter(Self::on_page)
    }

    /// Those with these ids, which ascend.
    pub(crate) fn among(&self, ids: &[ValueId]) -> impl Iterator<Item = (ValueId, &[u8])> {
        let page_of = |id: &ValueId| self.pages.partition_point(|page| page.0 <= id.0) - 1;
        ids.chunk_by(move |a, b| page_of(a) == page_of(b)).flat_map(move |ids| {
            let page = Self::on_page(&self.pages[page_of(&ids[0])]);
            page.filter(|(id, _)| ids.binary_search(id).is_ok()).take(ids.len())
        })
    }

    fn on_page((first, page): &(u32, Page)) -> impl Iterator<Item = (ValueId, &[u8])> {
        (*first..).map(ValueId).zip(page.iter())
    }

    /// The id of each text. One that is new gets the next. It walks over all values, so ask once.
    pub(crate) fn intern(&mut self, texts: &TextWriter) -> Result<Vec<ValueId>> {
        let (mut asked, mut places) = (Interner::default(), Vec::new());
        asked.intern(&texts.view(), &mut places)?;
        // The first byte and the length rule out most values, and cost no hash.
        let (mut lengths, bit) = ([0u64; 256], |text: &[u8]| 1 << (text.len() % 64));
        texts.iter().for_each(|text| lengths[usize::from(text[0])] |= bit(text));
        let found = (self.par_iter())
            .filter(|(_, text)| lengths[usize::from(text[0])] & bit(text) != 0)
            .filter_map(|(id, text)| Some((asked.find(text)?, id)));
        let mut ids = vec![None; asked.len()];
        found.collect::<Vec<_>>().into_iter().for_each(|(place, id)| ids[place.index()] = Some(id));
        let mut new = Bucket::default();
        let id_of = |(text, place): (&[u8], ValueId)| {
            *ids[place.index()].get_or_insert_with(|| {
                new.push(0, Text::from(text));
                ValueId((self.len + new.len() - 1) as u32)
            })
        };
        let (ids, count) = (texts.iter().zip(places).map(id_of).collect(), new.len());
        self.extend(new, count).map(|()| ids)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::testing::room;

    /// Dictionaries that are small and large, and repeat enough or too little to be sifted.
    #[test]
    fn equal_texts_get_equal_ids_in_any_room() {
        for (distinct, bytes) in
            [(9, 0), (3000, 1 << 20), (3000, 0), (1 << 30, 1 << 20), (1 << 30, 1 << 30)]
        {
            let (room, mut numbering) = (room(bytes), Numbering::default());
            let mut numbers = (0u64..).map(|n| n * 7919 % distinct);
            for size in [0, 5, 100, 20_000, 1, 150_000, 70_000, 3, 140_000] {
                let size = if distinct < 10 { size % 7 } else { size };
                let texts =
                    numbers.by_ref().take(size).map(|n| format!("{n:0w$}", w = n as usize % 20));
                let (texts, mut packed): (Vec<_>, _) = (texts.collect(), TextWriter::default());
                texts.iter().for_each(|text| packed.push(text.as_bytes()));
                numbering.push(&packed.view(), texts).unwrap();
                numbering.make_room(bytes, &room).unwrap();
                assert!(numbering.buckets.size() <= bytes.max(1 << 20));
            }
            let pair = |texts, ids: &[ValueId]| Ok((texts, ids.to_vec()));
            let (mut values, resolved) = numbering.finish(&room, true, pair).unwrap();
            let id_of: HashMap<_, _> =
                values.iter().map(|(id, text)| (text.to_vec(), id)).collect();
            assert_eq!(id_of.len(), values.len());
            for (texts, ids) in resolved {
                assert!(texts.iter().map(|text| id_of[text.as_bytes()]).eq(ids));
            }

            let (mut asked, new) = (TextWriter::default(), ValueId(values.len() as u32));
            ["new", "0", "new"].iter().for_each(|text| asked.push(text.as_bytes()));
            for _ in 0..2 {
                assert_eq!(values.intern(&asked).unwrap(), [new, id_of[&b"0"[..]], new]);
            }
        }
    }
}
