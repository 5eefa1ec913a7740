"""The TVLA of a set of traces or of a target, as `tvla`, `explain`, `evaluate` and `report` share it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from leakbench.analysis.assessment import Assessment, Control
from leakbench.analysis.leakage import TvlaOptions, TvlaProgress, run_tvla, unusable_result
from leakbench.analysis.quality import QualityChecks
from leakbench.captures.bench import Bench
from leakbench.captures.benches import bench_name, open_bench
from leakbench.captures.build import Build
from leakbench.captures.campaign import Campaign
from leakbench.captures.observed import ObservedTraces
from leakbench.captures.plans import Plan
from leakbench.captures.settings import DEFAULT_TRACES, Settings
from leakbench.captures.traces import Batch, TraceSet, UnusableTracesError
from leakbench.errors import LeakbenchError
from leakbench.workflows._options import SortedOptions
from leakbench.workflows._repeats import ONCE, Repeats, worst_of_sets

OnProgress = Callable[[TvlaProgress], None] | None
Observer = Callable[[Batch], None]

_CONTROL_TRACES = 2000
_NOISY_CONTROL_TRACES = 5000


def assess_traces(
    traces: TraceSet, chosen: SortedOptions, *observers: Observer, on_progress: OnProgress = None
) -> Assessment:
    """Test traces that exist and check their quality, in one pass."""
    if traces.info.source == "imported" and len(traces) and (first := traces.read(0, 1)).labels is None:
        rule = f", or a rule on a field ({', '.join(first.fields)})" if first.fields else ""
        example = f" such as --labels '{next(iter(first.fields))} == fixed'" if first.fields else ""
        raise LeakbenchError(
            f"These traces have no classes. Give --class1 FILE, or --labels with a file{rule}{example}."
        )
    result = _tested(traces, chosen.test, observers, on_progress)
    return result.with_caveats(chosen.repeats.delay_sets)


def assess_bench(
    bench: Bench,
    settings: Settings,
    options: TvlaOptions,
    repeats: Repeats,
    *observers: Observer,
    on_progress: OnProgress = None,
) -> Assessment:
    """Run the campaign once for each set, and return the worst."""
    require_classes(settings)

    run = partial(_assess_set, bench, settings, observers=observers, on_progress=on_progress)
    return worst_of_sets(bench.build, settings, options, repeats, run)


def assess_with_other_delays(
    stored: TraceSet, bench: Bench, settings: Settings, options: TvlaOptions, repeats: Repeats
) -> Assessment:
    """Test a simulated core's stored traces as the first set, and simulate the other sets."""

    def run(one_set: Settings, test: TvlaOptions) -> Assessment:
        if int(one_set.bench_option["delays"]) == stored.info.provenance["bench"]["delays"]:
            return _tested(stored, test)
        return _assess_set(bench, settings, one_set, test)

    return worst_of_sets(bench.build, settings, options, repeats, run, prefer_first=True)


@contextmanager
def bench_for_set(bench: Bench, settings: Settings, one_set: Settings) -> Iterator[Bench]:
    """Yield the bench that is open with `settings`, or another simulator if the set has its own delays."""
    if one_set.bench_option == settings.bench_option:
        yield bench
    else:
        with open_bench(bench.build, one_set) as other:
            yield other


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
    options = options.but(order=1, bivariate=False, chi_squared=False)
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
            result = assess_bench(bench, changed, options, ONCE)
        controls.append(Control.of(name, result, must_leak=must_leak))
    return controls


def _assess_set(
    bench: Bench,
    settings: Settings,
    one_set: Settings,
    test: TvlaOptions,
    observers: tuple[Observer, ...] = (),
    on_progress: OnProgress = None,
) -> Assessment:
    try:
        with bench_for_set(bench, settings, one_set) as chosen:
            campaign = Campaign(chosen, one_set)
            result = _tested(campaign, test, observers, on_progress)
            warnings = (*result.warnings, *campaign.later_warnings())
    except UnusableTracesError as error:
        return Assessment.of(replace(unusable_result(error, None, test), source=bench.info.source))
    return replace(result, dropped_by_class=campaign.counts.dropped, warnings=warnings)


def _tested(
    traces: TraceSet,
    options: TvlaOptions,
    observers: tuple[Observer, ...] = (),
    on_progress: OnProgress = None,
) -> Assessment:
    checks = QualityChecks(traces.info)
    result = run_tvla(ObservedTraces(traces, checks.update, *observers), options, on_progress)
    return Assessment.of(result, checks.result(result.tested))
