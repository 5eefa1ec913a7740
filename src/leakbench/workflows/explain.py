"""Where and why a build leaks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.sarif import leak_alerts
from leakbench.captures.bench import Bench
from leakbench.captures.benches import bench_name, open_bench
from leakbench.captures.builder import build
from leakbench.captures.campaign import Campaign
from leakbench.captures.settings import OPTIONS, Settings
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName
from leakbench.workflows._leakage import assess_bench, assess_traces, bench_for_set, judging_settings
from leakbench.workflows._measured_explain import explain_measured
from leakbench.workflows._opened import opened_traces
from leakbench.workflows._options import sort_options
from leakbench.workflows._outputs import OutPath, write_sarif
from leakbench.workflows._recorded_settings import recorded_options
from leakbench.workflows._repeats import deciding_settings
from leakbench.workflows._simulated_explain import explain_simulated, without_findings
from leakbench.workflows._trust import safe_to_rebuild
from leakbench.workflows.open_traces import TraceSource


def explain(
    target: TargetName,
    *,
    measured: TraceSource | None = None,
    samples_per_cycle: float | None = None,
    at: Sequence[int] = (),
    sarif: OutPath | None = None,
    **options: Any,
) -> Explanation:
    """Find the first-order leaks of a target, and name the line and the part of the processor behind each.

    A masked build runs without noise unless `noise` is given. `measured` is a store, file or array of traces
    of the same image, whose peaks are explained instead; `at` names further samples of those to look up.
    `sarif` is a file to write the findings to.
    """
    if any(options.get(name) for name in ("bivariate", "chi_squared")) or options.get("order") not in (
        None,
        1,
    ):
        raise LeakbenchError("explain covers first-order leaks. Use `leakbench tvla` for the other tests.")
    if measured is not None:
        explanation = _explain_traces(target, measured, options, samples_per_cycle, at)
    elif at or samples_per_cycle is not None:
        raise LeakbenchError("at and samples_per_cycle describe measured traces. Name those with --measured.")
    else:
        chosen = sort_options(options)
        built = build(target, chosen.settings)
        settings = judging_settings(built, chosen.settings)
        with open_bench(built, settings) as bench:
            result = assess_bench(bench, settings, chosen.test, chosen.repeats)
            explanation = explain_result(bench, settings, result)
    if sarif:
        write_sarif(sarif, leak_alerts(explanation))
    return explanation


def explain_result(bench: Bench, settings: Settings, result: Assessment) -> Explanation:
    """Explain a test that this bench has run with these settings."""
    deciding = deciding_settings(settings, result)
    if bench_name(bench.build, settings) == "sim":
        with bench_for_set(bench, settings, deciding) as simulator:
            return explain_simulated(simulator, deciding, result)
    unexplained = without_findings(bench.build, result, bench.info.source)
    if not result.crossings[0].any():
        return unexplained
    try:
        return explain_measured(bench.build, deciding, Campaign(bench, deciding), result)
    except LeakbenchError as error:  # hours of capture should not be lost to this
        return replace(unexplained, warnings=(*unexplained.warnings, f"No source lines: {error}"))


def _explain_traces(
    target: TargetName,
    measured: TraceSource,
    options: Mapping[str, Any],
    samples_per_cycle: float | None,
    at: Sequence[int],
) -> Explanation:
    given = {name: value for name, value in options.items() if name in OPTIONS and value is not None}
    reading = {name: value for name, value in options.items() if name not in OPTIONS or name == "traces"}
    chosen = sort_options(reading, for_target=False)
    with opened_traces(measured, chosen.reading()) as traces:
        recorded = recorded_options(traces.info.provenance)
        if not safe_to_rebuild(Settings.from_options(recorded)):
            recorded.pop("cflag", None)
        settings = Settings.from_options({**recorded, **given})
        built = build(target, settings)
        if traces.info.provenance.get("build", {}).get("sha256", built.sha256) != built.sha256:
            raise LeakbenchError(
                f"The traces come from another image than this build of {built.target}. Give the same source, "
                "compiler and flags."
            )
        has_classes = traces.read(0, 1).labels is not None
        if not (has_classes or at):
            raise LeakbenchError(
                "The traces have no classes, so no peaks. Give --labels, or name samples with --at."
            )
        result = assess_traces(traces, chosen) if has_classes else None
        return explain_measured(built, settings, traces, result, samples_per_cycle, at)
