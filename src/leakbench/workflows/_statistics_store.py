"""Campaigns that keep only the sums of their t-test, for more traces than a disk holds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from leakbench.analysis.leakage import TvlaAccumulator, TvlaOptions, TvlaResult
from leakbench.captures.campaign import Campaign
from leakbench.captures.recording import Recording
from leakbench.captures.store import StoreWriter, is_store, read_manifest
from leakbench.captures.traces import Batch
from leakbench.errors import LeakbenchError


class StatisticsRecording(Recording):
    """Each checkpoint is a new file that the manifest then names, so counts and sums never disagree."""

    def __init__(self, campaign: Campaign, store: StoreWriter, report: Mapping[str, Any], order: int) -> None:
        if campaign.plan.name == "random":
            raise LeakbenchError("Plan random has no classes to test. Leave out --statistics-only.")
        options = TvlaOptions(order=order)
        self.mode = f"statistics to order {order}"
        super().__init__(campaign, store, report)
        self._accumulator = TvlaAccumulator(self.info.n_samples, options)
        if store.manifest is not None and self.next_index:
            self._accumulator = _checkpoint(store.path, store.manifest)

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


def stored_statistics(path: Path) -> TvlaResult | None:
    """Return the test that a statistics-only store holds, or None if the path is anything else."""
    accumulator = stored_accumulator(path)
    if accumulator is None:
        return None
    return accumulator.result(replace(read_manifest(path)[0], n_traces=accumulator.n_traces))


def stored_accumulator(path: Path) -> TvlaAccumulator | None:
    """Return the sums of a statistics-only store."""
    manifest = read_manifest(path)[1] if is_store(path) else {}
    return _checkpoint(path, manifest) if manifest.get("statistics") else None


def _checkpoint(path: Path, manifest: Mapping[str, Any]) -> TvlaAccumulator:
    return TvlaAccumulator.load(path / Path(manifest["statistics"]).name)
