//! Power sums in integers, for orders 1 and 2 of samples that stay within 4,095 of the pivot.
//!
//! A distance d then has 12 bits, and so have `high` and `low` in d^2 = 4096 high + low. Every power up
//! to the fourth is a sum of products of those three, which one instruction forms for two traces at once.

use std::arch::x86_64::{__m256i, __m512i};

use crate::centred::strip;
use crate::vector::Vector;
use crate::{CpuPath, PowerSums, STRIP, Sample};
use leakbench_cpu::{Isa, prefetch};

pub(crate) const LIMB_MASK: i16 = 0xfff;
const LIMB: f64 = 4096.0;
/// So many products of 24 bits fit a signed 32-bit sum.
const BLOCK: usize = 128;
/// How far ahead each row is fetched. A whole strip ahead would push the sums out of the first-level cache.
const PREFETCH_BYTES: usize = 1024;

/// Sums of d, d d, d high, d low, high high, high low and low low.
const PRODUCTS: usize = 7;

/// Adds as much of `rows` to `sums` as fits this kernel, and returns how many rows and columns that was.
pub(crate) fn add_powers<T: Sample, const ROWS: usize>(
    rows: &[&[T]],
    sums: &mut PowerSums<ROWS>,
    path: CpuPath,
) -> (usize, usize) {
    if T::NARROW.is_none() || ROWS > 5 {
        return (0, 0);
    }
    // SAFETY: a `CpuPath` exists only for instruction sets that were detected.
    match (path.isa(), ROWS) {
        (Isa::Avx512, 3) => unsafe { with_avx512::<T, ROWS, 2>(rows, sums) },
        (Isa::Avx512, _) => unsafe { with_avx512::<T, ROWS, PRODUCTS>(rows, sums) },
        (Isa::Avx2, 3) => unsafe { with_avx2::<T, ROWS, 2>(rows, sums) },
        (Isa::Avx2, _) => unsafe { with_avx2::<T, ROWS, PRODUCTS>(rows, sums) },
        (Isa::Portable, _) => (0, 0),
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
fn with_avx512<T: Sample, const ROWS: usize, const N: usize>(
    rows: &[&[T]],
    sums: &mut PowerSums<ROWS>,
) -> (usize, usize) {
    // SAFETY: this function has the features of the vector type.
    unsafe { add_blocks::<__m512i, T, ROWS, N>(rows, sums) }
}

#[target_feature(enable = "avx2,fma")]
fn with_avx2<T: Sample, const ROWS: usize, const N: usize>(
    rows: &[&[T]],
    sums: &mut PowerSums<ROWS>,
) -> (usize, usize) {
    // SAFETY: this function has the features of the vector type.
    unsafe { add_blocks::<__m256i, T, ROWS, N>(rows, sums) }
}

/// # Safety
/// Needs the instruction set of `V`.
#[inline(always)]
pub(crate) unsafe fn add_blocks<V: Vector, T: Sample, const ROWS: usize, const N: usize>(
    rows: &[&[T]],
    sums: &mut PowerSums<ROWS>,
) -> (usize, usize) {
    let pivot = rows[0];
    let vectors = pivot.len() / V::LANES;
    let columns = vectors * V::LANES;
    let ahead = columns.min(PREFETCH_BYTES / size_of::<T>());
    assert!(rows.iter().all(|row| row.len() >= columns));
    // SAFETY: the caller has the instruction set, and every load ends at or before `columns`.
    unsafe {
        let zero = V::splat(0);
        let mut products = Vec::with_capacity(vectors);
        for block in (0..rows.len()).step_by(BLOCK) {
            products.clear();
            products.resize(vectors, [[zero; N]; 2]);
            let mut bits_seen = zero;
            for first in (block..rows.len().min(block + BLOCK)).step_by(STRIP) {
                let (current, next) =
                    (strip(rows, first, pivot), strip(rows, first + STRIP, pivot));
                for (vector, products) in products.iter_mut().enumerate() {
                    let column = vector * V::LANES;
                    if (column * size_of::<T>()).is_multiple_of(64) {
                        let (rows, start) = match (column + ahead).checked_sub(columns) {
                            None => (&current, column + ahead),
                            Some(start) => (&next, start),
                        };
                        for row in rows {
                            prefetch(row.as_ptr().add(start));
                        }
                    }
                    let centre = V::load(pivot.as_ptr().add(column));
                    let mut distances = [zero; STRIP];
                    for (distance, row) in distances.iter_mut().zip(current) {
                        *distance = V::load(row.as_ptr().add(column)).saturating_sub(centre);
                        bits_seen = bits_seen.or(distance.abs());
                    }
                    add_products(distances, products);
                }
                if !bits_seen.and(V::splat(!LIMB_MASK)).is_zero() {
                    return (block, columns);
                }
            }
            for (vector, products) in products.iter().enumerate() {
                flush(products, vector * V::LANES, sums);
            }
        }
    }
    (rows.len(), columns)
}

/// # Safety
/// Needs the instruction set of `V`.
#[inline(always)]
unsafe fn add_products<V: Vector, const N: usize>(
    distances: [V; STRIP],
    products: &mut [[V; N]; 2],
) {
    // SAFETY: the caller has the instruction set.
    unsafe {
        for (half, stored) in products.iter_mut().enumerate() {
            let mut totals = *stored;
            let mut linear = V::splat(0);
            for pair in distances.chunks_exact(2) {
                let d = pair[0].interleave(pair[1])[half];
                linear = linear.add(d);
                totals[1] = totals[1].add_wide(d.dot_pairs(d));
                if N == PRODUCTS {
                    let high = d.times_four().product_high(d.times_four());
                    let low = d.product_low(d).and(V::splat(LIMB_MASK));
                    let factors = [(d, high), (d, low), (high, high), (high, low), (low, low)];
                    for (total, (left, right)) in totals[2..].iter_mut().zip(factors) {
                        *total = total.add_wide(left.dot_pairs(right));
                    }
                }
            }
            totals[0] = totals[0].add_wide(linear.dot_pairs(V::splat(1)));
            *stored = totals;
        }
    }
}

/// Adds one vector's products to the sums, undoing the column order that `interleave` left.
#[inline(always)]
fn flush<V: Vector, const ROWS: usize, const N: usize>(
    products: &[[V; N]; 2],
    first_column: usize,
    sums: &mut PowerSums<ROWS>,
) {
    const WEIGHTS: [(usize, f64); PRODUCTS] = [
        (1, 1.0),
        (2, 1.0),
        (3, LIMB),
        (3, 1.0),
        (4, LIMB * LIMB),
        (4, 2.0 * LIMB),
        (4, 1.0),
    ];
    for (product, &(power, weight)) in WEIGHTS[..N].iter().enumerate() {
        let sums = &mut sums[power][first_column..first_column + V::LANES];
        for (quad, sums) in sums.chunks_exact_mut(4).enumerate() {
            let vector = std::ptr::from_ref(&products[quad % 2][product]);
            // SAFETY: a vector is LANES / 8 quads of 32-bit integers.
            let values = unsafe { vector.cast::<[i32; 4]>().add(quad / 2).read() };
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += weight * f64::from(value);
            }
        }
    }
}
