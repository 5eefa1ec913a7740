//! Reuses the memory of sample arrays that Python has dropped: fresh pages cost as much as the noise in them.

use std::sync::Mutex;

use leakbench_cpu::CACHE_LINE_BYTES;
use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PySlice;

/// One batch is usually still being analysed while the next is made.
const KEPT: usize = 2;
const LARGEST_KEPT_SAMPLES: usize = 128 << 20;

#[derive(Default)]
pub struct Buffers(Mutex<Vec<Py<PyArray1<i16>>>>);

impl Buffers {
    /// An array that starts at a cache line, and that nothing else refers to.
    pub fn take<'py>(&self, py: Python<'py>, length: usize) -> PyResult<Bound<'py, PyArray1<i16>>> {
        let owner = self.unused(py, length.saturating_add(CACHE_LINE_BYTES))?;
        let start = owner.data().align_offset(CACHE_LINE_BYTES);
        let part = PySlice::new(py, start as isize, (start + length) as isize, 1);
        Ok(owner.get_item(part)?.cast_into()?)
    }

    /// NumPy's views refer to the array that owns their memory, so its count tells whether any is left.
    fn unused<'py>(&self, py: Python<'py>, length: usize) -> PyResult<Bound<'py, PyArray1<i16>>> {
        let is_free = |array: &&Py<PyArray1<i16>>| {
            // SAFETY: the pointer is to a live object, and this thread holds the interpreter.
            array.bind(py).len() == length && unsafe { pyo3::ffi::Py_REFCNT(array.as_ptr()) } == 1
        };
        if let Ok(kept) = self.0.try_lock()
            && let Some(array) = kept.iter().find(is_free)
        {
            return Ok(array.bind(py).clone());
        }
        // Through Python, so that an array too large is a MemoryError.
        let array: Bound<'_, PyArray1<i16>> = py
            .import("numpy")?
            .call_method1("empty", (length, "int16"))?
            .cast_into()?;
        if let (..=LARGEST_KEPT_SAMPLES, Ok(mut kept)) = (length, self.0.try_lock()) {
            kept.insert(0, array.clone().unbind());
            kept.truncate(KEPT);
        }
        Ok(array)
    }
}
