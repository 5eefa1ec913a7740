"""A few samples that stand for each trace. They lie in runs, since each run costs a cache miss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels

_RUNS = 8
_FACTORS = np.random.default_rng(0).integers(0, 1 << 64, kernels.PROBES, np.uint64) | np.uint64(1)


@dataclass(frozen=True)
class Probed:
    """A value for each trace. `steps` and `differing` compare it with the one before, so the very first has none."""

    levels: NDArray[np.float64]
    hashes: NDArray[np.uint64]
    steps: NDArray[np.float64]  # squared distances
    differing: NDArray[np.uint8]
    is_flat: NDArray[np.bool_]


class Probes:
    def __init__(self, n_samples: int) -> None:
        length = kernels.PROBES // _RUNS
        starts = (part * (n_samples - length) // (_RUNS - 1) for part in range(_RUNS))
        self._count = min(n_samples, kernels.PROBES)
        self._runs = [(0, n_samples)] if self._count == n_samples else [(one, one + length) for one in starts]
        self._last, self._has_started = np.zeros(kernels.PROBES), False

    def read(self, samples: NDArray[Any]) -> Probed:
        totals, hashes, steps, differing, is_flat = kernels.probe(samples, self._runs, _FACTORS, self._last)
        first, self._has_started = not self._has_started, True
        return Probed(totals / self._count, hashes, steps[first:], differing[first:], is_flat)
