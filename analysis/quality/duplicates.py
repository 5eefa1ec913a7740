"""Finds traces that repeat another."""

import math
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels
from leakbench.analysis.quality.probes import Probed

_MAX_HASHES = 1 << 23
_SIGMAS = 6.0

_DIFFERING_PROBES = 96
_SHORT = 32  # samples; such traces of coarse codes repeat by chance
_ODD = np.uint64(0x9E3779B97F4A7C15)


Hashes = NDArray[np.uint64]


class Duplicates:
    def __init__(self, n_samples: int) -> None:
        self._is_short = n_samples < _SHORT
        self._hashes: list[Hashes] = []
        self._labels: list[NDArray[np.uint8]] = []
        self._count = 0

    def update(self, samples: NDArray[Any], probed: Probed, labels: NDArray[np.uint8]) -> None:
        if self._count >= _MAX_HASHES:
            return
        hashes = probed.hashes
        if samples.shape[1] > kernels.PROBES and not _tell_traces_apart(probed):
            rows = np.ascontiguousarray(samples).view(np.uint8)
            hashes ^= np.fromiter(map(google_crc32c.value, rows), np.uint64, len(rows))
        self._hashes.append(hashes)
        self._labels.append(np.array(labels))
        self._count += len(hashes)

    def merge(self, later: "Duplicates") -> None:
        if self._count < _MAX_HASHES:
            self._hashes += later._hashes
            self._labels += later._labels
            self._count += later._count

    def examine(self) -> tuple[tuple[bool, str] | None, float]:
        """Return the check's outcome, and the share of the traces that are evidence of their own."""
        if not self._count:
            return None, 1.0
        hashes, labels = np.concatenate(self._hashes), np.concatenate(self._labels)
        self._hashes, self._labels, note = [hashes], [labels], ""  # so that the parts take no memory
        is_fixed = labels == 0
        is_alike = hashes == hashes[is_fixed.argmax()]
        if np.count_nonzero(is_fixed) > 1 and is_alike[is_fixed].all() and not is_alike.all():
            hashes, labels = hashes[~is_fixed], labels[~is_fixed]
            note = " Those of class 0 are all alike, as in a simulation without noise."
        if not (repeats := _repeats(hashes)):
            return (True, f"No duplicates were found among {self._count:,} traces.{note}"), 1.0
        found = f"{repeats:,} of {self._count:,} traces are duplicates of another"
        if _repeat_by_chance(hashes, labels):
            if self._is_short:
                return (True, f"{found}, in random order, as short traces are by chance."), 1.0
            return (False, f"{found}, in random order. Only a simulation without noise should have any."), 1.0
        text = (
            f"{found}, as when a scope misses its trigger and returns the last capture. They add no evidence: "
            "remove them."
        )
        return (False, text), 1 - repeats / self._count


def _tell_traces_apart(probed: Probed) -> bool:
    """Whether neighbours differ in so many probes that equal probes mean equal traces. That spares reading them."""
    return 2 * int(np.count_nonzero(probed.differing >= _DIFFERING_PROBES)) > len(probed.differing)


def _repeats(hashes: Hashes) -> int:
    ordered = np.sort(hashes)  # several times quicker than np.unique
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _repeat_by_chance(hashes: Hashes, labels: NDArray[np.uint8]) -> bool:
    """A stale capture follows its twin, and a copied stretch repeats neighbours. Chance does so as a shuffle does."""
    shuffled, random = hashes.copy(), np.random.default_rng(0)
    for label in (0, 1):
        shuffled[labels == label] = random.permutation(hashes[labels == label])
    seen, expected = (
        (int((order[1:] == order[:-1]).sum()), _repeats(order[1:] * _ODD + order[:-1]))
        for order in (hashes, shuffled)
    )
    return all(a - b < _SIGMAS * math.sqrt(a + b + 1) for a, b in zip(seen, expected, strict=True))
