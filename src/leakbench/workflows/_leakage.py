"""The TVLA of a set of traces or of a target, as `tvla`, `explain`, `evaluate` and `report` share it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from leakbench.analysis.assessment import Assessment, Check, Control, FixedSet
from leakbench.analysis.leakage import TvlaOptions, TvlaProgress, TvlaResult, run_tvla, unusable_result
from leakbench.analysis.quality import QualityChecks
from leakbench.analysis.result import worst_verdict
from leakbench.captures.bench import Bench
from leakbench.captures.benches import bench_name, open_bench
from leakbench.captures.build import Build
from leakbench.captures.campaign import Campaign
from leakbench.captures.observed import ObservedTraces
from leakbench.captures.plans import Plan
from leakbench.captures.settings import DEFAULT_TRACES, Settings
from leakbench.captures.traces import Batch, TraceSet, UnusableTracesError
from leakbench.errors import LeakbenchError

OnProgress = Callable[[TvlaProgress], None] | None
Observer = Callable[[Batch], None]

MAX_FIXED_SETS = 1000
_CONTROL_TRACES = 2000
_NOISY_CONTROL_TRACES = 5000


def assess_traces(
    traces: TraceSet, options: TvlaOptions, *observers: Observer, on_progress: OnProgress = None
) -> Assessment:
    """Test traces and check their quality, in one pass."""
    checks = QualityChecks(traces.info)
    result = run_tvla(ObservedTraces(traces, checks.update, *observers), options, on_progress)
    return annotated(result, [Check(*finding) for finding in checks.findings()])


def annotated(result: TvlaResult, quality: Sequence[Check] = ()) -> Assessment:
    """Add what the provenance says about simulated noise."""
    noise = result.provenance.get("bench", {}).get("noise") if result.source == "simulated" else None
    assessment = Assessment.of(result, quality, noise)
    masked = (result.provenance.get("build", {}).get("shares") or 1) > 1
    if masked and noise and result.verdict in ("no-leak-detected", "inconclusive"):
        warning = (
            f"The weak leaks of a masked build hide in simulated noise of {noise:g}. Repeat with --noise 0."
        )
        return replace(assessment, warnings=(*assessment.warnings, warning))
    return assessment


def assess_bench(
    bench: Bench,
    settings: Settings,
    options: TvlaOptions,
    *observers: Observer,
    fixed_sets: int = 1,
    on_progress: OnProgress = None,
) -> Assessment:
    """Run a campaign per fixed set and return the worst, with the error rate split between them."""
    if fixed_sets not in range(1, MAX_FIXED_SETS + 1):
        raise LeakbenchError(
            f"fixed_sets is {fixed_sets!r}. Give a whole number from 1 to {MAX_FIXED_SETS:,}."
        )
    require_classes(settings)
    options = changed_test(options, alpha=options.alpha / fixed_sets)
    worst, outcomes = None, []
    for fixed_set in range(settings.fixed_set, settings.fixed_set + fixed_sets):
        try:
            campaign = Campaign(bench, settings.but(fixed_set=fixed_set))
            result = assess_traces(campaign, options, *observers, on_progress=on_progress)
            result = replace(
                result,
                dropped=campaign.counts.dropped,
                warnings=(*result.warnings, *campaign.later_warnings()),
            )
        except UnusableTracesError as error:
            result = Assessment.of(replace(unusable_result(error, None, options), source=bench.info.source))
        outcomes.append(FixedSet(fixed_set, result.verdict, result.max_abs_t))
        if worst is None or _is_worse(result, worst):
            worst = result
    assert worst is not None
    return replace(worst, fixed_sets=tuple(outcomes)) if fixed_sets > 1 else worst


def require_classes(settings: Settings) -> None:
    if settings.plan == "random":
        raise LeakbenchError(
            "Plan 'random' has no classes to compare. Use plan key, or `leakbench snr` or `specific`."
        )


def judging_settings(build: Build, settings: Settings) -> Settings:
    """Turn simulated noise off for a masked build, whose weak leaks would hide in it, unless the user set it."""
    if build.masked and settings.noise is None and bench_name(build, settings) == "sim":
        return settings.but(noise=0.0)
    return settings


def run_controls(build: Build, settings: Settings, options: TvlaOptions) -> list[Control]:
    """Show that the set-up sees this build's leak with masks off, and none between equal inputs."""
    enough = _CONTROL_TRACES if settings.noise == 0 else _NOISY_CONTROL_TRACES
    settings = settings.but(traces=min(settings.traces or DEFAULT_TRACES, enough))
    options = changed_test(options, order=1, bivariate=False, chi_squared=False)
    # Equal inputs and no masks could give flat traces, and plan tag has little to show even unmasked.
    masks_off = settings.but(masks=False, plan="key" if settings.plan in ("same", "tag") else settings.plan)
    lengths = Plan(build.cipher, settings).lengths
    equal_inputs = settings.but(plan="same", masks=True, ad_bytes=lengths["ad"])
    controls = []
    for name, changed, must_leak in (
        ("masks off", masks_off, True),
        ("fixed against the same fixed", equal_inputs, False),
    ):
        with open_bench(build, changed) as bench:
            controls.append(Control.of(name, assess_bench(bench, changed, options), must_leak=must_leak))
    return controls


def changed_test(options: TvlaOptions, **changes: Any) -> TvlaOptions:
    return TvlaOptions(**{**vars(options), **changes})


def _is_worse(result: Assessment, than: Assessment) -> bool:
    if result.verdict == than.verdict:
        return result.max_abs_t > than.max_abs_t
    return worst_verdict([result.verdict, than.verdict]) == result.verdict
