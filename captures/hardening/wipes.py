"""A wipe passes a public value over some components. A masked bit's distance from a public one is masked too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leakbench.captures.assembly.statements import Instruction

PORT_A, PORT_B, RESULT, SHIFTER, FLAGS = "port_a", "port_b", "result_bus", "shifter", "flags"
DESTINATION, CELL = "register_overwrite", "memory_cell"
LOAD_BUS, STORE_BUS, SHARED_BUS = "load_bus", "store_bus", "shared_bus"
# No component, but a need: a store's index and its data both cross port B, so the address is formed apart.
ADDRESS = "address"


@dataclass(frozen=True)
class Room:
    """What the code before one instruction may use."""

    dead: frozenset[str]  # registers and flags
    public: tuple[str, ...]  # live registers
    slots: tuple[int, ...]  # offsets of public words on the stack
    has_scratch: bool = False  # the word at the stack pointer is for the wipes


@dataclass(frozen=True)
class Wipe:
    cycles: int
    clears: frozenset[str]
    code: tuple[Instruction, ...]

    def __add__(self, later: "Wipe") -> "Wipe":
        return Wipe(self.cycles + later.cycles, self.clears | later.clears, self.code + later.code)


NOTHING = Wipe(0, frozenset(), ())


def wipe(cycles: int, clears: Iterable[str], *lines: str) -> Wipe:
    return Wipe(cycles, frozenset(clears), tuple(map(Instruction.of, lines)))


def cheapest(needs: frozenset[str], choices: Sequence[Wipe]) -> Wipe | None:
    """Return the choices, in their order, that clear all needs in the fewest cycles, and then clear most."""
    best = {frozenset[str](): NOTHING}
    for choice in choices:
        for cleared, before in list(best.items()):
            if (choice.clears & needs) - cleared:
                both, known = before + choice, best.get(key := cleared | choice.clears & needs)
                best[key] = min(known or both, both, key=cost)
    return best.get(needs)


def cost(one: Wipe) -> tuple[int, int]:
    return one.cycles, -len(one.clears)
