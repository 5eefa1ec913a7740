//! The probe that makes traces: weighted bit flips plus noise, rounded to 16 bits.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use leakbench_cpu::gaussian::LARGEST_DEVIATE;

use super::{Change, Grid, Probe};
use crate::error::require;
use crate::kernels::{Kernels, Signal, can_stream, finish_streaming, noise};
use crate::pool::{Pool, Word};
use crate::row::Row;
use crate::{Component, Error, Weights};

/// With noise, a step of at most 1/32 deviation adds less than 1/12,000 to its variance.
const STEPS_PER_DEVIATION: f64 = 32.0;

#[derive(Clone, Debug)]
pub struct Recording {
    weights: Weights,
    noise: f64,
    scale: f64,
    pub seed: u64,
    /// Each lane's trace number; by default its own.
    pub indices: Option<Vec<u64>>,
    pub window: Range<u64>,
    /// Whether a trace that ends before the window goes on as an idle processor's: with noise alone.
    pub padded: bool,
}

impl Recording {
    pub fn new(weights: Weights, noise: f64) -> Result<Self, Error> {
        require!(
            (0.0..=1e9).contains(&noise),
            "the noise is {noise}; use a deviation from 0 to 1e9"
        );
        let units_per_step = (noise / STEPS_PER_DEVIATION / weights.unit)
            .floor()
            .max(1.0);
        let scale = units_per_step * weights.unit;
        let largest =
            f64::from(weights.ceiling()) / units_per_step + LARGEST_DEVIATE * noise / scale;
        require!(
            largest < f64::from(i16::MAX),
            "these weights need steps of {}, too fine for 16-bit samples; round them to coarser values",
            weights.unit
        );
        Ok(Self {
            weights,
            noise,
            scale,
            seed: 0,
            indices: None,
            window: 0..u64::MAX,
            padded: false,
        })
    }

    /// Model units per step of a sample.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The samples that are kept of a trace of this length.
    pub fn kept(&self, length: u64) -> Range<u64> {
        let length = if self.padded { self.window.end } else { length };
        let start = self.window.start.min(length);
        start..self.window.end.clamp(start, length)
    }
}

/// What the recorders of one run share.
pub struct Tape<'a> {
    pub recording: &'a Recording,
    pub kernels: Kernels,
    pub lanes: usize,
    pub kept: Range<u64>,
    pub samples: Grid<'a, i16>,
    /// Set if a signal exceeded what the scale allows for.
    pub clipped: AtomicBool,
}

pub struct Recorder<'a> {
    tape: &'a Tape<'a>,
    /// A copy, which is two pointers nearer.
    weights: Weights,
    lanes: Vec<usize>,
    sampling: bool,
    /// Whether the present sample is being taken and will be kept.
    live: bool,
    position: u64,
    signal: Signal,
    stream: [Row; 3],
    /// The noise of the present even sample and of the odd one after it.
    noise: [Row; 2],
    rounded: Vec<i16>,
    gain: f32,
    deviation: f32,
}

impl<'a> Recorder<'a> {
    pub fn new(tape: &'a Tape<'a>, lanes: Vec<usize>) -> Self {
        let (recording, zeros) = (tape.recording, || Row::padded(lanes.len()));
        Self {
            tape,
            weights: recording.weights,
            sampling: false,
            live: false,
            position: 0,
            signal: Signal::default(),
            stream: [zeros(), zeros(), zeros()],
            noise: [zeros(), zeros()],
            rounded: vec![0; zeros().len()],
            gain: (recording.weights.unit / recording.scale) as f32,
            deviation: (recording.noise / recording.scale) as f32,
            lanes,
        }
    }

    #[inline]
    fn weight(&self, component: Component) -> u32 {
        self.weights.multiples[component as usize]
    }

    fn draw_noise(&mut self) {
        let (recording, kernels) = (self.tape.recording, self.tape.kernels);
        let (block, offset) = (self.position / noise::BLOCK, self.position % noise::BLOCK);
        let ([a, b, c], [first, second]) = (&mut self.stream, &mut self.noise);
        if offset == 0 {
            for (lane, &number) in self.lanes.iter().enumerate() {
                let index = recording
                    .indices
                    .as_ref()
                    .map_or(number as u64, |indices| indices[number]);
                [a[lane], b[lane], c[lane], _] = noise::philox(recording.seed, index, block);
            }
        }
        kernels.draw_normals([a, b, c], offset as u32, first, second, self.deviation);
    }

    fn keep_sample(&mut self, pool: &Pool) {
        let tape = self.tape;
        let noise = &self.noise[self.position as usize % 2];
        let sample = |to: &mut [i16], streamed| {
            (tape.kernels).sample(to, streamed, &self.signal, pool, noise, self.gain)
        };
        let column = (self.position - tape.kept.start) as usize * tape.lanes;
        let (first, width) = (self.lanes[0], self.lanes.len());
        // SAFETY: these are this group's lanes, and a lane belongs to one group.
        let adjacent = (self.lanes[width - 1] == first + width - 1)
            .then(|| unsafe { tape.samples.part(column + first, width) });
        match adjacent {
            Some(to) if can_stream(to) => sample(to, true),
            Some(to) => {
                sample(&mut self.rounded, false);
                to.copy_from_slice(&self.rounded[..width]);
            }
            None => {
                sample(&mut self.rounded, false);
                for (&number, &sample) in self.lanes.iter().zip(&self.rounded) {
                    // SAFETY: likewise.
                    unsafe { tape.samples.part(column + number, 1)[0] = sample };
                }
            }
        }
        if self.signal.exceeds(tape.recording.weights.ceiling(), pool) {
            tape.clipped.store(true, Ordering::Relaxed);
        }
        self.signal.clear();
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        finish_streaming();
    }
}

impl Probe for Recorder<'_> {
    fn select(&self, lanes: &[usize]) -> Self {
        let select = |row: &Row| row.padded_choice(lanes);
        Self {
            lanes: lanes.iter().map(|&lane| self.lanes[lane]).collect(),
            signal: self.signal.clone(),
            stream: self.stream.each_ref().map(select),
            noise: self.noise.each_ref().map(select),
            rounded: vec![0; Row::padded(lanes.len()).len()],
            ..*self
        }
    }

    #[inline]
    fn wants(&self, component: Component) -> bool {
        self.weights.need(component)
    }

    #[inline]
    fn replace(&mut self, change: Change, old: Word, new: Word, _pool: &Pool) {
        if let (true, weight @ 1..) = (self.live, self.weight(change.component)) {
            self.signal.add_distance(old, new, weight);
        }
    }

    #[inline]
    fn weigh(&mut self, component: Component, word: Word, _pool: &Pool) {
        if self.live {
            (self.signal).add_distance(Word::same(0), word, self.weight(component));
        }
    }

    fn set_sampling(&mut self, sampling: bool) {
        self.sampling = sampling;
        self.live = sampling && self.tape.kept.contains(&self.position);
    }

    fn end_sample(&mut self, pool: &Pool) {
        // A stream must be followed from the start of its block, even if the window opens later.
        let noisy = self.tape.kept.start / noise::BLOCK * noise::BLOCK..self.tape.kept.end;
        if self.deviation > 0.0 && self.position.is_multiple_of(2) && noisy.contains(&self.position)
        {
            self.draw_noise();
        }
        if self.live {
            self.keep_sample(pool);
        }
        self.position += 1;
        self.set_sampling(self.sampling);
    }

    fn finish(&mut self) {
        if self.tape.recording.padded {
            self.set_sampling(true);
            while self.position < self.tape.kept.end {
                self.end_sample(&Pool::new(0));
            }
        }
    }
}
