//! Finds traces that are shifted against one another.
//!
//! Half of the traces are aligned to each other to give a template, and the other half are matched against it.
//! All are whitened first, so that hum and slow wander, which match at any shift, count for no more than any
//! other frequency.

use std::cell::RefCell;
use std::f32::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use ndarray::ArrayView2;
use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::{CpuPath, Error, Sample, require};

const SIGMAS: f32 = 5.0;
const ROUNDS: usize = 3;
const LANES: usize = 16;

type Spectrum = Vec<Complex32>;

/// Returns the shift of every other trace against the commonest position, or 0 where chance could explain
/// the better match. No trace may be constant.
pub fn clear_shifts<T: Sample>(traces: ArrayView2<T>, path: CpuPath) -> Result<Vec<i64>, Error> {
    require(
        traces.nrows() >= 4 && traces.ncols() >= 3,
        "there is too little to align",
    )?;
    let mut matcher = Matcher::new(traces.ncols(), path);
    let spectra = matcher.whitened(traces);
    let [examined, taught]: [Vec<_>; 2] =
        [0, 1].map(|first| spectra.iter().skip(first).step_by(2).collect());
    let mut matches = matcher.match_all(&examined, &sum(&taught));
    if 10
        * matches
            .iter()
            .filter(|found| found.0 == matcher.reach)
            .count()
        < 9 * matches.len()
    {
        let template = matcher.template(&taught);
        matches = matcher.match_all(&examined, &template);
    }
    let places = || matches.iter().map(|found| found.0);
    let rarity = |&place: &usize| (places().filter(|&other| other != place).count(), place);
    let usual = places().min_by_key(rarity).unwrap_or_default();
    let shifts = matches.iter().map(|(best, by_lag)| {
        let peak = by_lag[*best];
        let chance = ((1.0 - peak * peak).max(0.05) / traces.ncols() as f32).sqrt();
        let is_clear = peak > SIGMAS * chance && peak - by_lag[usual] > SIGMAS * chance;
        i64::from(is_clear) * (*best as i64 - usual as i64)
    });
    Ok(shifts.collect())
}

struct Matcher {
    /// The largest lag either way.
    reach: usize,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    samples: Vec<f32>,
    product: Spectrum,
    scratch: Spectrum,
    path: CpuPath,
}

impl Matcher {
    fn new(width: usize, path: CpuPath) -> Self {
        thread_local!(static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::default());
        // Lengths without prime factors above 5 are quick.
        let is_quick = |half: &u128| (30_u128.pow(26)).is_multiple_of(*half);
        let half = (width.div_ceil(2) as u128..).find(is_quick);
        let size = 2 * half.expect("a power of two follows") as usize;
        let (forward, inverse) = PLANNER.with_borrow_mut(|planner| {
            (
                planner.plan_fft_forward(size),
                planner.plan_fft_inverse(size),
            )
        });
        Self {
            reach: width / 3,
            samples: forward.make_input_vec(),
            product: forward.make_output_vec(),
            scratch: vec![
                Complex32::ZERO;
                forward.get_scratch_len().max(inverse.get_scratch_len())
            ],
            forward,
            inverse,
            path,
        }
    }

    fn whitened<T: Sample>(&mut self, traces: ArrayView2<T>) -> Vec<Spectrum> {
        let width = traces.ncols();
        let edges =
            (0..width).map(|at| (at.min(width - 1 - at) as f32 + 0.5) / (width as f32 / 16.0));
        let taper: Vec<_> = edges
            .map(|edge| {
                if edge < 1.0 {
                    (FRAC_PI_2 * edge).sin().powi(2)
                } else {
                    1.0
                }
            })
            .collect();
        let (mut spectra, mut power) = (Vec::new(), vec![0.0; self.product.len()]);
        for trace in traces.outer_iter() {
            let (given, mut spectrum) =
                (trace.as_standard_layout(), self.forward.make_output_vec());
            self.samples[width..].fill(0.0);
            self.path.run(
                #[inline(always)]
                |_| {
                    let trace = given.as_slice().expect("it is standard");
                    let mean = fold(
                        trace,
                        |total: f64, sample| total + sample.into(),
                        |a, b| a + b,
                    ) / width as f64;
                    let gain = fold(
                        trace,
                        |most: f64, sample| larger(most, (sample.into() - mean).abs()),
                        larger,
                    )
                    .recip();
                    for ((to, &sample), taper) in self.samples.iter_mut().zip(trace).zip(&taper) {
                        *to = ((sample.into() - mean) * gain) as f32 * taper;
                    }
                },
            );
            (self.forward.process_with_scratch(
                &mut self.samples,
                &mut spectrum,
                &mut self.scratch,
            ))
            .expect("the lengths fit");
            self.path.run(
                #[inline(always)]
                |_| {
                    let share = energy(&spectrum).recip();
                    power
                        .iter_mut()
                        .zip(&spectrum)
                        .for_each(|(power, bin)| *power += share * bin.norm_sqr());
                    spectrum.iter_mut().for_each(|bin| *bin *= share.sqrt());
                },
            );
            spectra.push(spectrum);
        }
        let floor = 1e-8 * power.iter().copied().fold(0.0, f32::max);
        let gains: Vec<_> = power
            .iter()
            .map(|power| power.max(floor).sqrt().recip())
            .collect();
        for spectrum in &mut spectra {
            spectrum
                .iter_mut()
                .zip(&gains)
                .for_each(|(bin, gain)| *bin *= gain);
        }
        spectra
    }

    /// Aligns each trace to the sum of the others, over and over, starting from one of them.
    fn template(&mut self, spectra: &[&Spectrum]) -> Spectrum {
        let size = self.samples.len();
        let turns: Spectrum = (0..size)
            .map(|step| Complex32::cis(TAU * step as f32 / size as f32))
            .collect();
        let mut aligned: Vec<_> = spectra.iter().map(|&spectrum| spectrum.clone()).collect();
        let (mut total, mut others) = (Spectrum::new(), Spectrum::new());
        for round in 0..ROUNDS {
            for (index, (spectrum, aligned)) in spectra.iter().zip(&mut aligned).enumerate() {
                others.clear();
                match (round, index) {
                    (0, 0) => others.extend_from_slice(spectra[spectra.len() - 1]),
                    (0, _) => others.extend_from_slice(spectra[0]),
                    _ => others.extend(total.iter().zip(&*aligned).map(|(total, own)| total - own)),
                }
                let best = self.correlate(spectrum, &others).0;
                let (lag, mut turn) = ((best + size - self.reach) % size, 0);
                for (to, bin) in aligned.iter_mut().zip(*spectrum) {
                    *to = bin * turns[turn];
                    turn = (turn + lag).min((turn + lag).wrapping_sub(size));
                }
            }
            total = sum(&aligned.iter().collect::<Vec<_>>());
        }
        total
    }

    /// For each trace, the place of its best match and its correlation at each lag.
    fn match_all(&mut self, spectra: &[&Spectrum], template: &Spectrum) -> Vec<(usize, Vec<f32>)> {
        let template_energy = energy(template);
        let matches = spectra.iter().map(|spectrum| {
            let scale = 0.5 / (energy(spectrum) * template_energy).sqrt().max(1e-30);
            let (best, by_lag) = self.correlate(spectrum, template);
            (best, by_lag.iter().map(|product| product * scale).collect())
        });
        matches.collect()
    }

    /// The place of the largest product, and the products from lag `-reach` to `reach`.
    fn correlate(&mut self, spectrum: &Spectrum, template: &Spectrum) -> (usize, &[f32]) {
        self.path.run(
            #[inline(always)]
            |_| {
                for ((to, bin), other) in self.product.iter_mut().zip(spectrum).zip(template) {
                    *to = bin * other.conj();
                }
            },
        );
        for end in [0, spectrum.len() - 1] {
            self.product[end].im = 0.0;
        }
        (self.inverse.process_with_scratch(
            &mut self.product,
            &mut self.samples,
            &mut self.scratch,
        ))
        .expect("the lengths fit");
        let first_negative = self.samples.len() - self.reach;
        self.samples.copy_within(..=self.reach, self.reach);
        self.samples.copy_within(first_negative.., 0);
        let by_lag = &self.samples[..=2 * self.reach];
        let peak = self.path.run(
            #[inline(always)]
            |_| fold(by_lag, larger, larger),
        );
        let chunk = by_lag
            .chunks(4 * LANES)
            .position(|chunk| chunk.contains(&peak))
            .unwrap_or(0)
            * 4
            * LANES;
        (
            chunk
                + by_lag[chunk..]
                    .iter()
                    .position(|&product| product == peak)
                    .unwrap_or(0),
            by_lag,
        )
    }
}

fn sum(spectra: &[&Spectrum]) -> Spectrum {
    let mut total = spectra[0].clone();
    for spectrum in &spectra[1..] {
        total
            .iter_mut()
            .zip(*spectrum)
            .for_each(|(total, bin)| *total += bin);
    }
    total
}

#[inline(always)]
fn energy(spectrum: &Spectrum) -> f32 {
    fold(spectrum, |total, bin| total + bin.norm_sqr(), |a, b| a + b)
}

#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

/// Folds from zero in several lanes, which the compiler may not do to floats by itself.
#[inline(always)]
fn fold<T: Copy, Total: Copy + Default>(
    items: &[T],
    add: impl Fn(Total, T) -> Total,
    join: impl Fn(Total, Total) -> Total,
) -> Total {
    let ((whole, rest), mut totals) = (items.as_chunks::<LANES>(), [Total::default(); LANES]);
    for items in whole {
        for lane in 0..LANES {
            totals[lane] = add(totals[lane], items[lane]);
        }
    }
    let total = totals.into_iter().fold(Total::default(), join);
    rest.iter().copied().fold(total, add)
}
