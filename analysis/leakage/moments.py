"""Streaming central moments of groups of traces, on the engine's kernels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels
from leakbench.base.errors import LeakbenchError

Floats = NDArray[np.float64]

_KERNEL_TYPES = {
    np.dtype(name) for name in ("int8", "uint8", "int16", "uint16", "int32", "float32", "float64")
}
_CONVERTED_SAMPLES = 1 << 22


@dataclass(frozen=True)
class Moments:
    """One set of traces, in the layout of `leakbench._engine.moments.accumulate`."""

    count: int
    state: Floats

    @property
    def mean(self) -> Floats:
        mean: Floats = self.state[0] + self.state[1]
        return mean

    def central(self, power: int) -> Floats:
        """Return the mean of (x - mean) ** power, for a power of 2 or more."""
        moment: Floats = self.state[power] / max(self.count, 1)
        return moment

    def mean_minus(self, other: "Moments") -> Floats:
        """Return the difference of means, without the rounding that a large offset would bring."""
        difference: Floats = (self.state[0] - other.state[0]) + (self.state[1] - other.state[1])
        return difference

    def at(self, samples: NDArray[np.intp]) -> "Moments":
        return Moments(self.count, self.state[:, samples])


class GroupMoments:
    """Moments up to twice `order`, for each group and sample. `path` forces an instruction set."""

    def __init__(self, n_groups: int, n_samples: int, order: int = 1, path: str | None = None) -> None:
        self.state = np.zeros((n_groups, 2 * order + 1, n_samples))
        self.counts = np.zeros(n_groups, np.uint64)
        self._path = path

    @staticmethod
    def size(n_groups: int, n_samples: int, order: int = 1) -> int:
        """Return the bytes that the state takes."""
        return 8 * n_groups * (2 * order + 1) * n_samples

    def update(self, samples: NDArray[Any], groups: NDArray[Any]) -> None:
        for part, part_groups in kernel_inputs(samples, groups):
            kernels.accumulate(self.state, self.counts, part, part_groups, self._path)

    def merge(self, other: "GroupMoments") -> None:
        for group, added in enumerate(other.counts):
            kernels.merge(
                self.state[group], int(self.counts[group]), other.state[group], int(added), self._path
            )
        self.counts += other.counts

    def group(self, group: int, part: slice = slice(None)) -> Moments:
        """Return a view that later updates change."""
        return Moments(int(self.counts[group]), self.state[group, :, part])

    def pooled(self, groups: Iterable[int], part: slice = slice(None)) -> Moments:
        """Return the moments of several groups taken together."""
        first, *others = groups
        state, count = self.state[first, :, part].copy(), int(self.counts[first])
        for group in others:
            added = np.ascontiguousarray(self.state[group, :, part])
            kernels.merge(state, count, added, int(self.counts[group]), self._path)
            count += int(self.counts[group])
        return Moments(count, state)


def require_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise LeakbenchError(f"The samples have type {dtype}. Give integers or floating-point numbers.")


def kernel_inputs(
    samples: NDArray[Any], groups: NDArray[Any]
) -> Iterator[tuple[NDArray[Any], NDArray[np.uint16]]]:
    """Yield the traces in a type that the kernels read. Any conversion is done a few traces at a time."""
    groups = np.ascontiguousarray(groups, np.uint16)
    step = max(1, len(samples) if is_readable(samples) else _CONVERTED_SAMPLES // max(1, samples.shape[1]))
    for first in range(0, len(samples), step):
        yield readable(samples[first : first + step]), groups[first : first + step]


def readable(samples: NDArray[Any]) -> NDArray[Any]:
    """Return the traces themselves if the kernels can read them, and else a copy."""
    return np.asarray(samples) if is_readable(samples) else np.array(samples, _kernel_type(samples))


def _kernel_type(samples: NDArray[Any]) -> np.dtype[Any]:
    require_real(samples.dtype)
    if (dtype := samples.dtype.newbyteorder("=")) in _KERNEL_TYPES:
        return dtype
    return np.dtype(np.uint8 if dtype.kind == "b" else np.float32 if dtype.itemsize == 2 else np.float64)


def is_readable(samples: NDArray[Any]) -> bool:
    is_aligned = samples.flags.aligned and not any(stride % samples.itemsize for stride in samples.strides)
    return is_aligned and _kernel_type(samples) == samples.dtype
