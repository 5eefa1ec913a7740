"""Specific t-tests."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from leakbench.analysis.leakage import TvlaOptions, unusable_result
from leakbench.analysis.leakage.result import severity
from leakbench.analysis.leakage.specific import SpecificResult, run_specific, without_splits
from leakbench.analysis.leakage.values import KnownValue
from leakbench.captures.campaign import Campaign
from leakbench.captures.traces import UnusableTracesError
from leakbench.workflows._known_values import traces_with_inputs
from leakbench.workflows._leakage import bench_for_set
from leakbench.workflows._options import SortedOptions, is_target
from leakbench.workflows._repeats import delay_sets, idle_warnings, with_set
from leakbench.workflows.open_traces import TraceSource


def specific(
    source: TraceSource,
    *,
    value: str,
    byte: int | Sequence[int] | None = None,
    bit: int | Sequence[int] | None = None,
    equals: int | None = None,
    cipher: str | None = None,
    **options: Any,
) -> SpecificResult:
    """Test whether a known value leaks, by splitting the traces on each of its bits in turn.

    `value` is a field of the traces or an intermediate of the cipher's model, such as `call0.round3.sbox`.
    With `equals`, traces whose byte has that value are set against the rest. `options` are those of `tvla`.
    """
    try:
        with traces_with_inputs(source, cipher, options) as (traces, known, chosen):
            run = partial(run_specific, value=KnownValue(value, known, byte), bits=bit, equals=equals)
            if isinstance(traces, Campaign) and is_target(source):
                return _worst_of_delays(traces, chosen, run)
            return run(traces, options=chosen.test, delay_sets=chosen.repeats.delay_sets)
    except UnusableTracesError as error:
        return without_splits(KnownValue(value), unusable_result(error, None, TvlaOptions()))


def _worst_of_delays(
    first: Campaign, chosen: SortedOptions, run: Callable[..., SpecificResult]
) -> SpecificResult:
    """Test a target once, or a simulated core once per set of wire delays, with the error rate split."""
    settings = chosen.settings
    sets = delay_sets(first.bench.build, settings, chosen.repeats)
    test, worst = chosen.test.but(alpha=chosen.test.alpha / len(sets)), None
    for delays in sets:
        one_set = settings if delays == sets[0] else with_set(settings, settings.fixed_set, delays)
        with bench_for_set(first.bench, settings, one_set) as bench:
            campaign = first if bench is first.bench else Campaign(bench, one_set)
            result = run(campaign, options=test, delay_sets=len(sets))
            noticed = (*campaign.later_warnings(), *idle_warnings(chosen.repeats, delays))
        if worst is None or severity(result.deciding) > severity(worst[0].deciding):
            worst = replace(result, warnings=(*result.warnings, *noticed)), delays
    assert worst is not None
    result, delays = worst
    about = f" That is the worst of {len(sets):,} sets of wire delays: --bench-option delays={delays}."
    return replace(result, reason=result.reason + about) if len(sets) > 1 else result
