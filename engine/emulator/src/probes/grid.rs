//! An output buffer that many groups fill at once, each its own lanes.

use std::marker::PhantomData;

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
