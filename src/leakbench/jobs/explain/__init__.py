"""Where and why a build leaks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from leakbench.analysis.explain.causes import Changes, read_causes
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.render.sarif import leak_alerts
from leakbench.base.errors import LeakbenchError
from leakbench.base.notices import Notice
from leakbench.base.traces import TraceSet
from leakbench.base.validation import listed, within
from leakbench.base.writing import OutPath
from leakbench.captures.builds.build import Build
from leakbench.captures.campaigns.campaign import Campaign
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.reading import ReadingOptions, TraceSource, opened_traces
from leakbench.captures.sources import TargetName
from leakbench.captures.subject import Subject
from leakbench.jobs.explain.causes import with_causes
from leakbench.jobs.explain.measured import explain_measured
from leakbench.jobs.explain.simulated import explain_simulated, without_findings
from leakbench.jobs.shared.leakage import tvla_of_subject, tvla_of_traces
from leakbench.jobs.shared.options import refuse_reading
from leakbench.jobs.shared.outputs import sarif_writer
from leakbench.jobs.shared.public import public
from leakbench.jobs.shared.sets import Repeats, with_delays


@public
def explain(
    target: TargetName,
    *,
    measured: TraceSource | None = None,
    samples_per_cycle: Annotated[float | None, within(0.0, 1e6)] = None,
    at: Annotated[Sequence[int], BeforeValidator(listed)] = (),
    sarif: OutPath | None = None,
    since: OutPath | Explanation | None = None,
    test: TvlaOptions,
    plan: PlanOptions,
    repeats: Repeats,
    build: BuildOptions,
    bench: BenchOptions,
    reading: ReadingOptions,
) -> Explanation:
    """Name the source line and the cause of each first-order leak.

    Args:
        target: CIPHER:STRATEGY, or the path of a source folder, an image or an RTL design.
        measured: Explain the peaks of these traces of the same image instead.
        samples_per_cycle: Of the measured traces, if they do not record it.
        at: Name the code behind this measured sample.
        sarif: Write the findings to this file, as SARIF.
        since: The JSON of an earlier run on masked software, to say what is mended, new and remaining.

    Returns:
        An `Explanation`, whose `leaks` have the file, line and component of each finding. For masked software,
        `causes` sorts them by what has to be done.

    >>> leakbench.explain("paef-forkskinny-64-192:portable", traces=500, noise=0).leaks[0].depends_on
    'secret'
    """
    if test.order > 1 or test.bivariate or test.chi_squared:
        raise LeakbenchError("explain covers first-order leaks. Use `leakbench tvla` for the other tests.")
    write_sarif = sarif_writer(sarif, target)
    earlier = since.causes if isinstance(since, Explanation) else since and read_causes(Path(since))
    if measured is not None:
        repeats.refuse_for_traces()
        with opened_traces(measured, reading.first(plan.traces)) as traces:
            recorded = traces.info.record.options()
            subject, plan = Subject(target, build, bench, recorded), plan.over(recorded)
            result = _tested(subject.build(plan.direction), traces, test, repeats, has_samples=bool(at))
            explanation = explain_measured(subject, plan, traces, result, samples_per_cycle, at)
    elif at or samples_per_cycle is not None:
        raise LeakbenchError("at and samples_per_cycle describe measured traces. Name those with --measured.")
    else:
        refuse_reading(reading)
        with Subject(target, build, bench) as subject:
            explanation = explain_result(subject, plan, tvla_of_subject(subject, plan, test, repeats))
            explanation = with_causes(explanation, subject, plan, test)
    if since:
        explanation = replace(explanation, changes=Changes.between(earlier or (), explanation.causes))
    write_sarif(leak_alerts(explanation))
    return explanation


def explain_result(subject: Subject, plan: PlanOptions, result: TvlaResult) -> Explanation:
    """Explain a test that has been run on the subject with this plan."""
    variant = {}
    if deciding := result.deciding_set:
        plan, variant = plan.but(fixed_set=deciding.fixed_set), with_delays(subject, deciding.delays)
    bench = subject.bench(plan.direction, **variant)
    if bench.can.exact:
        return explain_simulated(bench, plan, result)
    unexplained = without_findings(bench.build, result, bench.info.source)
    if not result.crossings[0].any():
        return unexplained
    try:
        return explain_measured(subject, plan, Campaign(bench, plan), result)
    except LeakbenchError as error:  # hours of capture should not be lost to this
        return unexplained.noting(Notice("no-source-lines", f"No source lines: {error}"))


def _tested(
    built: Build, traces: TraceSet, test: TvlaOptions, repeats: Repeats, *, has_samples: bool
) -> TvlaResult | None:
    if (recorded := traces.info.record.build) and recorded.sha256 != built.sha256:
        raise LeakbenchError(
            f"The traces come from another image than this build of {built.target}. Give the same "
            "source, compiler and flags."
        )
    if traces.read(0, 1).labels is not None:
        return tvla_of_traces(traces, test, repeats)
    if not has_samples:
        raise LeakbenchError(
            "The traces have no classes, so no peaks. Give --labels, or name samples with --at."
        )
    return None
