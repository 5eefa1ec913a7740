"""Riscure's TRS, version 2, with a named parameter for each field."""

import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.formats.base import rails_of
from leakbench.captures.formats.description import DESCRIPTION_KEY, describe
from leakbench.captures.formats.trs import PARAMETER_TYPES, SAMPLE_TYPES, Tag
from leakbench.captures.traces import Batch, TraceInfo
from leakbench.errors import LeakbenchError

_MAX_DATA_BYTES = 0xFFFF


def write_trs(path: Path, info: TraceInfo, batches: Iterator[Batch]) -> list[str]:
    coding = next((code for code, kind in SAMPLE_TYPES.items() if np.can_cast(info.dtype, kind)), 0x14)
    rounded = False
    with path.open("wb") as file:
        for batch in batches:
            fields = {name: _parameter(rows) for name, rows in batch.fields.items() if rows.size}
            if not file.tell():
                file.write(_header(info, coding, fields))
            samples = batch.samples.astype(SAMPLE_TYPES[coding], order="C")
            rounded = rounded or not np.array_equal(samples, batch.samples, equal_nan=True)
            file.write(np.hstack([rows.view(np.uint8) for rows in (*fields.values(), samples)]).data)
    return [f"TRS cannot hold {info.dtype}, so the samples are rounded to float32."] if rounded else []


def _parameter(rows: NDArray[Any]) -> NDArray[Any]:
    kind = "u1" if np.can_cast(rows.dtype, "u1") else "<f8" if rows.dtype.kind == "f" else "<i8"
    return rows.astype(kind, order="C").reshape(len(rows), -1)


def _header(info: TraceInfo, coding: int, fields: Mapping[str, NDArray[Any]]) -> bytes:
    from trsfile.parametermap import TraceParameterDefinitionMap
    from trsfile.traceparameter import ParameterType

    data_bytes = sum(rows[0].nbytes for rows in fields.values())
    if data_bytes > _MAX_DATA_BYTES or info.n_traces >= 2**31:
        raise LeakbenchError("TRS holds under 2^31 traces, each with 65,535 bytes of fields. Use .ets.")
    definitions = TraceParameterDefinitionMap()
    for name, rows in fields.items():
        code = next(code for code, kind in PARAMETER_TYPES.items() if rows.dtype == kind)
        definitions.append(name.upper(), ParameterType(code), rows.shape[1])
    description = describe(replace(info, sample_range=info.sample_range or rails_of(info.dtype)))
    entries = {
        Tag.TRACES: struct.pack("<i", info.n_traces),
        Tag.SAMPLES: struct.pack("<i", info.n_samples),
        Tag.CODING: bytes([coding]),
        Tag.DATA_BYTES: struct.pack("<H", data_bytes),
        Tag.TITLE_BYTES: b"\0",
        Tag.DESCRIPTION: f"{DESCRIPTION_KEY} {json.dumps(description)}".encode(),
        Tag.X_SCALE: struct.pack("<f", 1 / (info.sample_rate or 1)),
        Tag.Y_SCALE: struct.pack("<f", info.scale),
        Tag.VERSION: b"\2",
        Tag.DEFINITIONS: bytes(definitions.serialize()),
        Tag.END: b"",
    }
    return b"".join(bytes([tag]) + _length(len(value)) + value for tag, value in entries.items())


def _length(size: int) -> bytes:
    return bytes([size]) if size < 0x80 else b"\x84" + struct.pack("<i", size)
