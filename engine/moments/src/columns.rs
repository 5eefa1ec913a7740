//! First-order sums straight from Fortran-order traces, which is how the simulators write them.
//!
//! A vector then holds one sample of neighbouring traces, and a mask per group picks out its members.
//! At higher orders the masked products cost more than a transposition does.

use std::arch::x86_64::{__m256i, __m512i};

use ndarray::ArrayView2;

use crate::exact::LIMB_MASK;
use crate::vector::{Vector, short_sums};
use crate::{CpuPath, GROUPS, PowerSums, STRIP, Sample};
use leakbench_cpu::{Isa, prefetch};

/// Vectors whose squares, of 24 bits and two to a lane, fit signed 32-bit sums.
const BLOCK: usize = 64;
/// Distances whose squares fit such a sum over a whole block.
const SMALL_MASK: i16 = 0x3ff;
const PREFETCH_BYTES: usize = 8192;

/// Sets `sums[g]` to the power sums of the traces `members[g]`, about the first of them.
///
/// Returns false if the layout, the type or the range of the traces does not suit this kernel.
pub(crate) fn sum_powers<T: Sample, const ROWS: usize>(
    traces: &ArrayView2<T>,
    members: &[Vec<usize>],
    sums: &mut [PowerSums<ROWS>],
    path: CpuPath,
) -> bool {
    if ROWS != 3 || T::NARROW.is_none() || members.len() > GROUPS || traces.strides()[0] != 1 {
        return false;
    }
    // SAFETY: a `CpuPath` exists only for instruction sets that were detected.
    match path.isa() {
        Isa::Avx512 => unsafe { with_avx512(traces, members, sums) },
        Isa::Avx2 => unsafe { with_avx2(traces, members, sums) },
        Isa::Portable => false,
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
fn with_avx512<T: Sample, const ROWS: usize>(
    traces: &ArrayView2<T>,
    members: &[Vec<usize>],
    sums: &mut [PowerSums<ROWS>],
) -> bool {
    // SAFETY: this function has the features of the vector type.
    unsafe { sum_columns::<__m512i, T, ROWS>(traces, members, sums) }
}

#[target_feature(enable = "avx2,fma")]
fn with_avx2<T: Sample, const ROWS: usize>(
    traces: &ArrayView2<T>,
    members: &[Vec<usize>],
    sums: &mut [PowerSums<ROWS>],
) -> bool {
    // SAFETY: this function has the features of the vector type.
    unsafe { sum_columns::<__m256i, T, ROWS>(traces, members, sums) }
}

/// # Safety
/// Needs the instruction set of `V`.
#[inline(always)]
pub(crate) unsafe fn sum_columns<V: Vector, T: Sample, const ROWS: usize>(
    traces: &ArrayView2<T>,
    members: &[Vec<usize>],
    sums: &mut [PowerSums<ROWS>],
) -> bool {
    if traces.nrows() < V::LANES {
        return false;
    }
    // SAFETY: the caller has the instruction set.
    let masks = unsafe { group_masks::<V>(members, traces.nrows()) };
    let column_bytes = traces.nrows() * size_of::<T>();
    let ahead = PREFETCH_BYTES.div_ceil(column_bytes) as isize * traces.strides()[1];
    for (sample, column) in traces.columns().into_iter().enumerate() {
        let column = column.to_slice().expect("traces are adjacent");
        // SAFETY: the caller has the instruction set, and the masks were made for this length.
        let Some(totals) = (unsafe { sum_column(column, &masks, ahead) }) else {
            return false;
        };
        for ((members, sums), [linear, square]) in members.iter().zip(&mut *sums).zip(totals) {
            let Some(&first) = members.first() else {
                continue;
            };
            // Moving the sums to the group's own pivot is exact: they are integers below 2^53.
            let pivot = column[first].into();
            let shift = column[0].into() - pivot;
            sums[0][sample] = pivot;
            sums[1][sample] = linear as f64 + shift * members.len() as f64;
            sums[2][sample] = square as f64 + shift * (linear as f64 + sums[1][sample]);
        }
    }
    true
}

/// One mask per vector and group. The last vector ends with the traces, and masks out its overlap.
///
/// # Safety
/// Needs the instruction set of `V`.
#[inline(always)]
unsafe fn group_masks<V: Vector>(members: &[Vec<usize>], n_traces: usize) -> Vec<[V; GROUPS]> {
    let (whole, padded) = (
        n_traces - n_traces % V::LANES,
        n_traces.next_multiple_of(V::LANES),
    );
    // SAFETY: the caller has the instruction set.
    let mut masks = vec![[unsafe { V::splat(0) }; GROUPS]; padded / V::LANES];
    for (group, members) in members.iter().enumerate() {
        for &trace in members {
            let lane = if trace < whole {
                trace
            } else {
                trace + padded - n_traces
            };
            let mask = std::ptr::from_mut(&mut masks[lane / V::LANES][group]);
            // SAFETY: a vector is LANES 16-bit integers.
            unsafe { mask.cast::<i16>().add(lane % V::LANES).write(-1) };
        }
    }
    masks
}

/// Each group's sums of d and d^2, where d is the distance from the first trace, unless some d is too large.
///
/// # Safety
/// Needs the instruction set of `V`, and a column that fills at least one vector.
#[inline(always)]
unsafe fn sum_column<V: Vector, T: Sample>(
    column: &[T],
    masks: &[[V; GROUPS]],
    ahead: isize,
) -> Option<[[i64; 2]; GROUPS]> {
    let mut totals = [[0; 2]; GROUPS];
    // SAFETY: the caller has the instruction set, and no load starts after `last`.
    unsafe {
        let (zero, centre) = (V::splat(0), V::load([column[0]; 32].as_ptr()));
        let (mut bits_seen, mut start, last) = (zero, 0, column.len() - V::LANES);
        for block in masks.chunks(BLOCK) {
            let (mut linear, mut square) = ([zero; GROUPS], [zero; GROUPS]);
            for strip in block.chunks(STRIP) {
                let mut short = [zero; GROUPS];
                for masks in strip {
                    let values = column.as_ptr().add(start.min(last));
                    prefetch(values.wrapping_offset(ahead));
                    let distance = V::load(values).saturating_sub(centre);
                    bits_seen = bits_seen.or(distance.abs());
                    for group in 0..GROUPS {
                        let own = distance.and(masks[group]);
                        short[group] = short[group].add(own);
                        square[group] = square[group].add_wide(own.dot_pairs(own));
                    }
                    start += V::LANES;
                }
                for group in 0..GROUPS {
                    linear[group] = linear[group].add_wide(short[group].dot_pairs(V::splat(1)));
                }
            }
            let is_small = bits_seen.and(V::splat(!SMALL_MASK)).is_zero();
            let [linear, small] = short_sums(linear, square);
            for group in 0..GROUPS {
                totals[group][0] += i64::from(linear[group]);
                totals[group][1] += if is_small {
                    i64::from(small[group])
                } else {
                    square[group].sum_wide()
                };
            }
        }
        bits_seen
            .and(V::splat(!LIMB_MASK))
            .is_zero()
            .then_some(totals)
    }
}
