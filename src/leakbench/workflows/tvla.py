"""The leakage test."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, cast

from leakbench.analysis.assessment import Assessment, Check
from leakbench.captures.benches import open_target
from leakbench.captures.traces import TraceSet
from leakbench.errors import LeakbenchError
from leakbench.workflows._leakage import annotated, assess_bench, assess_traces, require_classes
from leakbench.workflows._options import SortedOptions, arguments_of, is_target, sort_options
from leakbench.workflows._statistics_store import stored_statistics
from leakbench.workflows.open_traces import FileOrArray, TraceSource, open_traces


def tvla(
    source: TraceSource | None = None,
    labels: FileOrArray | None = None,
    order: int = 1,
    *,
    fixed_sets: int = 1,
    scheduler: Any = None,
    live: bool = False,
    **options: Any,
) -> Assessment:
    """Test two classes of traces with Welch's t, at orders 1 to `order`.

    `source` is a target, whose traces are streamed and not stored; or a store, a trace file or an array of
    shape (traces, samples), with `labels` for the classes. `options` are those of the command, and of
    `open_traces`. `fixed_sets` repeats a campaign with other fixed inputs, `scheduler` is a Dask address or
    client, and `live` draws the t-curve in a notebook as it grows.
    """
    if source is None:
        source = options.pop("traces", None)  # tvla(traces=array, labels=array)
        if source is None or isinstance(source, int):
            raise LeakbenchError("Name what to test: a target, a store, a trace file or an array.")
    for_target = is_target(source)
    chosen = sort_options({**options, "labels": labels, "order": order}, for_target=for_target)
    if fixed_sets != 1 and (scheduler is not None or not for_target):
        raise LeakbenchError(
            "fixed_sets needs a target, and no scheduler. Otherwise run once for each --fixed-set."
        )
    if for_target:
        require_classes(chosen.settings)
    if scheduler is not None:
        from leakbench.workflows._distributed import distributed_tvla

        where = {"settings": chosen.settings} if for_target else {"reader": _reader_options(chosen)}
        result, findings = distributed_tvla(cast(str, source), chosen.test, scheduler, **cast(Any, where))
        return annotated(result, [Check(*finding) for finding in findings])
    if not for_target and (kept := kept_statistics(source, chosen)):
        return kept
    on_progress = None
    if live:
        from leakbench.analysis.render.live import LiveCurve

        on_progress = LiveCurve().show
    if for_target:
        with open_target(str(source), chosen.settings) as bench:
            return assess_bench(
                bench, chosen.settings, chosen.test, fixed_sets=fixed_sets, on_progress=on_progress
            )
    with opened_traces(source, chosen) as traces:
        return assess_traces(traces, chosen.test, on_progress=on_progress)


@contextmanager
def opened_traces(source: TraceSource, chosen: SortedOptions) -> Iterator[TraceSet]:
    """Open existing traces, and close them afterwards unless the caller had opened them."""
    traces = open_traces(source, **_reader_options(chosen))
    try:
        yield traces
    finally:
        if not isinstance(source, TraceSet):
            traces.close()


def kept_statistics(source: TraceSource, chosen: SortedOptions) -> Assessment | None:
    """Return the test in a statistics-only store, or `None` for any other source."""
    result = stored_statistics(Path(source)) if isinstance(source, str | PathLike) else None
    if result is None:
        return None
    asked = {**arguments_of(chosen.test), **_reader_options(chosen)}
    if chosen.test.order <= result.options.order:
        asked.pop("order", None)
    if asked:
        raise LeakbenchError(
            f"This store holds only the sums of a test to order {result.options.order}, so {', '.join(asked)} cannot "
            "be applied. Capture again without --statistics-only."
        )
    return annotated(result)


def _reader_options(chosen: SortedOptions) -> dict[str, Any]:
    return {**chosen.reader, **({"select": (0, chosen.settings.traces)} if chosen.settings.traces else {})}
