"""Writes traces in the format that the destination's suffix names, and never leaves half a file."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from leakbench.captures.export.chipwhisperer import write_project
from leakbench.captures.export.ets import write_ets
from leakbench.captures.export.fobos import write_fobos
from leakbench.captures.export.npy import write_npy
from leakbench.captures.export.trs import write_trs
from leakbench.captures.formats.companions import FOBOS_TRACES, index_path
from leakbench.captures.formats.description import LABELS_FIELD
from leakbench.captures.store import StoreWriter, is_store
from leakbench.captures.store.writer import safe_name
from leakbench.captures.traces import Batch, TraceInfo, TraceSet
from leakbench.errors import LeakbenchError

Writer = Callable[[Path, TraceInfo, Iterator[Batch]], list[str]]  # returns its warnings

_TEXT_BYTES = 64


def _write_store(path: Path, info: TraceInfo, batches: Iterator[Batch]) -> list[str]:
    with StoreWriter(path, most=info.n_traces) as store:
        store.commit(info)
        for batch in batches:
            store.append(batch)
        store.commit(info)
    return []


_STORE = ("leakbench store", _write_store)
_WRITERS: dict[str, tuple[str, Writer]] = {
    ".zarr": _STORE,
    ".store": _STORE,
    "": _STORE,
    ".npy": ("NumPy", write_npy),
    ".ets": ("ETS", write_ets),
    ".trs": ("TRS", write_trs),
    ".cwp": ("ChipWhisperer project", write_project),
    ".fobos": ("FOBOS", write_fobos),
}


def format_name(destination: Path) -> str:
    """Return the name of the format that a path asks for."""
    if destination.suffix.lower() not in _WRITERS:
        raise LeakbenchError(
            f"leakbench cannot write {destination.suffix} files. End the name in .zarr (a store), .npy, .ets, "
            ".trs, .cwp or .fobos."
        )
    return _WRITERS[destination.suffix.lower()][0]


def export(
    traces: TraceSet, destination: Path, *, overwrite: bool, on_batch: Callable[[Batch], object]
) -> tuple[list[Path], list[str]]:
    """Write the traces. Return the files made, the destination first, and any warnings."""
    format_name(destination)
    writer = _WRITERS[destination.suffix.lower()][1]
    _check_free(destination, overwrite)
    warnings: list[str] = []

    def batches() -> Iterator[Batch]:
        for batch in traces.batches():
            on_batch(batch)
            yield _plain(batch, warnings, labels_as_field=writer is not _write_store)

    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{destination.name}-", dir=destination.parent) as folder:
        warnings += writer(Path(folder) / destination.name, traces.info, batches())
        made = sorted(Path(folder).iterdir(), key=lambda path: (path.name == destination.name, path.name))
        targets = [destination.with_name(path.name) for path in made]
        for target in targets:
            _check_free(target, overwrite)
        for path, target in zip(made, targets, strict=True):
            if is_store(target):
                with StoreWriter(target):  # refuses while a capture is writing to it
                    pass
            if target.is_dir():
                shutil.move(target, Path(folder) / f".old-{target.name}")
            path.replace(target)
    return targets[::-1], list(dict.fromkeys(warnings))


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise LeakbenchError(f"{path} already exists. Choose another name, or add --overwrite.")
    is_project_data = path.name.endswith("_data") and (path / "traces").is_dir()
    is_ours = is_store(path) or is_project_data or index_path(path / FOBOS_TRACES).is_file()
    if path.is_dir() and not is_ours and any(path.iterdir()):
        raise LeakbenchError(
            f"{path} is a folder of other things, and is never replaced. Choose another name."
        )


def _plain(batch: Batch, warnings: list[str], *, labels_as_field: bool) -> Batch:
    """Give every field a safe name and a numeric type. Text becomes UTF-8, padded with zeros."""
    fields = {}
    for name, rows in batch.fields.items():
        if rows.dtype.kind in "SUO":
            encoded = rows if rows.dtype.kind == "S" else np.char.encode(rows.astype(str), "utf-8")
            if np.char.str_len(encoded).max(initial=0) > _TEXT_BYTES:
                warnings.append(f"The text of the field {name} is cut to {_TEXT_BYTES} bytes.")
            rows = encoded.astype(f"S{_TEXT_BYTES}", order="C").reshape(len(rows), -1).view(np.uint8)
        key = safe_name(name)
        while key in fields or (key == LABELS_FIELD and batch.labels is not None and labels_as_field):
            key += "_"
        fields[key] = rows.astype(rows.dtype.newbyteorder("="), copy=False)
    if labels_as_field and batch.labels is not None:
        fields[LABELS_FIELD] = batch.labels
    return replace(batch, fields=fields)
