"""Trace sets whose samples, classes and fields are separate arrays that are read a few rows at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from leakbench.base.traces import Batch, TraceInfo, TraceSet


class Column(Protocol):
    """An array with one row per trace, which need not be in memory. NumPy and h5py arrays qualify."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class LazyColumn:
    """A column whose rows come from `fetch(start, stop)`, which is never asked for none or too many."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[int, int], NDArray[Any]]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(self.shape[0])
        return self.fetch(start, stop) if start < stop else np.empty((0, *self.shape[1:]), self.dtype)


def row_bytes(column: Column) -> int:
    return math.prod(column.shape[1:]) * column.dtype.itemsize


def mapped(column: Column, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Column:
    """Apply a function that treats each row alone."""
    model = change(np.zeros((0, *column.shape[1:]), column.dtype))
    shape = (column.shape[0], *model.shape[1:])
    return LazyColumn(shape, model.dtype, lambda start, stop: change(column[start:stop]))


def first_rows(column: Column, count: int) -> Column:
    return LazyColumn((count, *column.shape[1:]), column.dtype, lambda start, stop: column[start:stop])


def stacked(columns: Sequence[Column]) -> Column:
    """Join columns whose rows have one shape."""
    edges = np.cumsum([0, *(column.shape[0] for column in columns)])
    dtype = np.result_type(*{column.dtype for column in columns})

    def fetch(start: int, stop: int) -> NDArray[Any]:
        touched = range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop, "left"))
        parts = [columns[at][max(start - int(edges[at]), 0) : stop - int(edges[at])] for at in touched]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).astype(dtype, copy=False)

    return LazyColumn((int(edges[-1]), *columns[0].shape[1:]), dtype, fetch)


@dataclass(eq=False)
class ColumnTraces(TraceSet):
    """What every reader returns. A field can be read without the samples."""

    info: TraceInfo
    samples: Column
    labels: Column | None = None
    fields: Mapping[str, Column] = field(default_factory=dict)
    closers: Sequence[Callable[[], object]] = ()
    file_names: Sequence[str] | None = None  # of each trace, if they come from a folder
    is_stored = True

    @property
    def is_in_memory(self) -> bool:
        rows = self.samples
        return isinstance(rows, np.ndarray) and rows.flags.c_contiguous and rows.dtype == self.info.dtype

    def read(self, start: int, stop: int) -> Batch:
        samples = self.samples[start:stop].astype(self.info.dtype, copy=False)
        labels = None if self.labels is None else self.labels[start:stop]
        return Batch(start, samples, labels, {name: rows[start:stop] for name, rows in self.fields.items()})

    def close(self) -> None:
        for close in self.closers:
            close()

    def __repr__(self) -> str:
        info, names = self.info, ", ".join(self.fields) or "none"
        classes = "no classes" if self.labels is None else "two classes"
        size = f"{info.n_traces:,} {info.source} traces of {info.n_samples:,} {info.dtype} samples"
        return f"<{size}; {classes}; fields: {names}>"


def whole_fields(
    traces: TraceSet, on_batch: Callable[[Batch], None] = lambda _: None
) -> dict[str, NDArray[Any]]:
    """Gather every field of a set in memory, with its classes as `labels`."""
    parts: dict[str, list[NDArray[Any]]] = {}
    for batch in traces.batches():
        on_batch(batch)
        for name, rows in {
            **batch.fields,
            **({} if batch.labels is None else {"labels": batch.labels}),
        }.items():
            parts.setdefault(name, []).append(rows)
    return {name: np.concatenate(rows) for name, rows in parts.items()}
