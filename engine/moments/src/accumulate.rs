//! Cuts a batch into tiles, sums each with the best kernel, and merges the sums into the state.

use ndarray::{ArrayView2, ArrayViewMut3, Axis};

use crate::merge::absorb;
use crate::threads::share;
use crate::threads_for;
use crate::transpose::copy_to_rows;
use crate::{
    CpuPath, Error, GROUPS, PowerSums, Sample, TILE, centred, check_groups, require, with_rows,
};

/// Traces summed about one pivot. The pivot is one of them, so at worst this factor of precision is lost.
const CHUNK: usize = 4096;
/// Size of the copy made of traces whose samples are not adjacent. It stays in the second-level cache.
const SCRATCH_BYTES: usize = 192 << 10;
/// Tiles are whole vectors wide on every path.
const WIDTH_STEP: usize = 32;

/// Adds trace i of `traces` (traces, samples) to group `groups[i]` of `state` (groups, rows, samples).
pub fn accumulate<T: Sample>(
    mut state: ArrayViewMut3<f64>,
    counts: &mut [u64],
    traces: ArrayView2<T>,
    groups: &[u16],
    path: CpuPath,
) -> Result<(), Error> {
    let (n_groups, rows, n_samples) = state.dim();
    require(state.is_standard_layout(), "the state must be in C order")?;
    require(counts.len() == n_groups, "each group needs a count")?;
    require(
        n_samples == traces.ncols(),
        "traces and state differ in length",
    )?;
    check_groups(groups, traces.nrows(), n_groups)?;

    let mut totals = counts.to_vec();
    let chunks: Vec<_> = groups
        .chunks(CHUNK)
        .map(|groups| Chunk::new(groups, &mut totals))
        .collect();
    let threads = threads_for(traces.len());
    let width = tile_width(n_samples, threads);
    let tiles = state
        .axis_chunks_iter_mut(Axis(2), width)
        .zip(traces.axis_chunks_iter(Axis(1), width));
    with_rows!(rows, ROWS => share(threads, tiles, |tiles| {
        let mut worker = Worker::<T, ROWS>::new(path);
        tiles.for_each(|(state, traces)| worker.add_tile(&chunks, state, traces));
    }))?;
    counts.copy_from_slice(&totals);
    Ok(())
}

/// Up to `CHUNK` consecutive traces, by group.
struct Chunk {
    members: Vec<Vec<usize>>,
    counts_before: Vec<u64>,
}

impl Chunk {
    /// Sorts the traces into groups, and adds them to `counts`.
    fn new(groups: &[u16], counts: &mut [u64]) -> Self {
        let mut chunk = Self {
            members: vec![vec![]; counts.len()],
            counts_before: counts.to_vec(),
        };
        for (trace, &group) in groups.iter().enumerate() {
            chunk.members[usize::from(group)].push(trace);
            counts[usize::from(group)] += 1;
        }
        chunk
    }

    fn occupied(&self) -> impl Iterator<Item = (usize, &Vec<usize>)> {
        self.members
            .iter()
            .enumerate()
            .filter(|(_, members)| !members.is_empty())
    }
}

fn has_adjacent_samples<T>(traces: &ArrayView2<T>) -> bool {
    traces.ncols() <= 1 || traces.strides()[1] == 1
}

/// The width that gives every thread the same number of equal tiles.
fn tile_width(n_samples: usize, threads: usize) -> usize {
    let n_samples = n_samples.max(1);
    let tiles = n_samples.div_ceil(TILE).next_multiple_of(threads);
    n_samples.div_ceil(tiles).next_multiple_of(WIDTH_STEP)
}

/// One thread's buffers.
struct Worker<T, const ROWS: usize> {
    sums: Vec<PowerSums<ROWS>>,
    scratch: Vec<T>,
    path: CpuPath,
}

impl<T: Sample, const ROWS: usize> Worker<T, ROWS> {
    fn new(path: CpuPath) -> Self {
        let kept = if ROWS == 3 { GROUPS } else { 1 };
        Self {
            sums: vec![[[0.0; TILE]; ROWS]; kept],
            scratch: vec![],
            path,
        }
    }

    fn add_tile(&mut self, chunks: &[Chunk], mut state: ArrayViewMut3<f64>, traces: ArrayView2<T>) {
        for (traces, chunk) in traces.axis_chunks_iter(Axis(0), CHUNK).zip(chunks) {
            if has_adjacent_samples(&traces) {
                add_rows(
                    state.view_mut(),
                    traces,
                    chunk,
                    &mut self.sums[0],
                    self.path,
                );
            } else if !self.add_columns(state.view_mut(), traces, chunk) {
                self.add_transposed(state.view_mut(), traces, chunk);
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn add_columns(
        &mut self,
        mut state: ArrayViewMut3<f64>,
        traces: ArrayView2<T>,
        chunk: &Chunk,
    ) -> bool {
        let suited = crate::columns::sum_powers(&traces, &chunk.members, &mut self.sums, self.path);
        for (group, members) in chunk.occupied().filter(|_| suited) {
            let (state, count) = (
                state.index_axis_mut(Axis(0), group),
                chunk.counts_before[group],
            );
            absorb(
                state,
                count,
                &self.sums[group],
                members.len() as u64,
                self.path,
            );
        }
        suited
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn add_columns(&mut self, _: ArrayViewMut3<f64>, _: ArrayView2<T>, _: &Chunk) -> bool {
        false
    }

    fn add_transposed(
        &mut self,
        mut state: ArrayViewMut3<f64>,
        traces: ArrayView2<T>,
        chunk: &Chunk,
    ) {
        let width = (SCRATCH_BYTES / (traces.nrows() * size_of::<T>()))
            .next_multiple_of(WIDTH_STEP)
            .max(WIDTH_STEP);
        let parts = traces.axis_chunks_iter(Axis(1), width);
        for (state, traces) in state.axis_chunks_iter_mut(Axis(2), width).zip(parts) {
            let rows = copy_to_rows(traces, &mut self.scratch, self.path);
            add_rows(state, rows, chunk, &mut self.sums[0], self.path);
        }
    }
}

fn add_rows<T: Sample, const ROWS: usize>(
    mut state: ArrayViewMut3<f64>,
    traces: ArrayView2<T>,
    chunk: &Chunk,
    sums: &mut PowerSums<ROWS>,
    path: CpuPath,
) {
    let mut rows = Vec::with_capacity(traces.nrows());
    for (group, members) in chunk.occupied() {
        rows.clear();
        rows.extend(members.iter().map(|&trace| {
            traces
                .index_axis_move(Axis(0), trace)
                .to_slice()
                .expect("samples are adjacent")
        }));
        sum_powers(&rows, sums, path);
        let (state, count) = (
            state.index_axis_mut(Axis(0), group),
            chunk.counts_before[group],
        );
        absorb(state, count, sums, members.len() as u64, path);
    }
}

/// Sums the powers of `rows` about the first of them.
fn sum_powers<T: Sample, const ROWS: usize>(
    rows: &[&[T]],
    sums: &mut PowerSums<ROWS>,
    path: CpuPath,
) {
    let width = rows[0].len();
    for (pivot, &value) in sums[0].iter_mut().zip(rows[0]) {
        *pivot = value.into();
    }
    for power in &mut sums[1..] {
        power[..width].fill(0.0);
    }
    #[cfg(target_arch = "x86_64")]
    let (rows_done, columns_done) = crate::exact::add_powers(rows, sums, path);
    #[cfg(not(target_arch = "x86_64"))]
    let (rows_done, columns_done) = (0, 0);
    centred::add_powers(&rows[..rows_done], rows[0], columns_done..width, sums, path);
    centred::add_powers(&rows[rows_done..], rows[0], 0..width, sums, path);
}
