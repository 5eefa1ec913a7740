//! Turns toggle counts into 16-bit samples, with Gaussian noise.

use leakbench_cpu::gaussian;

use crate::random::LaneRandom;
use crate::run::Recording;
use crate::word::{Block, ELEMENTS, LANES, Word, keep_loop_scalar, transpose};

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
        let gain = self.scale.recip();
        let mut samples = [0; LANES];
        for (row, samples) in samples.chunks_exact_mut(ELEMENTS).enumerate() {
            for (k, sample) in samples.iter_mut().enumerate() {
                let exact = counter[row].0[k].wrapping_add(common) as i32 as f32
                    + self.gaussians[parity][row][k];
                let value = exact * gain + self.dither[row].0[k] as i32 as f32 * 0.5f32.powi(32);
                *sample = gaussian::round(value.clamp(-32768.0, 32767.0));
            }
            keep_loop_scalar();
        }
        self.samples.push(samples);
    }

    #[inline(always)]
    fn draw_gaussians(&mut self) {
        let (radii, angles) = (self.random.values(), self.random.values());
        let ([even, odd], noise) = (&mut self.gaussians, self.noise);
        for row in 0..32 {
            for (value, &word) in even[row].iter_mut().zip(&radii[row].0) {
                *value = gaussian::minus_log_uniform(word);
            }
            keep_loop_scalar();
        }
        for row in 0..32 {
            for k in 0..ELEMENTS {
                [even[row][k], odd[row][k]] = gaussian::pair(even[row][k], angles[row].0[k], noise);
            }
            keep_loop_scalar();
        }
    }
}
