"""The leakage test."""

from typing import Any, cast

from leakbench.analysis.assessment import Assessment
from leakbench.captures.benches import open_target
from leakbench.captures.builder import build
from leakbench.captures.settings import refuse_options
from leakbench.errors import LeakbenchError
from leakbench.workflows._leakage import assess_bench, assess_traces, require_classes
from leakbench.workflows._opened import opened_traces
from leakbench.workflows._options import SortedOptions, is_target, sort_options
from leakbench.workflows._repeats import worst_of_sets
from leakbench.workflows._statistics_store import kept_statistics
from leakbench.workflows.open_traces import FileOrArray, TraceSource


def tvla(
    source: TraceSource | None = None,
    labels: FileOrArray | None = None,
    order: int = 1,
    *,
    scheduler: Any = None,
    live: bool = False,
    **options: Any,
) -> Assessment:
    """Test two classes of traces with Welch's t, at orders 1 to `order`.

    `source` is a target, whose traces are streamed and not stored; or a store, a trace file or an array of
    shape (traces, samples), with `labels` for the classes. `options` are those of the command, and of
    `open_traces`. `scheduler` is a Dask address or client, and `live` draws the t-curve in a notebook as it grows.
    """
    if source is None:
        source = options.pop("traces", None)  # tvla(traces=array, labels=array)
        if source is None or isinstance(source, int):
            raise LeakbenchError("Name what to test: a target, a store, a trace file or an array.")
    for_target = is_target(source)
    chosen = sort_options({**options, "labels": labels, "order": order}, for_target=for_target)
    if for_target:
        require_classes(chosen.settings)
    if not for_target and (kept := kept_statistics(source, chosen)):
        return kept
    if scheduler is not None:
        refuse_options({"live": live or None}, ["live"])
        return _on_workers(source, chosen, scheduler)
    on_progress = None
    if live:
        from leakbench.analysis.render.live import LiveCurve

        on_progress = LiveCurve().show
    if for_target:
        with open_target(str(source), chosen.settings) as bench:
            return assess_bench(bench, chosen.settings, chosen.test, chosen.repeats, on_progress=on_progress)
    with opened_traces(source, chosen.reading()) as traces:
        return assess_traces(traces, chosen, on_progress=on_progress)


def _on_workers(source: TraceSource, chosen: SortedOptions, scheduler: Any) -> Assessment:
    from leakbench.workflows._distributed import distributed_tvla

    name = cast(str, source)
    if not is_target(source):
        result = distributed_tvla(name, chosen.test, scheduler, reader=chosen.reading())
        return result.with_caveats(chosen.repeats.delay_sets)
    return worst_of_sets(
        build(name, chosen.settings),
        chosen.settings,
        chosen.test,
        chosen.repeats,
        lambda one_set, test: distributed_tvla(name, test, scheduler, settings=one_set),
    )
