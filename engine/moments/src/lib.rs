//! Streaming central moments and histograms for leakage tests.
//!
//! The state of one group of traces is a matrix with a column per sample. Row 0 is an origin (a value
//! that the sample once took), row 1 is the mean's distance from that origin, and row k >= 2 is the sum of
//! (x - mean)^k. The origin keeps a large offset from costing precision, and constant samples exact.
//! The caller owns the state, so saving it is saving an array.

mod accumulate;
mod centred;
#[cfg(target_arch = "x86_64")]
mod columns;
#[cfg(target_arch = "x86_64")]
mod exact;
mod histogram;
mod merge;
mod sample;
mod shifts;
mod transpose;
#[cfg(target_arch = "x86_64")]
mod vector;
mod watch;
#[cfg(all(test, target_arch = "x86_64"))]
mod wide_tests;

use leakbench_cpu::{CpuPath, threads};

pub use accumulate::accumulate;
pub use histogram::count_bins;
pub use merge::merge;
pub use sample::Sample;
pub use shifts::clear_shifts;
pub use watch::{PROBES, Probed, add_roots, extremes, probe};

/// Columns that are summed together: long enough runs for memory, while their sums stay in cache.
const TILE: usize = 2560;
/// Traces that a kernel adds up in registers before it touches those sums.
const STRIP: usize = 8;
/// Groups that one pass over Fortran-order traces can keep apart: two classes in two sets.
const GROUPS: usize = 4;

/// Row k holds the sums of (x - pivot)^k, except that row 0 holds the pivot.
type PowerSums<const ROWS: usize> = [[f64; TILE]; ROWS];

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum Error {
    #[error("the state has {0} rows per group; orders 1 to 4 need 3, 5, 7 or 9")]
    Order(usize),
    #[error("the arrays do not fit together: {0}")]
    Shape(&'static str),
    #[error("a trace is in group {group}, but there are only {groups} groups")]
    Group { group: u16, groups: usize },
}

/// How many threads are worth starting for so many samples.
fn threads_for(samples: usize) -> usize {
    // Fewer than this are summed faster than a thread starts.
    const SAMPLES_PER_THREAD: usize = 1 << 20;
    (samples / SAMPLES_PER_THREAD).clamp(1, threads::cores())
}

fn require(condition: bool, expectation: &'static str) -> Result<(), Error> {
    condition.then_some(()).ok_or(Error::Shape(expectation))
}

fn check_groups(groups: &[u16], n_traces: usize, n_groups: usize) -> Result<(), Error> {
    require(groups.len() == n_traces, "each trace needs a group")?;
    match groups.iter().find(|&&group| usize::from(group) >= n_groups) {
        Some(&group) => Err(Error::Group {
            group,
            groups: n_groups,
        }),
        None => Ok(()),
    }
}

/// Calls a function that is generic over the number of state rows.
macro_rules! with_rows {
    ($rows:expr, $constant:ident => $call:expr) => {
        with_rows!($rows, $constant => $call; 3, 5, 7, 9)
    };
    ($rows:expr, $constant:ident => $call:expr; $($count:literal),+) => {
        match $rows {
            $($count => {
                const $constant: usize = $count;
                $call;
                Ok(())
            })+
            other => Err($crate::Error::Order(other)),
        }
    };
}
use with_rows;
