"""The simulator as a bench, and as an inspector of what the processor did."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import cores, cpu_paths, emulator
from leakbench.base.errors import LeakbenchError, unknown_name
from leakbench.base.notices import Notice
from leakbench.base.traces import BATCH_MULTIPLE, UnequalLengthError
from leakbench.base.validation import Checked, within
from leakbench.captures.benches.base import Abilities, Bench, BenchInfo, Operations, Outcome, Placement
from leakbench.captures.benches.emulator.faults import fault_error, lacks_memory
from leakbench.captures.benches.emulator.models import blind_spots, chosen_weights, probed_components
from leakbench.captures.benches.emulator.program import Program, Step
from leakbench.captures.benches.inspection import (
    Audit,
    Constants,
    Dependence,
    Followed,
    Inspector,
    Site,
    Timeline,
    Usage,
)
from leakbench.captures.firmware.declarations import find_declarations
from leakbench.captures.firmware.listing import Listing
from leakbench.captures.firmware.operations import Shape, refusal, shape_of, too_long
from leakbench.captures.options import BenchOptions

T = TypeVar("T")

_BASE_INSTRUCTIONS = 20_000_000
_INSTRUCTIONS_PER_BYTE = 100_000
_FORCED_SLACK = 20_000  # a forced branch may lead into an endless loop
_JOBS_PER_THREAD = 4
_MAX_TRACE_SAMPLES = 100_000_000
_TRIAL_MASKS = 32
_PADDED = Notice(
    "padded-traces",
    "The masks decide how long an operation takes, so the summed traces are padded to one length and are not "
    "aligned. That weakens a t-test.",
    "narrows",
)


@dataclass(frozen=True)
class _Length:
    """The samples in each trace of one shape. If masks decide the time, that leaves room for a long delay."""

    first: Operations
    samples: int
    is_random: bool


class EmulatorOptions(Checked):
    """docs/boards.md describes each option."""

    cpu_path: str = cpu_paths()[0]
    instruction_limit: Annotated[int | None, within(1, 10**15)] = None
    search_limit: Annotated[int, within(1, 10**15)] = 2_000_000_000
    threads: Annotated[int, within(1, 4096)] = cores()


class EmulatorBench(Bench):
    can = Abilities(exact=True)
    ignored_options = frozenset({"glitches"})

    def __init__(self, program: Program, settings: BenchOptions) -> None:
        options = settings.own(EmulatorOptions)
        if options.cpu_path not in cpu_paths():
            raise unknown_name("cpu_path", options.cpu_path, cpu_paths())
        self.build, self._program = program.build, program
        self._weights = chosen_weights(settings)
        self.probed = probed_components(settings)
        self._noise = settings.noise_for(self.build.masked)
        self._instruction_limit, self._threads = options.instruction_limit, options.threads
        self.lanes = BATCH_MULTIPLE * self._threads
        self.search_limit = options.search_limit
        self.declarations = find_declarations(program.listing.elf, self.build.public)
        self._lengths: dict[Shape, _Length] = {}
        self._machine = emulator.Machine(
            self.build.board.core,
            program.regions,
            wait_states=settings.wait_states,
            cpu_path=options.cpu_path,
            threads=self._threads,
        )
        self.info = BenchInfo(
            "simulated",
            scale=emulator.Recording(self._weights, noise=self._noise).scale,
            sample_rate=settings.clock,
            coverage_declared=program.partial,
            notices=(*self.build.board.notices(), *blind_spots(self._weights)),
            settings={
                "bench": "sim",
                "model": settings.model,
                "weights": self._weights,
                "noise": self._noise,
                "wait_states": settings.wait_states,
                "masks": settings.masks,
                "rounds": self.build.rounds_text,
            },
        )

    def run(self, operations: Operations, *, record: bool = False) -> Outcome:
        if refused := refusal(self.build, operations):
            return refused
        if not record:
            return self._outcome(operations, self._run(operations))
        length = self._try_shape(operations)
        run = self._run(operations, self._recording(operations, length if length.is_random else None))
        if (run.lengths != length.samples).any() and self._masks_decide(operations, run, length):
            self.notify(_PADDED)
            if not length.is_random:  # a delay too rare for the trial
                run = self._run(operations, self._recording(operations, length))
        elif length.is_random and (run.lengths != length.samples).any():
            raise UnequalLengthError(int(run.lengths.min()), max(length.samples, int(run.lengths.max())))
        self._check_traces(run)
        return self._outcome(operations, run)

    def run_many(self, jobs: Sequence[Operations]) -> list[Outcome]:
        """Jobs of a few lanes each would keep one core busy, so they run side by side."""
        outcomes: list[Outcome] = []
        with ThreadPoolExecutor(self._threads) as pool:
            for first in range(0, len(jobs), self._threads * _JOBS_PER_THREAD):
                batch = jobs[first : first + self._threads * _JOBS_PER_THREAD]
                attempts = [
                    None
                    if refusal(self.build, job)
                    else pool.submit(self._machine.run, len(job), self._steps(job))
                    for job in batch
                ]
                for job, attempt in zip(batch, attempts, strict=True):
                    if attempt and not attempt.exception() and self._program.is_sound(job, attempt.result()):
                        outcomes.append(self._outcome(job, attempt.result()))
                    else:
                        outcomes.append(self.run(job))
        self.notify(*self._program.notices)
        return outcomes

    @property
    def processor(self) -> Inspector:
        return self

    @property
    def weights(self) -> Mapping[str, float]:
        return self._weights

    @property
    def listing(self) -> Listing:
        return self._program.listing

    @property
    def placements(self) -> Sequence[Placement]:
        return self._program.placements

    def follow(
        self,
        operations: Operations,
        *,
        symbolic: Sequence[str] = (),
        public_output: bool = False,
        forced: Sequence[tuple[int, int]] = (),
    ) -> Followed:
        first = operations.select(slice(1))
        run = self._run(first)  # meets any fault, and learns how many masks it takes
        usual = max(int(call.instructions[0]) for call in run.calls)
        roles, secret = self._program.roles(first), self.build.secret_inputs(first.direction)
        question = emulator.Question(
            secret=[span for name, span in roles.inputs if name in secret],
            mask=[span for name, span in roles.inputs if name == "masks"],
            public=[span for name, span in roles.inputs if name not in (*secret, "masks")],
            lengths=list(roles.lengths),
            stored_lengths=list(roles.stored_lengths),
            bookkeeping=roles.bookkeeping,
            outputs=[roles.output] if public_output else [],
            functions=self.declarations.entries,
            inlined=self.declarations.inlined,
            marker=self.declarations.marker,
            symbolic=symbolic,
            forced=forced,
        )
        steps = self._program.steps(first, 3 * usual + _FORCED_SLACK)
        return Followed(emulator.Flow(self._machine, steps, question), roles, self._outcome(first, run))

    def site(self, address: int) -> Site:
        return self._program.listing.site(address)

    def timeline(self, operations: Operations) -> Timeline:
        first = operations.select(slice(1))
        self._run(first)  # meets any fault, and learns how many masks it takes
        return Timeline(*self._machine.timeline(1, self._steps(first)))

    def components(
        self, operations: Operations, samples: NDArray[np.int64]
    ) -> Mapping[str, NDArray[np.uint8]]:
        self._try_shape(operations)
        try:
            return self._machine.components(len(operations), self._steps(operations), samples.tolist())
        except (emulator.Fault, ValueError):
            self.run(operations, record=True)  # names the cause
            raise

    def tally(self, operations: Operations, tally: emulator.Tally) -> Outcome | None:
        self._try_shape(operations)
        try:
            run = self._machine.tally(len(operations), self._steps(operations), tally)
        except emulator.Fault:
            self._run(operations)  # names the cause, or learns to bear it
            return None
        return self._outcome(operations, run) if self._program.is_sound(operations, run) else None

    def read_events(self, operations: Operations, names: Sequence[int]) -> tuple[Outcome, emulator.Readings]:
        marker = self.declarations.marker
        run, readings = self._until_sound(
            operations, lambda steps: self._machine.read_events(len(operations), steps, names, marker)
        )
        return self._outcome(operations, run), readings

    def audit(self, operations: Operations) -> Audit:
        run, findings = self._until_sound(operations, partial(self._machine.audit, len(operations)))
        return Audit(self._program.traced_call(run).cycles, [Dependence(*finding) for finding in findings])

    def survey(self, operations: Operations) -> Mapping[int, Constants]:
        rows = self._until_sound(operations, partial(self._machine.survey, len(operations)))[1]
        return {address: Constants(registers, frozenset(stack)) for address, registers, stack in rows}

    def usage(self, operations: Operations) -> Usage:
        first = operations.select(slice(1))
        return self._program.usage(first, self._run(first))

    def free_ram(self, operations: Operations) -> int:
        """Return how many bytes of the board's RAM the first operation leaves for its masks."""
        return self._program.free_ram(self._run(operations.select(slice(1))))

    def _outcome(self, operations: Operations, run: emulator.Run) -> Outcome:
        output, accepted = self._program.results(operations, run)
        return Outcome(output, accepted, self._program.traced_call(run).cycles, run.samples)

    def _limit(self, operations: Operations) -> int:
        length = operations.ad.shape[1] + operations.data.shape[1]
        return self._instruction_limit or int(_BASE_INSTRUCTIONS + _INSTRUCTIONS_PER_BYTE * length)

    def _steps(self, operations: Operations) -> list[Step]:
        return self._program.steps(operations, self._limit(operations))

    def _run(self, operations: Operations, recording: emulator.Recording | None = None) -> emulator.Run:
        return self._until_sound(
            operations, lambda steps: (self._machine.run(len(operations), steps, recording), None)
        )[0]

    def _until_sound(
        self, operations: Operations, execute: Callable[[list[Step]], tuple[emulator.Run, T]]
    ) -> tuple[emulator.Run, T]:
        """Repeat a run for as long as the program learns something that changes its steps."""
        while True:
            try:
                run, extra = execute(self._steps(operations))
            except emulator.Fault as fault:
                if self._program.tolerates(operations, fault):
                    continue
                if lacks_memory(self._program, fault) and self._shortest_runs(operations):
                    raise too_long(self.build, operations) from None
                raise fault_error(self._program, operations, fault, self._limit(operations)) from None
            if self._program.is_sound(operations, run):
                self.notify(*self._program.notices)
                return run, extra

    def _shortest_runs(self, operations: Operations) -> bool:
        """Tell whether one block fits in memory, so that the length is to blame and not the code."""
        cipher, first = self.build.cipher, operations.select(slice(1))
        length = cipher.block_bytes + (cipher.tag_bytes if operations.direction == "decrypt" else 0)
        shortest = replace(first, ad=first.ad[:, : cipher.block_bytes], data=first.data[:, :length])
        if shape_of(shortest) == shape_of(operations):
            return False
        try:
            self._machine.run(1, self._steps(shortest))
        except emulator.Fault as fault:
            return not lacks_memory(self._program, fault)
        return True

    def _try_shape(self, operations: Operations) -> _Length:
        """Run one operation unrecorded, so that an endless loop is met before it fills memory with samples."""
        if known := self._lengths.get(shape_of(operations)):
            return known
        first = operations.select(slice(1))
        run = self._run(first)
        if (
            cycles := int(self._program.traced_call(run).cycles[0])
        ) > _MAX_TRACE_SAMPLES and not self._program.partial:
            raise LeakbenchError(
                f"One operation takes {cycles:,} cycles, and a trace may have {_MAX_TRACE_SAMPLES:,} samples. "
                "Use shorter inputs, or --rounds."
            )
        self._program.check_fits_board(first, run)
        self.notify(*self._program.notices)
        trial = self._lengths_with_masks(first, np.arange(_TRIAL_MASKS, dtype=np.uint64))
        fewest, most = int(trial.min()), int(trial.max())
        length = self._lengths[shape_of(operations)] = _Length(first, 2 * most - fewest, fewest < most)
        return length

    def _lengths_with_masks(self, first: Operations, indices: NDArray[np.uint64]) -> NDArray[np.int64]:
        return self._run(replace(first.select(np.zeros(len(indices), int)), indices=indices)).lengths

    def _masks_decide(self, operations: Operations, run: emulator.Run, length: _Length) -> bool:
        """Tell whether each trace is as long as that of the first inputs with the same masks."""
        first = replace(length.first, seed=operations.seed)
        return np.array_equal(run.lengths, self._lengths_with_masks(first, operations.indices))

    def _recording(self, operations: Operations, padded: _Length | None) -> emulator.Recording:
        return emulator.Recording(
            self._weights,
            noise=self._noise,
            seed=operations.seed,
            indices=operations.indices,
            window=(0, padded.samples) if padded else None,
            padded=padded is not None,
        )

    def _check_traces(self, run: emulator.Run) -> None:
        if run.samples is None:
            raise UnequalLengthError(int(run.lengths.min()), int(run.lengths.max()))
        if self._program.partial:
            if not run.samples.shape[1]:
                raise LeakbenchError(
                    f"The operation ends before rounds {self.info.settings['rounds']} start. Choose earlier rounds."
                )
            cycles = int(self._program.traced_call(run).cycles[0])
            self.info = replace(self.info, coverage=run.samples.shape[1] / cycles)
