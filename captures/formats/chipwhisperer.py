"""ChipWhisperer projects. The maker's loader unpickles, so the arrays are read here instead."""

import math
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from leakbench.captures.columns import ColumnTraces, first_rows
from leakbench.captures.formats.base import Selection, imported
from leakbench.captures.formats.companions import with_companions
from leakbench.captures.formats.joining import joined
from leakbench.captures.formats.npy import open_array
from leakbench.captures.text import MAX_TOML_BYTES, read_text
from leakbench.errors import LeakbenchError

ARRAYS = {"plaintext": "textin", "ciphertext": "textout", "key": "keylist"}


def is_project(head: bytes) -> bool:
    text = head.replace(b"\0", b"")
    return b"[Trace Management]" in text or b"[ChipWhisperer]" in text


def read_project(path: Path, selection: Selection) -> ColumnTraces:
    settings = _settings(path)
    numbers = sorted(int(match[1]) for name in settings if (match := re.fullmatch(r"tracefile(\d+)", name)))
    enabled = [number for number in numbers if settings.get(f"enabled{number}", "").lower() != "false"]
    if not enabled:
        raise LeakbenchError(f"{path} is a ChipWhisperer project with no enabled traces. Was it saved?")
    configs = [_locate(path, settings[f"tracefile{number}"]) for number in enabled]
    segments = {config.name: part for config in configs if (part := _segment(config)) is not None}
    if not segments:
        raise LeakbenchError(f"{path} is a ChipWhisperer project of 0 traces. Was it saved?")
    traces = joined(list(segments.values()), list(segments))
    if len(enabled) < len(numbers):
        note = f"{len(numbers) - len(enabled)} segments are disabled in the project, and are not read."
        traces = replace(traces, info=replace(traces.info, warnings=(*traces.info.warnings, note)))
    return with_companions(path, traces)


def _settings(path: Path) -> dict[str, str]:
    # Not configparser: the nested sections and free text of these files defeat it.
    pairs = re.findall(r"^[ \t]*(\w+)[ \t]*=(.*)$", read_text(path, MAX_TOML_BYTES), re.M)
    return {name.lower(): value.strip().strip("\"'") for name, value in pairs}


def _locate(project: Path, written: str) -> Path:
    """Find a segment also if the project was saved on another system, moved or renamed."""
    stored = PureWindowsPath(written)
    places = [
        project.parent.joinpath(*stored.parts[-3:]),
        project.parent / f"{project.stem}_data" / "traces" / stored.name,
        project.parent.joinpath(*stored.parts),
    ]
    for place in places:
        if place.is_file():
            return place
    raise LeakbenchError(f"{project} refers to {written}, which is missing. Copy its _data folder with it.")


def _segment(config: Path) -> ColumnTraces | None:
    settings = _settings(config)
    count, prefix = int(settings["numtraces"]), PureWindowsPath(settings["prefix"]).name
    if count <= 0:
        return None
    samples = open_array(config.with_name(f"{prefix}traces.npy"))
    if samples.shape[0] < count:
        raise LeakbenchError(
            f"{config} says {count:,} traces, but {prefix}traces.npy has {samples.shape[0]:,}. Copy it again."
        )
    fields, warnings = {}, []
    if samples[count : count + 1].any():
        warnings.append(f"{prefix}traces.npy has more traces than the {count:,} that {config.name} counts.")
    for name, suffix in ARRAYS.items():
        if (file := config.with_name(f"{prefix}{suffix}.npy")).exists():
            try:
                column = open_array(file)
            except LeakbenchError as error:
                warnings.append(f"There is no {name} field: {error}")
                continue
            if column.shape[0] >= count and 0 not in column.shape:
                fields[name] = first_rows(column, count)
    rate = float(settings.get("scopesamplerate") or 0)
    # The array is grown ahead of the capture, so it ends in rows of zeros.
    samples = first_rows(samples, count)
    return imported(
        config, samples, fields, sample_rate=rate if 0 < rate < math.inf else None, warnings=tuple(warnings)
    )
