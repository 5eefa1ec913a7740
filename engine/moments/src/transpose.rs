//! Copies traces of any layout into rows of adjacent samples.

use ndarray::{ArrayView2, ArrayViewMut2, s};

use crate::{CpuPath, Sample};

/// Returns a C-order copy of `traces`, held in `scratch`.
pub(crate) fn copy_to_rows<'a, T: Sample>(
    traces: ArrayView2<T>,
    scratch: &'a mut Vec<T>,
    path: CpuPath,
) -> ArrayView2<'a, T> {
    if scratch.len() < traces.len() {
        scratch.resize(traces.len(), T::default());
    }
    let scratch = &mut scratch[..traces.len()];
    let (rows, columns) = copy_blocks(&traces, scratch, path);
    let mut copy = ArrayViewMut2::from_shape(traces.dim(), &mut *scratch).expect("sized above");
    for rest in [s![rows.., ..], s![..rows, columns..]] {
        copy.slice_mut(rest).assign(&traces.slice(rest));
    }
    ArrayView2::from_shape(traces.dim(), scratch).expect("sized above")
}

/// Transposes what vectors can, and returns how many rows and columns that was.
#[cfg(target_arch = "x86_64")]
fn copy_blocks<T: Sample>(traces: &ArrayView2<T>, rows: &mut [T], path: CpuPath) -> (usize, usize) {
    if size_of::<T>() != 2 || traces.strides()[0] != 1 || path.isa() == leakbench_cpu::Isa::Portable
    {
        return (0, 0);
    }
    assert_eq!(rows.len(), traces.len());
    // SAFETY: both remaining paths have AVX2, the samples have 16 bits, and the traces are adjacent.
    unsafe {
        transpose_words(
            traces.as_ptr().cast(),
            traces.strides()[1],
            traces.dim(),
            rows.as_mut_ptr().cast(),
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn copy_blocks<T: Sample>(_: &ArrayView2<T>, _: &mut [T], _: CpuPath) -> (usize, usize) {
    (0, 0)
}

/// Transposes blocks of 8 traces by 16 samples.
///
/// # Safety
/// Sample j of trace i must be readable at `from + i + j * stride`, and writable at `to + i * width + j`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn transpose_words(
    from: *const i16,
    stride: isize,
    (height, width): (usize, usize),
    to: *mut i16,
) -> (usize, usize) {
    use std::arch::x86_64::*;

    use crate::vector::Vector;
    use leakbench_cpu::prefetch;

    let (rows, columns) = (height - height % 8, width - width % 16);
    let at = |row: usize, column: usize| {
        from.wrapping_offset(column as isize * stride)
            .wrapping_add(row)
    };
    for column in (0..columns).step_by(16) {
        for row in (0..rows).step_by(8) {
            // Four steps use up a cache line of each column, so each step fetches for four columns.
            for ahead in 0..4 {
                prefetch(at(row & !31, column + 16 + (row & 31) / 2 + ahead));
            }
            // SAFETY: the block lies within `rows` and `columns`, and this function has AVX2.
            unsafe {
                let mut block = [_mm256_setzero_si256(); 8];
                for (index, vector) in block.iter_mut().enumerate() {
                    let (low, high) = (at(row, column + index), at(row, column + index + 8));
                    *vector = _mm256_loadu2_m128i(high.cast(), low.cast());
                }
                // Three perfect shuffles transpose the 8 by 8 words in each half of the vectors.
                for _ in 0..3 {
                    let before = block;
                    for index in 0..4 {
                        [block[2 * index], block[2 * index + 1]] =
                            before[index].interleave(before[index + 4]);
                    }
                }
                for (index, vector) in block.into_iter().enumerate() {
                    _mm256_storeu_si256(to.add((row + index) * width + column).cast(), vector);
                }
            }
        }
    }
    (rows, columns)
}
