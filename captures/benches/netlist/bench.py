"""Traces from a core's gates: one sample a cycle, the toggles of every net weighted by its fan-out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import cores
from leakbench.base.errors import LeakbenchError
from leakbench.base.traces import BATCH_MULTIPLE, UnequalLengthError, UnusableTracesError
from leakbench.captures.benches.base import (
    Abilities,
    Bench,
    BenchInfo,
    InputTooLongError,
    Operations,
    Outcome,
)
from leakbench.captures.benches.inspection import NetInspector
from leakbench.captures.cores import CoreBuild, lwc_words
from leakbench.captures.cores.core_build import random_operations
from leakbench.captures.cores.options import CoreOptions
from leakbench.captures.cores.simulation import Conditions, Recording, Simulated
from leakbench.captures.options import BenchOptions

MAX_INPUT_BYTES = 1 << 17
_FULL_SCALE = np.iinfo(np.int16).max
_HEADROOM = 1.5  # over the highest count that random inputs give
_COARSE_SCALE = 128.0  # fits any core, and rounds without bias
_NOISE_REACH = 7.0  # deviations


class NetlistBench(Bench):
    build: CoreBuild
    can = Abilities(exact=True)
    ignored_options = frozenset({"wait_states"})

    def __init__(self, build: CoreBuild, settings: BenchOptions) -> None:
        if settings.model != "default" or settings.weight:
            raise LeakbenchError(
                "--model and --weight describe a processor. A core has one model, with or without --no-glitches."
            )
        self.build, self.conditions = build, settings.own(CoreOptions).conditions(settings.masks)
        self.recording = Recording(settings.glitches, settings.noise_for(build.masked))
        self.delays = self.conditions.delays if settings.glitches else None
        self.lanes = BATCH_MULTIPLE * cores()
        self._scaled_for: tuple[object, ...] = ()
        self.info = BenchInfo(
            "simulated",
            sample_rate=settings.clock,
            notices=build.board.notices(),
            settings={
                "bench": "sim",
                "noise": self.recording.noise,
                "glitches": settings.glitches,
                "masks": settings.masks,
                "delays": self.conditions.delays,
            },
        )

    @property
    def gates(self) -> NetInspector:
        return self

    @property
    def glitches(self) -> bool:
        return self.recording.glitches

    def run(self, operations: Operations, *, record: bool = False) -> Outcome:
        if not record:
            return self.run_many([operations])[0]
        simulated = self._record(operations)
        output, accepted = lwc_words.decode(simulated.do, operations, self.build.cipher, self.build.interface)
        return Outcome(output, accepted, simulated.cycles, simulated.samples)

    def run_many(self, groups: Sequence[Operations]) -> list[Outcome]:
        """Run operations of different lengths side by side, without traces."""
        for group in groups:
            _check_length(group)
        return self.build.run_together(groups, self.conditions) if groups else []

    def _record(self, operations: Operations) -> Simulated:
        _check_length(operations)
        if self.conditions.stalls:
            raise LeakbenchError("Random stalls misalign traces. Use the stalls option with `kat` only.")
        if self._scaled_for != (
            shape := (operations.direction, operations.ad.shape[1], operations.data.shape[1])
        ):
            scale = scale_for(full_scale(self.build, operations, self.conditions, self.recording))
            self.recording, self.info = replace(self.recording, scale=scale), replace(self.info, scale=scale)
            self._scaled_for = shape
        simulated = _simulate(self.build, operations, self.conditions, self.recording)
        shortest, longest = int(simulated.cycles.min()), int(simulated.cycles.max())
        if shortest != longest:
            raise UnequalLengthError(shortest, longest)
        if simulated.samples.max() == _FULL_SCALE:
            raise UnusableTracesError(
                "These inputs toggle far more nets than random ones, so samples were clipped."
            )
        return simulated

    def toggle_sums(
        self, operations: Operations, labels: NDArray[np.uint8], cycles: Sequence[int], *, glitches: bool
    ) -> NDArray[np.uint64]:
        """Return the sums of each net's toggles and of their squares, as (cycles, nets, classes, 2)."""
        observed = {"attributed_cycles": list(cycles), "labels": labels.tolist()}
        return _simulate(self.build, operations, self.conditions, Recording(glitches), **observed).moments

    def mean_toggles(self, operations: Operations) -> tuple[Outcome, NDArray[np.float64]]:
        """Return the outcome and each cycle's mean count."""
        recording = Recording(self.recording.glitches, scale=_COARSE_SCALE)
        simulated = _simulate(self.build, operations, self.conditions, recording)
        output, accepted = lwc_words.decode(simulated.do, operations, self.build.cipher, self.build.interface)
        return Outcome(output, accepted, simulated.cycles), simulated.samples.mean(axis=0) * recording.scale

    def probe(self, operations: Operations, nets: Sequence[int]) -> NDArray[np.bool_]:
        """Return the settled values of some nets, as (operations, cycles, nets)."""
        return _simulate(self.build, operations, self.conditions, None, probes=list(nets)).probed


def full_scale(build: CoreBuild, like: Operations, conditions: Conditions, recording: Recording) -> float:
    """Return a count that no sample reaches, from inputs of the same lengths that no campaign influences."""
    indices = np.arange(BATCH_MULTIPLE, dtype=np.uint64)
    pilot = random_operations(build.cipher, like.ad.shape[1], like.data.shape[1], indices)
    coarse = Recording(recording.glitches, scale=_COARSE_SCALE)
    samples = _simulate(build, replace(pilot, direction=like.direction), conditions, coarse).samples
    return _HEADROOM * (int(samples.max()) + 1) * coarse.scale + _NOISE_REACH * recording.noise


def scale_for(highest: float) -> float:
    """Return the finest power of two, from 1 up, at which a count fits a sample."""
    return float(1 << max(0, math.ceil(math.log2(highest / _FULL_SCALE))))


def _simulate(
    build: CoreBuild,
    operations: Operations,
    conditions: Conditions,
    recording: Recording | None,
    **observed: Any,
) -> Simulated:
    streams = lwc_words.encode(operations, build.cipher, build.interface, masks=conditions.masks)
    return build.simulation.run(
        [streams], operations.indices, operations.seed, conditions, recording, **observed
    )


def _check_length(operations: Operations) -> None:
    if (length := operations.ad.shape[1] + operations.data.shape[1]) > MAX_INPUT_BYTES:
        raise InputTooLongError(
            f"AD and message have {length:,} bytes, and a simulated core takes {MAX_INPUT_BYTES:,}. Shorten them."
        )
