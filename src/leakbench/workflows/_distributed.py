"""TVLA across Dask workers. Trace i depends only on i, so a lost worker's shard is simply done again."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.leakage import TvlaAccumulator, TvlaOptions, unusable_result
from leakbench.analysis.leakage.accumulator import next_growth_point
from leakbench.analysis.quality import QualityChecks
from leakbench.captures.campaign import Campaign, open_campaign
from leakbench.captures.settings import Settings
from leakbench.captures.traces import TraceInfo, TraceSet, UnusableTracesError
from leakbench.errors import LeakbenchError, import_extra
from leakbench.progress import progress
from leakbench.workflows.open_traces import open_traces

Opener = Callable[[], AbstractContextManager[TraceSet]]

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # that a job waits while the cluster has no worker
_SHARDS_PER_THREAD = 4
_MAX_SHARD_BYTES = 4 << 30


@dataclass
class _Shard:
    accumulator: TvlaAccumulator
    checks: QualityChecks
    error: UnusableTracesError | None = None
    warnings: tuple[str, ...] = ()  # that the simulator raised on the way


def distributed_tvla(
    source: str | PathLike[str],
    options: TvlaOptions,
    scheduler: Any,
    *,
    settings: Settings | None = None,
    reader: Mapping[str, Any] | None = None,
) -> Assessment:
    """Test a simulated target (given `settings`) or stored traces (given `reader`, for `open_traces`).

    `scheduler` is an address or a client. Workers must see a store or a source folder at the same path.
    """
    if not isinstance(source, str | PathLike):
        raise LeakbenchError("Workers cannot see traces in memory. Save them with `leakbench.convert` first.")
    if settings is None:
        reader = {name: _absolute(name, value) for name, value in (reader or {}).items()}
        opener: Opener = partial(open_traces, Path(source).absolute(), **reader)
    elif settings.bench in (None, "sim"):
        opener = partial(open_campaign, _absolute("target", source), settings)
    else:
        raise LeakbenchError(f"The {settings.bench} bench cannot be split. Capture a store, then test that.")
    try:
        with opener() as traces:
            info = traces.info
    except UnusableTracesError as error:
        return Assessment.of(unusable_result(error, None, options))
    total = _Shard(TvlaAccumulator(info.n_samples, options), QualityChecks(info))
    warnings = dict.fromkeys(info.warnings)
    with _client(scheduler) as client, progress("TVLA on workers", info.n_traces) as advance:
        for shard in _shards(client, partial(_test_shard, opener, info, options), info):
            total.accumulator.merge(shard.accumulator)
            total.checks.merge(shard.checks)
            warnings.update(dict.fromkeys(shard.warnings))
            advance(shard.accumulator.n_traces)
            if shard.error is not None:
                unusable = unusable_result(shard.error, info, options)
                return Assessment.of(replace(unusable, n_traces=total.accumulator.n_traces))
    result = total.accumulator.result(replace(info, warnings=tuple(warnings)))
    return Assessment.of(result, total.checks.result(result.tested))


def _absolute(name: str, value: Any) -> Any:
    """Workers have a working folder of their own."""
    if name == "field" and isinstance(value, Mapping):
        return {key: _absolute("", file) for key, file in value.items()}
    if name == "field":
        pairs = [item.partition("=") for item in ([value] if isinstance(value, str) else value)]
        return {key: _absolute("", file) for key, _, file in pairs}
    is_path = name in ("", "target", "labels", "class1") and isinstance(value, str | PathLike)
    return Path(value).absolute() if is_path and Path(value).exists() else value


@contextmanager
def _client(scheduler: Any) -> Iterator[Any]:
    dask = import_extra("distributed", "dask", "A test across machines")
    if isinstance(scheduler, dask.Client):
        yield scheduler
        return
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise LeakbenchError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`."
        ) from error
    with client:
        yield client


def _shard_edges(info: TraceInfo, threads: int) -> list[int]:
    """Shards also end where a local run records the growth of |t|, so that the curves are the same."""
    largest = max(1, _MAX_SHARD_BYTES // (info.n_samples * info.dtype.itemsize))
    size = min(-(-info.n_traces // (_SHARDS_PER_THREAD * threads)), largest)
    edges = [0, min(size, info.n_traces)]
    while edges[-1] < info.n_traces:
        edges.append(min(edges[-1] + size, next_growth_point(edges[-1]), info.n_traces))
    return edges


def _shards(client: Any, test: Callable[[int, int], _Shard], info: TraceInfo) -> Iterator[_Shard]:
    """Yield results in order. Only a few are asked for at a time, so memory stays flat."""
    threads = _threads(client)
    spans = pairwise(_shard_edges(info, threads))
    running: deque[Any] = deque()
    try:
        while True:
            wanted = _SHARDS_PER_THREAD * threads - len(running)
            running.extend(client.submit(test, *span, pure=False) for span in islice(spans, wanted))
            if not running:
                return
            yield _outcome(client, running[0])
            running.popleft()
    finally:
        client.cancel(list(running))


def _threads(client: Any) -> int:
    deadline = time.monotonic() + _WORKER_SECONDS
    while not (threads := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise LeakbenchError("The scheduler has no workers. Start some with `dask worker ADDRESS`.")
        time.sleep(0.2)
    return int(threads)


def _outcome(client: Any, future: Any) -> _Shard:
    while True:
        try:
            shard: _Shard = future.result(timeout=_CONNECT_SECONDS)
            return shard
        except TimeoutError:
            _threads(client)
        except LeakbenchError as error:
            raise LeakbenchError(f"On a worker: {error}") from error
        except Exception as error:
            raise LeakbenchError(
                f"The cluster failed ({type(error).__name__}: {error}). Check that every worker has this "
                "version of leakbench and enough memory."
            ) from error


def _test_shard(opener: Opener, info: TraceInfo, options: TvlaOptions, start: int, stop: int) -> _Shard:
    shard = _Shard(TvlaAccumulator(info.n_samples, options), QualityChecks(info))
    try:
        with opener() as traces:
            if _identity(traces.info) != _identity(info) or len(traces) < stop:
                raise LeakbenchError(
                    "The build or the traces differ from those on the machine that started the job. Install "
                    "the same leakbench and compiler everywhere, and share the files at one path."
                )
            for batch in traces.batches(start, stop):
                shard.accumulator.update(batch)
                shard.checks.update(batch)
            if isinstance(traces, Campaign):
                shard.warnings = traces.later_warnings()
    except UnusableTracesError as error:
        shard.error = error
    return shard


def _identity(info: TraceInfo) -> tuple[Any, ...]:
    build, plan, version = (info.provenance.get(name) for name in ("build", "plan", "leakbench"))
    return info.n_samples, info.dtype, info.scale, build and build["sha256"], plan, version
