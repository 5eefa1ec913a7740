"""The lane emulator: one firmware image, run on many inputs in lockstep. See docs/simulator.md.

A lane is one independent processor. Every lane starts from the machine's regions and goes through the
same steps. Bad arguments raise `ValueError`. Methods release the GIL and may be called from any thread.

    machine = Machine("cortex-m3", [Region(0x0800_0000, 0x2_0000, "flash", image), Region(0x2000_0000, 8192)])
    steps = [Write(key_at, keys), Call(encrypt, stack_top, [key_at, out_at], record=True), Read(out_at, 16)]
    run = machine.run(len(keys), steps, Recording(weights, noise=40, seed=0, indices=indices))
"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = int | NDArray[np.uint32]  # one value for all lanes, or one for each
_Range: TypeAlias = tuple[int, int]  # start and stop, the stop excluded

# port_a, port_b, result_bus, register_overwrite, store_bus, load_bus, memory_cell, value, shared_bus, shifter
COMPONENTS: tuple[str, ...]
# cortex-m0, cortex-m3, cortex-m4, cortex-a9, neorv32
CORES: tuple[str, ...]

class Fault(Exception):
    """A lane did something that stops the processor. The whole run is abandoned."""

    kind: Literal[
        "unmapped",
        "read-only",
        "unaligned",
        "stack-overflow",
        "guard",
        "unsupported",
        "instruction-limit",
    ]
    pc: int
    lr: int
    address: int  # that was accessed or jumped to; the stack pointer for stack-overflow; else the pc
    access: Literal["read", "write", "fetch", ""]
    lane: int
    call: int  # counted among the `Call` steps

@final
class Region:
    """Memory that holds `data`, then zeros. Start and size are multiples of 4; regions do not overlap.

    `flash` is shared, read-only and has the wait states. `ram` is each lane's own; only pages that are
    written cost memory. Code runs from either. `device` drops writes and reads as `data`, except in a
    `Stepper`, which stops there.
    """

    def __new__(
        cls, start: int, size: int, kind: Literal["flash", "ram", "device"] = "ram", data: bytes = b""
    ) -> Region: ...

@final
class Write:
    """Put bytes in RAM: the same for all lanes, or an array of shape (lanes, length)."""

    def __new__(cls, address: int, data: bytes | NDArray[np.uint8]) -> Write: ...

@final
class Read:
    """Append an array of shape (lanes, length) to `Run.reads`."""

    def __new__(cls, address: int, length: int) -> Read: ...

@final
class Call:
    """Run a function until it returns. Memory carries over; registers, buses and the cache start empty.

    `arguments` are 32-bit words, passed as the ABI says: in r0 to r3 or a0 to a7, the rest on the stack
    below `stack_pointer`. The caller splits and aligns 64-bit arguments. `registers` sets others by
    number: on Arm 0 to 14, 16 for the APSR and 32 + n for word n of the FPU or NEON bank; on RISC-V 1 to 31.

    Only calls with `record` are sampled, audited and put on the timeline, one after another. `start_at` and
    `stop_at` are code addresses, such as the trigger functions: sampling is on from each arrival at the
    first (default: the entry) to the next arrival at the second. They do not narrow an audit.

    It is a fault to move the stack pointer below `stack_limit`, to touch a byte in `guards`, or to write
    one in `write_guards`. Bit 0 of code addresses is ignored.
    """

    def __new__(
        cls,
        address: int,
        stack_pointer: int,
        arguments: Sequence[_Words] = (),
        *,
        record: bool = False,
        start_at: int | None = None,
        stop_at: int | None = None,
        registers: Mapping[int, _Words] | None = None,
        stack_limit: int = 0,
        guards: Sequence[_Range] = (),
        write_guards: Sequence[_Range] = (),
        instruction_limit: int = 50_000_000,
    ) -> Call: ...

_Step: TypeAlias = Write | Call | Read

@final
class Recording:
    """How samples are made: one per cycle, the weighted sum of the components plus Gaussian noise.

    Weights are multiples of 0.01; a component left out has weight 0. Noise depends only on `seed`, the
    lane's entry in `indices` (default: its number) and the sample's place in the whole trace. `window`
    keeps samples start to stop, cut to the trace's length. Order `F` (sample-major) is the faster.
    """

    def __new__(
        cls,
        weights: Mapping[str, float],
        *,
        noise: float = 0.0,
        seed: int = 0,
        indices: NDArray[np.uint64] | None = None,
        window: _Range | None = None,
        order: Literal["C", "F"] = "F",
    ) -> Recording: ...
    @property
    def scale(self) -> float:
        """Model units per step of a sample. It depends only on weights and noise, and nothing can clip."""

@final
class CallResult:
    """What one call did, with one entry per lane."""

    value: NDArray[np.uint32]  # r0 or a0
    registers: NDArray[np.uint32]  # (lanes, registers) on return, numbered as in `Call`
    cycles: NDArray[np.int64]  # of the whole call, its return included
    instructions: NDArray[np.int64]
    lowest_stack_pointer: NDArray[np.uint32]

@final
class Run:
    calls: list[CallResult]
    reads: list[NDArray[np.uint8]]
    lengths: NDArray[np.int64]  # samples in each lane's whole trace, whatever the window
    samples: NDArray[np.int16] | None  # (lanes, samples); None without a recording, or if lengths differ

@final
class Machine:
    """A core and its memory. Keep it: it holds the decoded instructions.

    `threads` (default: all cores) and `cpu_path` (default: the fastest) never change a result.
    """

    def __new__(
        cls,
        core: str,
        regions: Sequence[Region],
        *,
        wait_states: int = 0,
        cpu_path: str | None = None,
        threads: int | None = None,
    ) -> Machine: ...
    def run(self, lanes: int, steps: Sequence[_Step], recording: Recording | None = None) -> Run:
        """Take every lane through the steps. It is fastest with a multiple of 256 lanes for each thread."""

    def timeline(
        self, lanes: int, steps: Sequence[_Step]
    ) -> tuple[NDArray[np.int64], dict[str, NDArray[np.int64]]]:
        """Follow lane 0. Return the address of each sample's instruction and, for each component, the
        address of the instruction that left the value replaced in that sample, or -1."""

    def components(
        self, lanes: int, steps: Sequence[_Step], samples: Sequence[int]
    ) -> dict[str, NDArray[np.uint8]]:
        """Return each component's unweighted count, as (lanes, samples). Samples are places in the whole
        trace, in any order. Raises `ValueError` if a lane's trace lacks one."""

    def audit(
        self, lanes: int, steps: Sequence[_Step]
    ) -> tuple[Run, list[tuple[Literal["branch", "address", "variable-time"], int, int]]]:
        """Compare all lanes exactly. Each finding is the kind, the instruction's address, and the number of
        its executions that differed between lanes."""

@final
class Stepper:
    """One processor that runs until it touches a `device` region. Faults are raised as in `Machine.run`.

    A Cortex-M boots from the vector table at `start`; another core starts executing there.
    """

    def __new__(cls, machine: Machine, start: int, weights: Mapping[str, float]) -> Stepper: ...
    def run(self, cycles: int) -> tuple[Literal["read", "write", "limit"], int, int, int]:
        """Run for about `cycles` at most. Return why it stopped, and the address, size and written value.

        A write has happened when it is reported. A read waits for `answer`, and is reported until then.
        """

    def answer(self, value: int) -> None:
        """Give the value of the read that is waiting."""

    def take_samples(self) -> NDArray[np.float32]:
        """Return and forget the noise-free samples, in model units, of the cycles run while `recording`."""

    def read(self, address: int, length: int) -> bytes: ...
    def write(self, address: int, data: bytes) -> None: ...
    recording: bool  # False at first
    wait_states: int  # the machine's at first
    @property
    def cycles(self) -> int: ...
    @property
    def pc(self) -> int: ...
