"""Finds traces that are shifted against one another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels

LEAST_SAMPLES, LEAST_TRACES = 32, 8

_MOST_PARTS = 8
_LEAST_PART = 512  # samples
_ALIKE = 0.7  # the correlation of neighbouring samples above which a shift by one sample is harmless

Shifts = NDArray[np.intp]


def worst_shifts(traces: NDArray[Any]) -> Shifts:
    """Return the shifts of every other trace, in the whole or in the part that has most: a delay can come midway."""
    n_parts = min(_MOST_PARTS, traces.shape[1] // _LEAST_PART)
    parts = (traces, *(np.array_split(traces, n_parts, axis=1) if n_parts > 1 else ()))
    varying = map(_varying, parts)
    return max((_true_shifts(part) for part in varying if len(part) >= LEAST_TRACES), key=np.count_nonzero)


def _varying(traces: NDArray[Any]) -> NDArray[Any]:
    varies = (traces != traces[:, :1]).any(axis=1)
    return traces if varies.all() else traces[varies]


def _true_shifts(traces: NDArray[Any]) -> Shifts:
    """Any two spikes match too. So unless most traces are moved, and not far, the rest of a trace must match."""
    shifts = _clear_shifts(traces)
    if not len(moved := shifts[shifts != 0]):
        return shifts
    if 2 * len(moved) > len(shifts) and np.subtract(*np.quantile(moved, (0.9, 0.1))) < traces.shape[1] / 6:
        return shifts
    tamed = _varying(traces.clip(*np.quantile(traces, (0.1, 0.9), axis=1, keepdims=True)))
    return _clear_shifts(tamed) if len(tamed) >= LEAST_TRACES else np.zeros_like(shifts)


def _clear_shifts(traces: NDArray[Any]) -> Shifts:
    shifts = np.array(kernels.clear_shifts(traces))
    # An oscilloscope's trigger falls anywhere between two samples.
    if (is_slight := np.abs(shifts) == 1).any() and _is_smooth(traces):
        shifts[is_slight] = 0
    return shifts


def _is_smooth(traces: NDArray[Any]) -> bool:
    mean = traces.mean(axis=0) - traces.mean()
    return bool(mean[1:] @ mean[:-1] > _ALIKE * (mean @ mean))
