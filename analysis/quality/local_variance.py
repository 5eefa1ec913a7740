"""The variance between neighbouring traces at each sample, which outliers and drift barely raise."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels
from leakbench.base.traces import TraceInfo

_RUN = 16  # consecutive traces that are examined at a time
_FEWEST_PAIRS, _MOST_PAIRS, _VALUES = 256, 2048, 1 << 22
_ENOUGH_PAIRS = 24  # of each class

_ROOT_OF_NORMAL = 2**0.25 * math.gamma(0.75) / math.sqrt(math.pi)  # the mean of sqrt|z|
_ROOT_OF_TIE = 0.416  # -2 zeta(-1/2): what two equal codes stand for, in roots of a step
_SPREAD = 2.0  # the deviation of the estimate's logarithm, times the root of the number of pairs
_LEAST_RATIO = 1.25


class LocalVariance:
    """Averages the square root of the distance from a trace to the next of its class, in runs all over a campaign."""

    def __init__(self, info: TraceInfo) -> None:
        self._width = info.n_samples
        wanted = min(max(_VALUES // max(1, info.n_samples), _FEWEST_PAIRS), _MOST_PAIRS)
        self._period = max(_RUN, info.n_traces * _RUN // wanted)
        self._pairs = np.zeros(2, np.int64)
        self._roots, self._ties = np.zeros((2, 2, info.n_samples), np.float32)
        # The root of the least distance, or 0 if none was seen.
        self._step = np.zeros(info.n_samples, np.float32)
        self._last: dict[int, tuple[int, NDArray[Any]]] = {}  # by class: a run, and its last trace so far

    def update(self, start: int, samples: NDArray[Any], labels: NDArray[np.uint8]) -> None:
        stop = start + len(samples)
        examined = (
            np.arange(start - start % self._period, stop, self._period)[:, None] + np.arange(_RUN)
        ).ravel()
        examined = examined[(start <= examined) & (examined < stop)] - start
        for label in (0, 1):
            if not len(own := examined[labels[examined] == label]):
                continue
            runs = (start + own) // self._period
            if (last := self._last.get(label)) and last[0] == runs[0]:
                self._add(label, np.concatenate([last[1], samples[own[:1]]]), [(0, 1)])
            pairs = np.flatnonzero(runs[1:] == runs[:-1])
            self._add(label, samples, [*zip(own[pairs].tolist(), own[pairs + 1].tolist(), strict=True)])
            self._last[label] = runs[-1], samples[own[-1:]]

    def merge(self, other: "LocalVariance") -> None:
        self._pairs += other._pairs
        self._roots += other._roots
        self._ties += other._ties
        self._step = _least_positive(self._step, other._step)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the state itself, to be saved or filled."""
        return {"pairs": self._pairs, "roots": self._roots, "ties": self._ties, "step": self._step}

    def variance(self, counts: tuple[int, int], part: slice) -> NDArray[np.float64]:
        """Return it for classes of these sizes. It is NaN if too few traces were seen, or if none ever differed."""
        step = self._step[part].astype(np.float64)
        step[step == 0] = np.median(step[step > 0]) if step.any() else math.nan
        roots, pairs = self._roots[:, part] + _ROOT_OF_TIE * step * self._ties[:, part], self._pairs
        if pairs.min() < _ENOUGH_PAIRS:  # one class stands for both
            roots, pairs = roots.sum(axis=0, keepdims=True), pairs.sum(keepdims=True)
        if pairs.min() < _ENOUGH_PAIRS:
            return np.full(len(step), math.nan)
        by_class = (roots / pairs[:, None] / _ROOT_OF_NORMAL) ** 4 / 2
        return np.asarray(np.average(by_class, axis=0, weights=counts if len(pairs) == 2 else None))

    def tolerance(self) -> float:
        """Return the ratio of a variance to this one that sound traces reach at some sample once in a hundred."""
        quantile = -NormalDist().inv_cdf(0.01 / max(1, self._width))
        return max(_LEAST_RATIO, math.exp(quantile * _SPREAD / math.sqrt(max(1, self._pairs.sum()))))

    def _add(self, label: int, samples: NDArray[Any], pairs: list[tuple[int, int]]) -> None:
        kernels.add_roots(samples, pairs, self._roots[label], self._ties[label], self._step)
        self._pairs[label] += len(pairs)


def _least_positive(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.where((first == 0) | ((second > 0) & (second < first)), second, first)
