"""The class of each trace, from an array or a file that has two distinct values."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leakbench.captures.formats.base import read_head, reading
from leakbench.captures.formats.npy import MAGIC, open_array
from leakbench.captures.tables import Row, Table, is_number, open_table
from leakbench.captures.text import MAX_TEXT_BYTES, check_size, read_lines
from leakbench.errors import LeakbenchError

Labels = NDArray[np.uint8]

CLASS_NAMES = ("labels", "label", "class", "classes", "group", "fvr")
_SECOND_CLASS = ("1", "random", "rand", "rnd", "r", "true")


def two_classes(values: ArrayLike, origin: str) -> Labels:
    """Number the two distinct rows of `values` in sorted order, so 0 and "fixed" give class 0.

    Values that are all alike are let through: an empty class is a finding of the test, not bad input.
    """
    with reading(origin, "list of labels"):
        rows: NDArray[Any] = np.asarray(values)
    if rows.ndim == 0 or rows.size == 0:
        raise LeakbenchError(f"{origin} holds no labels. Give one per trace.")
    if rows.dtype.kind in "OSU":
        rows = np.char.lower(np.char.strip(rows.astype(str)))
    if rows.dtype.kind not in "iufbU" or (rows.dtype.kind == "f" and np.isnan(rows).any()):
        raise LeakbenchError(f"{origin} has labels that are missing (NaN) or not plain values.")
    rows = rows.reshape(len(rows), -1)
    differs = (rows != rows[0]).any(axis=1)
    if not differs.any():
        return np.full(len(rows), str(rows[0, 0]).removesuffix(".0").lower() in _SECOND_CLASS, np.uint8)
    other = rows[differs.argmax()]
    third = differs & (rows != other).any(axis=1)
    if third.any():
        shown = ", ".join(_shown(row) for row in (rows[0], other, rows[third.argmax()]))
        raise LeakbenchError(
            f"{origin} has more than two distinct values: {shown} (trace {third.argmax():,}). "
            "A t-test needs two classes; a rule such as 'plaintext[0] == 0' makes them from a field."
        )
    labels: Labels = (differs if rows[0].tolist() < other.tolist() else ~differs).astype(np.uint8)
    return labels


def _shown(row: NDArray[Any]) -> str:
    return repr(row.item() if len(row) == 1 else row.tolist())[:40]


def checked_labels(values: ArrayLike, count: int, origin: str) -> Labels:
    """Return the classes of exactly `count` traces."""
    if isinstance(values, np.ndarray) and values.shape == (1, count):
        values = values[0]
    labels = two_classes(values, origin)
    if len(labels) != count:
        raise LeakbenchError(
            f"{origin} has {len(labels):,} labels, but there are {count:,} traces. Give one label per trace, "
            "or add --transpose if the traces are in columns."
        )
    return labels


def read_labels(path: Path, count: int) -> Labels:
    """Read a .npy file, or text: a label a line, a table with a class column, or a FOBOS choice file."""
    if path.is_file() and read_head(path, len(MAGIC)) == MAGIC:
        return checked_labels(open_array(path)[:], count, str(path))
    check_size(path, MAX_TEXT_BYTES)
    return checked_labels(_choice_characters(path) or _table_labels(path, count), count, str(path))


def _choice_characters(path: Path) -> list[int]:
    lines = [text for line in read_lines(path) if (text := line.strip(' \t",;')) and text[0] != "#"]
    start = next((at for at, line in enumerate(lines) if re.fullmatch("[01]+", line)), len(lines))
    body = lines[start:]
    # A line of 10 may be a number. Only a lone line, or a long one, is surely a row of choices.
    if body and (len(body) == 1 or len(body[0]) > 8) and re.fullmatch("[01]+", joined := "".join(body)):
        return list(map(int, joined))
    return []


def _table_labels(path: Path, count: int) -> list[float] | list[str]:
    table = open_table(path)
    if table.maybe_one_column and all(row.cells[1:] == ["0"] for row in table.rows()):
        table = open_table(path, one_column=True)
    rows = list(table.rows())
    if rows and len(rows[-1].cells) == count > 2 and len(rows) <= 2:
        places = [(rows[-1], column) for column in range(count)]
    else:
        column = _class_column(table, rows)
        places = [(row, column) for row in rows]
    cells = [table.cell(row, column) for row, column in places]
    if all(map(is_number, cells)):
        return [table.number(row, column) for row, column in places]
    # Words do not show where titles end: leave out the leading lines that never recur.
    occurrences = Counter(cell.lower() for cell in cells)
    start = 0
    while len(occurrences) > 2 and occurrences[cells[start].lower()] == 1 and len(cells) - start > count:
        del occurrences[cells[start].lower()]
        start += 1
    return cells[start:]


def _class_column(table: Table, rows: list[Row]) -> int:
    if table.width == 1 or not rows:
        return 0
    names = [name.lower() for name in table.header or rows[0].cells]
    if named := [names.index(name) for name in CLASS_NAMES if name in names]:
        return named[0]
    later = [row.cells for row in rows[1:] if len(row.cells) == table.width]
    fitting = [at for at, cells in enumerate(zip(*later, strict=True)) if len(set(cells)) == 2]
    if len(fitting) != 1:
        raise LeakbenchError(
            f"{table.path} has {table.width} columns, and {len(fitting)} of them have two distinct values. "
            "Head the right one 'class', or give one label per line."
        )
    return fitting[0]
