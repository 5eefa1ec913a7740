"""A ChipWhisperer project, without the pickled key that the maker's library writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from leakbench.captures.columns import stacked
from leakbench.captures.export.npy import append_fields, append_rows, packed_fields, write_index
from leakbench.captures.formats.chipwhisperer import ARRAYS
from leakbench.captures.formats.npy import open_array
from leakbench.captures.traces import Batch, TraceInfo

_SEGMENT_TRACES = 10_000


def write_project(path: Path, info: TraceInfo, batches: Iterator[Batch]) -> list[str]:
    folder = path.with_name(f"{path.stem}_data") / "traces"
    folder.mkdir(parents=True)
    sizes = [
        min(_SEGMENT_TRACES, info.n_traces - first) for first in range(0, info.n_traces, _SEGMENT_TRACES)
    ]
    files: dict[str, Path] = {}
    done = 0
    for batch in batches:
        packed = {ARRAYS[name]: rows for name, rows in packed_fields(batch).items()}
        arrays = {"traces": batch.samples.astype(np.float64)} | packed
        for segment in range(done // _SEGMENT_TRACES, -(-(done + len(batch)) // _SEGMENT_TRACES)):
            first = segment * _SEGMENT_TRACES - done
            for array, rows in arrays.items():
                part = rows[max(first, 0) : first + _SEGMENT_TRACES]
                append_rows(folder / f"segment{segment}_{array}.npy", part, sizes[segment])
        files = append_fields(folder.parent / "field", batch, info.n_traces)
        done += len(batch)

    lines = ["[Trace Management]"]
    for segment, size in enumerate(sizes):
        config = _write_config(folder, f"segment{segment}_", size, info)
        lines += [
            f"tracefile{segment} = {config.relative_to(path.parent).as_posix()}",
            f"enabled{segment} = True",
        ]
    lines += [
        "[ChipWhisperer]",
        "[[General Settings]]",
        "Project Name = Untitled",
        "Project File Version = 1.00",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    samples = stacked([open_array(folder / f"segment{at}_traces.npy") for at in range(len(sizes))])
    write_index(path, info, samples, files)
    return []


def _write_config(folder: Path, prefix: str, count: int, info: TraceInfo) -> Path:
    np.save(folder / f"{prefix}knownkey.npy", open_array(folder / f"{prefix}keylist.npy")[:1][0])
    settings = {
        "format": "native",
        "numTraces": count,
        "numPoints": info.n_samples,
        "prefix": prefix,
        "scopeSampleRate": round(info.sample_rate or 0),
        "notes": f"{info.source} traces written by leakbench",
    }
    config = folder / f"config_{prefix}.cfg"
    config.write_text("[Trace Config]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
    return config
