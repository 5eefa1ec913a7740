//! Joins the moments of disjoint sets of traces.

use std::array::from_fn;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use crate::{CpuPath, Error, PowerSums, TILE, require, with_rows};
use leakbench_cpu::Arithmetic;

/// Adds the `added` traces of `other` to the `count` traces of `state`. Both are (rows, samples).
pub fn merge(
    mut state: ArrayViewMut2<f64>,
    count: u64,
    other: ArrayView2<f64>,
    added: u64,
    path: CpuPath,
) -> Result<(), Error> {
    require(state.dim() == other.dim(), "the states differ in shape")?;
    require(
        state.is_standard_layout() && other.is_standard_layout(),
        "states must be in C order",
    )?;
    with_rows!(state.nrows(), ROWS => if added > 0 {
        let other: [&[f64]; ROWS] =
            from_fn(|row| other.index_axis_move(Axis(0), row).to_slice().expect("C order"));
        join(state.view_mut(), count, Addend { rows: other, count: added, central: true }, path);
    })
}

/// Adds the power sums of `added` traces to the `count` traces of `state`.
pub(crate) fn absorb<const ROWS: usize>(
    state: ArrayViewMut2<f64>,
    count: u64,
    sums: &PowerSums<ROWS>,
    added: u64,
    path: CpuPath,
) {
    let rows = sums.each_ref().map(|row| &row[..TILE]);
    join(
        state,
        count,
        Addend {
            rows,
            count: added,
            central: false,
        },
        path,
    );
}

struct Addend<'a, const ROWS: usize> {
    rows: [&'a [f64]; ROWS],
    count: u64,
    /// Whether `rows` is a state, rather than sums about a pivot.
    central: bool,
}

fn join<const ROWS: usize>(
    mut state: ArrayViewMut2<f64>,
    count: u64,
    addend: Addend<ROWS>,
    path: CpuPath,
) {
    let width = state.ncols();
    let mut rows = state
        .outer_iter_mut()
        .map(|row| row.into_slice().expect("C order"));
    let ours: [&mut [f64]; ROWS] = from_fn(|_| rows.next().expect("as many rows as the addend"));
    if count == 0 {
        ours[0].copy_from_slice(&addend.rows[0][..width]);
    }
    path.run(
        #[inline(always)]
        |arithmetic| join_rows(ours, count as f64, &addend, arithmetic),
    );
}

/// Columns that are joined at once. Fixed-size copies let the compiler vectorise without alias checks.
const LANES: usize = 8;
type Lanes = [f64; LANES];

#[inline(always)]
fn join_rows<const ROWS: usize>(
    mut ours: [&mut [f64]; ROWS],
    count: f64,
    addend: &Addend<ROWS>,
    arithmetic: Arithmetic,
) {
    let width = ours[0].len();
    let whole = width - width % LANES;
    for start in (0..whole).step_by(LANES) {
        join_lanes(&mut ours, count, addend, start, LANES, arithmetic);
    }
    join_lanes(&mut ours, count, addend, whole, width - whole, arithmetic);
}

/// Moves both sets of sums to the joint mean, where they simply add.
#[inline(always)]
fn join_lanes<const ROWS: usize>(
    state: &mut [&mut [f64]; ROWS],
    count: f64,
    addend: &Addend<ROWS>,
    start: usize,
    used: usize,
    arithmetic: Arithmetic,
) {
    let (mut ours, mut theirs) = ([[0.0; LANES]; ROWS], [[0.0; LANES]; ROWS]);
    for row in 0..ROWS {
        ours[row][..used].copy_from_slice(&state[row][start..start + used]);
        theirs[row][..used].copy_from_slice(&addend.rows[row][start..start + used]);
    }
    let added = addend.count as f64;
    let mean = ours[1];
    let mut gap: Lanes = from_fn(|lane| theirs[0][lane] - ours[0][lane] - mean[lane]);
    if addend.central {
        gap = from_fn(|lane| gap[lane] + theirs[1][lane]);
        theirs[1] = [0.0; LANES];
    }
    let weight = (count + added).recip();
    let step: Lanes = from_fn(|lane| (added * gap[lane] + theirs[1][lane]) * weight);

    (ours[0], ours[1], theirs[0]) = ([count; LANES], [0.0; LANES], [added; LANES]);
    shift(&mut ours, from_fn(|lane| -step[lane]), arithmetic);
    shift(
        &mut theirs,
        from_fn(|lane| gap[lane] - step[lane]),
        arithmetic,
    );
    for row in 1..ROWS {
        let joined: Lanes = match row {
            1 => from_fn(|lane| mean[lane] + step[lane]),
            _ => from_fn(|lane| ours[row][lane] + theirs[row][lane]),
        };
        state[row][start..start + used].copy_from_slice(&joined[..used]);
    }
}

/// Turns sums of y^k into sums of (y + by)^k, by building Pascal's triangle in place.
#[inline(always)]
fn shift<const ROWS: usize>(sums: &mut [Lanes; ROWS], by: Lanes, arithmetic: Arithmetic) {
    for settled in 1..ROWS {
        for power in (settled..ROWS).rev() {
            sums[power] = from_fn(|lane| {
                arithmetic.multiply_add(by[lane], sums[power - 1][lane], sums[power][lane])
            });
        }
    }
}
