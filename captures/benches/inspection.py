"""What a simulator can tell beyond its traces: which code or net made each sample, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import emulator
from leakbench.captures.benches.base import Operations, Outcome, Placement

if TYPE_CHECKING:
    from leakbench.captures.firmware.declarations import Declarations
    from leakbench.captures.firmware.listing import Listing


@dataclass(frozen=True)
class Site:
    """One instruction and the source it came from. Unknown parts are empty, or 0."""

    address: int
    instruction: str
    function: str
    file: str  # a path that opens on this machine, if the source is here
    line: int
    callers: tuple[tuple[str, int], ...] = ()  # (file, line) of each call it was inlined or expanded at

    @property
    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else f"{self.address:#x}"


@dataclass(frozen=True)
class Timeline:
    """The instruction behind each sample of one operation.

    `earlier[component][sample]` is the address of the instruction that left the value which that
    component's new value replaced, or -1.
    """

    addresses: NDArray[np.int64]
    earlier: Mapping[str, NDArray[np.int64]]


@dataclass(frozen=True)
class Dependence:
    """An instruction whose branch, address or running time differed between operations."""

    kind: Literal["branch", "address", "variable-time"]
    address: int
    count: int  # of executions in which it differed


@dataclass(frozen=True)
class Audit:
    """An exact comparison of several runs."""

    cycles: NDArray[np.int64]
    dependences: Sequence[Dependence]


@dataclass(frozen=True)
class Constants:
    """What was the same in all operations, each time that one instruction started."""

    registers: int  # a bit for each
    stack: frozenset[int]  # offsets of words that were not zero

    def __and__(self, other: "Constants") -> "Constants":
        return Constants(self.registers & other.registers, self.stack & other.stack)


@dataclass(frozen=True)
class Usage:
    """What one operation consumed, without the harness and the sharing of its inputs."""

    cycles: int
    instructions: int
    stack_bytes: int
    heap_bytes: int
    random_bytes: int  # drawn during the operation
    sharing_random_bytes: int  # drawn beforehand, to share the inputs
    events: tuple[int, int, int, int, int] | None  # as in `emulator.CallResult`


@dataclass(frozen=True)
class Roles:
    """Where an operation's inputs and its output lie. A span is a start and a stop."""

    inputs: Sequence[tuple[str, tuple[int, int]]]  # a field of `Operations`, or masks
    output: tuple[int, int]
    lengths: Mapping[tuple[int, int], str]  # for a call's number and word: ad or data
    stored_lengths: Mapping[tuple[int, int], str] = field(
        default_factory=dict
    )  # likewise, for an address and its value
    bookkeeping: Sequence[tuple[int, int]] = ()  # the harness's counters, which the sharing moves


@dataclass(frozen=True)
class Followed:
    """What one operation did with its secrets."""

    flow: emulator.Flow
    roles: Roles
    outcome: Outcome  # of the operation as it is, without any forced test


class Inspector(Protocol):
    """A bench that can look inside the processor."""

    @property
    def weights(self) -> Mapping[str, float]:
        """The weight of each component of the leakage model."""

    @property
    def probed(self) -> Sequence[str]:
        """The components whose single bits are tested."""

    @property
    def declarations(self) -> "Declarations": ...

    @property
    def listing(self) -> "Listing": ...

    @property
    def placements(self) -> Sequence[Placement]:
        """Those that the code's interface allows, besides `apart`."""

    @property
    def search_limit(self) -> int:
        """How many instructions may be followed in search of further paths."""

    def follow(
        self,
        operations: Operations,
        *,
        symbolic: Sequence[str] = (),
        public_output: bool = False,
        forced: Sequence[tuple[int, int]] = (),
    ) -> Followed:
        """Follow the inputs of the first operation. `emulator.Question` explains the options."""

    def site(self, address: int) -> Site:
        """Describe the instruction at an address."""

    def timeline(self, operations: Operations) -> Timeline:
        """Follow the first operation."""

    def components(
        self, operations: Operations, samples: NDArray[np.int64]
    ) -> Mapping[str, NDArray[np.uint8]]:
        """Return each component's unweighted bit count, as (operations, chosen samples)."""

    def tally(self, operations: Operations, tally: emulator.Tally) -> Outcome | None:
        """Add the operations' bits to a tally. `None` says that this spoilt it, and that a new one will fare better."""

    def read_events(self, operations: Operations, names: Sequence[int]) -> tuple[Outcome, emulator.Readings]:
        """Return each operation's words at the named events, and the bytes that it declared public."""

    def audit(self, operations: Operations) -> Audit:
        """Compare the cycles, branches, addresses and variable-time operands of all the operations."""

    def survey(self, operations: Operations) -> Mapping[int, Constants]:
        """Find what all the operations agree on before each instruction, by its address."""

    def usage(self, operations: Operations) -> Usage:
        """Measure the first operation."""


class NetInspector(Protocol):
    """A bench that can look at each net of a core."""

    @property
    def glitches(self) -> bool:
        """Whether its traces count them."""

    def toggle_sums(
        self, operations: Operations, labels: NDArray[np.uint8], cycles: Sequence[int], *, glitches: bool
    ) -> NDArray[np.uint64]:
        """Return the sums of each net's toggles and of their squares, as (cycles, nets, classes, 2)."""

    def probe(self, operations: Operations, nets: Sequence[int]) -> NDArray[np.bool_]:
        """Return the settled values of some nets, as (operations, cycles, nets)."""
