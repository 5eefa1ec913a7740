"""Bivariate second-order TVLA over all pairs of tested samples.

With a = x - origin, every sum that a pair needs is an entry of the Gram matrix of the columns a and a^2.
Its upper triangle is kept in tiles, so that one pass suffices and nothing else grows with the pairs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.leakage.moments import Floats
from leakbench.analysis.leakage.noise import NoiseResponse
from leakbench.analysis.leakage.thresholds import Level
from leakbench.analysis.leakage.welch import Contrast, Indices, judge, variance_from
from leakbench.analysis.result import BULK, INTERNAL

TILE = 256
_TRACES_AT_ONCE = 512
_HEAT_MAP_CELLS = 400
_LISTED = 10


@dataclass(frozen=True)
class LeakingPair:
    first: int
    second: int
    t: float


@dataclass(frozen=True)
class PairSearch:
    """The outcome of a pair search. `heat_map` holds the largest |t| between samples `edges[i]` to `edges[i + 1]`."""

    n_pairs: int
    memory_bytes: int
    max_abs_t: float
    peak: tuple[int, int]
    n_crossings: int
    n_doubtful: int
    strongest: tuple[LeakingPair, ...]
    heat_map: NDArray[np.float32] = field(metadata=BULK, repr=False)
    edges: Indices = field(metadata=BULK, repr=False)
    noise_responses: tuple[NoiseResponse, ...] = field(metadata=INTERNAL, repr=False)


class PairMoments:
    """The sums behind every pair of `samples`, for both classes."""

    def __init__(self, samples: Indices) -> None:
        self.samples = samples
        self._spans = [
            slice(start, min(start + TILE, len(samples))) for start in range(0, len(samples), TILE)
        ]
        self.counts = np.zeros(2, np.uint64)
        self.origins = np.zeros((2, len(samples)))
        self.sums = np.zeros((2, 2, len(samples)))  # class, then power 1 or 2
        self.gram = np.zeros((2, _gram_entries(len(samples))))

    @staticmethod
    def size(width: int) -> int:
        """Return the bytes that a search over `width` samples takes, working space included."""
        tile = min(width, TILE)
        return 8 * (2 * _gram_entries(width) + 3 * _TRACES_AT_ONCE * width + 32 * tile * tile)

    def update(self, samples: NDArray[Any], labels: NDArray[Any]) -> None:
        span = samples[:, self.samples[0] : self.samples[-1] + 1]
        for label in (0, 1):
            members = np.flatnonzero(labels == label)
            for part in np.array_split(members, -(-len(members) // _TRACES_AT_ONCE)) if len(members) else ():
                if span.shape[1] == len(self.samples):
                    self._add(label, span[part])
                else:
                    self._add(label, samples[np.ix_(part, self.samples)])

    def merge(self, other: "PairMoments") -> None:
        for label in (0, 1):
            added = int(other.counts[label])
            if not self.counts[label]:
                self.origins[label] = other.origins[label]
            by = other.origins[label] - self.origins[label]
            for (rows, columns, ours), (_, _, theirs) in zip(
                self._tiles(label), other._tiles(label), strict=True
            ):
                ours += other._shifted(label, rows, columns, theirs, by)
            linear, square = other.sums[label]
            self.sums[label] += [linear + added * by, square + (2 * linear + added * by) * by]
            self.counts[label] += np.uint64(added)

    def contrasts(self) -> Iterator[tuple[slice, slice, Contrast]]:
        """Yield each tile's positions in `samples`, and its centred products compared, row by row."""
        counts = int(self.counts[0]), int(self.counts[1])
        shifts = [-self.sums[label, 0] / counts[label] for label in (0, 1)]
        for (rows, columns, first), (_, _, second) in zip(self._tiles(0), self._tiles(1), strict=True):
            means, variances = [], []
            for label, tile in enumerate((first, second)):
                centred = self._shifted(label, rows, columns, tile, shifts[label])
                means.append(centred[0, :, 0].ravel() / counts[label])
                variances.append(
                    variance_from(np.abs(centred[1, :, 1]).ravel() / counts[label], means[label])
                )
            yield rows, columns, Contrast(counts, means[0] - means[1], (variances[0], variances[1]))

    def search(self, level: Level, sample_variance: Floats) -> PairSearch:
        """Judge every pair. `sample_variance` is indexed by sample number."""
        width = len(self.samples)
        cell = min(TILE, 1 << max(0, math.ceil(math.log2(width / _HEAT_MAP_CELLS))))
        heat_map = np.full((-(-width // cell),) * 2, np.nan, np.float32)
        peak, peak_strength, n_crossings, n_doubtful = (int(self.samples[0]), int(self.samples[1])), 0.0, 0, 0
        leaking, responses = [], []
        for rows, columns, compared in self.contrasts():
            first, second = (
                grid.ravel() for grid in np.meshgrid(self.samples[rows], self.samples[columns], indexing="ij")
            )
            evidence = judge(compared, level, first < second)
            strength = np.nan_to_num(evidence.strength, posinf=np.inf)
            _paint(heat_map, rows, columns, strength, cell)
            best = int(strength.argmax())
            if strength[best] > peak_strength:
                peak, peak_strength = (int(first[best]), int(second[best])), float(strength[best])
            crossings = np.flatnonzero(strength > level.threshold(compared.counts))
            n_crossings, n_doubtful = n_crossings + len(crossings), n_doubtful + evidence.doubtful
            if len(crossings):
                strongest = crossings[np.argsort(-strength[crossings], kind="stable")[:_LISTED]]
                leaking += [
                    LeakingPair(int(first[i]), int(second[i]), float(evidence.t[i])) for i in strongest
                ]
                # Under much noise the largest difference wins, whatever its variance is now.
                kept = np.append(strongest, crossings[np.abs(compared.difference[crossings]).argmax()])
                spread = sample_variance[first[kept]] + sample_variance[second[kept]]
                responses.append(
                    NoiseResponse(compared.difference[kept], compared.pooled_variance()[kept], spread, 1)
                )
        heat_map[np.tril_indices(len(heat_map), -1)] = np.nan
        return PairSearch(
            n_pairs=count_pairs(width),
            memory_bytes=self.size(width),
            max_abs_t=peak_strength,
            peak=peak,
            n_crossings=n_crossings,
            n_doubtful=n_doubtful,
            strongest=tuple(sorted(leaking, key=lambda pair: -abs(pair.t))[:_LISTED]),
            heat_map=heat_map,
            edges=np.append(self.samples[::cell], self.samples[-1] + 1),
            noise_responses=tuple(responses),
        )

    def _add(self, label: int, values: NDArray[Any]) -> None:
        if not self.counts[label]:
            self.origins[label] = values[0]
        features = {}
        with np.errstate(all="ignore"):
            for span in self._spans:
                powers = np.empty((len(values), 2, span.stop - span.start))
                np.subtract(values[:, span], self.origins[label, span], out=powers[:, 0])
                np.square(powers[:, 0], out=powers[:, 1])
                self.sums[label, :, span] += powers.sum(axis=0)
                features[span.start] = powers.reshape(len(values), -1)
            for rows, columns, tile in self._tiles(label):
                tile += (features[rows.start].T @ features[columns.start]).reshape(tile.shape)
        self.counts[label] += np.uint64(len(values))

    def _tiles(self, label: int) -> Iterator[tuple[slice, slice, Floats]]:
        """Yield views whose entry [p, i, q, j] is the sum of a_i^(p + 1) a_j^(q + 1)."""
        offset = 0
        for rows, columns in combinations_with_replacement(self._spans, 2):
            shape = 2, rows.stop - rows.start, 2, columns.stop - columns.start
            yield rows, columns, self.gram[label, offset : offset + math.prod(shape)].reshape(shape)
            offset += math.prod(shape)

    def _shifted(self, label: int, rows: slice, columns: slice, tile: Floats, by: Floats) -> Floats:
        """Return a tile as it would be had `by` been added to every a."""
        shifted, count = tile.copy(), float(self.counts[label])
        row_sums = self.sums[label, :, rows].copy()
        _shift(self.sums[label, :, columns][None], shifted[0], shifted[1], by[rows, None, None])
        _shift(count, row_sums[0], row_sums[1], by[rows])
        _shift(row_sums[:, :, None], shifted[:, :, 0], shifted[:, :, 1], by[columns])
        return shifted


def count_pairs(width: int) -> int:
    return width * (width - 1) // 2


def widest_search(memory: int) -> int:
    """Return the most samples whose pairs fit in `memory` bytes."""
    width = math.isqrt(max(memory, 0) // 32)
    while width and PairMoments.size(width) > memory:
        width -= 1
    return width


def _gram_entries(width: int) -> int:
    whole_tiles, rest = divmod(width, TILE)
    return 2 * (width * width + whole_tiles * TILE * TILE + rest * rest)


def _shift(zeroth: Floats | float, first: Floats, second: Floats, by: Floats) -> None:
    """Turn sums weighted by a and a^2 into sums weighted by a + by and its square, in place."""
    second += by * first
    first += by * zeroth
    second += by * first


def _paint(heat_map: NDArray[np.float32], rows: slice, columns: slice, strength: Floats, cell: int) -> None:
    pooled = strength.reshape(rows.stop - rows.start, -1)
    for axis in (0, 1):
        pooled = np.maximum.reduceat(pooled, np.arange(0, pooled.shape[axis], cell), axis=axis)
    top, left = rows.start // cell, columns.start // cell
    heat_map[top : top + pooled.shape[0], left : left + pooled.shape[1]] = np.minimum(pooled, 1e30)
