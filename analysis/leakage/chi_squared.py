"""Pearson's chi-squared test per sample, which sees any change in the shape of a distribution.

A sample's bins have the smallest power-of-two width at which its values span at most 64 of them. Bins only
ever join as the range grows, so the histogram does not depend on how traces were batched or sharded.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels
from leakbench.analysis.leakage.moments import Floats, kernel_inputs
from leakbench.analysis.leakage.thresholds import Level
from leakbench.analysis.result import BULK

BINS = 64
MIN_EXPECTED = 10
# Bin numbers must be exact in a double, which bounds how fine bins can be beside the values.
_FINEST_BITS = 46


@dataclass(frozen=True)
class ChiSquaredTest:
    """The outcome of the chi-squared tests. Strengths are -log10 p."""

    max_strength: float
    peak_sample: int
    threshold: float
    n_crossings: int
    n_doubtful: int
    binning: str
    statistic: Floats = field(metadata=BULK, repr=False)
    degrees_of_freedom: NDArray[np.int64] = field(metadata=BULK, repr=False)
    strength: Floats = field(metadata=BULK, repr=False)


class Histograms:
    """A histogram for each class and each of `samples`."""

    def __init__(self, samples: NDArray[np.intp]) -> None:
        self.samples = samples
        self.bins = np.zeros((len(samples), 2, BINS), np.uint64)
        self.extremes = np.tile([[np.inf], [-np.inf]], len(samples))

    @staticmethod
    def size(width: int) -> int:
        """Return the bytes needed, counting the copy that judging makes."""
        return 2 * 8 * 2 * BINS * width

    def update(self, samples: NDArray[Any], labels: NDArray[Any]) -> None:
        chosen = samples if samples.shape[1] == len(self.samples) else samples[:, self.samples]
        for part, part_labels in kernel_inputs(chosen, labels):
            # Values that are not finite make the whole test invalid, so their bins do not matter.
            seen = np.nan_to_num(np.array([part.min(axis=0), part.max(axis=0)], float), posinf=0, neginf=0)
            self._cover(seen)
            exponents, firsts = _grid(self.extremes)
            kernels.count_bins(self.bins, np.ldexp(1.0, -exponents), firsts, part, part_labels)

    def merge(self, other: "Histograms") -> None:
        if np.isfinite(other.extremes).all():
            self._cover(other.extremes)
            self.bins += _regridded(other.bins, other.extremes, self.extremes)

    def test(self, level: Level, n_samples: int) -> ChiSquaredTest:
        """Judge every sample. The curves have `n_samples` entries, which are 0 where untested."""
        pearson, likelihood_ratio, freedom = _statistics(_joined(self.bins))
        threshold = -math.log10(level.per_test)
        strength = _minus_log10_p(pearson, freedom)
        # In a small class, Pearson's far tail is too heavy. The likelihood ratio's is not.
        second_opinion = _minus_log10_p(likelihood_ratio, freedom)
        doubtful = (strength > threshold) & (second_opinion < 0.97 * threshold)
        strength[doubtful] = second_opinion[doubtful]
        curves = np.zeros((3, n_samples))
        curves[:, self.samples] = pearson, freedom, strength
        return ChiSquaredTest(
            max_strength=float(strength.max()),
            peak_sample=int(self.samples[strength.argmax()]),
            threshold=threshold,
            n_crossings=int((strength > threshold).sum()),
            n_doubtful=int(doubtful.sum()),
            binning=f"up to {BINS} equal bins per sample, joined until each class expects {MIN_EXPECTED} traces",
            statistic=curves[0],
            degrees_of_freedom=curves[1].astype(np.int64),
            strength=curves[2],
        )

    def _cover(self, seen: Floats) -> None:
        before = self.extremes
        self.extremes = np.array([np.minimum(before[0], seen[0]), np.maximum(before[1], seen[1])])
        if np.isfinite(before).all():
            moved = np.flatnonzero(np.not_equal(_grid(before), _grid(self.extremes)).any(axis=0))
            self.bins[moved] = _regridded(self.bins[moved], before[:, moved], self.extremes[:, moved])


def _grid(extremes: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Return log2 of each sample's bin width, and the number of its first bin counted from zero."""
    low, high = extremes
    finest = np.frexp(np.maximum(np.abs(extremes).max(axis=0), 1e-250))[1] - _FINEST_BITS
    half_range = high / 2 - low / 2
    exponents = np.maximum(finest, np.where(half_range > 0, np.frexp(half_range / BINS)[1], finest))
    while (wide := np.floor(np.ldexp(high, -exponents)) - np.floor(np.ldexp(low, -exponents)) >= BINS).any():
        exponents += wide
    return exponents, np.floor(np.ldexp(low, -exponents))


def _regridded(bins: NDArray[np.uint64], before: Floats, after: Floats) -> NDArray[np.uint64]:
    (old_exponents, old_firsts), (exponents, firsts) = _grid(before), _grid(after)
    coarser = np.minimum(exponents - old_exponents, 63)
    old_firsts, samples = old_firsts.astype(np.int64), np.arange(len(bins))
    moved = np.zeros_like(bins)
    for old in range(BINS):
        new = ((old_firsts + old) >> coarser) - firsts.astype(np.int64)
        moved[samples, :, np.minimum(new, BINS - 1)] += bins[:, :, old]
    return moved


def _joined(bins: NDArray[np.uint64]) -> Floats:
    """Move sparse bins into their right neighbours, and a sparse remainder into the last full bin."""
    counts = bins[0].sum(axis=1)
    enough = MIN_EXPECTED * float(counts.sum()) / max(float(counts.min()), 1.0)
    joined, pending = np.zeros(bins.shape), np.zeros(bins.shape[:2])
    last_full = np.zeros(len(bins), np.intp)
    for index in range(BINS):
        pending += bins[:, :, index]
        full = pending.sum(axis=1) >= enough
        joined[full, :, index], last_full[full] = pending[full], index
        pending[full] = 0
    joined[np.arange(len(bins)), :, last_full] += pending
    return joined


def _statistics(table: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Pearson's statistic, the likelihood ratio statistic and their degrees of freedom."""
    from scipy.special import xlogy

    shares = table[0].sum(axis=1) / table[0].sum()
    pearson, likelihood_ratio, used = np.zeros((3, len(table)))
    for index in range(BINS):
        observed = table[:, :, index]
        total = observed.sum(axis=1, keepdims=True)
        expected = np.maximum(total * shares, 1e-300)
        pearson += ((observed - expected) ** 2 / expected).sum(axis=1)
        likelihood_ratio += 2 * xlogy(observed, observed / expected).sum(axis=1)
        used += total[:, 0] > 0
    return pearson, np.maximum(likelihood_ratio, 0), used - 1


def _minus_log10_p(statistic: Floats, freedom: Floats) -> Floats:
    from scipy.special import gammaincc, gammaln

    a, x = np.maximum(freedom, 1) / 2, statistic / 2
    with np.errstate(all="ignore"):
        log_p = np.log(gammaincc(a, x))
        # Past the smallest double, the first terms of the asymptotic series are accurate.
        far = (a - 1) * np.log(x) - x - gammaln(a) + np.log1p((a - 1) / x * (1 + (a - 2) / x))
    return np.where(freedom < 1, 0.0, np.abs(np.where(log_p > -690, log_p, far)) / math.log(10))
