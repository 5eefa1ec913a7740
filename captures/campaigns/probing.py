"""Runs the two classes of a case one at a time, for the probe on each bit. Every output is checked."""

import hashlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakbench._engine import emulator
from leakbench.base.ciphers import Bytes
from leakbench.base.traces import UnusableTracesError
from leakbench.captures.benches.base import Bench, Operations, Outcome
from leakbench.captures.campaigns.cases import Case
from leakbench.captures.campaigns.plans import Inputs, Plan
from leakbench.captures.campaigns.workload import Job, Workload
from leakbench.captures.options import INPUTS

EVENTS_PER_CYCLE = 6  # on average, in code that does little but compute
_EVENTS_PER_TALLY = 1_000_000  # about 230 MB
_BATCH_BYTES = 8 << 20
_LANES_PER_GROUP = 4  # times a bench's usual lanes
# Traces are numbered from here, so that no two purposes or classes share inputs or masks.
_SCREENING, _CONFIRMING, _EXPLAINING, _CLASS_STEP = 1 << 44, 2 << 44, 3 << 44, 1 << 42


class OutOfTimeError(Exception):
    """The deadline passed."""


@dataclass(frozen=True)
class PublicReadings:
    """Words at some events, beside the public bytes of the same operations."""

    readings: emulator.Readings
    public: Bytes


class Tallies:
    """Keeps each class's latest tally. Cases that differ only in their fixed values share the random class."""

    def __init__(self) -> None:
        self.kept: dict[int, tuple[bytes, emulator.Tally]] = {}


class ProbedCase:
    """`deadline` is a reading of `time.monotonic`. By default the `components` are all that the bench probes."""

    def __init__(
        self,
        bench: Bench,
        case: Case,
        tallies: Tallies | None = None,
        deadline: float = math.inf,
        components: Sequence[str] = (),
    ) -> None:
        assert bench.processor is not None
        self.bench, self.case, self.processor = bench, case, bench.processor
        self._components = components or self.processor.probed
        self.plan = Plan(bench.build.cipher, case.options, bench.build.shared_inputs)
        self._workload, self._tallies, self._deadline = (
            Workload(bench, case.options),
            tallies or Tallies(),
            deadline,
        )
        self.cycles = self.processor.usage(self.example()).cycles
        self.parts = math.ceil(self.cycles * EVENTS_PER_CYCLE / _EVENTS_PER_TALLY)

    @property
    def has_public_data(self) -> bool:
        """Whether anything that is public can differ between the classes."""
        build, varies_public = self.bench.build, set(self.plan.varied) - set(self.plan.secrets)
        declares = build.public or self.processor.declarations.marker is not None
        return bool(build.has_public_ciphertext or varies_public or declares)

    def example(self, count: int = 1, label: int = 0) -> Operations:
        return self._job(self.plan.inputs(0, count, label)).operations

    def tally(self, label: int, traces: int, part: int) -> emulator.Tally:
        """Count the bits of one class, in one of `parts`."""
        first, kept = _SCREENING + label * _CLASS_STEP, self._tallies.kept
        name = self._name(self.plan.inputs(first, first + 2, label), traces, part)
        if label in kept and kept[label][0] == name:
            return kept[label][1]
        _, tally = kept.pop(label, (None, None))
        while (tally := self._counted(self._jobs(first, traces, label), part, tally)) is None:
            pass
        kept[label] = name, tally
        return tally

    def read(self, label: int, traces: int, names: Sequence[int]) -> Iterator[emulator.Readings]:
        """Yield the words at some events, in traces of one class that no tally has seen."""
        for job in self._jobs(_CONFIRMING + label * _CLASS_STEP, traces, label):
            yield self._read(job, names)[1]

    def read_beside_public(self, traces: int, names: Sequence[int]) -> list[PublicReadings]:
        """Read traces in which every secret is random, then a quarter as many of each class."""
        groups = [self.plan.with_random_secrets(self.plan.inputs(_EXPLAINING, _EXPLAINING + traces, 1))]
        groups += [
            self.plan.inputs(_EXPLAINING + traces, _EXPLAINING + traces * 5 // 4, label) for label in (0, 1)
        ]
        return [self._beside_public(self._job(inputs), names) for inputs in groups]

    def _beside_public(self, job: Job, names: Sequence[int]) -> PublicReadings:
        (outcome, readings), build, operations = self._read(job, names), self.bench.build, job.operations
        public = [getattr(operations, name) for name in ("nonce", "ad") if name not in self.plan.secrets]
        if build.has_public_ciphertext:
            text = outcome.output if operations.direction == "encrypt" else operations.data
            # A MAC returns its message before the tag.
            public.append(text[:, -build.cipher.tag_bytes :] if build.cipher.kind == "mac" else text)
        captured = readings.captured
        width = max(map(len, captured))
        declared = b"".join(row.ljust(width, b"\0") for row in captured)
        public.append(np.frombuffer(declared, np.uint8).reshape(len(captured), width))
        return PublicReadings(readings, np.concatenate(public, axis=1))

    def _counted(self, jobs: Iterator[Job], part: int, spare: emulator.Tally | None) -> emulator.Tally | None:
        tally = emulator.Tally(self._components, part, self.parts, spare)
        for job in jobs:
            if (outcome := self.processor.tally(job.operations, tally)) is None:
                return None
            self._check(job, outcome)
        return tally

    def _read(self, job: Job, names: Sequence[int]) -> tuple[Outcome, emulator.Readings]:
        outcome, readings = self.processor.read_events(job.operations, names)
        self._check(job, outcome)
        return outcome, readings

    def _jobs(self, first: int, traces: int, label: int) -> Iterator[Job]:
        fitting = max(1, _BATCH_BYTES // max(1, sum(self.plan.lengths.values())))
        size = min(_LANES_PER_GROUP * self.bench.lanes, fitting)
        for start in range(first, first + traces, size):
            if time.monotonic() > self._deadline:
                raise OutOfTimeError
            yield self._job(self.plan.inputs(start, min(start + size, first + traces), label))

    def _job(self, inputs: Inputs) -> Job:
        if not (route := self.case.route):
            return self._workload.job(self.plan, inputs)
        job = self._workload.job(self.plan, route.pinned(inputs))
        return replace(job, operations=replace(route.pinned(job.operations), placement=route.placement))

    def _check(self, job: Job, outcome: Outcome) -> None:
        if self._workload.wrong_rows(job, outcome).any():
            raise UnusableTracesError(
                f"{self.bench.build.target} gave a wrong output in the {self.case}, so its traces say nothing "
                "about the cipher. Run `leakbench kat` on it."
            )

    def _name(self, inputs: Inputs, traces: int, part: int) -> bytes:
        """Two traces tell a class: whatever is fixed shows in them, and what is random follows from the seed."""
        options = self.case.options
        errors = self.plan.tag_errors(inputs).tobytes() if options.forges else b""
        rows = [getattr(inputs, name).tobytes() for name in INPUTS]
        setting = (
            self.bench.build.sha256,
            self.bench.setup.masks,
            options.direction,
            options.seed,
            self.case.route,
            traces,
            part,
            self.parts,
        )
        return hashlib.sha256(repr((setting, rows, errors)).encode()).digest()
