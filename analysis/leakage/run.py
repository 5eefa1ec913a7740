"""Runs a TVLA over a whole set of traces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.leakage.accumulator import TvlaAccumulator
from leakbench.analysis.leakage.blindness import most_retested
from leakbench.analysis.leakage.measure import unusable_result
from leakbench.analysis.leakage.moments import is_readable
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.leakage.pairs import PairMoments, count_pairs
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.leakage.robust import RobustTest
from leakbench.analysis.quality.checks import Quality, QualityChecks
from leakbench.base.interrupts import uninterrupted
from leakbench.base.notation import describe_bytes
from leakbench.base.progress import progress
from leakbench.base.traces import Batch, TraceSet, UnusableTracesError

_LIGHT_BATCHES, _LARGEST_BATCH = 8, 1 << 14


@dataclass(frozen=True)
class TvlaProgress:
    """How far a run is. `result()` judges the traces so far, and costs nothing unless it is called."""

    done: int
    total: int
    result: Callable[[], TvlaResult]


def run_tvla(
    traces: TraceSet,
    options: TvlaOptions | None = None,
    *observers: Callable[[Batch], None],
    on_progress: Callable[[TvlaProgress], None] | None = None,
    accumulator: TvlaAccumulator | None = None,
) -> TvlaResult:
    """Test and check every trace once. An `accumulator` goes on where it stopped, and survives an interrupt."""
    options = options or (accumulator.options if accumulator else TvlaOptions())
    running = accumulator or TvlaAccumulator(traces.info.n_samples, options)
    running.require_match(traces.info.n_samples, options)
    checks, tested = QualityChecks(traces.info), options.tested_samples(traces.info.n_samples)
    alongside = None
    if not traces.is_stored and traces.info.source != "simulated" and not running.next_trace:
        # A board's traces come only once, and slowly enough for both tests.
        alongside = RobustTest(np.flatnonzero(tested)[: most_retested(options)], options.order)
    size = None if observers or on_progress else _batch_size(traces, options)
    try:
        with progress(_description(running), len(traces)) as advance:
            advance(running.next_trace)
            for batch in traces.batches(running.next_trace, size=size):
                with uninterrupted():
                    running.update(batch)
                for observer in (checks.update, *observers):
                    observer(batch)
                if alongside and batch.labels is not None:
                    alongside.update(batch.start, batch.samples, batch.labels)
                advance(len(batch))
                del batch  # so that a simulator can fill the same memory again
                if on_progress:
                    on_progress(
                        TvlaProgress(running.n_traces, len(traces), lambda: running.result(traces.info))
                    )
    except UnusableTracesError as error:
        return replace(unusable_result(error, traces.info, options), n_traces=running.n_traces)
    quality = checks.result(tested)
    if alongside:
        return running.result(traces.info, quality, lambda _: alongside)
    retest = partial(robust_test, traces, options, quality) if traces.is_stored else None
    return running.result(traces.info, quality, retest)


def robust_test(
    traces: TraceSet,
    options: TvlaOptions,
    quality: Quality,
    samples: NDArray[np.intp],
    classes: Callable[[Batch], NDArray[np.uint8] | None] = lambda batch: batch.labels,
) -> RobustTest:
    """Read stored traces again, for a robust test of these samples."""
    test = RobustTest(samples, options.order, interleaved=quality.is_interleaved)
    with progress("Robust test", len(traces)) as advance:
        for batch in traces.batches():
            test.update(batch.start, batch.samples, np.asarray(classes(batch)))
            advance(len(batch))
    return test


def _description(accumulator: TvlaAccumulator) -> str:
    if not accumulator.options.bivariate:
        return "TVLA"
    width = int(accumulator.options.tested_samples(accumulator.n_samples).sum())
    return f"TVLA with {count_pairs(width):,} pairs in {describe_bytes(PairMoments.size(width))}"


def _batch_size(traces: TraceSet, options: TvlaOptions) -> int:
    """Each batch empties the caches, so fewer are quicker. They cost nothing unless something copies them."""
    is_light = traces.is_in_memory and not (options.bivariate or options.chi_squared)
    if is_light and is_readable(traces.read(0, 1).samples):
        return min(_LIGHT_BATCHES * traces.batch_size(), _LARGEST_BATCH)
    return traces.batch_size()
