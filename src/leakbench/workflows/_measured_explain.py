"""Explains traces from a real bench or a file with the simulation of the same image."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.explain.alignment import Floats, align
from leakbench.analysis.explain.findings import Explanation, InstructionFinding
from leakbench.analysis.explain.listings import source_listings
from leakbench.analysis.explain.measured import MeasuredExplanation, SampleMap, per_cycle
from leakbench.analysis.leakage import TvlaOptions
from leakbench.captures.benches import open_bench
from leakbench.captures.build import Build
from leakbench.captures.campaign import Campaign
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.captures.traces import TraceSet
from leakbench.errors import LeakbenchError
from leakbench.workflows._leakage import assess_bench
from leakbench.workflows._repeats import ONCE
from leakbench.workflows._simulated_explain import explain_simulated, without_findings

_MEAN_TRACES = 256
_SIMULATED_TRACES = 4000
_POOR_FIT = 0.4


def explain_measured(
    built: Build,
    settings: Settings,
    traces: TraceSet,
    result: Assessment | None,
    samples_per_cycle: float | None = None,
    at: Sequence[int] = (),
) -> Explanation:
    """Name the line of each peak of `result`, and of the samples `at`. `settings` are the traces' plan."""
    if outside := [sample for sample in at if not 0 <= sample < traces.info.n_samples]:
        raise LeakbenchError(
            f"There is no sample {outside[0]}. Give one from 0 to {traces.info.n_samples - 1}."
        )
    rate = _samples_per_cycle(traces, samples_per_cycle)
    settings = settings.but(bench="sim", virtual=False, bench_option={}, noise=0.0, traces=_SIMULATED_TRACES)
    with open_bench(built, settings) as bench:
        if not isinstance(bench, Inspector):
            raise LeakbenchError(
                "Only firmware can be aligned with measured traces. Explain a core on the sim bench."
            )
        campaign = Campaign(bench, settings)
        addresses = bench.timeline(campaign.operations(0, 1)).addresses
        alignment = align(per_cycle(_mean(traces), rate), _mean(campaign), addresses)
        samples = SampleMap(alignment, rate, addresses, cache(bench.site))
        leaks: tuple[InstructionFinding, ...] = ()
        prediction = None
        if result and result.crossings[0].any():
            simulated = assess_bench(bench, settings, TvlaOptions(), ONCE)
            predicted = cast(
                Sequence[InstructionFinding], explain_simulated(bench, settings, simulated).leaks
            )
            leaks, prediction = (
                samples.findings(result, simulated, predicted),
                samples.prediction(result, simulated),
            )
        located = tuple(map(samples.locate, at))
    base = without_findings(built, result, traces.info.source)
    warnings = [
        *base.warnings,
        "Lines come from aligning with a simulation, and can be a few instructions off.",
    ]
    if alignment.fit < _POOR_FIT:
        warnings.append(
            f"The alignment explains only {alignment.fit:.0%} of the mean trace, so do not trust these lines. "
            "Check the image, --samples-per-cycle and --wait-states, and crop the traces to start near the call."
        )
    base = replace(base, leaks=leaks, listings=tuple(source_listings(leaks)), warnings=tuple(warnings))
    return MeasuredExplanation(
        **vars(base), alignment=samples.summary(), prediction=prediction, located=located
    )


def _samples_per_cycle(traces: TraceSet, given: float | None) -> float:
    clock, rate = traces.info.provenance.get("bench", {}).get("clock"), traces.info.sample_rate
    if (
        given is None
        and not (clock and rate)
        and traces.info.provenance.get("setup", {}).get("bench") != "sim"
    ):
        raise LeakbenchError("The traces do not record the target's clock. Give --samples-per-cycle.")
    value = given if given is not None else rate / clock if clock and rate else 1.0
    if not 0.999 <= value <= 1e6:
        raise LeakbenchError(
            f"There are {value:g} samples per cycle, and aligning takes at least 1. Do not decimate."
        )
    return max(float(value), 1.0)


def _mean(traces: TraceSet) -> Floats:
    batches = [(len(b), b.samples.sum(axis=0, dtype=np.float64)) for b in traces.batches(0, _MEAN_TRACES)]
    mean: Floats = np.sum([total for _, total in batches], axis=0) / max(
        1, sum(count for count, _ in batches)
    )
    return mean
