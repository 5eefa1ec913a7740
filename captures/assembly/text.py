"""Writes a module as text that both GNU's and LLVM's assemblers take."""

import difflib
import re
from collections.abc import Iterator, Mapping

from leakbench.captures.assembly.statements import NUMBER_STEP, Instruction, Label, Module
from leakbench.captures.benches.inspection import Site

OWNER = "leakbench_owner"  # starts the labels that tell, in a linked image, whose code lies where
_NOTE_COLUMN = 40


def assembly(
    module: Module, architecture: str, sites: Mapping[int, Site], *, with_owners: bool = False
) -> str:
    return "".join(f"{text}\n" for _, text in _lines(module, architecture, sites, with_owners))


def difference(name: str, old: Module, new: Module, architecture: str, sites: Mapping[int, Site]) -> str:
    """Return a unified diff. Each line is compared with its instruction's number, as so many are alike."""
    sides = [
        [f"{number}|{text}" for number, text in _lines(module, architecture, sites, False)]
        for module in (old, new)
    ]
    lines = difflib.unified_diff(sides[0], sides[1], f"original/{name}", f"repaired/{name}", lineterm="")
    return "".join(re.sub(r"^(.)-?\d+\|", r"\1", line) + "\n" for line in lines)


def _lines(
    module: Module, architecture: str, sites: Mapping[int, Site], with_owners: bool
) -> Iterator[tuple[int, str]]:
    yield from [(-1, "    .syntax unified"), (-1, "    .thumb")] * (architecture != "rv32")
    place, original = "", -1
    for index, section in enumerate(module.sections):
        yield original, ""
        for at, one in enumerate(section.statements):
            if not isinstance(one, Instruction):
                yield original, f"{one.name}:" if isinstance(one, Label) else f"    {one.text}"
                continue
            if one.number >= 0:
                original = one.number - one.number % NUMBER_STEP
                if place != (place := _place(sites[original])):
                    yield original, f"    {_comment(place)}"
            owner = f"{OWNER}_{max(one.number + 1, 0)}_{index}_{at}:" * with_owners
            text = f"{owner}    {one}"
            yield original, f"{text:{_NOTE_COLUMN}} {_comment(one.note)}" if one.note else text
        if with_owners and any(isinstance(one, Instruction) for one in section.statements):
            yield original, f"{OWNER}_0_{index}_end:"


def _place(site: Site) -> str:
    callers = (Site(0, "", "", file, line).place for file, line in site.callers)
    return ", inlined at ".join([site.place, *callers]) if site.file else "no source line"


def _comment(text: str) -> str:
    """A file's name must not end the comment."""
    return "/* " + re.sub(r"[^\w ,.:;()#+-]", "_", text) + " */"
