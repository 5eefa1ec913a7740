"""Campaigns that keep only the sums of their t-test, for more traces than a disk holds."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.leakage import TvlaAccumulator, TvlaOptions
from leakbench.analysis.leakage.checkpoint import load_state
from leakbench.analysis.leakage.verdict import assess
from leakbench.captures.campaign import Campaign
from leakbench.captures.recording import Recording
from leakbench.captures.store import StoreWriter, is_store, read_manifest
from leakbench.captures.traces import Batch
from leakbench.errors import LeakbenchError
from leakbench.workflows._options import SortedOptions, arguments_of


class StatisticsRecording(Recording):
    """Each checkpoint is a new file that the manifest then names, so counts and sums never disagree."""

    def __init__(self, campaign: Campaign, store: StoreWriter, report: Mapping[str, Any], order: int) -> None:
        if campaign.plan.name == "random":
            raise LeakbenchError("Plan random has no classes to test. Leave out --statistics-only.")
        options = TvlaOptions(order=order)
        self.mode = f"statistics to order {order}"
        super().__init__(campaign, store, report)
        earlier = stored_accumulator(store.path) if self.next_index else None
        self._accumulator = earlier or TvlaAccumulator(self.info.n_samples, options)

    def keep(self, batch: Batch) -> None:
        self._accumulator.update(batch)

    def commit(self, **state: Any) -> None:
        name = f"statistics-{self.next_index}.npz" if self.next_index else None
        if name:
            with self.store.explaining_failure():
                self._accumulator.save(self.store.path / name)
        super().commit(statistics=name)
        for file in self.store.path.glob("*statistics-*"):
            if file.name != name:
                file.unlink()


def stored_statistics(path: Path, effect: float = TvlaOptions().effect) -> Assessment | None:
    """Return the test that a statistics-only store holds, or None if the path is anything else."""
    if (file := _checkpoint_file(path)) is None:
        return None
    state, _ = load_state(file)
    state.options = state.options.but(effect=effect)  # it bears on the verdict, and not on the sums
    info = replace(read_manifest(path)[0], n_traces=sum(state.class_counts))
    return Assessment.of(assess(state, info)).with_caveats()


def kept_statistics(source: object, chosen: SortedOptions) -> Assessment | None:
    """Return the test in a statistics-only store, and refuse the options that its sums cannot serve."""
    result = (
        stored_statistics(Path(source), chosen.test.effect) if isinstance(source, str | PathLike) else None
    )
    if result is None:
        return None
    order = result.options.order
    served = {"effect", "memory_limit", *(["order"] if chosen.test.order <= order else [])}
    if asked := [name for name in (*arguments_of(chosen.test), *chosen.reading()) if name not in served]:
        raise LeakbenchError(
            f"This store holds only the sums of a test to order {order}, so {', '.join(asked)} cannot be "
            "applied. Capture again without --statistics-only."
        )
    return result


def stored_accumulator(path: Path) -> TvlaAccumulator | None:
    """Return the sums of a statistics-only store."""
    file = _checkpoint_file(path)
    return TvlaAccumulator.load(file) if file else None


def _checkpoint_file(path: Path) -> Path | None:
    name = read_manifest(path)[1].get("statistics") if is_store(path) else None
    return path / Path(name).name if name else None
