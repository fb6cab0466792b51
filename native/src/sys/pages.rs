//! Huge pages and prefetching, for large tables whose random reads are bound by cache and TLB
//! misses.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Zeroable;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// Starts loading `address` into the processor's cache. It need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch has no visible effect.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0)
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no visible effect.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly))
    };
    let _ = address;
}

/// Asks for huge pages behind memory that is still untouched. Small pages work too.
pub fn prefer_huge_pages<T>(memory: &[T]) {
    let start = memory.as_ptr().addr().next_multiple_of(HUGE_PAGE);
    let length = memory.as_ptr_range().end.addr().saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies inside `memory`, and this advice changes no contents.
        unsafe {
            libc::madvise(start as *mut _, length, libc::MADV_HUGEPAGE)
        };
    }
}

/// A zeroed slice straight from the system, on huge pages if it is large and they can be had.
pub struct Pages<T> {
    _map: MmapMut,
    start: *mut T,
    length: usize,
    _owns: PhantomData<T>,
}

// SAFETY: `Pages` owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Pages<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T: Zeroable> Pages<T> {
    pub fn zeroed(length: usize) -> Self {
        let layout = std::alloc::Layout::array::<T>(length).expect("the table's size fits");
        let alignment = if layout.size() >= HUGE_PAGE { HUGE_PAGE } else { layout.align() };
        let mut map = MmapMut::map_anon(layout.size() + alignment).expect("out of memory");
        let offset = map.as_ptr().align_offset(alignment);
        prefer_huge_pages(&map[offset..][..layout.size()]);
        Self { start: map[offset..].as_mut_ptr().cast(), _map: map, length, _owns: PhantomData }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the map holds `length` aligned elements from `start`, and zero is a valid one.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}
