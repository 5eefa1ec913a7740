//! Turns toggle counts into 16-bit samples, with Gaussian noise.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use crate::random::LaneRandom;
use crate::run::Recording;
use crate::word::{Block, ELEMENTS, LANES, Word, keep_loop_scalar, transpose};

/// Adding this leaves a small float's nearest integer in its low bits.
const ROUNDER: f32 = 12_582_912.0;

pub struct Sampler {
    random: LaneRandom,
    noise: f32,
    scale: f32,
    /// The noise of an even and an odd cycle; Box-Muller makes two at a time.
    gaussians: [[[f32; ELEMENTS]; 32]; 2],
    dither: Block,
    pub samples: Vec<[i16; LANES]>,
}

impl Sampler {
    pub fn new(recording: &Recording, seeds: &[u8]) -> Self {
        Self {
            random: LaneRandom::new(seeds),
            noise: recording.noise,
            scale: recording.scale,
            gaussians: [[[0.0; ELEMENTS]; 32]; 2],
            dither: [Word::ZERO; 32],
            samples: Vec::new(),
        }
    }

    /// Takes the planes of each lane's count, which it overwrites, and a count that all lanes share.
    #[inline(always)]
    pub fn push(&mut self, counter: &mut Block, common: u32) {
        transpose(counter);
        let parity = self.samples.len() % 2;
        if self.noise > 0.0 && parity == 0 {
            self.draw_gaussians();
        }
        // Plain rounding to a coarser scale would turn a difference in variance into one in the mean.
        if self.scale > 1.0 {
            self.dither = self.random.values();
        }
        let (gain, noise) = (self.scale.recip(), self.noise);
        let mut samples = [0; LANES];
        for (row, samples) in samples.chunks_exact_mut(ELEMENTS).enumerate() {
            for (k, sample) in samples.iter_mut().enumerate() {
                let exact = counter[row].0[k].wrapping_add(common) as i32 as f32
                    + noise * self.gaussians[parity][row][k];
                let value = exact * gain + self.dither[row].0[k] as i32 as f32 * 0.5f32.powi(32);
                *sample = (value.clamp(-32768.0, 32767.0) + ROUNDER).to_bits() as i16;
            }
            keep_loop_scalar();
        }
        self.samples.push(samples);
    }

    #[inline(always)]
    fn draw_gaussians(&mut self) {
        let (radii, angles) = (self.random.values(), self.random.values());
        let [even, odd] = &mut self.gaussians;
        for row in 0..32 {
            for k in 0..ELEMENTS {
                (even[row][k], odd[row][k]) = box_muller(radii[row].0[k], angles[row].0[k]);
            }
            keep_loop_scalar();
        }
    }
}

/// Two independent standard normal values. Polynomials stand in for the library calls, which are scalar.
#[inline(always)]
fn box_muller(radius_bits: u32, angle_bits: u32) -> (f32, f32) {
    let uniform = ((radius_bits >> 1) as i32 as f32 + 0.5) * 0.5f32.powi(31);
    let radius = (-2.0 * logarithm(uniform)).abs().sqrt() * FRAC_1_SQRT_2;
    // An angle within 45 degrees of the diagonal fills one quadrant, and two more bits give the signs.
    let angle = (angle_bits << 2) as i32 as f32 * (FRAC_PI_2 * 0.5f32.powi(32));
    let square = angle * angle;
    let sine =
        angle * (1.0 + square * (-1.0 / 6.0 + square * (1.0 / 120.0 - square * (1.0 / 5040.0))));
    let cosine = 1.0 + square * (-0.5 + square * (1.0 / 24.0 - square * (1.0 / 720.0)));
    let signed =
        |value: f32, sign: u32| f32::from_bits((radius * value).to_bits() ^ (sign & 1 << 31));
    (
        signed(cosine - sine, angle_bits),
        signed(cosine + sine, angle_bits << 1),
    )
}

#[inline(always)]
fn logarithm(value: f32) -> f32 {
    let exponent = value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * LN_2
        + ratio * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn box_muller_has_the_radius_of_the_formula() {
        for step in 0..10_000u32 {
            let bits = step.wrapping_mul(0x9e37_79b9) >> (step % 32);
            let (x, y) = box_muller(bits, step.wrapping_mul(0x85eb_ca6b));
            let expected = (-2.0 * ((f64::from(bits >> 1) + 0.5) / 2f64.powi(31)).ln()).sqrt();
            assert!((f64::from(x.hypot(y)) - expected).abs() < 1e-4);
        }
    }
}
