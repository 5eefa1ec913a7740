"""Finds the code that a user has declared public, by a function's name or by a macro in the source."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.base.errors import LeakbenchError, unknown_name
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.source_map import SourceMap

_INLINED = "leakbench_inlined"
MARKER = "leakbench_public"  # what LEAKBENCH_PUBLIC calls


@dataclass(frozen=True)
class Declarations:
    entries: tuple[int, ...] = ()  # of the declared functions
    inlined: tuple[tuple[int, int], ...] = ()  # where copies of them lie in other functions
    marker: int | None = None


def inlined_labels(function: str, copy: int) -> tuple[str, str]:
    """Return the labels around an inlined copy, in assembly that has no debug information to tell of it."""
    return f"{_INLINED}{copy}.{function}", f"{_INLINED}{copy}.{function}.end"


def find_declarations(elf: Elf | None, names: Sequence[str]) -> Declarations:
    if elf is None:
        if names:
            raise LeakbenchError("This image has no names, so no function can be public. Give its ELF file.")
        return Declarations()
    entries: list[int] = []
    inlined: list[tuple[int, int]] = []
    code = [
        symbol for symbol in elf.all_symbols if symbol.section and (symbol.is_function or not symbol.size)
    ]
    described = SourceMap(elf).functions() if names else []
    described += [
        (name.split(".")[1], symbol.address, elf.address(f"{name}.end"))
        for name, symbol in elf.symbols.items()
        if name.startswith(_INLINED) and f"{name}.end" in elf.symbols
    ]
    for name in names:
        # GCC calls its special versions of a function NAME.constprop.0 and the like.
        starts = [symbol.address for symbol in code if symbol.name.partition(".")[0] == name]
        spans = [(start, stop) for known, start, stop in described if known == name]
        if not starts and not spans:
            known = {symbol.name for symbol in code if symbol.is_function} | {row[0] for row in described}
            raise LeakbenchError(f"In `public`: {str(unknown_name('function', name, sorted(known)))[:600]}")
        entries += starts
        inlined += spans
    marker = elf.symbols.get(MARKER)
    return Declarations(tuple(entries), tuple(inlined), marker.address & ~1 if marker else None)
