//! Runs the integer kernels at AVX-512's width on CPUs that only have AVX2.
//!
//! Every operation acts within 128-bit lanes, so two AVX2 vectors behave as one of AVX-512.

use std::arch::x86_64::__m256i;

use ndarray::{Array2, ShapeBuilder};

use crate::vector::Vector;
use crate::{GROUPS, PowerSums, Sample, TILE, columns, exact};

type Doubled = [__m256i; 2];

macro_rules! on_both_halves {
    ($($method:ident($($other:ident)?)),+) => {$(
        unsafe fn $method(self $(, $other: Self)?) -> Self {
            std::array::from_fn(|half| unsafe { self[half].$method($($other[half])?) })
        }
    )+};
}

impl Vector for Doubled {
    const LANES: usize = 32;

    on_both_halves!(
        add(other),
        add_wide(other),
        saturating_sub(other),
        and(other),
        or(other),
        abs(),
        times_four(),
        product_low(other),
        product_high(other),
        dot_pairs(other)
    );

    unsafe fn splat(value: i16) -> Self {
        [unsafe { __m256i::splat(value) }; 2]
    }

    unsafe fn load<T: Sample>(from: *const T) -> Self {
        unsafe { [__m256i::load(from), __m256i::load(from.add(16))] }
    }

    unsafe fn interleave(self, other: Self) -> [Self; 2] {
        let [low, high] = unsafe { [self[0].interleave(other[0]), self[1].interleave(other[1])] };
        [[low[0], high[0]], [low[1], high[1]]]
    }

    unsafe fn folded(self) -> __m256i {
        unsafe { self[0].add_wide(self[1]) }
    }

    unsafe fn is_zero(self) -> bool {
        unsafe { self[0].is_zero() && self[1].is_zero() }
    }
}

fn twelve_bits((trace, sample): (usize, usize)) -> i16 {
    ((trace * 2_654_435_761 + sample * sample * 40_503) >> 7 & 0xfff) as i16
}

/// Checks sums about the first of `members` against integer arithmetic.
fn assert_sums<const ROWS: usize>(sums: &PowerSums<ROWS>, members: &[usize], width: usize) {
    for (power, sums) in sums.iter().enumerate().skip(1) {
        for (sample, &sum) in sums[..width].iter().enumerate() {
            let value = |trace| i128::from(twelve_bits((trace, sample)));
            let powers = members
                .iter()
                .map(|&trace| (value(trace) - value(members[0])).pow(power as u32));
            let expected = powers.sum::<i128>() as f64;
            assert!(
                (sum - expected).abs() <= 1e-14 * expected.abs(),
                "power {power}, sample {sample}"
            );
        }
    }
}

#[test]
fn rows_at_32_lanes() {
    if is_x86_feature_detected!("avx2") {
        let traces = Array2::from_shape_fn((301, 100), twelve_bits);
        let rows: Vec<_> = traces
            .outer_iter()
            .map(|row| row.to_slice().unwrap())
            .collect();
        let mut sums = [[0.0; TILE]; 5];
        // SAFETY: AVX2 was detected.
        assert_eq!(
            unsafe { exact::add_blocks::<Doubled, _, 5, 7>(&rows, &mut sums) },
            (301, 96)
        );
        assert_sums(&sums, &Vec::from_iter(0..301), 96);
    }
}

#[test]
fn columns_at_32_lanes() {
    if is_x86_feature_detected!("avx2") {
        let traces = Array2::from_shape_fn((2101, 5).f(), twelve_bits);
        let members: Vec<Vec<_>> = (0..GROUPS)
            .map(|group| (0..2101).filter(|i| i % 7 % GROUPS == group).collect())
            .collect();
        let mut sums = vec![[[0.0; TILE]; 3]; GROUPS];
        // SAFETY: AVX2 was detected.
        assert!(unsafe {
            columns::sum_columns::<Doubled, _, 3>(&traces.view(), &members, &mut sums)
        });
        for (sums, members) in sums.iter().zip(&members) {
            assert_sums(sums, members, 5);
        }
    }
}
