//! Cuts a batch into tiles, sums each with the best kernel, and merges the sums into the state.

use ndarray::{ArrayView2, ArrayViewMut3, Axis, s};

use crate::merge::absorb;
use crate::threads::{share, threads_for};
use crate::transpose::copy_to_rows;
use crate::{CpuPath, Error, PowerSums, Sample, TILE, centred, check_groups, require, with_rows};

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

    let members: Vec<_> = groups
        .chunks(CHUNK)
        .map(|chunk| members_of(chunk, n_groups))
        .collect();
    let threads = threads_for(traces.len());
    let width = tile_width(&traces, threads);
    let batch = Batch {
        members: &members,
        counts,
        path,
    };
    let tiles = state
        .axis_chunks_iter_mut(Axis(2), width)
        .zip(traces.axis_chunks_iter(Axis(1), width));
    with_rows!(rows, ROWS => share(threads, tiles, |tiles| {
        let mut worker = Worker::<T, ROWS>::new();
        tiles.for_each(|(state, traces)| worker.add_tile(&batch, state, traces));
    }))?;
    for &group in groups {
        counts[usize::from(group)] += 1;
    }
    Ok(())
}

/// For each group, the positions of its traces.
fn members_of(groups: &[u16], n_groups: usize) -> Vec<Vec<usize>> {
    let mut members = vec![vec![]; n_groups];
    for (trace, &group) in groups.iter().enumerate() {
        members[usize::from(group)].push(trace);
    }
    members
}

fn has_adjacent_samples<T>(traces: &ArrayView2<T>) -> bool {
    traces.ncols() <= 1 || traces.strides()[1] == 1
}

/// The width that gives every thread the same number of equal tiles.
fn tile_width<T>(traces: &ArrayView2<T>, threads: usize) -> usize {
    let widest = if has_adjacent_samples(traces) {
        TILE
    } else {
        let column_bytes = traces.nrows().clamp(1, CHUNK) * size_of::<T>();
        (SCRATCH_BYTES / column_bytes).clamp(WIDTH_STEP, TILE)
    };
    let n_samples = traces.ncols().max(1);
    let tiles = n_samples.div_ceil(widest).next_multiple_of(threads);
    n_samples.div_ceil(tiles).next_multiple_of(WIDTH_STEP)
}

struct Batch<'a> {
    /// By chunk, then by group.
    members: &'a [Vec<Vec<usize>>],
    counts: &'a [u64],
    path: CpuPath,
}

/// One thread's buffers.
struct Worker<T, const ROWS: usize> {
    sums: Box<PowerSums<ROWS>>,
    scratch: Vec<T>,
}

impl<T: Sample, const ROWS: usize> Worker<T, ROWS> {
    fn new() -> Self {
        Self {
            sums: Box::new([[0.0; TILE]; ROWS]),
            scratch: vec![],
        }
    }

    fn add_tile(&mut self, batch: &Batch, mut state: ArrayViewMut3<f64>, traces: ArrayView2<T>) {
        let mut counts = batch.counts.to_vec();
        for (chunk, members) in traces.axis_chunks_iter(Axis(0), CHUNK).zip(batch.members) {
            let chunk = if has_adjacent_samples(&chunk) {
                chunk.reborrow()
            } else {
                copy_to_rows(chunk, &mut self.scratch, batch.path)
            };
            let mut chosen = Vec::with_capacity(chunk.nrows());
            for (group, members) in members
                .iter()
                .enumerate()
                .filter(|(_, members)| !members.is_empty())
            {
                chosen.clear();
                chosen.extend(members.iter().map(|&trace| {
                    let row = chunk.index_axis_move(Axis(0), trace);
                    row.to_slice().expect("samples are adjacent")
                }));
                sum_powers(&chosen, &mut self.sums, batch.path);
                let added = members.len() as u64;
                absorb(
                    state.slice_mut(s![group, .., ..]),
                    counts[group],
                    &self.sums,
                    added,
                    batch.path,
                );
                counts[group] += added;
            }
        }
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
