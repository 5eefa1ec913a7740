"""A ready image as a target, described in Python."""

import json
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from leakbench.captures.firmware.cache import text_files
from leakbench.captures.foreign import build_foreign
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError


def image_target(image: str | PathLike[str], **description: Any) -> Path:
    """Describe a function in an ELF or Intel HEX file, and return a target for the other functions.

    The keywords are the keys of the TOML file in docs/own-code.md, and the result is the path of such a file.

        target = leakbench.image_target("aes.elf", function="encrypt", arguments=["output", "input", "key"])
    """
    table = {name: value for name, value in {"image": image, **description}.items() if value is not None}
    table |= {
        name: Path(table[name]).expanduser().absolute() for name in ("image", "vectors") if name in table
    }
    text = "".join(f"{_toml(name)} = {_toml(value)}\n" for name, value in table.items())
    path = text_files({"image.toml": text}) / "image.toml"
    build_foreign(path, Settings())
    return path


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(str(name))} = {_toml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str | int | PathLike):
        return json.dumps(fspath(value) if isinstance(value, PathLike) else value, ensure_ascii=False)
    raise LeakbenchError(
        f"An image's description cannot hold {value!r}. Use text, whole numbers, lists and dicts."
    )
