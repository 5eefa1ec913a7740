"""MATLAB files up to version 7, as MATLAB, Tektronix and PicoScope write them. Version 7.3 is HDF5."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.captures.columns import Column, ColumnTraces
from leakbench.captures.formats.base import Selection, rate_of, require_loadable
from leakbench.captures.formats.named import from_named_arrays

_ITEM_BYTES = {"single": 4, "int32": 4, "uint32": 4, "int16": 2, "uint16": 2, "int8": 1, "uint8": 1}
_INTERVAL_NAMES = ("sampleInterval", "Tinterval", "XInc")


def read_matlab(path: Path, selection: Selection) -> ColumnTraces:
    from scipy.io import loadmat, whosmat

    sizes = [math.prod(shape) * _ITEM_BYTES.get(kind, 8) for _, shape, kind in whosmat(path)]
    require_loadable(path, sum(sizes))
    arrays: dict[str, Column] = {}
    for name, value in loadmat(path).items():
        _collect(name, value, arrays)
    intervals = [rows[:] for name, rows in arrays.items() if name.rpartition("/")[2] in _INTERVAL_NAMES]
    rate = rate_of(float(intervals[0].flat[0])) if intervals else None
    return from_named_arrays(path, arrays, selection, sample_rate=rate)


def _collect(name: str, value: Any, arrays: dict[str, Column]) -> None:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for member in value.dtype.names:
            _collect(f"{name}/{member}", value.flat[0][member], arrays)
    elif not value.dtype.hasobject:
        arrays[name] = value
