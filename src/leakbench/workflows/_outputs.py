"""Writing reports and other outputs."""

import json
import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.sarif import Alert, sarif_log
from leakbench.captures.campaign import tool_version
from leakbench.errors import LeakbenchError

OutPath = str | PathLike[str]


def output_folder(out: OutPath) -> Path:
    """Make the folder before the work starts, so that a bad path costs no time."""
    folder = Path(out).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LeakbenchError(
            f"Cannot make the folder '{out}': {error.strerror}. Choose another with --out."
        ) from None
    if not os.access(folder, os.W_OK):
        raise LeakbenchError(f"The folder '{out}' is not writable. Choose another with --out.")
    return folder


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that an interruption leaves the old one whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        partial.replace(path)
    except OSError as error:
        raise LeakbenchError(
            f"Cannot write '{path}': {error.strerror}. Check the path and the free space."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def write_sarif(path: OutPath, alerts: Iterable[Alert]) -> None:
    write_json(output_folder(Path(path).parent) / Path(path).name, sarif_log(alerts, tool_version()))
