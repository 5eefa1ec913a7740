"""The boards, each described by hal/<name>/board.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from leakbench.captures.paths import HAL
from leakbench.errors import unknown_name


@dataclass(frozen=True)
class Board:
    """What a build is made for. Keys of board.toml that are not fields here go to `details`."""

    name: str
    folder: Path
    description: str
    architecture: str  # armv6m, armv7m, armv7a, rv32, host or fpga
    core: str  # cortex-m0, cortex-m3, cortex-m4, cortex-a9, neorv32, host, or an FPGA family
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    data_cache: bool = False
    nj_per_cycle: float | None = None
    energy_basis: str = ""  # where nj_per_cycle comes from
    caveats: tuple[str, ...] = ()  # limits of this board's simulation, repeated in results
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)


@cache
def all_boards() -> Mapping[str, Board]:
    """Return every board by name."""
    return {path.parent.name: _load(path) for path in sorted(HAL.glob("*/board.toml"))}


def find_board(name: str) -> Board:
    """Return the board of that name, or fail with the near matches."""
    if name not in all_boards():
        raise unknown_name("board", name, all_boards())
    return all_boards()[name]


def _load(path: Path) -> Board:
    details = tomllib.loads(path.read_text(encoding="utf-8"))
    known = {item.name: details.pop(item.name) for item in fields(Board) if item.name in details}
    known["caveats"] = tuple(known.get("caveats", ()))
    return Board(name=path.parent.name, folder=path.parent, details=details, **known)
