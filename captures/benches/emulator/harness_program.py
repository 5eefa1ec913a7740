"""Runs an image that holds the harness.

The firmware's own code lays out the buffers, shares and combines. The cipher is called directly, so that a
trace holds nothing else, and it starts with empty registers and buses.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import emulator
from leakbench.captures.bench import Operations
from leakbench.captures.benches.emulator.program import (
    Program,
    Span,
    Step,
    Wide,
    argument_words,
    beside_buffer,
    filled_region,
)
from leakbench.captures.ciphers import Bytes, Direction
from leakbench.captures.firmware import FirmwareBuild, harness
from leakbench.captures.firmware.harness import OPERATION, Buffer, Status
from leakbench.captures.firmware.listing import Listing, place
from leakbench.captures.firmware.operations import MAX_MASK_BYTES, MaskSupply, Shape, shape_of, too_long
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Site, Usage

# Masks lie outside the board's RAM, so that their number moves no buffer and limits no message.
_MASKS_START = 0x6000_0000
_HARNESS_STACK_BYTES = 96  # what the firmware's main loop has in use when it calls the cipher
# Word-wise code touches this much past an end. Writing there is let through only if it changes nothing.
_SLACK_BYTES = 8
_SLACK = bytes([harness.GUARD_VALUE]) * _SLACK_BYTES
_INPUTS = {Buffer.KEY: "key", Buffer.NONCE: "nonce", Buffer.AD: "ad", Buffer.DATA: "data"}


@dataclass(frozen=True)
class _Layout:
    """Where harness_set_up() put everything."""

    state: NDArray[np.void]  # one harness_operation
    buffers: dict[Buffer, tuple[int, int]]  # start and length
    heap_start: int
    gaps: list[Span]
    arguments: list[int]

    @property
    def output_end(self) -> int:
        return sum(self.buffers[Buffer.OUTPUT])


class HarnessProgram(Program):
    build: FirmwareBuild

    def __init__(self, build: FirmwareBuild, settings: Settings) -> None:
        self.build, self._elf = build, build.elf
        self.regions = self._regions()
        self.listing = Listing(build.board.architecture, self._elf.read, self._elf)
        self.warnings, self.partial = {}, build.rounds is not None
        self._state_address = self._elf.address("harness")
        self._stack = self._elf.address("hal_arena_end") - _HARNESS_STACK_BYTES
        first, stop = (self._elf.address(f"hal_constructors_{edge}") for edge in ("start", "end"))
        self._constructors = np.frombuffer(self._elf.read(first, stop - first), "<u4").tolist()
        self._shares = build.shares is not None
        self._masks = MaskSupply("randombytes" in self._elf.symbols, settings.masks)
        self._set_up_machine = emulator.Machine(build.board.core, self.regions, threads=1)
        self._layouts: dict[Shape, _Layout] = {}
        self._unscrubbed_bytes = 0
        self._overruns: dict[Direction, Site] = {}  # writes just past the output, which are let through
        self._forgiving, self._reads_too_far = True, False

    def steps(self, operations: Operations, instruction_limit: int) -> list[Step]:
        layout, masks = self._layout(operations), self._masks.draw(operations)
        state = layout.state.copy()
        state["next_mask"], state["masks_end"] = _MASKS_START, _MASKS_START + masks.shape[1]
        spill = self._spill(operations)
        let_through = (
            {layout.output_end: spill + _SLACK_BYTES} if operations.direction in self._overruns else {}
        )
        write_guards = [(start + let_through.get(start, 0), stop) for start, stop in layout.gaps]
        guards = [(start + let_through.get(start, _SLACK_BYTES), stop) for start, stop in layout.gaps]

        def call(address: int, arguments: list[int], record: bool = False) -> emulator.Call:
            window = record and self.partial
            return emulator.Call(
                address,
                self._stack,
                arguments,
                record=record,
                start_at=self._elf.address("hal_trigger_high") if window else None,
                stop_at=self._elf.address("hal_trigger_low") if window else None,
                stack_limit=layout.heap_start,
                guards=[] if self._reads_too_far else guards,
                write_guards=write_guards,
                instruction_limit=instruction_limit,
            )

        read_state = emulator.Read(self._state_address, OPERATION.itemsize)
        rows = {layout.buffers[buffer][0]: getattr(operations, name) for buffer, name in _INPUTS.items()}
        steps: list[Step] = [
            emulator.Write(self._state_address, state.tobytes()),
            emulator.Write(layout.output_end + spill, _SLACK),
            *(emulator.Write(at, data) for at, data in (rows | {_MASKS_START: masks}).items() if data.size),
            *(call(address, []) for address in self._constructors),
        ]
        if self._shares:
            steps.append(call(self._elf.address("harness_share"), []))
            if self._unscrubbed_bytes:
                steps.append(
                    emulator.Write(self._stack - self._unscrubbed_bytes, bytes(self._unscrubbed_bytes))
                )
            steps.append(read_state)
        steps.append(
            call(self._elf.address(self.build.entry_point(operations.direction)), layout.arguments, True)
        )
        steps.append(read_state)
        if self._shares:
            steps.append(call(self._elf.address("harness_combine"), []))
        start, length = layout.buffers[Buffer.OUTPUT]
        return [*steps, emulator.Read(start, length + spill + _SLACK_BYTES)]

    def traced_call(self, run: emulator.Run) -> emulator.CallResult:
        return run.calls[len(self._constructors) + self._shares]

    def results(self, operations: Operations, run: emulator.Run) -> tuple[Bytes, NDArray[np.bool_]]:
        output = run.reads[-1][:, : -self._spill(operations) - _SLACK_BYTES]
        reported = _state(run.reads[-2])["output_bytes"]
        return output, (self.traced_call(run).value == 0) & (reported == output.shape[1])

    def is_sound(self, operations: Operations, run: emulator.Run) -> bool:
        state = _state(run.reads[-2])
        if (self.traced_call(run).lowest_stack_pointer < state["heap_peak"]).any():
            raise too_long(self.build, operations)
        if overrun := self._overruns.get(operations.direction):
            if (run.reads[-1][:, -_SLACK_BYTES:] != harness.GUARD_VALUE).any():
                self._forgiving = False
                self._overruns.clear()
                return False
            self._warn_of_overrun(f"{operations.direction}ion writes past the end of its output", overrun)
        self._masks.learn(operations, int(state["next_mask"].max()) - _MASKS_START)
        return self._scrubbed_enough(run) and bool((state["next_mask"] <= state["masks_end"]).all())

    def tolerates(self, operations: Operations, fault: emulator.Fault) -> bool:
        if (fault.kind, fault.access) == ("guard", "read"):
            self._warn_of_overrun(
                f"it reads {self.name_memory(operations, fault.address)}", self.listing.site(fault.pc)
            )
            self._reads_too_far = True
            return True
        # The address is where the access starts, which may be inside the buffer.
        past_output = fault.address - self._layout(operations).output_end
        at_output_end = -_SLACK_BYTES < past_output < self._spill(operations) + _SLACK_BYTES
        is_new = self._forgiving and operations.direction not in self._overruns
        if tolerated := is_new and at_output_end and (fault.kind, fault.access) == ("guard", "write"):
            self._overruns[operations.direction] = self.listing.site(fault.pc)
        return tolerated

    def check_fits_board(self, operations: Operations, run: emulator.Run) -> None:
        lowest = min(int(call.lowest_stack_pointer.min()) for call in run.calls)
        free, masks = lowest - int(_state(run.reads[-2])["heap_peak"].max()), self._masks.length(operations)
        if masks > free:
            self.warnings[
                f"One operation takes {masks:,} bytes of masks. The simulator supplies them, but a real "
                f"{self.build.board.name} has room for {free:,}."
            ] = None

    def usage(self, operations: Operations, run: emulator.Run) -> Usage:
        before = _state(run.reads[0])[0] if self._shares else None
        after = _state(run.reads[-2])[0]
        for_sharing = 0 if before is None else int(before["next_mask"]) - _MASKS_START
        return replace(
            super().usage(operations, run),
            heap_bytes=int(after["heap_peak"])
            - int(after["heap_start"] if before is None else before["heap_top"]),
            random_bytes=int(after["next_mask"]) - _MASKS_START - for_sharing,
            sharing_random_bytes=for_sharing,
        )

    def name_memory(self, operations: Operations, address: int) -> str:
        names = {buffer: buffer.name.lower().replace("_", " ") for buffer in Buffer} | {Buffer.DATA: "input"}
        buffers = self._layout(operations).buffers.items()
        return beside_buffer(
            address, ((names[buffer], *span) for buffer, span in buffers if buffer != Buffer.MASKS)
        )

    def _spill(self, operations: Operations) -> int:
        """Return the room that the harness leaves after the output, as SUPERCOP does for a plaintext."""
        return self.build.cipher.tag_bytes if operations.direction == "decrypt" else 0

    def _warn_of_overrun(self, event: str, site: Site) -> None:
        where = place(site.address, site.function, site.file, site.line)
        self.warnings[f"Buffer overrun: {event}, {where}. Callers must leave room after the buffer."] = None

    def _scrubbed_enough(self, run: emulator.Run) -> bool:
        """The firmware clears only so much stack after sharing. Clear what is deeper too."""
        if not self._shares:
            return True
        depth = self._stack - int(run.calls[len(self._constructors)].lowest_stack_pointer.min())
        if depth <= max(self._unscrubbed_bytes, harness.SCRUBBED_STACK_BYTES + _HARNESS_STACK_BYTES):
            return True
        self._unscrubbed_bytes = depth
        self.warnings["Sharing the inputs takes more stack than a real board clears before the trigger."] = (
            None
        )
        return False

    def _regions(self) -> list[emulator.Region]:
        board = self.build.board
        assert board.ram_bytes is not None
        flash_start, image = self._elf.stored_image()
        variables = [(section.address, section.data) for section in self._elf.sections.values()]
        regions = [
            filled_region(flash_start, len(image) + _SLACK_BYTES, "flash", [(flash_start, image)]),
            filled_region(board.details["ram_start"], board.ram_bytes, "ram", variables),
        ]
        if "randombytes" in self._elf.symbols:
            regions.append(emulator.Region(_MASKS_START, MAX_MASK_BYTES))
        if self.build.rounds and "trigger_register" in board.details:
            regions.append(emulator.Region(board.details["trigger_register"], 4, "device"))
        return regions

    def _layout(self, operations: Operations) -> _Layout:
        shape = shape_of(operations)
        if shape not in self._layouts:
            direction, ad_bytes, data_bytes = shape
            arguments = [int(direction == "decrypt"), ad_bytes, data_bytes, 0]
            set_up = emulator.Call(self._elf.address("harness_set_up"), self._stack, arguments)
            run = self._set_up_machine.run(
                1, [set_up, emulator.Read(self._state_address, OPERATION.itemsize)]
            )
            if run.calls[0].value[0] != Status.OK:
                raise too_long(self.build, operations)
            state = _state(run.reads[0])
            buffers = {
                name: span for name, span in zip(Buffer, state["buffers"][0].tolist(), strict=True) if span[0]
            }
            heap_start = int(state["heap_start"][0])
            ends = [self._elf.address("hal_arena_start"), *(sum(span) for span in buffers.values())]
            gaps = list(zip(ends, [*(start for start, _ in buffers.values()), heap_start], strict=True))
            self._layouts[shape] = _Layout(state, buffers, heap_start, gaps, self._arguments(shape, buffers))
        return self._layouts[shape]

    def _arguments(self, shape: Shape, buffers: dict[Buffer, tuple[int, int]]) -> list[int]:
        direction, ad_bytes, data_bytes = shape
        prefix = "SHARED_" if self._shares else ""
        key, nonce, ad, data, output = (
            buffers[Buffer[prefix + name.name]][0] for name in (*_INPUTS, Buffer.OUTPUT)
        )
        # The reported length is the first field of the state.
        arguments: list[int | Wide] = [
            output,
            self._state_address,
            data,
            Wide(data_bytes),
            ad,
            Wide(ad_bytes),
            nonce,
            key,
        ]
        if not self._shares:
            arguments.insert(6 if direction == "encrypt" else 2, 0)  # the secret nonce
        return argument_words(self.build.board.architecture, arguments)


def _state(rows: Bytes) -> NDArray[np.void]:
    return np.ascontiguousarray(rows).view(OPERATION)[:, 0]
