"""Files named after their content, which any number of processes may make and read at once."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from leakbench.captures.cache_limit import is_cached, trim_now_and_then
from leakbench.captures.paths import cache_folder


def digest(*parts: Any) -> str:
    """Return a name for some JSON values and paths."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """Return a name for a file's content, or an empty one if it cannot be read."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:32]
    except OSError:
        return ""


def folder(kind: str) -> Path:
    return cache_folder(f"firmware/{kind}")


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Return `path`, after having `make` write it under another name unless it exists."""
    if not is_cached(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():
                replace_with(path, make)
    return path


def replace_with(path: Path, make: Callable[[Path], object]) -> None:
    """Have `make` write a file, and move it to `path` in one step."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        made = Path(scratch) / path.name
        make(made)
        os.replace(made, path)  # noqa: PTH105
    trim_now_and_then()


def text_files(files: dict[str, str]) -> Path:
    """Return a folder that holds these generated files."""
    parent = folder("generated") / digest(files)
    for name, text in files.items():
        made_once(parent / name, lambda path, text=text: path.write_text(text, encoding="utf-8"))  # type: ignore[misc]
    return parent
