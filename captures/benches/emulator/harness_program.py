"""Runs an image that holds the harness.

The firmware's own code lays out the buffers, shares and combines. The cipher is called directly, so that a
trace holds nothing else, and it starts with empty registers and buses.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import emulator
from leakbench.base.ciphers import Bytes
from leakbench.base.notices import Notice
from leakbench.captures.benches.base import Operations, Placement
from leakbench.captures.benches.emulator.harness_layout import Layout, as_state, lay_out
from leakbench.captures.benches.emulator.overruns import SLACK, SLACK_BYTES, Overruns
from leakbench.captures.benches.emulator.peripherals import generator_seeds, peripheral_regions
from leakbench.captures.benches.emulator.program import Program, Step, filled_region, lengths_among
from leakbench.captures.benches.inspection import Roles, Usage
from leakbench.captures.firmware import FirmwareBuild
from leakbench.captures.firmware.harness import OPERATION, Buffer
from leakbench.captures.firmware.listing import Listing
from leakbench.captures.firmware.operations import MAX_MASK_BYTES, MaskSupply, Shape, shape_of, too_long
from leakbench.captures.options import BenchOptions

# Masks lie outside the board's RAM, so that their number moves no buffer and limits no message.
_MASKS_START = 0x6000_0000
_HARNESS_STACK_BYTES = 96  # what the firmware's main loop has in use when it calls the cipher
_MEMSET_STACK_BYTES = 32
_INPUTS = {Buffer.KEY: "key", Buffer.NONCE: "nonce", Buffer.AD: "ad", Buffer.DATA: "data"}


class HarnessProgram(Program):
    build: FirmwareBuild

    def __init__(self, build: FirmwareBuild, settings: BenchOptions) -> None:
        self.build, self._elf = build, build.elf
        self.regions = self._regions()
        self.listing = Listing(build.board.architecture, self._elf.read, self._elf)
        self.notices, self.partial = {}, build.rounds is not None
        self._state_address = self._elf.address("harness")
        self._stack = self._elf.address("hal_arena_end") - _HARNESS_STACK_BYTES
        first, stop = (self._elf.address(f"hal_constructors_{edge}") for edge in ("start", "end"))
        self._constructors = np.frombuffer(self._elf.read(first, stop - first), "<u4").tolist()
        self._shares = build.shares is not None
        # Shares come in arrays of words, whose layout differs between input and output.
        self.placements = () if self._shares else ("odd", "in-place") if build.cipher.key_bytes else ("odd",)
        self._generates = build.generator is not None and settings.masks
        self._masks = MaskSupply(build.draws_masks, settings.masks)
        self._traced = len(self._constructors) + 2 * self._shares
        self._set_up_machine = emulator.Machine(build.board.core, self.regions, threads=1)
        self._layouts: dict[tuple[Shape, Placement], Layout] = {}
        self._unscrubbed_bytes = 0
        self._overruns = Overruns(self.listing, self.notices)

    def steps(self, operations: Operations, instruction_limit: int) -> list[Step]:
        layout, masks = self._layout(operations), self._masks.draw(operations)
        state = layout.state.copy()
        state["next_mask"], state["masks_end"] = _MASKS_START, _MASKS_START + masks.shape[1]
        guards, write_guards = self._overruns.guards(layout)
        if operations.placement != "apart":
            guards = []  # code may well read the whole word around an odd start
        seeds = generator_seeds(operations) if self._generates else None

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
                guards=guards,
                write_guards=write_guards,
                instruction_limit=instruction_limit,
                seeds=seeds,
            )

        read_state = emulator.Read(self._state_address, OPERATION.itemsize)
        rows = {layout.buffers[buffer][0]: getattr(operations, name) for buffer, name in _INPUTS.items()}
        steps: list[Step] = [
            emulator.Write(self._state_address, state.tobytes()),
            emulator.Write(layout.output_end + layout.spill, SLACK),
            *(emulator.Write(at, data) for at, data in (rows | {_MASKS_START: masks}).items() if data.size),
            *(call(address, []) for address in self._constructors),
        ]
        if self._shares:
            steps += [
                call(self._elf.address(f"harness_{name}"), []) for name in ("generate_shares", "scrub_stack")
            ]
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
        return [*steps, emulator.Read(start, length + layout.spill + SLACK_BYTES)]

    def roles(self, operations: Operations) -> Roles:
        layout = self._layout(operations)
        spans = {buffer: (start, start + length) for buffer, (start, length) in layout.buffers.items()}
        masks = "masks", (_MASKS_START, _MASKS_START + MAX_MASK_BYTES)
        inputs = [*((name, spans[buffer]) for buffer, name in _INPUTS.items()), masks]
        table = self._state_address + OPERATION.itemsize - OPERATION["buffers"].itemsize  # its last field
        stored = {  # where the sharing finds its lengths
            (table + 8 * buffer + 4, layout.buffers[buffer][1]): _INPUTS[buffer]
            for buffer in (Buffer.AD, Buffer.DATA)
            if self._shares
        }
        lengths, counters = lengths_among(self._traced, layout.arguments), [(self._state_address, table)]
        return Roles(inputs, spans[Buffer.OUTPUT], lengths, stored, counters * self._shares)

    def traced_call(self, run: emulator.Run) -> emulator.CallResult:
        return run.calls[self._traced]

    def results(self, operations: Operations, run: emulator.Run) -> tuple[Bytes, NDArray[np.bool_]]:
        output = run.reads[-1][:, : self._layout(operations).buffers[Buffer.OUTPUT][1]]
        reported = as_state(run.reads[-2])["output_bytes"]
        return output, (self.traced_call(run).value == 0) & (reported == output.shape[1])

    def is_sound(self, operations: Operations, run: emulator.Run) -> bool:
        state = as_state(run.reads[-2])
        if (self.traced_call(run).lowest_stack_pointer < state["heap_peak"]).any():
            raise too_long(self.build, operations)
        if not self._overruns.were_harmless(self._layout(operations), run.reads[-1][:, -SLACK_BYTES:]):
            return False
        self._masks.learn(operations, int(state["next_mask"].max()) - _MASKS_START)
        return self._scrubbed_enough(run) and bool((state["next_mask"] <= state["masks_end"]).all())

    def tolerates(self, operations: Operations, fault: emulator.Fault) -> bool:
        return self._overruns.tolerate(self._layout(operations), fault)

    def free_ram(self, run: emulator.Run) -> int:
        """Return the bytes between the heap at its highest and the stack at its deepest."""
        # Scrubbing takes whatever stack there is, so it does not count.
        scrubbing = len(self._constructors) + 1 if self._shares else None
        lowest = min(
            int(call.lowest_stack_pointer.min())
            for number, call in enumerate(run.calls)
            if number != scrubbing
        )
        return lowest - int(as_state(run.reads[-2])["heap_peak"].max())

    def check_fits_board(self, operations: Operations, run: emulator.Run) -> None:
        free, masks = self.free_ram(run), self._masks.length(operations)
        if masks > free:
            self.notices[
                Notice(
                    "mask-memory",
                    f"One operation takes {masks:,} bytes of masks. The simulator supplies them, but a real "
                    f"{self.build.board.name} has room for {free:,}.",
                )
            ] = None

    def usage(self, operations: Operations, run: emulator.Run) -> Usage:
        before = as_state(run.reads[0])[0] if self._shares else None
        after = as_state(run.reads[-2])[0]
        for_sharing = 0 if before is None else int(before["next_mask"]) - _MASKS_START
        usage = super().usage(operations, run)
        return replace(
            usage,
            heap_bytes=int(after["heap_peak"])
            - int(after["heap_start"] if before is None else before["heap_top"]),
            random_bytes=usage.random_bytes + int(after["next_mask"]) - _MASKS_START - for_sharing,
            sharing_random_bytes=usage.sharing_random_bytes + for_sharing,
        )

    def name_memory(self, operations: Operations, address: int) -> str:
        return self._layout(operations).name(address)

    def _scrubbed_enough(self, run: emulator.Run) -> bool:
        """The firmware clears only so much stack after sharing. Clear what is deeper too."""
        if not self._shares:
            return True
        sharing, scrubbing = (
            self._stack - int(call.lowest_stack_pointer.min())
            for call in run.calls[len(self._constructors) :][:2]
        )
        if sharing <= max(self._unscrubbed_bytes, scrubbing - _MEMSET_STACK_BYTES):
            return True
        self._unscrubbed_bytes = sharing
        self.notices[
            Notice(
                "stack-left",
                "Sharing the inputs takes more stack than a real board clears before the trigger.",
            )
        ] = None
        return False

    def _regions(self) -> list[emulator.Region]:
        board = self.build.board
        assert board.ram_bytes is not None
        flash_start, image = self._elf.stored_image()
        variables = [(section.address, section.data) for section in self._elf.sections.values()]
        regions = [
            filled_region(flash_start, len(image) + SLACK_BYTES, "flash", [(flash_start, image)]),
            filled_region(board.ram_start, board.ram_bytes, "ram", variables),
        ]
        if self.build.draws_masks:
            regions.append(emulator.Region(_MASKS_START, MAX_MASK_BYTES))
        if self.build.generator:
            regions += peripheral_regions(self.build.generator)
        elif self.build.rounds and board.trigger_register:
            regions.append(emulator.Region(board.trigger_register, 4, "device"))
        return regions

    def _layout(self, operations: Operations) -> Layout:
        key = shape_of(operations), operations.placement
        if key not in self._layouts:
            if not (layout := lay_out(self.build, self._set_up_machine, self._stack, *key)):
                raise too_long(self.build, operations)
            self._layouts[key] = layout
        return self._layouts[key]
