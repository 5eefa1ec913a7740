"""The sections, symbols and relocations of one object file, and the names by which assembly refers to them."""

import io
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakbench.base.errors import LeakbenchError

_WRITABLE, _ALLOCATED, _EXECUTABLE, _MERGED = 1, 2, 4, 0x10
_UNWINDING = (".ARM.ex", ".eh_frame", ".note")
_NAME = re.compile(r"[A-Za-z_.][\w.$]*", re.ASCII)


class UnmovableError(LeakbenchError):
    """The code has something that cannot be written as assembly again."""


@dataclass(frozen=True)
class Symbol:
    name: str
    offset: int
    size: int
    kind: str  # function, object, section or label
    binding: str  # local, global or weak
    section: int | str  # or SHN_UNDEF, SHN_COMMON or SHN_ABS


@dataclass(frozen=True)
class Relocation:
    kind: int
    symbol: Symbol
    addend: int | None  # Arm keeps it in the place itself


@dataclass(frozen=True)
class Part:
    """A section that takes memory."""

    index: int
    name: str
    heading: str
    alignment: int
    size: int
    data: bytes  # empty if it starts as zeros
    is_code: bool
    relocations: Mapping[int, Relocation]


class ObjectFile:
    """`renamed` gives symbols other names. `labels` gathers the places that need a name, by section."""

    def __init__(self, path: Path, renamed: Mapping[str, str]) -> None:
        from elftools.elf.elffile import ELFFile

        file: Any = ELFFile(io.BytesIO(path.read_bytes()))
        self._is_arm = file["e_machine"] == "EM_ARM"
        table = [_symbol(one, renamed) for one in file.get_section_by_name(".symtab").iter_symbols()]
        relocations: dict[int, dict[int, Relocation]] = defaultdict(dict)
        sections = list(file.iter_sections())
        kept = [
            index
            for index, one in enumerate(sections)
            if one["sh_flags"] & _ALLOCATED and not one.name.startswith(_UNWINDING)
        ]
        for section in sections:
            if section["sh_type"] in ("SHT_REL", "SHT_RELA") and section["sh_info"] in kept:
                for entry in section.iter_relocations():
                    if entry["r_info_sym"]:  # those without one only allow the linker to shorten code
                        addend = entry["r_addend"] if entry.is_RELA() else None
                        relocation = Relocation(entry["r_info_type"], table[entry["r_info_sym"]], addend)
                        relocations[section["sh_info"]].setdefault(entry["r_offset"], relocation)
        self.parts = {index: _part(index, sections[index], relocations[index]) for index in kept}
        self.symbols = [one for one in table if _has_own_name(one)]
        self.labels: dict[int, set[int]] = defaultdict(set)
        self.address_taken: set[str] = set()
        self._marks: dict[object, list[tuple[int, bool]]] = defaultdict(list)
        for one in sorted((one for one in table if one.name.startswith("$")), key=lambda one: one.offset):
            if one.name.startswith("$a"):
                raise UnmovableError("It holds Arm code, and only Thumb code can be rewritten.")
            self._marks[one.section].append((one.offset, one.name.startswith("$d")))

    def regions(self, part: Part) -> list[tuple[int, int, bool]]:
        """Return the start and stop of each run of instructions or of data, and whether it is data."""
        marks = dict([(0, not part.is_code), *self._marks[part.index] * part.is_code])
        starts = [start for start in marks if start < part.size]
        stops = [*starts[1:], part.size]
        return [(start, stop, marks[start]) for start, stop in zip(starts, stops, strict=False)]

    def label(self, section: int, offset: int) -> str:
        self.labels[section].add(offset)
        return f".L{section}_{offset:x}"

    def reference(self, symbol: Symbol, addend: int, *, is_branch: bool = False) -> str:
        """Return an expression that still means the same when instructions move."""
        name, part = symbol.name, self.parts.get(symbol.section) if isinstance(symbol.section, int) else None
        if part and not (_has_own_name(symbol) and (addend == 0 or self._is_data(part, symbol.offset))):
            place = symbol.offset + addend
            anchor = min(max(place, 0), part.size) & ~1 if part.is_code else 0
            is_thumb_entry = self._is_arm and symbol.kind == "function" and not is_branch
            name, addend = self.label(part.index, anchor), place - anchor + is_thumb_entry
        if not is_branch:
            self.address_taken.add(name)
        return f"{name}{addend:+}" if addend else name

    def _is_data(self, part: Part, offset: int) -> bool:
        regions = self.regions(part)
        return not regions or regions[bisect_right(regions, offset, key=lambda region: region[0]) - 1][2]


def _symbol(entry: Any, renamed: Mapping[str, str]) -> Symbol:
    kinds = {"STT_FUNC": "function", "STT_OBJECT": "object", "STT_SECTION": "section", "STT_FILE": "file"}
    kind, value = kinds.get(entry["st_info"]["type"], "label"), entry["st_value"]
    binding = entry["st_info"]["bind"].removeprefix("STB_").lower()
    name = entry.name if binding == "local" else renamed.get(entry.name, entry.name)
    if binding != "local" and not _NAME.fullmatch(name):
        raise UnmovableError(f"It has the symbol {name[:80]!r}, which is no name in assembly.")
    return Symbol(name, value & ~(kind == "function"), entry["st_size"], kind, binding, entry["st_shndx"])


def _has_own_name(symbol: Symbol) -> bool:
    is_named = _NAME.fullmatch(symbol.name) and not symbol.name.startswith(".L")
    return bool(is_named) and symbol.kind not in ("section", "file")


def _part(index: int, section: Any, relocations: Mapping[int, Relocation]) -> Part:
    flags, kind = section["sh_flags"], section["sh_type"].removeprefix("SHT_").lower()
    plain = _NAME.fullmatch(section.name) and not flags & _MERGED
    name = (
        section.name
        if plain
        else f".{'text' if flags & _EXECUTABLE else 'data' if flags & 1 else 'rodata'}.part{index}"
    )
    letters = "a" + "w" * bool(flags & _WRITABLE) + "x" * bool(flags & _EXECUTABLE)
    return Part(
        index,
        section.name,
        f'.section {name}, "{letters}", %{kind}',
        max(1, section["sh_addralign"]),
        section["sh_size"],
        b"" if kind == "nobits" else section.data(),
        bool(flags & _EXECUTABLE),
        relocations,
    )
