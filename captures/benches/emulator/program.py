"""What the bench needs to know of an image: its memory, and the steps that make up an operation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import emulator
from leakbench.base.ciphers import Bytes
from leakbench.base.notices import Notice
from leakbench.captures.benches.base import Operations, Placement
from leakbench.captures.benches.inspection import Roles, Usage
from leakbench.captures.builds.build import Build
from leakbench.captures.firmware.listing import Listing

Step = emulator.Write | emulator.Call | emulator.Read
Span = tuple[int, int]


@dataclass(frozen=True)
class Wide:
    """A length that is passed as 64 bits."""

    value: int


class Length(int):
    """An argument that is the length of `ad` or of `data`."""

    of: str

    def __new__(cls, value: int, of: str) -> Self:
        length = super().__new__(cls, value)
        length.of = of
        return length


class Program(ABC):
    build: Build
    regions: Sequence[emulator.Region]
    listing: Listing
    notices: dict[Notice, None]  # in order of appearance; they grow as operations run
    partial: bool = False  # the user asked for a part of each operation only
    placements: Sequence[Placement] = ()

    @abstractmethod
    def steps(self, operations: Operations, instruction_limit: int) -> list[Step]:
        """Return the steps, of which exactly one call is recorded."""

    @abstractmethod
    def roles(self, operations: Operations) -> Roles:
        """Say where the steps put what."""

    @abstractmethod
    def traced_call(self, run: emulator.Run) -> emulator.CallResult:
        """Pick the recorded call."""

    @abstractmethod
    def results(self, operations: Operations, run: emulator.Run) -> tuple[Bytes, NDArray[np.bool_]]:
        """Return the outputs, and which operations succeeded."""

    @abstractmethod
    def name_memory(self, operations: Operations, address: int) -> str:
        """Say how a guarded address relates to the buffers."""

    def is_sound(self, operations: Operations, run: emulator.Run) -> bool:
        """Learn from a run. If it cannot be used, change the steps so that the next one can, and say no."""
        return True

    def tolerates(self, operations: Operations, fault: emulator.Fault) -> bool:
        """Tell whether a fault may be harmless, after changing the steps so that the next run will show."""
        return False

    def free_ram(self, run: emulator.Run) -> int:
        """Return how much of the board's RAM a run left untouched."""
        return 0

    def check_fits_board(self, operations: Operations, run: emulator.Run) -> None:  # noqa: B027
        """Warn if a real board could not do what this run did."""

    def usage(self, operations: Operations, run: emulator.Run) -> Usage:
        call = self.traced_call(run)
        stack_register = 2 if self.build.board.architecture == "rv32" else 13
        stack = int(call.registers[0, stack_register]) - int(call.lowest_stack_pointer[0])
        before = sum(int(other.random_reads[0]) for other in run.calls) - int(call.random_reads[0])
        drawn = 4 * int(call.random_reads[0])
        return Usage(int(call.cycles[0]), int(call.instructions[0]), stack, 0, drawn, 4 * before, call.events)


def argument_words(architecture: str, arguments: Iterable[int | Wide]) -> list[int]:
    """Split 64-bit arguments. Arm aligns them to a pair of words everywhere, and RISC-V only on the stack."""
    words: list[int] = []
    for argument in arguments:
        if isinstance(argument, Wide):
            if len(words) % 2 and (architecture != "rv32" or len(words) > 8):
                words.append(0)
            words += [argument.value, 0]
        else:
            words.append(argument)
    return words


def lengths_among(call: int, words: Sequence[int]) -> dict[tuple[int, int], str]:
    return {(call, place): word.of for place, word in enumerate(words) if isinstance(word, Length)}


def filled_region(
    start: int, size: int, kind: Literal["flash", "ram"], parts: Iterable[tuple[int, bytes]]
) -> emulator.Region:
    """Return a region that holds those of the (address, contents) parts that start in it."""
    image = bytearray()
    for address, data in parts:
        if data and 0 <= (offset := address - start) < size:
            image += bytes(max(0, offset + len(data) - len(image)))
            image[offset : offset + len(data)] = data
    return emulator.Region(start, size + -size % 4, kind, bytes(image[:size]))


def beside_buffer(address: int, buffers: Iterable[tuple[str, int, int]]) -> str:
    """Describe an address by the nearest of the (name, start, length) buffers."""
    name, start, length = min(buffers, key=lambda b: max(b[1] - address, address - b[1] - b[2]))
    return f"byte {address - start} of the {length}-byte {name} buffer"
