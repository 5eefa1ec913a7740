//! A histogram per sample and class, for the chi-squared test.

use ndarray::{ArrayView2, ArrayViewMut3, Axis};

use crate::threads::share;
use crate::threads_for;
use crate::{CpuPath, Error, Sample, require};

/// The histograms of so many samples stay in the first-level cache.
const TILE: usize = 32;

/// Counts each value in `bins` (samples, groups, bins), at floor(value * scale) - first of its sample.
///
/// Values outside the bins are counted in the nearest one, and NaN in the first.
pub fn count_bins<T: Sample>(
    mut bins: ArrayViewMut3<u64>,
    scales: &[f64],
    firsts: &[f64],
    traces: ArrayView2<T>,
    groups: &[u16],
    path: CpuPath,
) -> Result<(), Error> {
    let (n_samples, n_groups, n_bins) = bins.dim();
    require(
        bins.is_standard_layout() && n_bins > 0,
        "the bins must be in C order",
    )?;
    require(
        [scales.len(), firsts.len(), traces.ncols()] == [n_samples; 3],
        "each sample needs its bins",
    )?;
    crate::check_groups(groups, traces.nrows(), n_groups)?;

    let tiles = bins
        .axis_chunks_iter_mut(Axis(0), TILE)
        .zip(traces.axis_chunks_iter(Axis(1), TILE))
        .zip(scales.chunks(TILE).zip(firsts.chunks(TILE)));
    share(threads_for(8 * traces.len()), tiles, |tiles| {
        for ((bins, traces), (scales, firsts)) in tiles {
            let bins = bins.into_slice().expect("C order");
            path.run(
                #[inline(always)]
                |_| {
                    for (trace, &group) in traces.outer_iter().zip(groups) {
                        for (sample, (&scale, &first)) in scales.iter().zip(firsts).enumerate() {
                            let bin = ((trace[sample].into() * scale).floor() - first) as u16;
                            let histogram = sample * n_groups + usize::from(group);
                            bins[histogram * n_bins + usize::from(bin).min(n_bins - 1)] += 1;
                        }
                    }
                },
            );
        }
    });
    Ok(())
}
