//! Power sums in double precision, for any sample type and order.

use std::array::from_fn;
use std::ops::Range;

use crate::{CpuPath, PowerSums, STRIP, Sample, TILE};
use leakbench_cpu::{Arithmetic, CACHE_LINE_BYTES, prefetch};

/// Columns between two rounds of prefetches.
const SPAN: usize = 64;

/// The rows from `first` on. Missing ones are the pivot, which adds nothing to a sum about itself.
#[inline(always)]
pub(crate) fn strip<'a, T>(rows: &[&'a [T]], first: usize, pivot: &'a [T]) -> [&'a [T]; STRIP] {
    from_fn(|row| *rows.get(first + row).unwrap_or(&pivot))
}

/// Adds the powers of each row's distance from `pivot` to `sums`.
pub(crate) fn add_powers<T: Sample, const ROWS: usize>(
    rows: &[&[T]],
    pivot: &[T],
    columns: Range<usize>,
    sums: &mut PowerSums<ROWS>,
    path: CpuPath,
) {
    path.run(
        #[inline(always)]
        |arithmetic| {
            for first in (0..rows.len()).step_by(STRIP) {
                let (current, next) =
                    (strip(rows, first, pivot), strip(rows, first + STRIP, pivot));
                for start in columns.clone().step_by(SPAN) {
                    for row in next {
                        for ahead in (0..SPAN).step_by(CACHE_LINE_BYTES / size_of::<T>()) {
                            prefetch(row.as_ptr().wrapping_add(start + ahead));
                        }
                    }
                    add_strip(
                        current,
                        start..columns.end.min(start + SPAN),
                        sums,
                        arithmetic,
                    );
                }
            }
        },
    );
}

#[inline(always)]
fn add_strip<T: Sample, const ROWS: usize>(
    rows: [&[T]; STRIP],
    columns: Range<usize>,
    sums: &mut PowerSums<ROWS>,
    arithmetic: Arithmetic,
) {
    assert!(columns.end <= TILE && rows.iter().all(|row| columns.end <= row.len()));
    for column in columns {
        let mut totals: [f64; ROWS] = from_fn(|power| sums[power][column]);
        for row in rows {
            // SAFETY: asserted above. A check here would stop the loop from being vectorised.
            let distance = unsafe { *row.get_unchecked(column) }.into() - totals[0];
            let square = distance * distance;
            let powers = [1.0, distance, square, square * distance, square * square];
            totals[1] += distance;
            for power in 2..ROWS {
                totals[power] = if 2 * power < ROWS {
                    totals[power] + powers[power]
                } else {
                    arithmetic.multiply_add(
                        powers[power / 2],
                        powers[power - power / 2],
                        totals[power],
                    )
                };
            }
        }
        for power in 1..ROWS {
            sums[power][column] = totals[power];
        }
    }
}
