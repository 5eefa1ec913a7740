"""Finds the traces, and the fields that go with them, among the named arrays of a container file."""

import math
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, cast

from leakbench.captures.columns import Column, ColumnTraces, LazyColumn, mapped, row_bytes
from leakbench.captures.formats.base import Selection, imported, require_loadable
from leakbench.captures.formats.description import CLASS_NAMES
from leakbench.errors import LeakbenchError, unknown_name

_TRACE_NAMES = ("traces", "trace", "samples", "waves", "wave", "waveforms", "power", "data")
_INPUT_NAME = re.compile(r"(plain|cipher)_?texts?|text(in|out)|keys?|nonces?|masks?|tags?|[pc]ts?", re.I)
_MAX_FIELD_BYTES = 1 << 21  # of one row
_MAX_INPUT_WIDTH = 32  # an unnamed array that is no wider may well be keys or plaintexts


def transposed(path: Path | str, column: Column) -> Column:
    """Swap rows and columns, by loading the array unless it can do that itself."""
    if hasattr(column, "T"):
        return cast(Column, column.T)
    require_loadable(path, column.shape[0] * row_bytes(column))
    return column[:].T


def from_named_arrays(
    path: Path,
    arrays: Mapping[str, Column],
    selection: Selection,
    faults: Mapping[str, str] | None = None,
    **facts: Any,
) -> ColumnTraces:
    """Open the chosen array, or else the evident one. Arrays beside it with a row per trace become fields.

    `faults` says what is wrong with the arrays that must not be read.
    """
    name, warnings = _choose(path, arrays, selection.dataset)
    faults = faults or {}
    if name in faults:
        raise LeakbenchError(
            f"{path} declares {name} with the shape {arrays[name].shape}, but {faults[name]}. Copy it again, or "
            "save the traces that were taken as a plain data set."
        )
    samples = arrays[name]
    if selection.transpose or (len(samples.shape) == 2 and samples.shape[1] == 1):
        samples = transposed(path, samples)
    count = samples.shape[0] if len(samples.shape) > 1 else 1
    group = name[: name.rfind("/") + 1]
    fields: dict[str, Column] = {}
    for other, column in arrays.items():
        if other == name or not other.startswith(group):
            continue
        short, rows = other.rpartition("/")[2], _per_trace(column, count)
        if rows is None and short.lower() in CLASS_NAMES:
            warnings += (f"{other} is not used: its shape is {column.shape}, for {count:,} traces.",)
        elif rows is not None and other in faults:
            warnings += (f"{other} is not used: {faults[other]}.",)
        elif rows is not None:
            for key, part in split_records(other if short in fields else short, rows).items():
                if part.dtype.kind in "iufbSU" and 0 < row_bytes(part) <= _MAX_FIELD_BYTES:
                    fields[key] = part
    facts["provenance"] = {**facts.get("provenance", {}), "dataset": name}
    return imported(f"{path}, array '{name}',", samples, fields, warnings=warnings, **facts)


def split_records(name: str, column: Column) -> dict[str, Column]:
    """Return each member of an array of records as a column of its own."""
    if not column.dtype.names:
        return {name: column}
    return {member: _member(column, member) for member in column.dtype.names}


def _member(column: Column, member: str) -> Column:
    return mapped(column, lambda rows: rows[member])


def _per_trace(column: Column, count: int) -> Column | None:
    shape = column.shape
    if count > 1 and shape == (1, count):  # MATLAB has no plain vectors
        return LazyColumn((count,), column.dtype, lambda start, stop: column[:][0, start:stop])
    return column if shape[:1] == (count,) else None


def _choose(path: Path, arrays: Mapping[str, Column], wanted: str | None) -> tuple[str, tuple[str, ...]]:
    usable = {name: rows for name, rows in arrays.items() if rows.dtype.kind in "iufb" and rows.shape}
    if wanted is not None:
        wanted = wanted.strip("/")
        if wanted in arrays:
            return wanted, ()
        usable = {name: rows for name, rows in usable.items() if name.startswith(wanted + "/")}
        if not usable:
            raise unknown_name(f"data set of {path.name}:", wanted, arrays)
    # If the traces are lost or in a form that is not read, the inputs must not be tested in their place.
    usable = {name: rows for name, rows in usable.items() if not _is_input(name)}
    if not usable:
        raise LeakbenchError(
            f"{path} holds no array of real numbers that could be traces. Its arrays are: "
            f"{', '.join(islice(arrays, 20)) or 'none'}. Name one with --dataset, or save the traces as a matrix."
        )

    def size(name: str) -> int:
        return math.prod(usable[name].shape)

    def width(name: str) -> int:
        return math.prod(usable[name].shape[1:])

    def guessed(name: str, *, is_sure: bool) -> tuple[str, ...]:
        larger = [other for other in usable if size(other) > size(name)]
        if not larger and (
            is_sure or max(usable[name].shape) == size(name) or width(name) > _MAX_INPUT_WIDTH
        ):
            return ()
        beside = f", though {larger[0]} is larger" if larger else ""
        return (
            f"{name}, of shape {usable[name].shape}, is taken for the traces{beside}. If not, see --dataset.",
        )

    matrices = [name for name in usable if width(name) > 1 and usable[name].shape[0] > 1]
    wide = [name for name in matrices if width(name) > _MAX_INPUT_WIDTH]
    for usual in _TRACE_NAMES:
        named = [name for name in usable if name.rpartition("/")[2].lower() == usual]
        named = sorted(named, key=size, reverse=True)
        if named and (usual != "data" or not wide or named[0] in wide):
            note = f"{path.name} also holds {', '.join(named[1:])}. Only {named[0]} is read; see --dataset."
            return named[0], (note,) if named[1:] else guessed(named[0], is_sure=usual != "data")
    candidates = wide or matrices or [name for name in usable if size(name) > 1] or list(usable)
    if len(candidates) > 1:
        listed = ", ".join(f"{name} {usable[name].shape}" for name in candidates[:20])
        raise LeakbenchError(
            f"Several arrays of {path} could be the traces: {listed}. Name one with --dataset."
        )
    return candidates[0], guessed(candidates[0], is_sure=False)


def _is_input(name: str) -> bool:
    short = name.rpartition("/")[2]
    return short.lower() in CLASS_NAMES or _INPUT_NAME.fullmatch(short) is not None
