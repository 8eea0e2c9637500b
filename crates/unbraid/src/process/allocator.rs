//! The allocator: mimalloc, with two remedies for blocks that one thread makes and another frees.
//!
//! mimalloc leaves such a block to the thread that made it, which looks for them only at every hundredth
//! allocation that misses its free lists. A thread that reads shuffled data makes little else, and so
//! keeps up to a hundred dead blocks, and a thread of a pool may idle for a whole stage.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Smaller blocks are soon used again, and faulting their pages back in would cost more than it saves.
#[cfg(unix)]
const LARGE_BYTES: usize = 1 << 20;

/// The system's page size once large blocks are given back, and 0 until then.
#[cfg(unix)]
static PAGE_BYTES: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

/// A block above this size has a page of mimalloc to itself.
const OWN_PAGE_BYTES: usize = 64 << 10;
/// Collecting visits all pages of a thread, so it is done no more often than this.
const COLLECT_INTERVAL: Duration = Duration::from_millis(50);

static COLLECTS: AtomicBool = AtomicBool::new(false);

/// From now on, a thread takes its dead blocks back before it asks for another page. Without that, an
/// executor grows with each job until every thread keeps its hundred.
pub(crate) fn reuse_promptly() {
    COLLECTS.store(true, Ordering::Relaxed);
}

#[inline]
fn make_room(bytes: usize) {
    thread_local! {
        static COLLECTED: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    if bytes > OWN_PAGE_BYTES
        && COLLECTS.load(Ordering::Relaxed)
        && COLLECTED.get().is_none_or(|last| last.elapsed() > COLLECT_INTERVAL)
    {
        // SAFETY: it may be called at any time outside mimalloc, and frees only what is dead.
        unsafe { libmimalloc_sys::mi_collect(false) };
        COLLECTED.set(Some(Instant::now()));
    }
}

/// From now on, a large block stops being resident when it is freed. A memory limit cannot count dead
/// blocks, and they can double the peak of an executor. Only Unix has the call for it.
pub(crate) fn give_back_promptly() {
    #[cfg(unix)]
    {
        // SAFETY: `sysconf` only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        PAGE_BYTES.store(page.try_into().unwrap_or(0), Ordering::Relaxed);
    }
}

struct Allocator;

// SAFETY: every block comes from mimalloc and goes back to it, with the caller's guarantees.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        make_room(layout.size());
        // SAFETY: the contract is the same.
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        make_room(layout.size());
        // SAFETY: the contract is the same.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        make_room(size);
        // SAFETY: the contract is the same.
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        #[cfg(unix)]
        if layout.size() >= LARGE_BYTES
            && let page @ 1.. = PAGE_BYTES.load(Ordering::Relaxed)
        {
            let skipped = block.addr().next_multiple_of(page) - block.addr();
            let length = layout.size().saturating_sub(skipped) / page * page;
            // SAFETY: these are whole pages inside the block. It is still ours, and nothing reads it
            // again. If the call fails, they only stay resident.
            unsafe {
                libc::madvise(block.wrapping_add(skipped).cast(), length, libc::MADV_DONTNEED)
            };
        }
        // SAFETY: the contract is the same.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
