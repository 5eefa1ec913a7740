"""The timing check on a simulator, where runs can be compared cycle for cycle."""

from collections.abc import Iterable

from leakbench.analysis.timing import CycleRange, SecretUse, TimingResult, judge_exact
from leakbench.captures.bench import Bench
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.captures.timing_jobs import DEFAULT_OPERATIONS, secret_jobs
from leakbench.captures.workload import Job, Workload

_FIRST_LOOK = 32


def compare_exactly(directions: Iterable[tuple[Bench, Settings]], at_least: int = 0) -> TimingResult:
    """Run each direction with many secrets, and compare cycles and, for firmware, branches and addresses."""
    cycles: list[CycleRange] = []
    uses: dict[tuple[str, str, int], SecretUse] = {}
    for bench, settings in directions:
        count = max(settings.traces or DEFAULT_OPERATIONS, at_least)
        for name, job in secret_jobs(bench, settings.but(traces=count)):
            if isinstance(bench, Inspector) and _branches_early(bench, job):
                job = job.select(slice(_FIRST_LOOK))
            counts = Workload(bench, settings).cycles(job)[0]
            cycles.append(CycleRange(name, len(counts), int(counts.min()), int(counts.max())))
            if not isinstance(bench, Inspector):
                continue
            for found in bench.audit(job.operations).dependences:
                at = bench.site(found.address)
                use = SecretUse(
                    found.kind, at.file, at.line, at.function, at.instruction, at.address, found.count
                )
                uses.setdefault((use.kind, use.function, use.address), use)
    build = bench.build
    return judge_exact(build.target, build.board, cycles, list(uses.values()), bench.code_warnings())


def _branches_early(inspector: Inspector, job: Job) -> bool:
    """Lanes that branch apart run one by one, so a verdict that is already certain is not worth them all."""
    audit = inspector.audit(job.operations.select(slice(_FIRST_LOOK)))
    return any(found.kind == "branch" for found in audit.dependences)
