//! Correlation of every key guess with every sample.
//!
//! A box is a place where a known value meets a part of the key. Traces are first summed by that value, so
//! trying the guesses costs the same for any number of traces. Samples are taken in strips of sixteen,
//! which stay in cache while every box sums them.

mod job;
mod lanes;
mod narrow;
mod order;
mod score;
mod strip;
mod walsh;

use leakbench_cpu::{CpuPath, threads};
use ndarray::ArrayView2;

pub use lanes::LANES;
pub use score::{Evidence, Found, Peak, Predictions, Scoring};
pub use strip::{Sample, Strip};

use job::Job;
use lanes::Lanes;
use order::Order;

/// In one batch, so that sums of 16-bit samples fit 32 bits.
const MOST_TRACES: usize = 1 << 14;
/// A fixed number, so that results do not depend on the number of cores.
const MOST_JOBS: usize = 64;
const LEAST_STRIPS_IN_A_JOB: usize = 12;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("the arrays do not fit together: {0}")]
pub struct Error(&'static str);

/// Some traces, with what is known of each.
pub struct Batch<'a, T> {
    pub traces: ArrayView2<'a, T>,
    /// Subtracted from each column. Products are centred only if it is the mean.
    pub origin: &'a [f64],
    /// Brings the samples near 1, so that single precision neither overflows nor underflows.
    pub gain: f64,
    pub strips: &'a [Strip],
    /// A row for each box, and a column for each trace.
    pub known: ArrayView2<'a, u8>,
    /// How many values a box can take: 16, 64 or 256.
    pub values: usize,
}

/// What earlier batches have left.
pub struct State<'a> {
    /// For each strip, the sums of its samples and then of their squares.
    pub totals: &'a mut [f64],
    /// By strip, box, value and lane. A caller with only one batch needs none.
    pub sums: Option<&'a mut [f32]>,
}

/// Adds a batch to the state. With `scoring`, it then correlates all the traces so far.
pub fn correlate<T: Sample>(
    batch: &Batch<T>,
    state: State,
    scoring: Option<&Scoring>,
    path: CpuPath,
) -> Result<Option<Found>, Error> {
    check(batch, &state, scoring)?;
    let per_job = (batch.strips.len().div_ceil(MOST_JOBS)).max(LEAST_STRIPS_IN_A_JOB);
    let per_strip = batch.known.nrows() * batch.values * LANES;
    let mut sums = state.sums.map(|sums| sums.chunks_mut(per_job * per_strip));
    let jobs: Vec<_> = (batch.strips.chunks(per_job))
        .zip(state.totals.chunks_mut(per_job * 2 * LANES))
        .map(|(strips, totals)| {
            let sums = sums.as_mut().and_then(Iterator::next);
            (strips, State { totals, sums })
        })
        .collect();
    let orders: Vec<_> = (batch.known.outer_iter())
        .map(|known| Order::of(known.to_slice().unwrap_or_default(), batch.values))
        .collect();
    let is_narrow = T::IS_NARROW && batch.strips.iter().all(|strip| strip.second.is_none());
    let parts = threads::map(threads::cores(), jobs.into_iter(), |(strips, state)| {
        let mut job = Job::new(&orders, state, scoring, path);
        if is_narrow {
            let mut words = Vec::with_capacity(batch.traces.nrows());
            for (at, pair) in strips.chunks(2).enumerate() {
                let scales = path.run(
                    #[inline(always)]
                    |_| narrow::pack(batch, pair, &mut words),
                );
                job.add_words(2 * at, &words, &scales[..pair.len()]);
            }
        } else {
            let mut rows = vec![Lanes::ZERO; batch.traces.nrows()];
            for (at, strip) in strips.iter().enumerate() {
                path.run(
                    #[inline(always)]
                    |_| strip.pack(batch, &mut rows),
                );
                job.add_floats(at, &rows);
            }
        }
        job.finish()
    });
    Ok(parts.into_iter().flatten().reduce(Found::followed_by))
}

fn require(condition: bool, expectation: &'static str) -> Result<(), Error> {
    condition.then_some(()).ok_or(Error(expectation))
}

fn check<T>(batch: &Batch<T>, state: &State, scoring: Option<&Scoring>) -> Result<(), Error> {
    let ((n_traces, width), boxes) = (batch.traces.dim(), batch.known.nrows());
    let (strips, values) = (batch.strips.len(), batch.values);
    require(
        (1..=MOST_TRACES).contains(&n_traces) && boxes > 0 && strips > 0,
        "there must be boxes, strips and from 1 to 16,384 traces",
    )?;
    require(
        width == 1 || batch.traces.strides()[1] == 1,
        "each trace must be contiguous",
    )?;
    require(batch.origin.len() == width, "each column needs an origin")?;
    require([16, 64, 256].contains(&values), "16, 64 or 256 values")?;
    require(
        batch.known.ncols() == n_traces
            && batch.known.outer_iter().all(|row| {
                let largest = row
                    .to_slice()
                    .map(|row| row.iter().fold(0, |a, &b| b.max(a)));
                largest.is_some_and(|largest| usize::from(largest) < values)
            }),
        "each box needs a contiguous row with a value in range for each trace",
    )?;
    require(
        batch.strips.iter().all(|strip| strip.last_start() < width),
        "a strip starts outside the traces",
    )?;
    require(
        state.totals.len() == strips * 2 * LANES
            && (state.sums.as_ref())
                .is_none_or(|sums| sums.len() == strips * boxes * values * LANES),
        "the state has another size",
    )?;
    scoring.map_or(Ok(()), |scoring| scoring.check(boxes, values))
}
