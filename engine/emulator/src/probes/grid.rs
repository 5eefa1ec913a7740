//! An output buffer that many groups fill at once, each its own lanes.

use std::marker::PhantomData;

#[cfg(target_arch = "x86_64")]
use leakbench_cpu::CACHE_LINE_BYTES;

pub struct Grid<'a, T> {
    start: *mut T,
    length: usize,
    buffer: PhantomData<&'a mut [T]>,
}

// SAFETY: the only access is `part`, whose callers keep to separate elements.
unsafe impl<T: Send> Sync for Grid<'_, T> {}

impl<'a, T> Grid<'a, T> {
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self {
            start: buffer.as_mut_ptr(),
            length: buffer.len(),
            buffer: PhantomData,
        }
    }

    /// # Safety
    /// No other part that is in use may overlap this one.
    #[allow(clippy::mut_from_ref)]
    #[inline]
    pub unsafe fn part(&self, offset: usize, length: usize) -> &mut [T] {
        assert!(offset + length <= self.length);
        // SAFETY: in bounds by the assertion, and exclusive by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(offset), length) }
    }
}

impl Grid<'_, i16> {
    /// Copies `values` past the cache where it can, since a batch is too large to stay there, and reading
    /// each line before overwriting it would double the traffic. `finish_streaming` must follow.
    ///
    /// # Safety
    /// As for `part`.
    #[inline]
    pub unsafe fn stream(&self, offset: usize, values: &[i16]) {
        // SAFETY: the caller's promise.
        let to = unsafe { self.part(offset, values.len()) };
        #[cfg(target_arch = "x86_64")]
        if (to.as_ptr().addr() | size_of_val(to)).is_multiple_of(CACHE_LINE_BYTES) {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
            for (to, from) in to.chunks_exact_mut(8).zip(values.chunks_exact(8)) {
                // SAFETY: both have 16 bytes, `to` is aligned, and every x86-64 CPU has SSE2.
                unsafe {
                    _mm_stream_si128(
                        to.as_mut_ptr().cast(),
                        _mm_loadu_si128(from.as_ptr().cast()),
                    )
                };
            }
            return;
        }
        to.copy_from_slice(values);
    }

    /// Orders this thread's streamed values before its later writes.
    pub fn finish_streaming(&self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}
