"""One 2-D .npy array of traces, with a .npy file beside it for each field."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.columns import Column
from leakbench.captures.formats.companions import fingerprint, index_path
from leakbench.captures.formats.description import describe
from leakbench.captures.formats.npy import open_array
from leakbench.captures.traces import Batch, TraceInfo

# Some formats have one input field, so an AEAD's inputs are packed in this order.
_PACKED = {
    "plaintext": ("nonce", "ad", "message", "plaintext"),
    "ciphertext": ("ciphertext",),
    "key": ("key",),
}


def packed_fields(batch: Batch) -> dict[str, NDArray[np.uint8]]:
    """Return the plaintext, ciphertext and key as bytes. One that the traces lack has no columns."""
    packed = {}
    for field, names in _PACKED.items():
        parts = [batch.fields[name].reshape(len(batch), -1) for name in names if name in batch.fields]
        packed[field] = np.hstack(parts or [np.zeros((len(batch), 0))]).astype(np.uint8)
    return packed


def append_rows(path: Path, rows: NDArray[Any], total: int) -> None:
    """Add rows to a .npy file that will have `total` of them in the end."""
    with path.open("ab") as file:
        if not file.tell():
            header = {"descr": rows.dtype.str, "fortran_order": False, "shape": (total, *rows.shape[1:])}
            np.lib.format.write_array_header_1_0(file, header)
        file.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)


def append_fields(prefix: Path, batch: Batch, total: int) -> dict[str, Path]:
    """Add the batch's fields to the files PREFIX_NAME.npy, and return those."""
    files = {name: prefix.with_name(f"{prefix.name}_{name}.npy") for name in batch.fields}
    for name, file in files.items():
        append_rows(file, batch.fields[name], total)
    return files


def write_index(path: Path, info: TraceInfo, samples: Column, files: Mapping[str, Path]) -> None:
    """Record what the format has no room for."""
    fields = {name: file.relative_to(path.parent).as_posix() for name, file in files.items()}
    index = {**describe(info), "fingerprint": fingerprint(samples), "fields": fields}
    index_path(path).write_text(json.dumps(index, indent=1), encoding="utf-8")


def write_npy(path: Path, info: TraceInfo, batches: Iterator[Batch]) -> list[str]:
    files: dict[str, Path] = {}
    for batch in batches:
        append_rows(path, batch.samples, info.n_traces)
        files = append_fields(path.with_suffix(""), batch, info.n_traces)
    write_index(path, info, open_array(path), files)
    return []
