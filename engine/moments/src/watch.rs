//! What the checks of the traces' quality read. Each looks at a small part of a batch, in one pass.

use std::hint::black_box;
use std::ops::Range;

use leakbench_cpu::{CACHE_LINE_BYTES, prefetch};
use ndarray::{ArrayView1, ArrayView2, Axis};

use crate::{CpuPath, Error, Sample, require};

/// The most samples that stand for one trace.
pub const PROBES: usize = 128;
/// The usual length of a run, for which the loops are unrolled.
const RUN: usize = 16;
const LANES: usize = 8;
/// Traces whose probes are fetched together, and so far ahead.
const STRIP: usize = 8;

/// A value for each trace, from its probes.
#[derive(Default)]
pub struct Probed {
    pub totals: Vec<f64>,
    /// A keyed hash.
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
    let (mut found, mut before) = (Probed::default(), *last);
    let ahead = STRIP as isize * traces.strides()[0];
    path.run(
        #[inline(always)]
        |_| {
            let mut gathered = [[T::default(); PROBES]; STRIP];
            for strip in traces.axis_chunks_iter(Axis(0), STRIP) {
                for (trace, probes) in strip.outer_iter().zip(&mut gathered) {
                    gather(trace, runs, ahead, probes);
                }
                for probes in &gathered[..strip.nrows()] {
                    found.add(probes, count, &mut before, factors);
                }
            }
        },
    );
    *last = before;
    Ok(found)
}

#[inline(always)]
fn gather<T: Sample>(
    trace: ArrayView1<T>,
    runs: &[Range<usize>],
    ahead: isize,
    probes: &mut [T; PROBES],
) {
    let (mut rest, adjacent) = (&mut probes[..], trace.as_slice());
    for run in runs {
        let (own, later) = rest.split_at_mut(run.len());
        if let (Some(all), Ok(whole)) = (adjacent, <&mut [T; RUN]>::try_from(&mut *own)) {
            *whole = *all[run.start..]
                .first_chunk()
                .expect("it lies in the trace");
            let next = all[run.start..].as_ptr().wrapping_offset(ahead);
            prefetch(next);
            prefetch(next.wrapping_add(RUN - 1));
        } else if let Some(all) = adjacent {
            own.copy_from_slice(&all[run.clone()]);
        } else {
            own.iter_mut()
                .zip(run.clone())
                .for_each(|(probe, at)| *probe = trace[at]);
        }
        rest = later;
    }
}

impl Probed {
    /// Without each `black_box`, the compiler joins the loops and works on one probe at a time.
    #[inline(always)]
    fn add<T: Sample>(
        &mut self,
        probes: &[T; PROBES],
        count: usize,
        last: &mut [f64; PROBES],
        factors: &[u64; PROBES],
    ) {
        let mut values = [0.0; PROBES];
        values
            .iter_mut()
            .zip(probes)
            .for_each(|(value, &probe)| *value = probe.into());
        let (mut totals, mut steps, mut differing) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        let values = black_box(&values).as_chunks::<LANES>().0;
        for (values, last) in values.iter().zip(last.as_chunks_mut::<LANES>().0) {
            for lane in 0..LANES {
                totals[lane] += values[lane];
                steps[lane] += (values[lane] - last[lane]) * (values[lane] - last[lane]);
                differing[lane] += if values[lane] == last[lane] { 0.0 } else { 1.0 };
            }
            *last = *values;
        }
        self.totals.push(total(totals));
        self.hashes.push(hash(probes, factors));
        self.steps.push(total(steps));
        self.differing.push(total(differing) as u8);
        let same = probes[..count]
            .iter()
            .map(|&probe| u8::from(probe == probes[0]));
        self.is_flat.push(usize::from(same.sum::<u8>()) == count);
    }
}

#[inline(always)]
fn total(lanes: [f64; LANES]) -> f64 {
    let [a, b, c, d, e, f, g, h] = black_box(lanes);
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// The NH hash of Black, Halevi, Krawczyk, Krovetz and Rogaway, with each product folded to 64 bits.
#[inline(always)]
fn hash<T: Sample>(probes: &[T; PROBES], keys: &[u64; PROBES]) -> u64 {
    // SAFETY: a sample is a primitive, all of whose bytes can be read.
    let bytes =
        unsafe { std::slice::from_raw_parts(probes.as_ptr().cast::<u8>(), size_of_val(probes)) };
    let (words, mut hash) = (bytes.as_chunks::<8>().0, 0_u64);
    for first in (0..words.len()).step_by(2) {
        let keyed = |at: usize| u128::from(u64::from_le_bytes(words[at]).wrapping_add(keys[at]));
        let product = keyed(first) * keyed(first + 1);
        hash = hash.wrapping_add(product as u64 ^ (product >> 64) as u64);
    }
    hash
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
    let next_line = lines.strides()[0];
    path.run(
        #[inline(always)]
        |_| {
            for line in lines.outer_iter() {
                let line = line.as_standard_layout();
                for samples in line.as_slice().expect("it is standard").chunks(WIDTH) {
                    for byte in (0..WIDTH * size_of::<T>()).step_by(CACHE_LINE_BYTES) {
                        prefetch(
                            samples
                                .as_ptr()
                                .wrapping_offset(next_line)
                                .wrapping_byte_add(byte),
                        );
                    }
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
