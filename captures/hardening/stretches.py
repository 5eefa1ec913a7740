"""Stretches of code with one way in and one way out, which leave the stack pointer alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leakbench.captures.assembly.instruction_sets import InstructionSet
from leakbench.captures.assembly.statements import Instruction, Label, Module, Statement


@dataclass(frozen=True)
class Stretch:
    inside: Sequence[Instruction]
    following: Instruction
    has_jumps: bool


def stretches(module: Module, machine: InstructionSet) -> Iterator[Stretch]:
    entries = _jumps([*module.instructions()], machine)
    entries.update([*module.exported, *module.address_taken])
    for section in (section for section in module.sections if not section.is_rigid):
        run: list[Statement] = []
        for one in section.statements:
            if isinstance(one, Instruction) and _is_barrier(one, machine):
                yield from _closed(run, one, entries, machine)
                run = []
            elif run or isinstance(one, Instruction):
                run.append(one)


def _closed(
    run: Sequence[Statement], following: Instruction, entries: Counter[str], machine: InstructionSet
) -> Iterator[Stretch]:
    inside = [one for one in run if isinstance(one, Instruction)]
    jumps, labels = _jumps(inside, machine), {one.name for one in run if isinstance(one, Label)}
    if inside and jumps == Counter({name: entries[name] for name in labels if entries[name]}):
        yield Stretch(inside, following, bool(jumps))


def _jumps(instructions: Sequence[Instruction], machine: InstructionSet) -> Counter[str]:
    jumping = (one for one in instructions if machine.effects(one).flow != "next")
    return Counter(name for one in jumping for name in (one.target, *one.cases) if name)


def _is_barrier(instruction: Instruction, machine: InstructionSet) -> bool:
    effects = machine.effects(instruction)
    return effects.flow not in ("next", "jump") or "sp" in effects.reads | effects.kills
