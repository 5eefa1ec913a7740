"""A program with a growing set of needs for each instruction. Its code is always made afresh from the original."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from leakbench.captures.assembly.instruction_sets import instruction_set
from leakbench.captures.assembly.layout import laid_out
from leakbench.captures.assembly.liveness import live_before
from leakbench.captures.assembly.statements import Instruction, Label, Module
from leakbench.captures.benches.inspection import Constants
from leakbench.captures.hardening import riscv_fixes, thumb_fixes
from leakbench.captures.hardening.stretches import stretches
from leakbench.captures.hardening.thumb_splits import split, stack_step
from leakbench.captures.hardening.wipes import ADDRESS, CELL, DESTINATION, NOTHING, PORT_B, RESULT, Room, Wipe

Outcome = Literal["added", "persists", "no-room", "rigid"]
_LOCAL = (DESTINATION, CELL, ADDRESS)  # needs that only a wipe at the instruction itself meets
_MERGE_DISTANCE = 6
_SCRATCH_CYCLES = 3
_UNKNOWN = Constants(0, frozenset())


class Program:
    """Instructions are known by their numbers. `constants` describes those that ran, as they were at first."""

    def __init__(
        self, modules: Sequence[Module], architecture: str, constants: Mapping[int, Constants]
    ) -> None:
        self.architecture, self._machine = architecture, instruction_set(architecture)
        self._modules, self._constants = list(modules), dict(constants)
        self.instructions = {one.number: one for module in modules for one in module.instructions()}
        self._rigid = {
            one.number
            for module in modules
            for section in module.sections
            for one in section.statements
            if section.is_rigid and isinstance(one, Instruction)
        }
        self.parts: dict[int, list[Instruction]] = {}  # of those that were split
        # For each instruction and component, the instruction whose value it met, if that is known.
        self.needs: dict[int, dict[str, int | None]] = defaultdict(dict)
        self._live: Mapping[int, frozenset[str]] | None = None
        self._fixed: dict[tuple[int, frozenset[str], bool], Wipe | None] = {}
        self._with_scratch: set[int] = set()
        self._edges: dict[int, Instruction] = {}  # what adds or drops a scratch word before an instruction

    def add(self, number: int, component: str, earlier: int | None) -> Outcome:
        """Keep the value of one instruction from meeting an earlier one in a component."""
        if number in self._rigid:
            return "rigid"
        needs = self.needs[number]
        is_within = earlier == number or component in (*needs, DESTINATION, CELL)
        if number in self.parts or (is_within and self._split(number)):
            needs.clear()  # the next look tells which of its words meet
            return "added"
        if component in needs:
            indexed = self.architecture != "rv32" and thumb_fixes.has_index(self.instructions[number])
            if component != PORT_B or not indexed or ADDRESS in needs:
                return "persists"
            component = ADDRESS
        if not self._rewritten(number, frozenset({*needs, component})):
            return "no-room"
        needs[component] = earlier
        return "added"

    def prune(self) -> int:
        """Drop each need that another instruction's wipes meet on the only way to it. Return how many there were."""
        dropped = 0
        for run in self._straight_runs():
            places: dict[int | None, int] = {one.number: place for place, one in enumerate(run)}
            last_wiped: dict[str, int] = {}
            for place, one in enumerate(run):
                needs = self.needs.get(one.number, {})
                for component, earlier in list(needs.items()):
                    if component not in _LOCAL and places.get(earlier, place) < last_wiped.get(
                        _wiped_as(component), -1
                    ):
                        del needs[component]
                        dropped += 1
                if needs and (wipes := self._rewritten(one.number, frozenset(needs))):
                    last_wiped |= dict.fromkeys(wipes.clears, place)
        return dropped

    def merge(self) -> None:
        """Move needs to an earlier instruction whose wipes meet them more cheaply, and that follows the value met."""
        for run in self._straight_runs():
            places: dict[int | None, int] = {one.number: place for place, one in enumerate(run)}
            for place, one in enumerate(run):
                for host in (
                    other.number for other in reversed(run[max(0, place - _MERGE_DISTANCE) : place])
                ):
                    needs, theirs = self.needs.get(one.number, {}), self.needs.get(host, {})
                    movable = {
                        component: earlier
                        for component, earlier in needs.items()
                        if component not in _LOCAL and not places[host] <= places.get(earlier, -1) <= place
                    }
                    left = {component: needs[component] for component in needs if component not in movable}
                    before = self._cycles(one.number, needs) + self._cycles(host, theirs)
                    if (
                        movable
                        and self._cycles(one.number, left) + self._cycles(host, theirs | movable) < before
                    ):
                        self.needs[one.number], self.needs[host] = left, theirs | movable

    def add_scratch_words(self) -> None:
        """ARMv6-M cannot store below the stack pointer. Where it pays, a stretch gets one word for all its wipes."""
        for module in self._current() if self.architecture == "armv6m" else ():
            for stretch in stretches(module, self._machine):
                numbers = [one.number for one in stretch.inside]
                before = sum(self._cycles(number, self.needs.get(number, ())) for number in numbers)
                if before and (edges := thumb_fixes.scratch_word(self._room(numbers[0]))):
                    self._with_scratch.update(numbers)
                    saved = before - sum(
                        self._cycles(number, self.needs.get(number, ())) for number in numbers
                    )
                    if saved > (0 if stretch.has_jumps else _SCRATCH_CYCLES):  # jumps mostly make a loop
                        self._edges[numbers[0]], self._edges[stretch.following.number] = edges
                    else:
                        self._with_scratch.difference_update(numbers)

    def code(self, number: int) -> Sequence[Instruction]:
        """Return what stands for an instruction now."""
        needs = frozenset(self.needs.get(number, ()))
        wipes = self._rewritten(number, needs) if needs else None
        edge = [self._edges[number]] if number in self._edges else []
        return [
            replace(one, number=number)
            for one in (*edge, *(wipes.code if wipes else [self.instructions[number]]))
        ]

    def edges(self) -> Collection[int]:
        return self._edges.keys()

    def modules(self, notes: Mapping[int, str]) -> list[Module]:
        """Return the program with its fixes. The first line of each has its note."""

        def noted(one: Instruction) -> Sequence[Instruction]:
            first, *rest = self.code(one.number)
            return [replace(first, note=notes.get(one.number, "")), *rest]

        return [laid_out(module.rewritten(noted), self.architecture) for module in self._current()]

    def _cycles(self, number: int, needs: Collection[str]) -> float:
        wipes = self._rewritten(number, frozenset(needs)) if needs else NOTHING
        return wipes.cycles if wipes else math.inf

    def _split(self, number: int) -> bool:
        whole = self.instructions[number]
        parts = [] if self.architecture == "rv32" else split(whole, is_narrow=self.architecture == "armv6m")
        known = self._constants.get(number, _UNKNOWN)
        for part in parts:
            self.instructions[part.number], self._constants[part.number] = part, known
            step, names = stack_step(part), self._machine.REGISTERS
            written = sum(1 << names.index(name) for name in self._machine.effects(part).kills)
            # A part that stores may overwrite any of the slots.
            kept = () if step is None or (step == 0 and self._machine.effects(part).is_store) else known.stack
            stack = frozenset(offset - (step or 0) for offset in kept if 0 <= offset - (step or 0) <= 1020)
            known = Constants(known.registers & ~written, stack)
        if parts:
            self.parts[number] = parts
            self._with_scratch.update(part.number for part in parts if number in self._with_scratch)
            if number in self._edges:
                self._edges[parts[0].number] = self._edges.pop(number)
        return bool(parts)

    def _current(self) -> list[Module]:
        self._modules = [
            module.rewritten(lambda one: self.parts.get(one.number, [one])) for module in self._modules
        ]
        return self._modules

    def _rewritten(self, number: int, needs: frozenset[str]) -> Wipe | None:
        if (key := (number, needs, number in self._with_scratch)) not in self._fixed:
            instruction, wanted, room = (
                self.instructions[number],
                frozenset(map(_wiped_as, needs)),
                self._room(number),
            )
            self._fixed[key] = (
                riscv_fixes.fixed(instruction, wanted, room)
                if self.architecture == "rv32"
                else thumb_fixes.fixed(instruction, wanted, room, is_narrow=self.architecture == "armv6m")
            )
        return self._fixed[key]

    def _room(self, number: int) -> Room:
        """A split changes nothing outside itself, so only its own parts call for a new look at what is live."""
        if self._live is None or number not in self._live:
            self._live = live_before(self._current(), self._machine)
        live, known, names = (
            self._live[number],
            self._constants.get(number, _UNKNOWN),
            self._machine.REGISTERS,
        )
        dead = {*names, *self._machine.FLAGS} - live - {"sp", "pc", "zero", "gp", "tp"}
        public = (name for bit, name in enumerate(names) if name in live and known.registers >> bit & 1)
        if number in self._with_scratch:
            return Room(frozenset(dead), tuple(public), (0,), has_scratch=True)
        return Room(frozenset(dead), tuple(public), tuple(sorted(known.stack, reverse=True)))

    def _straight_runs(self) -> Iterator[list[Instruction]]:
        run: list[Instruction] = []
        for one in (one for module in self._current() for part in module.sections for one in part.statements):
            if isinstance(one, Instruction):
                run.append(one)
            if isinstance(one, Label) or (
                isinstance(one, Instruction) and self._machine.effects(one).flow == "call"
            ):
                yield run
                run = []
        yield run


def _wiped_as(component: str) -> str:
    """A compare's result meets those on the result bus."""
    return RESULT if component == "compare" else component
