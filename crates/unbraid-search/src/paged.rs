//! Arrays of which a file has the pages, and memory only those that have been asked for.
//!
//! Reading an item cannot fail, so that searches need no check in their loops. A page that does not read gives default
//! items, and marks its file as damaged. Whoever has read items asks for that mark before trusting what came of them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The items of a full page.
pub(crate) const PAGE: usize = 1 << 12;

/// A series of values, each in postcard and then zstd, which is only appended to.
#[derive(Debug)]
pub(crate) struct PageFile {
    file: Mutex<File>,
    is_damaged: AtomicBool,
}

/// Where a file has a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
    pub(crate) checksum: u64,
}

impl PageFile {
    pub(crate) fn new(file: File) -> Arc<Self> {
        Arc::new(Self { file: Mutex::new(file), is_damaged: AtomicBool::new(false) })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn append(&self, value: &impl Serialize) -> io::Result<Place> {
        let bytes = postcard::to_allocvec(value).map_err(io::Error::other)?;
        let (bytes, mut file) = (zstd::bulk::compress(&bytes, 1)?, self.lock());
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes)?;
        Ok(Place { offset, bytes: bytes.len() as u64, checksum: xxh3_64(&bytes) })
    }

    /// `None` unless it is there whole.
    pub(crate) fn read<T: DeserializeOwned>(&self, place: Place) -> Option<T> {
        let (mut file, mut bytes) =
            (self.lock(), Vec::with_capacity(place.bytes.min(1 << 24) as usize));
        file.seek(SeekFrom::Start(place.offset)).ok()?;
        Read::take(&*file, place.bytes).read_to_end(&mut bytes).ok()?;
        drop(file);
        let plain =
            (xxh3_64(&bytes) == place.checksum).then(|| zstd::decode_all(&*bytes).ok())??;
        postcard::from_bytes(&plain).ok()
    }
}

/// What has its bulk in a [`PageFile`]. Serialising it gives only the places of that.
pub(crate) trait Stored {
    /// Writes its bulk to another file, and reads it from there afterwards.
    fn move_to(&mut self, file: &Arc<PageFile>) -> io::Result<()>;

    /// Gives it back its file, once it has been deserialised.
    fn attach(&mut self, file: &Arc<PageFile>);
}

pub(crate) trait Item: Copy + Default + Serialize + DeserializeOwned {}

impl<T: Copy + Default + Serialize + DeserializeOwned> Item for T {}

/// A vector. Its changes stay in memory until it is moved to a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Paged<T> {
    len: usize,
    places: Vec<Place>,
    #[serde(skip)]
    pages: Vec<OnceLock<Vec<T>>>,
    #[serde(skip)]
    file: Option<Arc<PageFile>>,
}

impl<T: Item> Paged<T> {
    /// Writes all `items` to a file.
    pub(crate) fn write(items: impl Iterator<Item = T>, file: &Arc<PageFile>) -> io::Result<Self> {
        let mut written = Self::default();
        for page in &items.chunks(PAGE) {
            let page = Vec::from_iter(page);
            written.len += page.len();
            written.places.push(file.append(&page)?);
        }
        written.attach(file);
        Ok(written)
    }

    /// Any damage passes on to the file of what was `written` from it.
    pub(crate) fn replace_by(&mut self, written: Self) {
        if std::mem::replace(self, written).is_damaged() {
            self.mark_damaged();
        }
    }

    fn mark_damaged(&self) {
        self.file.iter().for_each(|file| file.is_damaged.store(true, Ordering::Relaxed));
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Whether any page of its file has failed to read.
    #[inline]
    pub(crate) fn is_damaged(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.is_damaged.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        if self.len == self.pages.len() * PAGE {
            self.pages.push(Vec::new().into());
        }
        self.page_mut(self.len / PAGE).push(item);
        self.len += 1;
    }

    pub(crate) fn pop(&mut self) {
        self.page_mut((self.len - 1) / PAGE).pop();
        self.len -= 1;
    }

    /// Sets an item past its end. Those between are defaults.
    pub(crate) fn push_at(&mut self, at: usize, item: T) {
        (self.len..at).for_each(|_| self.push(T::default()));
        self.push(item);
    }

    /// All its items. It does not keep the pages that it reads for that.
    pub(crate) fn scan(&self) -> impl Iterator<Item = T> {
        let page = |at: usize| self.pages[at].get().cloned().unwrap_or_else(|| self.load(at));
        (0..self.pages.len()).flat_map(page)
    }

    #[inline]
    pub(crate) fn page(&self, at: usize) -> &[T] {
        self.pages[at].get_or_init(|| self.load(at))
    }

    #[inline]
    fn page_mut(&mut self, at: usize) -> &mut Vec<T> {
        self.page(at);
        self.pages[at].get_mut().expect("the page has just been read")
    }

    #[cold]
    fn load(&self, at: usize) -> Vec<T> {
        self.file.as_ref().and_then(|file| file.read(self.places[at])).unwrap_or_else(|| {
            self.mark_damaged();
            vec![T::default(); PAGE.min(self.len - at * PAGE)]
        })
    }
}

impl<T: Item> Stored for Paged<T> {
    fn move_to(&mut self, file: &Arc<PageFile>) -> io::Result<()> {
        let written = Self::write(self.scan(), file)?;
        self.replace_by(written);
        Ok(())
    }

    fn attach(&mut self, file: &Arc<PageFile>) {
        self.pages = self.places.iter().map(|_| OnceLock::new()).collect();
        self.file = Some(Arc::clone(file));
    }
}

impl<T: Item> Index<u32> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: u32) -> &T {
        &self.page(at as usize / PAGE)[at as usize % PAGE]
    }
}

impl<T: Item> IndexMut<u32> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, at: u32) -> &mut T {
        &mut self.page_mut(at as usize / PAGE)[at as usize % PAGE]
    }
}
