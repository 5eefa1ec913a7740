"""The constant-time check."""

from typing import Any

from leakbench.analysis.sarif import timing_alerts
from leakbench.analysis.timing import CycleRange, SecretUse, TimingResult, judge_exact
from leakbench.captures.bench import Bench
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.captures.timing_jobs import secret_jobs
from leakbench.captures.workload import Workload
from leakbench.errors import WrongOutputError
from leakbench.workflows._directions import TargetName, each_direction
from leakbench.workflows._outputs import OutPath, write_sarif


def timing(source: TargetName, *, sarif: OutPath | None = None, **options: Any) -> TimingResult:
    """Check that the running time does not depend on a secret."""
    result = run_timing(source, Settings.from_options(options))
    if sarif:
        write_sarif(sarif, timing_alerts(result))
    return result


def run_timing(target: TargetName, settings: Settings) -> TimingResult:
    """Check both directions of a target, and its rejections."""
    cycles: list[CycleRange] = []
    uses: dict[tuple[str, str, int, str], SecretUse] = {}
    for bench, directed in each_direction(target, settings.but(rounds=None)):
        _compare_exactly(bench, directed, cycles, uses)
    build = bench.build
    return judge_exact(build.target, build.board, cycles, list(uses.values()), build.warnings)


def _compare_exactly(
    bench: Bench,
    settings: Settings,
    cycles: list[CycleRange],
    uses: dict[tuple[str, str, int, str], SecretUse],
) -> None:
    for name, job in secret_jobs(bench, settings):
        outcome = bench.run(job.operations)
        if Workload(bench, settings).wrong_rows(job, outcome).any():
            raise WrongOutputError(
                f"{bench.build.target} gave a wrong output ({name}). Run `leakbench kat` on it."
            )
        assert outcome.cycles is not None
        cycles.append(
            CycleRange(name, len(job.operations), int(outcome.cycles.min()), int(outcome.cycles.max()))
        )
        if not isinstance(bench, Inspector):
            continue
        for found in bench.audit(job.operations).dependences:
            site = bench.site(found.address)
            use = SecretUse(
                found.kind, site.file, site.line, site.function, site.instruction, site.address, found.count
            )
            uses.setdefault((use.kind, use.function, use.address, use.instruction), use)
