"""The constant-time check."""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench import accepted_settings
from leakbench.analysis.dudect import run_dudect
from leakbench.analysis.sarif import timing_alerts
from leakbench.analysis.timing import TimingResult, judge_measured
from leakbench.captures.benches import bench_name
from leakbench.captures.formats import is_trace_source
from leakbench.captures.formats.labels import read_labels
from leakbench.captures.settings import Settings
from leakbench.captures.store import is_store, open_store
from leakbench.captures.tables import open_table
from leakbench.captures.timings import Timings, open_timings
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName, each_direction
from leakbench.workflows._exact_timing import compare_exactly
from leakbench.workflows._measured_timing import measure
from leakbench.workflows._outputs import OutPath, write_sarif


def timing(
    source: TargetName,
    *,
    time_column: str | int | Sequence[str | int] | None = None,
    class_column: str | int | None = None,
    labels: str | PathLike[str] | None = None,
    exact: bool = False,
    sarif: OutPath | None = None,
    **options: Any,
) -> TimingResult:
    """Check that the running time does not depend on a secret.

    `source` is a target, a store with cycle counts, or a CSV file of timings. In a file, columns go by name
    or by number from 1, and two time columns stand for the two classes. `exact` says that its times are
    cycle counts without noise. `sarif` is a file to write the findings to.
    """
    settings = Settings.from_options(options, accepted_settings.TIMING)
    file_options = time_column or class_column or labels or exact
    if not is_trace_source(source):
        if file_options:
            raise LeakbenchError(
                "Columns, labels and exact describe a file of timings. Leave them out for a target."
            )
        result = run_timing(source, settings)
    elif misplaced := settings.but(seed=0).changed():
        raise LeakbenchError(
            f"{', '.join(misplaced)} applies to a target, not to timings that exist. Leave it out."
        )
    elif is_store(Path(source)):
        if file_options:
            raise LeakbenchError(
                "A store has its own classes and cycle counts. Leave out columns, labels and exact."
            )
        result = stored_timing(Path(source))
    else:
        classes = read_labels(Path(labels), _count_rows(Path(source))) if labels else None
        file = open_timings(Path(source), time_column=time_column, class_column=class_column, labels=classes)
        test = run_dudect(
            file.batches(), "imported", unit=file.unit, exact=exact, class_names=file.class_names
        )
        result = judge_measured(Path(source).name, None, {"timings": test})
    if sarif:
        write_sarif(sarif, timing_alerts(result))
    return result


def run_timing(target: TargetName, settings: Settings, at_least: int | None = None) -> TimingResult:
    """Check both directions of a target, and its rejections. A profile can ask for `at_least` so many runs."""
    if settings.bench == "fobos":  # it counts no cycles, and the netlist's are exact
        settings = settings.but(bench="sim", virtual=False, bench_option={})
    with closing(each_direction(target, settings.but(rounds=None))) as directions:
        first = next(directions)
        method = compare_exactly if bench_name(first[0].build, settings) == "sim" else measure
        return method(chain([first], directions), at_least or 0)


def stored_timing(path: Path) -> TimingResult:
    """Test the cycle counts that were stored with a campaign's traces."""
    with closing(open_store(path)) as store:
        if store.labels is None or "cycles" not in store.fields:
            raise LeakbenchError(
                f"{path} has no cycle counts with classes. Run `leakbench timing` on the target."
            )
        if store.info.provenance.get("plan", {}).get("name") == "same":
            raise LeakbenchError(
                f"{path} has plan same, in which no input varies. Run `leakbench timing` on the target."
            )
        size = min(max(len(store) // 12, 100), 10_000)
        spans = (slice(start, min(start + size, len(store))) for start in range(0, len(store), size))
        batches = (Timings(store.fields["cycles"][span].astype(float), store.labels[span]) for span in spans)
        test = run_dudect(batches, store.info.source, unit="cycles", exact=True)
        build = store.info.provenance.get("build", {})
    return judge_measured(build.get("target", path.name), build.get("board"), {"stored cycle counts": test})


def _count_rows(path: Path) -> int:
    return sum(1 for _ in open_table(path, one_column=True).rows())
