"""Welch's t between two classes, and the checks that a crossing must survive."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.leakage.moments import Floats, Moments
from leakbench.analysis.leakage.thresholds import Level

Indices = NDArray[np.intp]

# A variance formed as E[y^2] - E[y]^2 is rounding error below this share of E[y^2].
_ROUNDING = 1e-12
# Chance imbalance of the classes moves the pooled statistic by about this much, which must not hide a leak.
_POOLED_SLACK = 0.97


@dataclass(frozen=True)
class Contrast:
    """Some quantity compared between two classes, at many points."""

    counts: tuple[int, int]
    difference: Floats
    variances: tuple[Floats, Floats]
    # For chosen points, variances that allow for the mean and deviation having been estimated.
    full_variances: Callable[[Indices], tuple[Floats, Floats]] | None = None

    def t(self) -> Floats:
        """Return Welch's t: 0 where both classes are constant and equal, infinite where they differ."""
        return _welch(self.difference, self.variances, self.counts)

    def pooled_variance(self) -> Floats:
        return (self.counts[0] * self.variances[0] + self.counts[1] * self.variances[1]) / max(
            sum(self.counts), 1
        )

    def pooled_score(self, points: Indices) -> Floats:
        """Return the difference over its deviation under random relabelling, which is at most sqrt(n - 1)."""
        (n0, n1), (v0, v1) = self.counts, self.variances
        between = n0 * n1 / (n0 + n1) * self.difference[points] ** 2
        return np.sqrt((n0 + n1 - 1) / (1 + (n0 * v0[points] + n1 * v1[points]) / between))


@dataclass(frozen=True)
class Evidence:
    """A judged contrast. `strength` is |t|, or less where a crossing did not hold; 0 where untested."""

    t: Floats
    strength: Floats
    doubtful: int = 0  # crossings that so few traces could give by chance
    dismissed: int = 0  # crossings that only the formula's too small variance gave


def contrast(first: Moments, second: Moments, order: int) -> Contrast:
    """Compare the means (order 1), variances (order 2) or standardised moments (from order 3)."""
    counts = first.count, second.count
    with np.errstate(all="ignore"):
        if order == 1:
            return Contrast(counts, first.mean_minus(second), (first.central(2), second.central(2)))
        moment = Moments.central if order == 2 else _standardised
        m0, m1 = moment(first, order), moment(second, order)
        variances = variance_from(moment(first, 2 * order), m0), variance_from(moment(second, 2 * order), m1)
        if order == 2:
            return Contrast(counts, m0 - m1, variances)
        # A constant class has no shape to compare. Order 2 sees it.
        difference = np.where((first.state[2] == 0) | (second.state[2] == 0), 0.0, m0 - m1)
    return Contrast(
        counts,
        difference,
        variances,
        lambda points: (_full_variance(first.at(points), order), _full_variance(second.at(points), order)),
    )


def variance_from(mean_square: Floats, mean: Floats) -> Floats:
    """Return E[y^2] - E[y]^2, kept above its own rounding error."""
    return np.maximum(mean_square - mean * mean, _ROUNDING * mean_square)


def judge(compared: Contrast, level: Level, tested: NDArray[np.bool_] | None = None) -> Evidence:
    """Compute t, and check each crossing in the two cases where the formula raises false alarms.

    Few or discrete values can leave a class with almost no variance by chance; the pooled score is immune
    to that. From order 3, the formula's variance is up to four times too small for two-valued samples.
    """
    t = compared.t()
    strength = np.abs(t) if tested is None else np.where(tested, np.abs(t), 0.0)
    threshold = level.threshold(compared.counts)
    if math.isinf(threshold):
        return Evidence(t, np.zeros_like(strength))
    points = np.flatnonzero(strength > threshold)
    if not len(points):
        return Evidence(t, strength)
    dismissed = 0
    with np.errstate(all="ignore"):
        if compared.full_variances:
            corrected = np.abs(
                _welch(compared.difference[points], compared.full_variances(points), compared.counts)
            )
            fails = corrected <= threshold
            strength[points[fails]] = corrected[fails]
            points, dismissed = points[~fails], int(fails.sum())
        score = compared.pooled_score(points)
    fails = score < _POOLED_SLACK * level.normal_threshold
    strength[points[fails]] = score[fails]
    return Evidence(t, strength, int(fails.sum()), dismissed)


def _welch(difference: Floats, variances: tuple[Floats, Floats], counts: tuple[int, int]) -> Floats:
    if min(counts) == 0:
        return np.full_like(difference, np.nan)
    with np.errstate(all="ignore"):
        t: Floats = difference / np.sqrt(variances[0] / counts[0] + variances[1] / counts[1])
    t[difference == 0] = 0.0
    return t


def _standardised(moments: Moments, power: int) -> Floats:
    variance = moments.central(2)
    scale = variance ** (power // 2) * (np.sqrt(variance) if power % 2 else 1.0)
    return np.where(variance == 0, 0.0, moments.central(power) / scale)


def _full_variance(moments: Moments, d: int) -> Floats:
    """The variance of z^d - a z - b z^2, the influence of one trace on the d-th standardised moment."""
    m = {power: _standardised(moments, power) for power in range(2, 2 * d + 1)}
    a, b = d * m[d - 1], d / 2 * m[d]
    mean_square = m[2 * d] + a * a + b * b * m[4] - 2 * a * m[d + 1] - 2 * b * m[d + 2] + 2 * a * b * m[3]
    return variance_from(mean_square, m[d] - b)
