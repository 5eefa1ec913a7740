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

# port_a, port_b, result_bus, register_overwrite, store_bus, load_bus, memory_cell, value, shared_bus,
# shifter, compare, flags
COMPONENTS: tuple[str, ...]
# cortex-m0, cortex-m3, cortex-m4, cortex-a9, neorv32
CORES: tuple[str, ...]
# The word operations that `Flow.slice` names. engine/emulator/src/kernels/operations.rs defines them.
OPERATIONS: tuple[str, ...]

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
    # What was accessed or jumped to; the stack pointer for stack-overflow; at the instruction limit, a device
    # that was read just before; else the pc.
    address: int
    access: Literal["read", "write", "fetch", ""]
    lane: int
    call: int  # counted among the `Call` steps

@final
class Region:
    """Memory that holds `data`, then zeros. Start and size are multiples of 4; regions do not overlap.

    `flash` is shared, read-only and has the wait states. `ram` is each lane's own; only pages that are
    written cost memory. Code runs from either. `device` drops writes and reads as `data`, except in a
    `Stepper`, which stops there. `random` drops writes, and each read of it gives a fresh word.
    """

    def __new__(
        cls,
        start: int,
        size: int,
        kind: Literal["flash", "ram", "device", "random"] = "ram",
        data: bytes = b"",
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

    `seeds` has one entry for each lane, which decides what a `random` region gives it. Without, that is 0.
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
        seeds: NDArray[np.uint64] | None = None,
    ) -> Call: ...

_Step: TypeAlias = Write | Call | Read

@final
class Recording:
    """How samples are made: one per cycle, the weighted sum of the components plus Gaussian noise.

    Weights are multiples of 0.01; a component left out has weight 0. Noise depends only on `seed`, the
    lane's entry in `indices` (default: its number) and the sample's place in the whole trace. `window`
    keeps samples start to stop, cut to the trace's length unless it is `padded` with idle cycles, as traces
    of unequal length need. Order `F` (sample-major) is the faster.
    """

    def __new__(
        cls,
        weights: Mapping[str, float],
        *,
        noise: float = 0.0,
        seed: int = 0,
        indices: NDArray[np.uint64] | None = None,
        window: _Range | None = None,
        padded: bool = False,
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
    random_reads: NDArray[np.uint32]  # of `random` regions
    # The first lane's multiplies, jumps, reads of RAM, writes, and reads of flash.
    events: tuple[int, int, int, int, int] | None

@final
class Run:
    calls: list[CallResult]
    reads: list[NDArray[np.uint8]]
    lengths: NDArray[np.int64]  # samples in each lane's whole trace, whatever the window
    samples: NDArray[np.int16] | None  # (lanes, samples); None without a recording, or if lengths differ

@final
class Events:
    """Changes or values of components, with one entry per event.

    An event's name comes from its chain of calls, its instruction, how often that has run in this chain, and
    its component. So lanes that run at different paces give the same names to the same work.
    """

    name: NDArray[np.uint64]
    component: NDArray[np.uint8]  # its index in `COMPONENTS`
    address: NDArray[np.int64]
    earlier: NDArray[np.int64]  # the instruction that left the replaced value, or -1
    sample: NDArray[np.int64]  # in the lane that was seen first
    context: NDArray[np.uint64]  # a key of `Tally.chains`, or 0 in the called function itself

@final
class Tally:
    """For each event of some components, in how many lanes each bit was set. An event takes up to 230 bytes.

    With `parts`, it holds only that share of the events which has the number `part`. It takes over the memory
    of a `recycled` tally, which is left empty.
    """

    def __new__(
        cls, components: Sequence[str], part: int = 0, parts: int = 1, recycled: Tally | None = None
    ) -> Tally: ...
    def __len__(self) -> int: ...
    @property
    def lanes(self) -> int: ...
    def chains(self) -> dict[int, list[int]]:
        """Return the return addresses behind each context, the outermost first."""

    def counts(self) -> tuple[Events, NDArray[np.uint32], NDArray[np.uint32]]:
        """Return the events, the lanes that had each, and the counts as (events, bits)."""

    def contrast(
        self, other: Tally, threshold: float
    ) -> tuple[Events, NDArray[np.float64], NDArray[np.float64]]:
        """Return the events at which the tallies differ by more than `threshold` standard errors, with two sizes.

        The first is the largest over the bits, the word's weight, and the share of lanes that had the event.
        The second is that of the variance of the weight of a word in a register or on a memory bus.
        """

@final
class Readings:
    """The first three are (events, lanes), and 0 where a lane did not have the event."""

    leaked: NDArray[np.uint32]  # the bits that flip, or that are set
    held: NDArray[np.uint32]  # the word that the component holds afterwards
    reached: NDArray[np.bool_]
    captured: list[bytes]  # for each lane, what it passed to the function at `capture_at`, end to end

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

    def tally(self, lanes: int, steps: Sequence[_Step], tally: Tally) -> Run:
        """Add the lanes to a tally. After a `Fault` the tally is of no use."""

    def read_events(
        self, lanes: int, steps: Sequence[_Step], names: Sequence[int], capture_at: int | None = None
    ) -> tuple[Run, Readings]:
        """Read each lane's word at the named events. The function at `capture_at` takes a pointer and a length."""

    def survey(self, lanes: int, steps: Sequence[_Step]) -> tuple[Run, list[tuple[int, int, list[int]]]]:
        """Return each instruction's address, and what all lanes agreed on whenever it started.

        That is a mask of registers, and the offsets of stack words that were not zero.
        """

    def audit(
        self, lanes: int, steps: Sequence[_Step]
    ) -> tuple[Run, list[tuple[Literal["branch", "address", "variable-time"], int, int]]]:
        """Compare all lanes exactly. Each finding is the kind, the instruction's address, and the number of
        its executions that differed between lanes."""

# What a value depends on. `state` is memory that nothing in the run has written, or a device. `output` and
# `declared` come with `public`, and say why a value that was computed from a secret is public.
_Origin: TypeAlias = Literal["secret", "mask", "public", "length", "state", "output", "declared"]
_Event: TypeAlias = tuple[int, int, int, frozenset[_Origin]]  # moment in the run, node or 0, value, origins

@final
class Question:
    """What is known of a run's inputs, and what a `Flow` is to find out.

    `secret`, `mask` and `public` give the class of the bytes that `Write` steps put there. `lengths` names
    arguments by the number of their call and of their word, and `stored_lengths` words of memory by their
    address and value. `outputs` is memory that is public at the end: its
    bits count as public from the instruction that computed them, unless they are copies of an input.

    `bookkeeping` is memory that counts as constant when a recorded call starts.

    Whatever is computed in `functions` (entry addresses), in `inlined` code, or in what those call, is public.
    `marker` is the entry of a function whose pointer and length name bytes that are public like `outputs`.

    A value gets a node if it depends on nothing but `symbolic` and state. Each of `forced` is the address of a
    branch or condition and the number of an execution, from 0, in which it goes the other way.
    """

    def __new__(
        cls,
        *,
        secret: Sequence[_Range] = (),
        mask: Sequence[_Range] = (),
        public: Sequence[_Range] = (),
        lengths: Sequence[tuple[int, int]] = (),
        stored_lengths: Sequence[tuple[int, int]] = (),
        bookkeeping: Sequence[_Range] = (),
        outputs: Sequence[_Range] = (),
        functions: Sequence[int] = (),
        inlined: Sequence[_Range] = (),
        marker: int | None = None,
        symbolic: Sequence[str] = (),
        forced: Sequence[tuple[int, int]] = (),
    ) -> Question: ...

@final
class Site:
    """An instruction at which a value decides what runs, or for how long.

    Every `branch` and every `condition` (of an IT block, where it takes no time) is a site. A `jump` to a
    computed address is one if that depends on anything, and an `address` or a `variable-time` operand if it
    can change with an input's bytes. `escape` is a store whose secret address has no bound, after which no
    memory is known to be free of secrets. A `choice` is a register's new value that comes from lengths alone, or
    a truth value or condition from public data. It is followed up to its third outcome.
    """

    kind: Literal["branch", "condition", "jump", "address", "variable-time", "escape", "choice"]
    address: int
    block: int  # the address of its IT instruction, or its own; the tests of one block are forced together
    recorded: bool  # False in a call before the recorded one, where only secrets and lengths make sites
    callers: list[int]  # return addresses, outermost first
    origins: frozenset[_Origin]
    executions: int
    secret_executions: int
    outcomes: list[int]  # of a test, 1 if it held and 0 if not; of a jump, its targets
    closest: int  # the least difference of the values that a test compared
    farthest: int  # the greatest, if it tested them for equality
    pivot: int  # the execution to force: the first that depends on an input, or else the closest
    def events(self) -> list[_Event]:
        """Return the first 4,096 executions that have a node."""

@final
class Flow:
    """Takes one lane through the steps, and follows its inputs bit by bit through registers, flags and memory.

    A bit that is not found to be secret is the same for all secrets that take the same path. A fault ends the
    run, and is kept in `fault`.
    """

    def __new__(cls, machine: Machine, steps: Sequence[_Step], question: Question) -> Flow: ...
    sites: list[Site]  # all but the choices
    choices: dict[int, Site]  # by a hash of the address and the chain of calls
    edges: NDArray[np.uint64]  # a hash of each way that a test or jump went, with its chain of calls
    result: _Event | None  # what the recorded call returned
    secret_calls: list[int]  # the return addresses of the calls in which a secret was handled
    markers: list[int]  # the return addresses of the calls of the marker
    executed: int  # instructions, in all calls
    fault: Fault | None
    graph_is_full: bool  # then later values have no nodes, and the graph proves nothing
    def instructions(
        self,
    ) -> dict[Literal["ran", "undeclared", "handled_secret", "replaced_secret", "handled_mask"], list[int]]:
        """Return addresses in the recorded calls. To handle is to read or compute; to replace is to overwrite
        in a register, in memory or on a bus. `undeclared` ran outside the public functions."""

    def secret_bits(self, start: int, stop: int) -> bytes:
        """Return the bits of some RAM that could differ with the secrets, at the end of the run."""

    def slice(
        self, roots: Sequence[int], limit: int, *, lengths_vary: bool = False
    ) -> list[tuple[int, str, list[tuple[int, int]], int, int]]:
        """Return the `limit` latest nodes that lead to the roots, and those that they name, in rising order.

        The graph keeps its latest four million nodes; an earlier one is `Opaque` with all bits unknown.

        Each is its number, its operation, its terms, its value, and the bits that other inputs of the same
        lengths could change. A term is a node and 0, or 0 and a constant. Besides `OPERATIONS`, there is `Input`
        with a byte's address, `Length` with its place in `lengths`, and `Opaque` for what is not gone into.
        """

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
