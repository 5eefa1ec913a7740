"""Static alignment: each trace is shifted as a whole to match one window of a reference trace."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_shifts(
    traces: NDArray[Any], reference: NDArray[Any], window: range, max_shift: int
) -> NDArray[np.int64]:
    """Return how many samples later each trace shows the window, by least squared difference.

    Both sides lose their mean first, so that a drifting level does not pull the match.
    """
    from scipy.signal import fftconvolve

    first, last = max(0, window.start - max_shift), min(traces.shape[1], window.stop + max_shift)
    pattern = reference[window.start : window.stop].astype(np.float64)
    pattern -= pattern.mean()
    searched = traces[:, first:last].astype(np.float64)
    searched -= searched.mean(axis=1, keepdims=True)

    def sliding_sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
        totals = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
        return totals[:, len(window) :] - totals[:, : -len(window)]

    energy = sliding_sums(searched**2) - sliding_sums(searched) ** 2 / len(window)
    distance = energy - 2 * fftconvolve(searched, pattern[None, ::-1], mode="valid", axes=1)
    shifts = np.arange(distance.shape[1]) + first - window.start
    # Among equal matches, as in a periodic or flat window, the smallest shift wins.
    distance += np.abs(shifts) * 1e-9 * (pattern @ pattern + 1e-30)
    return np.asarray(shifts[distance.argmin(axis=1)], np.int64)


def shifted(traces: NDArray[Any], shifts: NDArray[np.int64]) -> NDArray[Any]:
    """Undo the shifts. The first or last sample fills what is vacated."""
    positions = np.arange(traces.shape[1]) + shifts[:, None]
    return np.take_along_axis(traces, positions.clip(0, traces.shape[1] - 1), axis=1)
