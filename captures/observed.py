"""Lets several consumers share one pass over a set of traces."""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np

from leakbench.captures.traces import Batch, TraceSet


class ObservedTraces(TraceSet):
    """Shows each batch to some observers as it is read."""

    def __init__(self, traces: TraceSet, *observers: Callable[[Batch], None]) -> None:
        self._traces, self._observers, self.info = traces, observers, traces.info

    def read(self, start: int, stop: int) -> Batch:
        return self._shown(self._traces.read(start, stop))

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
        return map(self._shown, self._traces.batches(start, stop))

    def _shown(self, batch: Batch) -> Batch:
        self.info = self._traces.info  # a campaign can learn that it covers less
        for observer in self._observers:
            observer(batch)
        return batch


class TraceDigest:
    """SHA-256 of the samples, trace by trace and little-endian, and of the classes, one byte each."""

    def __init__(self) -> None:
        self._samples, self._labels = hashlib.sha256(), hashlib.sha256()
        self._count = 0

    def update(self, batch: Batch) -> None:
        self._count += len(batch)
        self._samples.update(np.ascontiguousarray(batch.samples, batch.samples.dtype.newbyteorder("<")).data)
        if batch.labels is not None:
            self._labels.update(batch.labels.astype(np.uint8).tobytes())

    def hashes(self) -> dict[str, str | None]:
        """Return the two hashes, which are `None` if no trace was seen."""
        digests = {"samples": self._samples, "labels": self._labels}
        return {name: digest.hexdigest() if self._count else None for name, digest in digests.items()}
