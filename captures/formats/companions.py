"""Files that lie beside a trace file and hold its inputs, outputs or classes."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from leakbench.captures.columns import Column, ColumnTraces
from leakbench.captures.formats.base import read_head
from leakbench.captures.formats.description import LABELS_FIELD, described
from leakbench.captures.formats.labels import read_labels
from leakbench.captures.formats.npy import MAGIC, open_array
from leakbench.captures.tables import open_table
from leakbench.captures.text import MAX_TEXT_BYTES, check_size, read_text
from leakbench.errors import LeakbenchError

FOBOS_TRACES = "powerTraces.npy"
_FOBOS_CLASSES = "fvrchoicefile.txt"
_FOBOS_FIELDS = {"plaintext": "plaintext.txt", "ciphertext": "ciphertext.txt", "key": "key.txt"}
_NUMPY_FIELDS = {"textin": "plaintext", "textout": "ciphertext", "keylist": "key", "key": "key"}
_HEX = re.compile(r"(?:[0-9a-f]{2})+", re.I)


def index_path(path: Path) -> Path:
    """Return where `convert` describes a file whose format has no room for that."""
    return path.with_name(f"{path.name}.json")


def fingerprint(samples: Column) -> str:
    """Hash a few traces, to notice an index that was left behind by an earlier file of the same name."""
    digest = hashlib.sha256(str(samples.shape).encode())
    for row in np.linspace(0, samples.shape[0] - 1, 8).astype(int).tolist():
        digest.update(samples[row : row + 1].astype("<f8").tobytes())
    return digest.hexdigest()


def read_field(path: Path, count: int) -> Column:
    """Read one value per trace from a .npy file, or from text with hex or decimal bytes on each line."""
    if not path.is_file():
        raise LeakbenchError(f"There is no file {path}. Check the path.")
    column = open_array(path) if read_head(path, len(MAGIC)) == MAGIC else _text_rows(path)
    if column.shape[0] != count:
        raise LeakbenchError(
            f"{path} has {column.shape[0]:,} rows, but there are {count:,} traces. Give one row per trace."
        )
    return column


def _text_rows(path: Path) -> Column:
    check_size(path, MAX_TEXT_BYTES)
    # Hex digits look now like numbers and now like words, so rows are judged here and not by the table.
    table = replace(open_table(path), preamble=())
    rows = [(row.line, " ".join(row.cells).lower().replace("0x", "").split()) for row in table.rows()]
    while rows and not all(re.fullmatch(r"[0-9a-f]+", word) for word in rows[0][1]):
        del rows[0]
    words = [word for _, row in rows for word in row]
    is_decimal = all(word.isdecimal() and len(word) <= 3 for word in words) and any(
        len(w) != 2 for w in words
    )
    values = []
    for line, row in rows:
        if not (all(int(word) < 256 for word in row) if is_decimal else _HEX.fullmatch("".join(row))):
            raise LeakbenchError(f"{path}, line {line}, is not a row of bytes. Write them in hex.")
        values.append(bytes(map(int, row)) if is_decimal else bytes.fromhex("".join(row)))
        if len(values[-1]) != len(values[0]):
            raise LeakbenchError(f"{path}, line {line}, has {len(values[-1])} bytes, not {len(values[0])}.")
    if not values:
        raise LeakbenchError(f"{path} holds no bytes. Write one value in hex on each line.")
    return np.frombuffer(b"".join(values), np.uint8).reshape(len(values), -1)


def with_companions(path: Path, traces: ColumnTraces) -> ColumnTraces:
    """Add what `convert`, FOBOS or ChipWhisperer's notebooks save beside the traces."""
    if index_path(path).is_file():
        return _with_index(path, traces)
    if path.name.lower() == FOBOS_TRACES.lower():
        files = [(name, path.with_name(file)) for name, file in _FOBOS_FIELDS.items()]
        files.append((LABELS_FIELD, path.with_name(_FOBOS_CLASSES)))
    elif path.name.endswith("traces.npy"):
        prefix = path.name.removesuffix("traces.npy")
        files = [(name, path.with_name(f"{prefix}{suffix}.npy")) for suffix, name in _NUMPY_FIELDS.items()]
    else:
        return traces
    fields, warnings, used = dict(traces.fields), list(traces.info.warnings), []
    for name, file in files:
        if file.is_file():
            try:
                fields[name] = _companion(name, file, len(traces))
                used.append(file.name)
            except LeakbenchError as error:
                warnings.append(f"{file.name} is not used: {error}")
    provenance = {**traces.info.provenance, **({"companions": used} if used else {})}
    info = replace(traces.info, warnings=tuple(warnings), provenance=provenance)
    return replace(traces, info=info, fields=fields)


def _companion(name: str, file: Path, count: int) -> Column:
    if name == LABELS_FIELD:
        return read_labels(file, count)
    if name == "key":  # often saved once for all traces
        key = open_array(file) if file.suffix == ".npy" else _text_rows(file)
        if len(key.shape) == 1 or key.shape[0] == 1:
            return np.broadcast_to(key[:].reshape(1, -1), (count, key.shape[-1]))
    return read_field(file, count)


def _with_index(path: Path, traces: ColumnTraces) -> ColumnTraces:
    index = json.loads(read_text(index_path(path)))
    if not isinstance(index, dict) or index.get("fingerprint") != fingerprint(traces.samples):
        note = f"{index_path(path).name} describes other traces than these, and is not used."
        return replace(traces, info=replace(traces.info, warnings=(*traces.info.warnings, note)))
    fields = {name: read_field(path.parent / file, len(traces)) for name, file in index["fields"].items()}
    return replace(traces, info=described(traces.info, index), fields=fields)
