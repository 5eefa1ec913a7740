"""Riscure's TRS. Its library decodes the parameter tables; samples are read in bulk, which it cannot do."""

import io
import struct
from enum import IntEnum
from pathlib import Path

import numpy as np

from leakbench.captures.columns import Column, ColumnTraces, mapped
from leakbench.captures.formats.base import Selection, file_rows, imported, rate_of, require_bytes, unread_end
from leakbench.captures.formats.description import DESCRIPTION_KEY, with_description
from leakbench.errors import LeakbenchError

SAMPLE_TYPES = {0x01: "i1", 0x02: "<i2", 0x04: "<i4", 0x14: "<f4"}
PARAMETER_TYPES = {**SAMPLE_TYPES, 0x01: "u1", 0x08: "<i8", 0x18: "<f8", 0x20: "u1", 0x31: "u1"}
_MAX_HEADER_BYTES = 16 << 20
_MAX_TAGS = 256


class Tag(IntEnum):
    TRACES = 0x41
    SAMPLES = 0x42
    CODING = 0x43
    DATA_BYTES = 0x44
    TITLE_BYTES = 0x45
    DESCRIPTION = 0x47
    X_SCALE = 0x4B
    Y_SCALE = 0x4C
    VERSION = 0x4F
    END = 0x5F
    DEFINITIONS = 0x77


def is_trs(head: bytes) -> bool:
    """TRS has no signature, but starts with tags of small binary values, which text does not."""
    is_tag = len(head) >= 6 and 0x41 <= head[0] <= 0x77 and head[1] in (1, 2, 4)
    return is_tag or (b"\x41\x04" in head and b"\x42\x04" in head and b"\x43\x01" in head)


def read_trs(path: Path, selection: Selection) -> ColumnTraces:
    tags, start = _read_tags(path)
    count, width, data_bytes, title_bytes = (
        int.from_bytes(tags.get(tag, b""), "little")
        for tag in (Tag.TRACES, Tag.SAMPLES, Tag.DATA_BYTES, Tag.TITLE_BYTES)
    )
    coding = tags.get(Tag.CODING, b"\0")[0]
    if coding not in SAMPLE_TYPES:
        raise ValueError(f"its sample coding is {coding:#x}")
    dtype = np.dtype(SAMPLE_TYPES[coding])
    stride, size = title_bytes + data_bytes + width * dtype.itemsize, path.stat().st_size
    require_bytes(path, start + count * stride, size, f"{count:,} traces of {width:,} samples")
    if stride and (present := (size - start) // stride) > count:
        raise LeakbenchError(
            f"{path} has room for {present:,} traces, but its header says {count:,}. Its writer probably "
            "stopped before closing it; repair the count with the tool that wrote it."
        )
    if unread_end(path, start + count * stride):  # with a wrong length, every trace would start elsewhere
        raise ValueError(f"its size does not fit {count:,} traces of {stride:,} bytes")

    def column(offset: int, length: int, kind: str) -> Column:
        return file_rows(path, start + offset, (count, length), kind, stride)

    fields = {}
    for name, offset, length, kind in _parameters(tags.get(Tag.DEFINITIONS), data_bytes):
        fields[name] = column(title_bytes + offset, length, kind)
    if title_bytes and count:
        fields["title"] = mapped(column(0, 1, f"S{title_bytes}"), lambda rows: rows[:, 0])
    interval, scale = (
        struct.unpack("<f", tags[tag])[0] if tag in tags else 1.0 for tag in (Tag.X_SCALE, Tag.Y_SCALE)
    )
    samples = column(title_bytes + data_bytes, width, dtype.str)
    rate = rate_of(interval) if interval != 1 else None
    traces = imported(path, samples, fields, scale=scale or 1.0, sample_rate=rate)
    marker, _, description = tags.get(Tag.DESCRIPTION, b"").partition(b" ")
    is_ours = marker == DESCRIPTION_KEY.encode() and description.startswith(b"{")
    return with_description(traces, description if is_ours else None)


def _read_tags(path: Path) -> tuple[dict[int, bytes], int]:
    tags: dict[int, bytes] = {}
    with path.open("rb") as file:
        for _ in range(_MAX_TAGS):
            if len(pair := file.read(2)) < 2:
                break
            tag, length = pair
            if length & 0x80:
                length = int.from_bytes(file.read(length & 0x7F), "little")
            if tag == Tag.END:
                return tags, file.tell()
            if length > _MAX_HEADER_BYTES:
                raise ValueError(f"a header entry claims {length:,} bytes")
            if length:
                tags[tag] = file.read(length)
    raise ValueError("its header has no end")


def _parameters(table: bytes | None, data_bytes: int) -> list[tuple[str, int, int, str]]:
    """Return the name, offset, length and type of each value that is kept with a trace."""
    from trsfile.parametermap import TraceParameterDefinitionMap

    found = []
    for name, item in (TraceParameterDefinitionMap.deserialize(io.BytesIO(table)) if table else {}).items():
        if item.offset + item.length * item.param_type.byte_size > data_bytes:
            raise ValueError(f"its parameter {name} lies outside the data of a trace")
        if item.length:
            label = "data" if name == "LEGACY_DATA" else name.lower()
            found.append((label, item.offset, item.length, PARAMETER_TYPES[item.param_type.value]))
    return found or ([("data", 0, data_bytes, "u1")] if data_bytes else [])
