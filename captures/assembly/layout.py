"""Puts Thumb code in order after insertions: IT blocks, and branches and constants that are now out of reach.

Assemblers widen what they can on ARMv7-M, and RISC-V's lengthen branches themselves.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from leakbench.captures.assembly import thumb
from leakbench.captures.assembly.object_file import UnmovableError
from leakbench.captures.assembly.statements import Directive, Instruction, Label, Module, Statement

_LONGEST_BLOCK = 4
_MOST_ROUNDS = 100
_USED_REACH = 0.75  # the rest is for what later rounds insert


def laid_out(module: Module, architecture: str) -> Module:
    if architecture == "rv32":
        return module
    names = (f".Lnear{number}" for number in count())
    return replace(
        module,
        sections=[
            replace(one, statements=_within_reach([*_with_it_blocks(one.statements)], architecture, names))
            for one in module.sections
        ],
    )


def _with_it_blocks(statements: Sequence[Statement]) -> Iterator[Statement]:
    block: list[Instruction] = []
    for one in (*statements, Label("")):
        condition = one.condition if isinstance(one, Instruction) else ""
        if block and not (isinstance(one, Instruction) and condition and _continues(block, one)):
            first = block[0].condition
            ways = "".join("t" if member.condition == first else "e" for member in block)
            yield from (Instruction(f"i{ways}", (first,), size=2, number=block[0].number), *block)
            block = []
        if isinstance(one, Instruction) and condition:
            block.append(one)
        elif one != Label(""):
            yield one


def _continues(block: Sequence[Instruction], instruction: Instruction) -> bool:
    same_test = (
        thumb.CONDITIONS.index(instruction.condition) // 2 == thumb.CONDITIONS.index(block[0].condition) // 2
    )
    return same_test and len(block) < _LONGEST_BLOCK and not instruction.opens_block


def _within_reach(statements: list[Statement], architecture: str, names: Iterator[str]) -> list[Statement]:
    for _ in range(_MOST_ROUNDS):
        if (moved := _Round(statements, architecture == "armv6m", names).run()) is None:
            return statements
        statements = moved
    raise UnmovableError("A function has grown so that its branches cannot reach. Split it.")


class _Round:
    """Sizes are upper bounds, and so are the distances."""

    def __init__(self, statements: list[Statement], is_narrow: bool, names: Iterator[str]) -> None:
        self._statements, self._is_narrow, self._names = statements, is_narrow, names
        self._starts = [0, *accumulate(map(self._size, statements))]
        self._labels = {one.name: at for at, one in enumerate(statements) if isinstance(one, Label)}
        self._islands: dict[int, list[Statement]] = defaultdict(list)  # by the statement that they follow
        self._shared: dict[tuple[int, object], str] = {}

    def run(self) -> list[Statement] | None:
        """Return the statements with what is out of reach brought nearer, or `None` if nothing is."""
        changed = {
            at: self._nearer(at, one)
            for at, one in enumerate(self._statements)
            if isinstance(one, Instruction) and not self._reaches(at, one)
        }
        result: list[Statement] = []
        for at, one in enumerate(self._statements):
            result += changed.get(at, [one])
            if at in self._islands and self._ends_flow(at):
                result += self._islands[at]
            elif at in self._islands:
                beyond = next(self._names)
                result += [self._jump(beyond), *self._islands[at], Label(beyond)]
        return result if changed else None

    def _size(self, statement: Statement) -> int:
        may_widen = isinstance(statement, Instruction) and statement.target and not self._is_narrow
        return 0 if isinstance(statement, Label) else 4 if may_widen else statement.size

    def _reach(self, instruction: Instruction) -> tuple[int, int] | None:
        """Return the least and greatest distance from the instruction's start to its target."""
        name = thumb.operation(instruction)[0]
        if name in ("cbz", "cbnz"):
            return 4, 130
        if name == "adr" or instruction.literal:
            far = 1020 if name in ("ldrd", "vldr") else 4088
            return (2, 1020) if self._is_narrow else (-far, far)
        if self._is_narrow and name != "bl":
            return (-2044, 2048) if name == "b" else (-252, 256)
        return None

    def _distance(self, at: int, instruction: Instruction) -> int:
        return self._starts[self._labels[instruction.target.partition("+")[0]]] - self._starts[at]

    def _reaches(self, at: int, instruction: Instruction) -> bool:
        if instruction.target.partition("+")[0] not in self._labels or not (
            reach := self._reach(instruction)
        ):
            return True
        return reach[0] <= self._distance(at, instruction) <= reach[1]

    def _nearer(self, at: int, instruction: Instruction) -> list[Statement]:
        name = thumb.operation(instruction)[0]
        if name == "adr":
            instruction = replace(instruction, mnemonic="ldr", literal=(instruction.target,))
        reach = int(_USED_REACH * (self._reach(instruction) or (0, 0))[1])
        if instruction.literal:
            words = [Directive(f".word {word}", 4, True) for word in instruction.literal]
            return [instruction.aimed_at(self._island(at, reach, words, Directive(".balign 4", 2, True)))]
        if name == "b":
            direction = 1 if self._distance(at, instruction) > 0 else -1
            return [
                instruction.aimed_at(self._island(at, direction * reach, [self._jump(instruction.target)]))
            ]
        inverse = {"cbz": "cbnz", "cbnz": "cbz"}.get(name) or f"b{thumb.opposite(name[1:])}"
        beyond = next(self._names)
        jump = replace(self._jump(instruction.target), number=instruction.number)
        return [replace(instruction, mnemonic=inverse).aimed_at(beyond), jump, Label(beyond)]

    def _island(self, at: int, reach: int, contents: Sequence[Statement], *alignment: Statement) -> str:
        """Place something within reach, where it costs least, and return its label."""
        edge = self._starts[at] + reach
        if reach > 0:
            places = range(min(bisect_right(self._starts, edge) - 2, len(self._statements) - 1), at - 1, -1)
        else:
            places = range(bisect_left(self._starts, edge), at)
        # A jump must come nearer its target, and a constant may lie anywhere.
        far = places if alignment else places[: len(places) // 2]
        free = (place for place in far if place in self._islands or self._ends_flow(place))
        place = next(free, None)
        place = next(filter(self._can_be_left, places), at) if place is None else place
        if (key := (place, tuple(contents))) not in self._shared:
            self._shared[key] = next(self._names)
            self._islands[place] += [*alignment, Label(self._shared[key]), *contents]
        return self._shared[key]

    def _ends_flow(self, at: int) -> bool:
        one = self._statements[at]
        if not isinstance(one, Instruction) or one.mnemonic.startswith("."):
            return False
        effects = thumb.effects(one)
        return effects.flow in ("jump", "return") and not effects.is_conditional

    def _can_be_left(self, at: int) -> bool:
        """A jump may follow an instruction, but not inside an IT block or before a table."""
        one = self._statements[at]
        return isinstance(one, Instruction) and not (
            one.condition or one.cases or one.mnemonic.startswith(("it", "."))
        )

    def _jump(self, target: str) -> Instruction:
        return Instruction.of("b _", 2 if self._is_narrow else 4).aimed_at(target)
