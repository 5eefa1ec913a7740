"""Kernels of the leakage tests. Traces are aligned, native int8, uint8, int16, uint16, int32 or floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

def accumulate(
    state: NDArray[np.float64],
    counts: NDArray[np.uint64],
    traces: NDArray[Any],
    groups: NDArray[np.uint16],
    path: str | None = None,
) -> None:
    """Add each trace to its group in `state` (groups, 2 * order + 1, samples) and `counts`.

    Row 0 is an origin, row 1 the mean's distance from it, and row k the sum of (x - mean) ** k.
    """

def merge(
    state: NDArray[np.float64], count: int, other: NDArray[np.float64], added: int, path: str | None = None
) -> None:
    """Add the `added` traces of one group's state to the `count` traces of another."""

def count_bins(
    bins: NDArray[np.uint64],
    scales: NDArray[np.float64],
    firsts: NDArray[np.float64],
    traces: NDArray[Any],
    groups: NDArray[np.uint16],
    path: str | None = None,
) -> None:
    """Count each value in `bins` (samples, groups, bins), at floor(value * scale) - first of its sample."""

PROBES: int

def probe(
    traces: NDArray[Any], runs: list[tuple[int, int]], factors: NDArray[np.uint64], last: NDArray[np.float64]
) -> list[NDArray[Any]]:
    """Return the fields of `quality.probes.Probed`. `last` carries one trace's probes from call to call."""

def extremes(traces: NDArray[Any]) -> tuple[float, float, int]:
    """Return the least and the greatest sample, and all bits that any integer sample has."""

def add_roots(
    traces: NDArray[Any],
    pairs: list[tuple[int, int]],
    roots: NDArray[np.float32],
    ties: NDArray[np.float32],
    least: NDArray[np.float32],
) -> None:
    """At each sample, add up the roots of the pairs' distances, count the zeros, and keep the least of the rest."""

def clear_shifts(traces: NDArray[Any]) -> list[int]:
    """Return every other trace's shift against the commonest position, or 0 where chance could explain it."""
