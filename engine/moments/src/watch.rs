//! What the checks of the traces' quality read. Each looks at a small part of a batch, in one pass.

use std::ops::Range;

use leakbench_cpu::prefetch;
use ndarray::{ArrayView1, ArrayView2};

use crate::{CpuPath, Error, Sample, require};

/// The most samples that stand for one trace.
pub const PROBES: usize = 128;
/// The usual length of a run, for which the loops are unrolled.
const RUN: usize = 16;
const LANES: usize = 8;
const TRACES_AHEAD: isize = 4;

/// A value for each trace, from its probes.
#[derive(Default)]
pub struct Probed {
    pub totals: Vec<f64>,
    /// A random linear hash.
    pub hashes: Vec<u64>,
    /// The squared distance from the trace before, and in how many probes the two differ.
    pub steps: Vec<f64>,
    pub differing: Vec<u8>,
    pub is_flat: Vec<bool>,
}

/// Reads the samples in `runs`. `last` has those of the trace before the first, and gets those of the last.
pub fn probe<T: Sample>(
    traces: ArrayView2<T>,
    runs: &[Range<usize>],
    factors: &[u64; PROBES],
    last: &mut [f64; PROBES],
    path: CpuPath,
) -> Result<Probed, Error> {
    let count: usize = runs.iter().map(Range::len).sum();
    let fits = runs.iter().all(|run| run.end <= traces.ncols());
    require(
        fits && (1..=PROBES).contains(&count),
        "the probes must lie in the traces",
    )?;
    let mut found = Probed::default();
    let ahead = TRACES_AHEAD * traces.strides()[0];
    path.run(
        #[inline(always)]
        |_| {
            let mut values = [0.0; PROBES];
            for trace in traces.outer_iter() {
                gather(trace, runs, ahead, &mut values);
                found.add(&values, count, last, factors);
                *last = values;
            }
        },
    );
    Ok(found)
}

#[inline(always)]
fn gather<T: Sample>(
    trace: ArrayView1<T>,
    runs: &[Range<usize>],
    ahead: isize,
    values: &mut [f64; PROBES],
) {
    let mut rest = &mut values[..];
    for run in runs {
        let (own, later) = rest.split_at_mut(run.len());
        if let Some(samples) = trace.as_slice().map(|all| &all[run.clone()]) {
            let next = samples.as_ptr().wrapping_offset(ahead);
            prefetch(next);
            prefetch(next.wrapping_add(run.len()).wrapping_sub(1));
            match <&[T; RUN]>::try_from(samples) {
                Ok(whole) => convert(whole, own),
                Err(_) => convert(samples, own),
            }
        } else {
            own.iter_mut()
                .zip(run.clone())
                .for_each(|(value, at)| *value = trace[at].into());
        }
        rest = later;
    }
}

#[inline(always)]
fn convert<T: Sample>(samples: &[T], values: &mut [f64]) {
    for (at, &sample) in samples.iter().enumerate() {
        values[at] = sample.into();
    }
}

impl Probed {
    #[inline(always)]
    fn add(
        &mut self,
        values: &[f64; PROBES],
        count: usize,
        last: &[f64; PROBES],
        factors: &[u64; PROBES],
    ) {
        let (mut totals, mut steps) = ([0.0; LANES], [0.0; LANES]);
        for (values, last) in values.chunks_exact(LANES).zip(last.chunks_exact(LANES)) {
            for lane in 0..LANES {
                totals[lane] += values[lane];
                steps[lane] += (values[lane] - last[lane]) * (values[lane] - last[lane]);
            }
        }
        // Small numbers have only high bits, which a product would lose.
        let (mut hash, mut differing) = (0_u64, 0_u64);
        for at in 0..PROBES {
            let word = values[at].to_bits() ^ values[at].to_bits() >> 32;
            hash = hash.wrapping_add(word.wrapping_mul(factors[at]));
            differing += u64::from(values[at] != last[at]);
        }
        self.totals.push(totals.iter().sum());
        self.hashes.push(hash);
        self.steps.push(steps.iter().sum());
        self.differing.push(differing as u8);
        self.is_flat
            .push(values[..count].iter().all(|&value| value == values[0]));
    }
}

/// The least and the greatest sample, and all bits that any integer sample has. NaN is left out.
pub fn extremes<T: Sample>(traces: ArrayView2<T>, path: CpuPath) -> (f64, f64, u32) {
    const WIDTH: usize = 64;
    let (mut least, mut most, mut bits) = (
        [T::HIGHEST; WIDTH],
        [T::LOWEST; WIDTH],
        [T::default(); WIDTH],
    );
    let lines = if traces.strides()[0] == 1 {
        traces.t()
    } else {
        traces.view()
    };
    path.run(
        #[inline(always)]
        |_| {
            for line in lines.outer_iter() {
                let line = line.as_standard_layout();
                for samples in line.as_slice().expect("it is standard").chunks(WIDTH) {
                    prefetch(samples.as_ptr().wrapping_byte_add(2048));
                    prefetch(samples.as_ptr().wrapping_byte_add(2048 + 64));
                    match <&[T; WIDTH]>::try_from(samples) {
                        Ok(whole) => widen(whole, &mut least, &mut most, &mut bits),
                        Err(_) => widen(samples, &mut least, &mut most, &mut bits),
                    }
                }
            }
        },
    );
    (
        least
            .map(Into::into)
            .into_iter()
            .fold(f64::INFINITY, f64::min),
        most.map(Into::into)
            .into_iter()
            .fold(f64::NEG_INFINITY, f64::max),
        bits.into_iter()
            .fold(0, |all, one| all | one.into() as i64 as u32),
    )
}

#[inline(always)]
fn widen<T: Sample>(samples: &[T], least: &mut [T], most: &mut [T], bits: &mut [T]) {
    for (at, &sample) in samples.iter().enumerate() {
        least[at] = if sample < least[at] {
            sample
        } else {
            least[at]
        };
        most[at] = if sample > most[at] { sample } else { most[at] };
        bits[at] = bits[at].with_bits_of(sample);
    }
}

/// For each sample and each pair of traces, takes the square root of their distance.
///
/// `roots` gets its sum, `ties` counts the zeros, and `least` keeps the least of the others, or 0.
pub fn add_roots<T: Sample>(
    traces: ArrayView2<T>,
    pairs: &[(usize, usize)],
    [roots, ties, least]: [&mut [f32]; 3],
    path: CpuPath,
) -> Result<(), Error> {
    let width = traces.ncols();
    require(
        [roots.len(), ties.len(), least.len()] == [width; 3],
        "each sample needs its sums",
    )?;
    require(
        pairs.iter().all(|pair| pair.0.max(pair.1) < traces.nrows()),
        "a pair lies outside the traces",
    )?;
    for &(earlier, later) in pairs {
        let (earlier, later) = (traces.row(earlier), traces.row(later));
        let (earlier, later) = (earlier.as_standard_layout(), later.as_standard_layout());
        let [earlier, later] =
            [&earlier, &later].map(|row| row.as_slice().expect("it is standard"));
        path.run(
            #[inline(always)]
            |_| add_pair(earlier, later, roots, ties, least),
        );
    }
    Ok(())
}

#[inline(always)]
fn add_pair<T: Sample>(
    earlier: &[T],
    later: &[T],
    roots: &mut [f32],
    ties: &mut [f32],
    least: &mut [f32],
) {
    let sums = roots.iter_mut().zip(ties).zip(least);
    for ((&earlier, &later), ((roots, ties), least)) in earlier.iter().zip(later).zip(sums) {
        let root = if T::NARROW.is_some() {
            (later.into() as f32 - earlier.into() as f32).abs().sqrt()
        } else {
            (later.into() - earlier.into()).abs().sqrt() as f32
        };
        *roots += root;
        *ties += if root == 0.0 { 1.0 } else { 0.0 };
        *least = if (root > 0.0) & ((root < *least) | (*least == 0.0)) {
            root
        } else {
            *least
        };
    }
}
