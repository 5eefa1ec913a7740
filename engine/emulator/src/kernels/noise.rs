//! Gaussian noise that depends only on the seed, the trace and the sample.
//!
//! Philox4x32-10 starts a fresh SFC32 stream for each block of each trace, and Box and Muller's transform
//! turns two of its words into two samples. Only IEEE basic operations are used, with no fused
//! multiply-add, so every CPU path gives the same bits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

/// Samples that share one stream.
pub const BLOCK: u64 = 1024;
/// The smallest uniform is 2^-32, so no sample exceeds sqrt(64 ln 2) deviations.
pub const LARGEST_DEVIATE: f64 = 6.67;

/// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
pub fn philox(key: u64, index: u64, block: u64) -> [u32; 4] {
    let halves = |value: u64| (value as u32, (value >> 32) as u32);
    let ((mut key0, mut key1), (mut x0, mut x1), (mut x2, mut x3)) =
        (halves(key), halves(index), halves(block));
    for _ in 0..10 {
        let (low0, high0) = halves(0xd251_1f53 * u64::from(x0));
        let (low2, high2) = halves(0xcd9e_8d57 * u64::from(x2));
        (x0, x1, x2, x3) = (high2 ^ x1 ^ key0, low2, high0 ^ x3 ^ key1, low0);
        (key0, key1) = (
            key0.wrapping_add(0x9e37_79b9),
            key1.wrapping_add(0xbb67_ae85),
        );
    }
    [x0, x1, x2, x3]
}

/// Takes two steps of each lane's SFC32 (Doty-Humphrey's PractRand), whose state is `a`, `b` and `c`.
#[inline(always)]
pub fn draw(
    a: &mut [u32],
    b: &mut [u32],
    c: &mut [u32],
    counter: u32,
    first: &mut [u32],
    second: &mut [u32],
) {
    for ((((a, b), c), first), second) in a.iter_mut().zip(b).zip(c).zip(first).zip(second) {
        let mut step = |counter: u32| {
            let word = a.wrapping_add(*b).wrapping_add(counter);
            (*a, *b, *c) = (
                *b ^ (*b >> 9),
                c.wrapping_add(*c << 3),
                c.rotate_left(21).wrapping_add(word),
            );
            word
        };
        *first = step(counter);
        *second = step(counter + 1);
    }
}

/// Turns two rows of random words into the bits of two independent `f32` normals.
#[inline(always)]
pub fn make_normal(first: &mut [u32], second: &mut [u32], deviation: f32) {
    // Two loops, because the processor overlaps short dependency chains better than one long one.
    for word in first.iter_mut() {
        *word = minus_log_uniform(*word).to_bits();
    }
    for (first, second) in first.iter_mut().zip(second) {
        let (radius, word) = (deviation * f32::from_bits(*first).sqrt(), *second);
        // cos x + sin x and cos x - sin x sweep one quadrant, times the sqrt(2) that the radius lacks.
        let (sine, cosine) = sine_cosine((word << 2) as i32 as f32 * (FRAC_PI_4 / 2_147_483_648.0));
        *first = (radius * (cosine + sine)).to_bits() ^ (word & 1 << 31);
        *second = (radius * (cosine - sine)).to_bits() ^ (word << 1 & 1 << 31);
    }
}

/// -ln u for u = (word / 2 + 0.5) / 2^31, by a fitted series of artanh on a mantissa near 1.
#[inline(always)]
fn minus_log_uniform(word: u32) -> f32 {
    let bits = ((word >> 1) as i32 as f32 + 0.5).to_bits() as i32;
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((bits - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (0.666_534_25 + square * 0.412_876_84);
    (31 - exponent) as f32 * LN_2 - ratio * series
}

/// Fitted polynomials, good to 2e-6 for angles up to pi/4.
#[inline(always)]
fn sine_cosine(angle: f32) -> (f32, f32) {
    let square = angle * angle;
    let sine = 1.0 + square * (-0.166_628_33 + square * 0.008_152_978_5);
    let cosine = -0.499_998_96 + square * (0.041_656_293 + square * -0.001_359_780_8);
    (angle * sine, 1.0 + square * cosine)
}

/// Rounds `gain * signal + noise` into `to`. Returns the largest signal, and clears the signal's row.
#[inline(always)]
pub fn quantise(to: &mut [i16], signal: &mut [u32], noise: &[u32], gain: f32) -> u32 {
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits of the mantissa.
    const ROUND: f32 = 12_582_912.0;
    let mut largest = 0;
    for ((sample, signal), &noise) in to.iter_mut().zip(signal).zip(noise) {
        largest = largest.max(*signal);
        *sample = (gain * *signal as i32 as f32 + f32::from_bits(noise) + ROUND).to_bits() as i16;
        *signal = 0;
    }
    largest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(
            philox(0, 0, 0),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
        assert_eq!(
            philox(u64::MAX, u64::MAX, u64::MAX),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
    }

    #[test]
    fn the_logarithm_is_accurate_and_never_negative() {
        for word in (0..=u32::MAX)
            .step_by(65_521)
            .chain(0..1000)
            .chain(u32::MAX - 1000..=u32::MAX)
        {
            let exact = -((f64::from(word >> 1) + 0.5) / 2f64.powi(31)).ln();
            let ours = f64::from(minus_log_uniform(word));
            assert!(
                ours >= 0.0 && (ours - exact).abs() < 3e-7 * (1.0 + exact),
                "{word}: {ours} for {exact}"
            );
            assert!((2.0 * ours).sqrt() < LARGEST_DEVIATE);
        }
    }
}
