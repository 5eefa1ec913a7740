"""The ciphers and strategies that the manifest.toml files under targets/ and fpga/ declare."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from leakbench.captures.boards import Board, find_board
from leakbench.captures.ciphers import DIRECTIONS, Cipher, Direction
from leakbench.captures.paths import FPGA, TARGETS
from leakbench.errors import LeakbenchError, unknown_name

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """How to build one target for one board. A user's folder or design becomes one too."""

    target: str
    cipher: Cipher
    board: Board
    sources: tuple[Path, ...]
    includes: tuple[Path, ...] = ()
    defines: Mapping[str, str | int] = field(default_factory=dict)  # C macros, or Verilog parameters
    flags: tuple[str, ...] = ()
    generators: tuple[str, ...] = ()  # "module:function"; takes the cipher's name, returns {file: text}
    shares: int | None = None  # set if the target has a masked interface
    directions: tuple[Direction, ...] = DIRECTIONS
    expect: Mapping[str, str] = field(default_factory=dict)  # verdicts, by test
    details: Table = field(default_factory=dict)  # the row's other keys
    foreign: bool = False  # a user's code


@dataclass(frozen=True)
class Entry:
    """One `cipher:strategy` of the catalogue. Rows of one name, such as firmware and a core, share an entry."""

    cipher: Cipher
    strategy: str
    _rows: Mapping[str, tuple[Path, Table]]  # by board, with the manifest's folder

    @property
    def boards(self) -> tuple[str, ...]:
        return tuple(self._rows)

    @property
    def summary(self) -> str:
        return " ".join(dict.fromkeys(row["summary"] for _, row in self._rows.values()))

    @property
    def target(self) -> str:
        return f"{self.cipher.name}:{self.strategy}"

    def recipe(self, board_name: str | None = None) -> Recipe:
        """Return the recipe for a board, by default the first listed."""
        board = find_board(board_name or self.boards[0])
        if board.name not in self.boards:
            suited = [e.strategy for e in entries() if e.cipher == self.cipher and board.name in e.boards]
            raise LeakbenchError(
                f"{self.target} does not suit {board.name} ({board.description}). {self.summary} "
                f"It builds for: {', '.join(self.boards)}. "
                f"Strategies for {board.name}: {', '.join(suited) or 'none for this cipher'}."
            )
        folder, general = self._rows[board.name]
        row = _specialised(general, (board.architecture, board.core, board.name, self.cipher.name))
        return Recipe(
            target=self.target,
            cipher=replace(self.cipher, tested_bytes=row.pop("tested_bytes", None)),
            board=board,
            sources=tuple(folder / name for name in row.pop("sources")),
            includes=tuple(folder / name for name in row.pop("includes", ["."])),
            defines={**_manifests().defines[self.cipher.name], **row.pop("defines", {})},
            flags=tuple(row.pop("flags", ())),
            generators=tuple(row.pop("generators", ())),
            shares=row.pop("shares", None),
            directions=tuple(row.pop("directions", DIRECTIONS)),
            expect=row.pop("expect", {}),
            details=row,
        )


def entries() -> tuple[Entry, ...]:
    """Return every target, grouped by cipher."""
    return _manifests().entries


def find_cipher(name: str) -> Cipher:
    """Return the cipher of that name, or fail with the near matches."""
    ciphers = _manifests().ciphers
    if name.lower() not in ciphers:
        raise unknown_name("cipher", name, ciphers)
    return ciphers[name.lower()]


def find_entry(target: str) -> Entry:
    """Return the entry for `cipher:strategy`, or say what would work."""
    cipher_name, _, strategy = target.partition(":")
    cipher = find_cipher(cipher_name)
    offered = {entry.strategy: entry for entry in entries() if entry.cipher == cipher}
    if strategy in offered:
        return offered[strategy]
    choices = f"Its strategies are: {', '.join(offered)}."
    if not strategy:
        raise LeakbenchError(f"Name a strategy after the cipher, as {cipher.name}:STRATEGY. {choices}")
    elsewhere = [entry for entry in entries() if entry.strategy == strategy]
    if elsewhere:
        suited = ", ".join(entry.cipher.name for entry in elsewhere)
        raise LeakbenchError(
            f"{cipher.name} has no '{strategy}' build. {choices} '{strategy}' exists for: {suited}."
        )
    raise unknown_name("strategy", strategy, offered)


@dataclass(frozen=True)
class _Manifests:
    ciphers: Mapping[str, Cipher]
    defines: Mapping[str, Table]
    entries: tuple[Entry, ...]


@cache
def _manifests() -> _Manifests:
    ciphers, defines, rows = {}, {}, []
    for root in (TARGETS, FPGA):
        for path in sorted(root.rglob("manifest.toml"), key=lambda path: path.parent.parts):
            manifest = tomllib.loads(path.read_text(encoding="utf-8"))
            for row in manifest.get("cipher", []):
                defines[row["name"]] = row.pop("defines", {})
                ciphers[row["name"]] = Cipher(model_path=row.pop("model"), **row)
            rows += [
                (path.parent, _merged(manifest.get("common", {}), row))
                for row in manifest.get("strategy", [])
            ]
    found = tuple(entry for cipher in ciphers.values() for entry in _entries_of(cipher, rows))
    return _Manifests(ciphers, defines, found)


def _entries_of(cipher: Cipher, rows: Sequence[tuple[Path, Table]]) -> list[Entry]:
    strategies: dict[str, dict[str, tuple[Path, Table]]] = {}
    for folder, row in rows:
        if any(fnmatchcase(cipher.name, pattern) for pattern in row["ciphers"]):
            for board in _specialised(row, (cipher.name,))["boards"]:
                strategies.setdefault(row["name"], {})[board] = folder, row
    return [Entry(cipher, name, by_board) for name, by_board in strategies.items()]


def _specialised(row: Table, names: tuple[str, ...]) -> dict[str, Any]:
    """Apply each `[strategy.on.PATTERN]` table whose pattern matches one of `names`."""
    result = {key: value for key, value in row.items() if key != "on"}
    for pattern, extra in row.get("on", {}).items():
        if any(fnmatchcase(name, pattern) for name in names):
            result = _merged(result, _specialised(extra, names))
    return result


def _merged(base: Table, extra: Table) -> dict[str, Any]:
    """Combine two tables: tables merge, lists of files and flags grow, and other values are replaced."""
    result = dict(base)
    for key, value in extra.items():
        if isinstance(value, dict):
            result[key] = _merged(result.get(key, {}), value)
        elif key in ("sources", "includes", "flags", "generators"):
            result[key] = [*result.get(key, []), *value]
        else:
            result[key] = value
    return result
