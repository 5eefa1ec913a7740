//! Box and Muller's transform, in two steps that vectorise. Polynomials stand in for the library's calls.
//!
//! Only IEEE basic operations are used, with no fused multiply-add, so every CPU path gives the same bits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

/// The smallest uniform is 2^-32, so no value exceeds sqrt(64 ln 2) deviations.
pub const LARGEST_DEVIATE: f64 = 6.67;

/// Two independent normal values, from `minus_log_uniform` of one random word, and another word.
#[inline(always)]
pub fn pair(minus_log: f32, word: u32, deviation: f32) -> [f32; 2] {
    let radius = deviation * minus_log.sqrt();
    // cos x + sin x and cos x - sin x sweep one quadrant, times the sqrt(2) that the radius lacks.
    let (sine, cosine) = sine_cosine((word << 2) as i32 as f32 * (FRAC_PI_4 / 2_147_483_648.0));
    let signed =
        |value: f32, sign: u32| f32::from_bits((radius * value).to_bits() ^ (sign & 1 << 31));
    [
        signed(cosine + sine, word),
        signed(cosine - sine, word << 1),
    ]
}

/// The nearest integer to a value within the range of `i16`.
#[inline(always)]
pub fn round(value: f32) -> i16 {
    // Adding 1.5 * 2^23 leaves it in the low bits of the mantissa.
    (value + 12_582_912.0).to_bits() as i16
}

/// -ln u for u = (word / 2 + 0.5) / 2^31, by a fitted series of artanh on a mantissa near 1.
#[inline(always)]
pub fn minus_log_uniform(word: u32) -> f32 {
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

#[cfg(test)]
mod tests {
    use super::*;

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
