"""Turns an object file back into assembly, with the source line of each instruction.

The assembler has by then expanded all macros and chosen all encodings. So C and assembly of any dialect, from either
compiler, come out in one plain form.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from leakbench.captures.assembly.decoding import data_word, decode_riscv, decode_thumb
from leakbench.captures.assembly.object_file import ObjectFile, Part, Symbol, UnmovableError
from leakbench.captures.assembly.statements import (
    NUMBER_STEP,
    Directive,
    Instruction,
    Label,
    Module,
    Section,
    Statement,
)
from leakbench.captures.assembly.thumb import operation, registers_in
from leakbench.captures.benches.inspection import Site
from leakbench.captures.firmware.declarations import inlined_labels
from leakbench.captures.firmware.link import link_alone
from leakbench.captures.firmware.listing import Listing
from leakbench.captures.firmware.source_map import SourceMap

_WORDS_PER_LINE = 4
_PADDING = re.compile(rb"(\x00\xbf|\xaf\xf3\x00\x80)+\Z")  # NOPs, which Clang counts as part of a table


class Lifter:
    """Numbers the instructions of all files. `sites` says where each came from."""

    def __init__(self, architecture: str, public: Collection[str] = ()) -> None:
        self._architecture, self._public = architecture, public
        self._numbers, self._copies = count(0, NUMBER_STEP), count()
        self.sites: dict[int, Site] = {}

    def lift(self, path: Path, name: str, renamed: Mapping[str, str]) -> Module:
        try:
            return self._module(ObjectFile(path, renamed), path, name)
        except UnmovableError as error:
            raise UnmovableError(f"{name} cannot be rewritten. {error}") from None

    def _module(self, file: ObjectFile, path: Path, name: str) -> Module:
        linked = link_alone(path)
        listing = Listing(self._architecture, linked.read, linked)
        starts = {section.name: section.address for section in linked.sections.values()}
        spans = (
            [row for row in SourceMap(linked).functions() if row[0] in self._public] if self._public else []
        )
        # All references must be known before any label is placed.
        contents = {index: _Contents(file, part, listing) for index, part in file.parts.items()}
        sections = [Section([one for symbol in file.symbols for one in _without_section(symbol)])]
        for index, part in file.parts.items():
            pieces, start = contents[index].pieces, starts.get(part.name, 0)
            for offset, statements in pieces.items():
                if isinstance(statements[0], Instruction):
                    statements[0] = replace(statements[0], number=(number := next(self._numbers)))
                    self.sites[number] = listing.site(start + offset)
            marks = [
                (edge - start, label)
                for function, first, stop in spans
                if start <= first < start + part.size
                for edge, label in zip(
                    (first, stop), inlined_labels(function, next(self._copies)), strict=True
                )
            ]
            if part.size or any(symbol.section == index for symbol in file.symbols):
                sections.append(Section([*contents[index].statements(marks)], contents[index].is_rigid))
        defined = [one for one in file.symbols if one.binding != "local" and one.section != "SHN_UNDEF"]
        return Module(
            name,
            sections,
            exported=frozenset(one.name for one in defined),
            weak=frozenset(one.name for one in defined if one.binding == "weak"),
            imported=frozenset(one.name for one in file.symbols if one.section == "SHN_UNDEF"),
            address_taken=frozenset(file.address_taken),
        )


class _Contents:
    """One section. `pieces` has its instructions by offset; its data is written once all labels are known."""

    def __init__(self, file: ObjectFile, part: Part, listing: Listing) -> None:
        self._file, self._part, self.is_rigid = file, part, False
        self.pieces: dict[int, list[Statement]] = {}
        self._data: dict[int, int] = {}  # the stop of each run, by its start
        self._boundaries = {part.size}
        self._words: dict[int, str] = {}
        decode, table = decode_riscv if listing.architecture == "rv32" else decode_thumb, None
        for start, stop, is_data in file.regions(part):
            if is_data and table is not None:
                self._add_table(table, stop)
            elif is_data:
                self._data[start] = stop
                self._words |= {
                    at: data_word(file, part, at) for at in part.relocations if start <= at < stop
                }
            table = None
            for offset, _, instruction in (
                () if is_data else decode(listing.disassembler, file, part, start, stop)
            ):
                self._boundaries.add(offset)
                if instruction.mnemonic:
                    self.pieces[offset] = [instruction]
                    is_table = instruction.mnemonic in ("tbb", "tbh") and "[pc," in instruction.operands[0]
                    table = offset if is_table else None
                    self.is_rigid |= not is_table and _uses_own_address(instruction)

    def statements(self, marks: list[tuple[int, str]]) -> Iterator[Statement]:
        part, before = self._part, self._names(marks)
        yield from (Directive(part.heading), Directive(f".balign {part.alignment}"))
        for offset in sorted({*self._boundaries, *self._data}):
            if offset in self._data:
                yield from self._data_statements(offset, self._data[offset], before)
            else:
                yield from before.pop(offset, ())
                yield from self.pieces.get(offset, ())
        if before:
            raise UnmovableError(f"Something refers to the middle of an instruction or table in {part.name}.")

    def _add_table(self, offset: int, stop: int) -> None:
        """A table of halfwords reaches further than one of bytes."""
        branch, start, label = self.pieces[offset][0], offset + 4, self._file.label
        assert isinstance(branch, Instruction)
        width, index = 1 + (branch.mnemonic == "tbh"), self._part.index
        table = _PADDING.sub(b"", self._part.data[start:stop])
        steps = (int.from_bytes(table[at : at + width], "little") for at in range(0, len(table), width))
        cases = tuple(label(index, start + 2 * step) for step in steps if start + 2 * step >= stop)
        operand = f"[pc, {registers_in(branch.operands[0])[1]}, lsl #1]"
        self.pieces[offset] = [replace(branch, mnemonic="tbh", operands=(operand,), cases=cases)]
        self.pieces[start] = [
            Directive(f".short ({case} - {label(index, start)}) / 2", 2, True) for case in cases
        ]
        self._boundaries.add(start)

    def _names(self, marks: list[tuple[int, str]]) -> dict[int, list[Statement]]:
        """Return what stands before each offset: first the ends of symbols, then their starts, then labels."""
        part, file = self._part, self._file
        names: dict[int, list[Statement]] = defaultdict(list)
        symbols = [symbol for symbol in file.symbols if symbol.section == part.index]
        for symbol in (symbol for symbol in symbols if symbol.size):
            end = min(part.size, symbol.offset + symbol.size)
            names[end].append(Directive(f".size {symbol.name}, . - {symbol.name}"))
        for offset in sorted(file.labels[part.index]):
            # ADR can only name a whole word.
            if (
                offset in self.pieces
                and not offset % 4
                and file.label(part.index, offset) in file.address_taken
            ):
                names[offset].append(Directive(".balign 4", 2))
        for symbol in symbols:
            names[symbol.offset] += _definition(symbol)
        for offset, name in (
            *marks,
            *((at, file.label(part.index, at)) for at in sorted(file.labels[part.index])),
        ):
            names[offset].append(Label(name))
        return names

    def _data_statements(
        self, start: int, stop: int, before: dict[int, list[Statement]]
    ) -> Iterator[Statement]:
        part = self._part
        if part.is_code:
            named = [
                at for at in range(start, stop) if any(isinstance(one, Label) for one in before.get(at, ()))
            ]
            if min([*named, stop]) - start >= -start % 4:  # it starts with padding
                yield from (one for at in range(start, start + -start % 4) for one in before.pop(at, ()))
                start = min(stop, start + -start % 4)
            alignment = max(4, min(part.alignment, start & -start or part.alignment))
            yield Directive(f".balign {alignment}", alignment - 2, is_data=True)
            yield from [Directive(f".space {start % 4}", start % 4, True)] * bool(start % 4 and start < stop)
        cuts = sorted({at for at in (*before, *self._words) if start < at < stop} | {stop})
        for cut in cuts:
            yield from before.pop(start, ()) if start < cut else ()
            if start in self._words:
                yield Directive(f".word {self._words[start]}", 4, True)
                start += 4
            yield from _plain_data(part.data[start:cut], cut - start)
            start = cut
        yield from [Directive(".balign 2", 1)] * (part.is_code and stop % 2)


def _plain_data(data: bytes, size: int) -> Iterator[Statement]:
    if not any(data) and size > 4 * bool(data):
        yield Directive(f".space {size}", size, True)
        return
    for start in range(0, len(data), 4 * _WORDS_PER_LINE):
        line = data[start : start + 4 * _WORDS_PER_LINE]
        width, name = (1, ".byte") if len(line) % 4 else (4, ".word")
        values = (int.from_bytes(line[at : at + width], "little") for at in range(0, len(line), width))
        yield Directive(
            f"{name} {', '.join(f'{value:#0{2 + 2 * width}x}' for value in values)}", len(line), True
        )


def _uses_own_address(instruction: Instruction) -> bool:
    if instruction.mnemonic == "auipc":
        return True
    name, operands = operation(instruction)[0], instruction.operands[: -1 if instruction.target else None]
    if name in ("pop", "ldm", "ldr") or (name == "mov" and operands[0] == "pc"):
        return "pc" in registers_in(*operands[1:]) and name == "ldr"
    return "pc" in registers_in(*operands) or name in ("tbb", "tbh")


def _definition(symbol: Symbol) -> list[Statement]:
    lines = [f".{symbol.binding} {symbol.name}"] * (symbol.binding != "local")
    lines += [f".type {symbol.name}, %{symbol.kind}"] * (symbol.kind != "label")
    return [*map(Directive, lines), Label(symbol.name)]


def _without_section(symbol: Symbol) -> list[Statement]:
    lines = {
        "SHN_COMMON": [f".comm {symbol.name}, {symbol.size}, {symbol.offset}"],
        "SHN_UNDEF": [f".weak {symbol.name}"] * (symbol.binding == "weak"),
        "SHN_ABS": [f".{symbol.binding} {symbol.name}", f".set {symbol.name}, {symbol.offset}"]
        * (symbol.binding != "local"),
    }
    return [*map(Directive, lines.get(str(symbol.section), ()))]
