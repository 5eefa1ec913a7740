"""Finds the source line behind each sample: from the simulator's own cycles, or by aligning with them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from leakbench.analysis.document import FindLines, SourceLines
from leakbench.analysis.explain.alignment import Floats, align
from leakbench.analysis.explain.measured import SampleMap, per_cycle
from leakbench.base.errors import LeakbenchError
from leakbench.base.record import Record
from leakbench.base.traces import TraceSet, UnusableTracesError
from leakbench.captures.campaigns.campaign import Campaign
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.reading import ReadingOptions, opened_traces
from leakbench.captures.sources import Resolved, resolve
from leakbench.captures.subject import Subject

MEAN_TRACES = 256
POOR_FIT = 0.4


class _Later:
    """Finds the lines when they are first wanted, or when their result goes to another process."""

    def __init__(self, find: FindLines) -> None:
        self._find = cache(find)

    def __call__(self) -> SourceLines | None:
        return self._find()

    def __reduce__(self) -> tuple[Callable[..., FindLines], tuple[SourceLines | None]]:
        return _already, (self(),)


def _already(lines: SourceLines | None) -> FindLines:
    return _Later(lambda: lines)


def lines_of_simulation(
    subject: Subject, plan: PlanOptions, record: Record, n_samples: int
) -> FindLines | None:
    return _Later(lambda: _lines(subject, plan, n_samples, None)) if record.bench.is_ideal else None


def lines_of_stored(source: Resolved, record: Record) -> FindLines:
    """The traces must be read as they were captured."""

    def find() -> SourceLines | None:
        with suppress(LeakbenchError):  # the file may be gone, or not record the clock
            if subject := rebuilt(record):
                with subject, opened_traces(source, ReadingOptions()) as traces:
                    plan = PlanOptions().over(record.options())
                    return _lines(
                        subject, plan, traces.info.n_samples, None if record.bench.is_ideal else traces
                    )
        return None

    return _Later(find)


def rebuilt(record: Record, *, as_release_1: bool = False) -> Subject | None:
    """Return the very build behind a store, if it can be made again here."""
    if record.setup and record.build and record.plan:
        with suppress(LeakbenchError):
            target = resolve(record.build.target, "file")
            subject = Subject(
                target, BuildOptions(), BenchOptions(), record.options(), as_release_1=as_release_1
            )
            if subject.build(record.plan.direction).sha256 == record.build.sha256:
                return subject
    return None


def _lines(
    subject: Subject, plan: PlanOptions, n_samples: int, measured: TraceSet | None
) -> SourceLines | None:
    """Only firmware has lines. There are none either where the fit is poor, or the path varies."""
    with suppress(UnusableTracesError), subject.simulator(plan.direction, noise=0.0) as bench:
        if not (processor := bench.processor):
            return None
        campaign = Campaign(bench, plan.but(traces=MEAN_TRACES))
        addresses = processor.timeline(campaign.operations(0, 1)).addresses
        cycles = np.arange(n_samples)
        if measured is not None:
            rate = samples_per_cycle_of(measured, None)
            alignment = align(per_cycle(mean_of(measured), rate), mean_of(campaign), addresses)
            if alignment.fit < POOR_FIT:
                return None
            cycles = SampleMap(alignment, rate, addresses, processor.site).cycles(cycles)
        elif len(addresses) != n_samples:
            return None
        known, of_cycle = np.unique(addresses, return_inverse=True)
        sites = [processor.site(address) for address in known.tolist()]
        numbers: dict[tuple[str, str], int] = {}
        of_site = np.array([numbers.setdefault((site.place, site.function), len(numbers)) for site in sites])
        places, functions = zip(*numbers, strict=True)
        return SourceLines(np.where(cycles >= 0, of_site[of_cycle[cycles]], -1), places, functions)
    return None


def samples_per_cycle_of(traces: TraceSet, given: float | None) -> float:
    setup, clock, rate = traces.info.record.setup, traces.info.record.bench.clock, traces.info.sample_rate
    if given is None and not (clock and rate) and not (setup and setup.is_simulator):
        raise LeakbenchError("The traces do not record the target's clock. Give --samples-per-cycle.")
    value = given if given is not None else rate / clock if clock and rate else 1.0
    if not 0.999 <= value <= 1e6:
        raise LeakbenchError(
            f"There are {value:g} samples per cycle, and aligning takes at least 1. Do not decimate."
        )
    return max(float(value), 1.0)


def mean_of(traces: TraceSet) -> Floats:
    batches = [(len(b), b.samples.sum(axis=0, dtype=np.float64)) for b in traces.batches(0, MEAN_TRACES)]
    mean: Floats = np.sum([total for _, total in batches], axis=0) / max(
        1, sum(count for count, _ in batches)
    )
    return mean
