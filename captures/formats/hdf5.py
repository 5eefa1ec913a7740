"""HDF5 files of any layout, which include ETS, ASCAD and MATLAB 7.3."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.columns import Column, ColumnTraces, LazyColumn
from leakbench.captures.formats.base import Selection, read_head
from leakbench.captures.formats.description import DESCRIPTION_KEY, with_description
from leakbench.captures.formats.named import from_named_arrays
from leakbench.errors import LeakbenchError

MAGIC = b"\x89HDF\r\n\x1a\n"
_MAX_COMPRESSION = 2000


@dataclass(frozen=True)
class _Dataset:
    """A data set, or its transpose."""

    dataset: Any
    swapped: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dataset.shape[:: -1 if self.swapped else 1])

    @property
    def dtype(self) -> np.dtype[Any]:
        return cast(np.dtype[Any], self.dataset.dtype)

    @property
    def T(self) -> "_Dataset":
        return _Dataset(self.dataset, not self.swapped)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self.dataset[..., rows].T if self.swapped else self.dataset[rows])


def read_hdf5(path: Path, selection: Selection) -> ColumnTraces:
    import h5py

    by_columns = read_head(path, 6) == b"MATLAB"
    file = h5py.File(path, "r")
    arrays: dict[str, Column] = {}

    def collect(name: str, item: Any) -> None:
        # External and virtual data sets would read other files, and give zeros where those are missing.
        if isinstance(item, h5py.Dataset) and item.shape and not (item.external or item.is_virtual):
            is_text = h5py.check_string_dtype(item.dtype) is not None
            arrays[name] = _text(item) if is_text else _Dataset(item, by_columns)

    try:
        file.visititems(collect)
        traces = from_named_arrays(path, arrays, selection, closers=[file.close])
        _check_written(path, file[traces.info.provenance["dataset"]])
        return with_description(traces, file.attrs.get(DESCRIPTION_KEY))
    except BaseException:
        file.close()
        raise


def _text(dataset: Any) -> Column:
    decoded = dataset.asstr(errors="replace")
    return LazyColumn(dataset.shape, np.dtype("U1"), lambda start, stop: decoded[start:stop].astype(str))


def _check_written(path: Path, dataset: Any) -> None:
    """HDF5 returns zeros for what was never written, however large the shape is said to be."""
    claimed = math.prod(dataset.shape) * dataset.dtype.itemsize
    stored = min(dataset.id.get_storage_size(), path.stat().st_size)
    missing_chunks = dataset.chunks is not None and dataset.id.get_num_chunks() < math.prod(
        -(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True)
    )
    if missing_chunks or claimed > _MAX_COMPRESSION * stored:
        raise LeakbenchError(
            f"{path} declares {dataset.name} with the shape {dataset.shape}, but not all of it was written "
            f"({stored:,} bytes are stored). If the capture stopped early, resize it to the traces taken."
        )
