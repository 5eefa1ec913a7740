"""eShard's ETS: an HDF5 file with `traces` and a group `metadata`."""

import json
from collections.abc import Iterator
from pathlib import Path

from leakbench.captures.formats.description import DESCRIPTION_KEY, describe
from leakbench.captures.traces import Batch, TraceInfo


def write_ets(path: Path, info: TraceInfo, batches: Iterator[Batch]) -> list[str]:
    import h5py

    with h5py.File(path, "w") as file:
        file.attrs[DESCRIPTION_KEY] = json.dumps(describe(info))
        file.create_group("metadata")
        start = 0
        for batch in batches:
            fields = {f"metadata/{name}": rows for name, rows in batch.fields.items() if rows.size}
            for name, rows in {"traces": batch.samples, **fields}.items():
                dataset = file.require_dataset(name, (info.n_traces, *rows.shape[1:]), rows.dtype)
                dataset[start : start + len(rows)] = rows
            start += len(batch)
    return []
