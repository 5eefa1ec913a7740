"""The timing check on this machine or a board, by dudect's method."""

from collections.abc import Iterable, Iterator

from leakbench.analysis.dudect import DudectResult, run_dudect
from leakbench.analysis.timing import TimingResult, judge_measured
from leakbench.captures.bench import Bench
from leakbench.captures.plans import Plan
from leakbench.captures.settings import Settings
from leakbench.captures.timings import Timings
from leakbench.captures.workload import Workload
from leakbench.progress import progress

_MEASUREMENTS = 60_000
_EXACT_MEASUREMENTS = 640  # a microcontroller's cycle counter has no noise
_BATCHES = 12
_MAX_BATCH = 10_000


def measure(directions: Iterable[tuple[Bench, Settings]], at_least: int = 0) -> TimingResult:
    """Test fixed against random keys and messages in each direction, rejections, and a control."""
    tests, control = {}, None
    for bench, directed in directions:
        cipher = bench.build.cipher
        usual = _MEASUREMENTS if bench.build.board.data_cache else _EXACT_MEASUREMENTS
        total = max(directed.traces or usual, at_least)
        settings = directed.but(traces=total)
        for plan in ("key", "message") if settings.message_bytes != 0 else ("key",):
            name = f"{settings.direction}, fixed against random {plan}"
            tests[name] = _dudect(bench, settings.but(plan=plan), name, ("fixed", "random"))
        if settings.decrypt and cipher.authenticates and cipher.tag_bytes > 1:
            name = "reject, tag wrong early against wrong late"
            tests[name] = _dudect(bench, settings.but(plan="tag"), name, ("wrong early", "wrong late"))
        control = control or _dudect(bench, settings.but(plan="same"), "control", ("first", "second"))
    return judge_measured(bench.build.target, bench.build.board.name, tests, control, bench.code_warnings())


def _dudect(bench: Bench, settings: Settings, name: str, classes: tuple[str, str]) -> DudectResult:
    exact = not bench.build.board.data_cache
    total = settings.traces
    assert total is not None
    plan, workload = Plan(bench.build.cipher, settings), Workload(bench, settings)
    size = min(max(total // _BATCHES, 100), _MAX_BATCH)

    def batches() -> Iterator[Timings]:
        with progress(f"Timing: {name}", total) as advance:
            for start in range(0, total, size):
                job = workload.planned(plan, start, min(start + size, total))
                cycles, answered = workload.cycles(job)
                assert job.inputs.labels is not None
                yield Timings(cycles.astype(float), job.inputs.labels[answered])
                advance(len(job.operations))

    unit = bench.info.settings.get("unit", "cycles" if exact else "ticks")
    return run_dudect(batches(), bench.info.source, unit=unit, exact=exact, class_names=classes)
