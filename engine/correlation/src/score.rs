//! Turns the sums of one strip into each guess's largest correlation, and its evidence.

use std::hint::black_box;

use leakbench_cpu::CpuPath;

use crate::lanes::{LANES, Lanes, end_turn};
use crate::{Error, require, walsh};

/// A column whose variance is a smaller share of its mean square is constant, but for rounding.
const LEAST_SPREAD: f64 = 1e-5;
/// Evidence sets in smoothly, from so far below its floor to so far above.
const SOFTNESS: f32 = 4.0;

pub enum Predictions<'a> {
    /// Functions of `value ^ guess`: by model, their Walsh transforms divided by the number of values.
    Spectra(&'a [f32]),
    /// By model, guess and value.
    Tables(&'a [f32]),
}

/// A sample counts for a guess by how far the best model's log-likelihood exceeds a floor.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// The floor that chance sets.
    pub chance: f32,
    /// Raises the floor to what the bits of the known value explain without any key.
    pub beyond_bits: bool,
    /// Raises the floor to this share of what any function of the known value could explain.
    pub share: f32,
    /// Counts only positive correlations.
    pub positive: bool,
}

pub struct Scoring<'a> {
    pub predictions: Predictions<'a>,
    pub guesses: usize,
    /// By box and value, how many traces there have been.
    pub counts: &'a [f32],
    /// By box, model and guess, one over the length of the centred predictions; 0 if they are constant.
    pub inverse_norms: &'a [f32],
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub correlation: f32,
    /// Counts lanes through all strips.
    pub column: usize,
    pub model: usize,
}

pub struct Found {
    /// By box and guess, the correlation of largest size.
    pub peaks: Vec<Peak>,
    /// By box and guess, summed over the samples.
    pub evidence: Vec<f64>,
    /// By column, the largest size of any correlation.
    pub curve: Vec<f32>,
}

impl Found {
    pub(crate) fn followed_by(mut self, later: Self) -> Self {
        for (peak, other) in self.peaks.iter_mut().zip(later.peaks) {
            if other.correlation.abs() > peak.correlation.abs() {
                *peak = other;
                peak.column += self.curve.len();
            }
        }
        for (evidence, other) in self.evidence.iter_mut().zip(later.evidence) {
            *evidence += other;
        }
        self.curve.extend(later.curve);
        self
    }
}

impl Scoring<'_> {
    fn models(&self, values: usize) -> usize {
        match self.predictions {
            Predictions::Spectra(spectra) => spectra.len() / values,
            Predictions::Tables(tables) => tables.len() / (values * self.guesses),
        }
    }

    pub(crate) fn check(&self, boxes: usize, values: usize) -> Result<(), Error> {
        let most = match self.predictions {
            Predictions::Spectra(_) => values,
            Predictions::Tables(_) => 256,
        };
        require((1..=most).contains(&self.guesses), "too many guesses")?;
        require(
            self.counts.len() == boxes * values,
            "a count for each value",
        )?;
        require(
            self.inverse_norms.len() == boxes * self.models(values) * self.guesses,
            "a norm for each box, model and guess",
        )
    }
}

pub(crate) struct Scorer<'a> {
    scoring: &'a Scoring<'a>,
    path: CpuPath,
    n_traces: f32,
    /// By strip, the mean of each column and one over its centred length.
    strips: Vec<[Lanes; 2]>,
    spectrum: Vec<Lanes>,
    /// By guess, for one model.
    correlations: Vec<Lanes>,
    /// By guess, the largest size over the models.
    largest: Vec<Lanes>,
    found: Found,
}

impl<'a> Scorer<'a> {
    pub fn new(scoring: &'a Scoring, boxes: usize, values: usize, path: CpuPath) -> Self {
        let count: f64 = scoring.counts[..values].iter().map(|&n| f64::from(n)).sum();
        Self {
            scoring,
            path,
            n_traces: count as f32,
            strips: Vec::new(),
            spectrum: vec![Lanes::ZERO; values],
            correlations: vec![Lanes::ZERO; values.max(scoring.guesses)],
            largest: vec![Lanes::ZERO; scoring.guesses],
            found: Found {
                peaks: vec![Peak::default(); boxes * scoring.guesses],
                evidence: vec![0.0; boxes * scoring.guesses],
                curve: Vec::new(),
            },
        }
    }

    pub fn start_strip(&mut self, totals: &[f64]) {
        let [mut means, mut inverse_lengths] = [Lanes::ZERO; 2];
        for lane in 0..LANES {
            let (sum, squares) = (totals[lane], totals[LANES + lane]);
            let mean = sum / f64::from(self.n_traces);
            let spread = squares - sum * mean;
            let varies = spread > LEAST_SPREAD * squares;
            means.0[lane] = mean as f32;
            inverse_lengths.0[lane] = if varies {
                spread.sqrt().recip() as f32
            } else {
                0.0
            };
        }
        self.strips.push([means, inverse_lengths]);
        self.found.curve.extend([0.0; LANES]);
    }

    #[inline(always)]
    pub fn score_box(&mut self, strip: usize, number: usize, sums: &mut [Lanes]) {
        let (scoring, values) = (self.scoring, sums.len());
        let counts = &scoring.counts[number * values..][..values];
        let [mean, inverse_length] = self.strips[strip];
        for ((sum, copy), &count) in sums.iter_mut().zip(&mut self.spectrum).zip(counts) {
            *sum = (*sum - mean * count) * inverse_length;
            *copy = *sum;
            end_turn();
        }
        walsh::transform(&mut self.spectrum, self.path);
        self.largest.fill(Lanes::ZERO);
        let models = scoring.models(values);
        for model in 0..models {
            self.covariances(model, sums);
            let norms = &scoring.inverse_norms[(number * models + model) * scoring.guesses..];
            self.keep_largest(strip * LANES, number, model, norms);
        }
        let mut highest = Lanes::ZERO;
        for &sizes in &self.largest {
            highest = highest.max(sizes);
            end_turn();
        }
        if let Some(curve) = self.found.curve[strip * LANES..].first_chunk_mut() {
            *curve = highest.max(Lanes(*curve)).0;
        }
        if let Some(rule) = scoring.evidence {
            let floor = self.floor(rule, sums, counts);
            self.add_evidence(number, floor);
        }
    }

    pub fn finish(self) -> Found {
        self.found
    }

    #[inline(always)]
    fn covariances(&mut self, model: usize, sums: &[Lanes]) {
        let (values, guesses) = (sums.len(), self.scoring.guesses);
        match self.scoring.predictions {
            Predictions::Spectra(spectra) => {
                let factors = self.spectrum.iter().zip(&spectra[model * values..]);
                for (product, (&ours, &theirs)) in self.correlations.iter_mut().zip(factors) {
                    *product = ours * theirs;
                    end_turn();
                }
                walsh::transform(&mut self.correlations[..values], self.path);
            }
            Predictions::Tables(tables) => {
                let rows = tables[model * guesses * values..].chunks_exact(values);
                for (covariance, row) in self.correlations.iter_mut().zip(rows.take(guesses)) {
                    *covariance = dot(sums, row);
                }
            }
        }
    }

    #[inline(always)]
    fn keep_largest(
        &mut self,
        first_column: usize,
        number: usize,
        model: usize,
        inverse_norms: &[f32],
    ) {
        let positive = self.scoring.evidence.is_some_and(|rule| rule.positive);
        let kept_bits = if positive { u32::MAX } else { u32::MAX >> 1 };
        let peaks = &mut self.found.peaks[number * self.scoring.guesses..];
        let by_guess = self.correlations.iter().zip(inverse_norms).zip(peaks);
        for (largest, ((covariances, &norm), peak)) in self.largest.iter_mut().zip(by_guess) {
            let sizes = (*covariances * norm).map(|r| f32::from_bits(r.to_bits() & kept_bits));
            *largest = sizes.max(*largest);
            if sizes.any_above(peak.correlation.abs()) {
                let lane = sizes.place_of_largest();
                *peak = Peak {
                    correlation: covariances.0[lane] * norm,
                    column: first_column + lane,
                    model,
                };
            }
        }
    }

    /// The log-likelihood that a guess must exceed at each sample.
    #[inline(always)]
    fn floor(&self, rule: Evidence, sums: &[Lanes], counts: &[f32]) -> Lanes {
        let mut floor = Lanes::splat(rule.chance);
        if rule.beyond_bits {
            let bits = sums.len().ilog2();
            let mut explained = Lanes::ZERO;
            for bit in 0..bits {
                explained = explained + self.spectrum[1 << bit] * self.spectrum[1 << bit];
                end_turn();
            }
            let per_trace = (explained * self.n_traces.recip()).map(|share| share.min(1.0));
            floor = floor.max(log_likelihood(per_trace, self.n_traces) - bits as f32 / 2.0);
        }
        let (mut explained, mut seen) = (Lanes::ZERO, 0.0_f32);
        for (&sum, &count) in sums.iter().zip(counts) {
            if count > 0.0 {
                explained = explained + sum * sum * count.recip();
                seen += 1.0;
            }
            end_turn();
        }
        // Noise alone explains this much, with three deviations to spare.
        let by_chance = seen + 3.0 * (2.0 * seen).sqrt();
        floor.max((explained * self.n_traces - by_chance) * (rule.share / 2.0))
    }

    #[inline(always)]
    fn add_evidence(&mut self, number: usize, floor: Lanes) {
        let evidence = &mut self.found.evidence[number * self.scoring.guesses..];
        for (total, &sizes) in evidence.iter_mut().zip(&self.largest) {
            let excess = log_likelihood(sizes * sizes, self.n_traces) - floor;
            if excess.any_above(-SOFTNESS) {
                let onset = (excess + SOFTNESS).map(|value| value.clamp(0.0, 2.0 * SOFTNESS));
                let soft = (onset * onset * (0.25 / SOFTNESS)).max(excess);
                *total += f64::from(black_box(soft).sum());
            }
        }
    }
}

/// -n/2 ln(1 - share), by a Padé approximation that stays finite when all variance is explained.
#[inline(always)]
fn log_likelihood(explained: Lanes, n_traces: f32) -> Lanes {
    explained.map(|share| n_traces * share / (2.0 - share))
}

#[inline(always)]
fn dot(sums: &[Lanes], row: &[f32]) -> Lanes {
    let mut parts = [Lanes::ZERO; 4];
    for (sums, row) in sums.as_chunks::<4>().0.iter().zip(row.as_chunks::<4>().0) {
        for at in 0..4 {
            parts[at] = parts[at] + sums[at] * row[at];
        }
        end_turn();
    }
    (parts[0] + parts[1]) + (parts[2] + parts[3])
}
