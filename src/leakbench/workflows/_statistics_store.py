"""Campaigns that keep only the sums of their t-test, for more traces than a disk holds."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.leakage import TvlaAccumulator, TvlaOptions
from leakbench.analysis.leakage.checkpoint import load_state
from leakbench.analysis.leakage.options import checked_between
from leakbench.analysis.leakage.verdict import assess
from leakbench.analysis.quality import Finding, Quality, QualityChecks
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
        self._first, self._earlier_count = self.next_index, self._accumulator.n_traces
        self._earlier_faults = _stored_faults(store.manifest or {})
        self._checks = QualityChecks(replace(self.info, n_traces=max(1, self.planned - self._first)))

    def keep(self, batch: Batch) -> None:
        self._accumulator.update(batch)
        self._checks.update(replace(batch, start=batch.start - self._first))

    def commit(self, **state: Any) -> None:
        name = f"statistics-{self.next_index}.npz" if self.next_index else None
        if name:
            with self.store.explaining_failure():
                self._accumulator.save(self.store.path / name)
        super().commit(statistics=name, faults=asdict(self._faults()))
        for file in self.store.path.glob("*statistics-*"):
            if file.name != name:
                file.unlink()

    def _faults(self) -> Quality:
        """The traces are gone afterwards, so the checks that they failed in any run stay with the sums."""
        old, new = self._earlier_faults, self._checks.result()
        failed = {finding.check: finding for finding in (*old.findings, *new.findings) if not finding.passed}
        added = self._accumulator.n_traces - self._earlier_count
        repeats = (1 - old.distinct_share) * self._earlier_count + (1 - new.distinct_share) * added
        blinding = tuple(dict.fromkeys((*old.blinding, *new.blinding)))
        return Quality(tuple(failed.values()), blinding, 1 - repeats / max(1, self._accumulator.n_traces))


def stored_statistics(
    path: Path, effect: float = TvlaOptions().effect, delay_sets: int | None = None
) -> Assessment | None:
    """Return the test that a statistics-only store holds, or None if the path is anything else."""
    if (file := _checkpoint_file(path)) is None:
        return None
    state, _ = load_state(file)
    state.options = state.options.but(effect=effect)  # it bears on the verdict, and not on the sums
    info, manifest = read_manifest(path)
    result = assess(state, replace(info, n_traces=sum(state.class_counts)))
    return Assessment.of(result, _stored_faults(manifest)).with_caveats(delay_sets)


def kept_statistics(source: object, chosen: SortedOptions) -> Assessment | None:
    """Return the test in a statistics-only store, and refuse the options that its sums cannot serve."""
    if not isinstance(source, str | PathLike):
        return None
    result = stored_statistics(Path(source), chosen.test.effect, chosen.repeats.delay_sets)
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


def _stored_faults(manifest: Mapping[str, Any]) -> Quality:
    if not (faults := manifest.get("faults")):
        return Quality()
    try:
        findings = tuple(Finding(str(check), False, str(text)) for check, _, text in faults["findings"])
        share = checked_between("The store's distinct_share", faults["distinct_share"], 0, 1)
        return Quality(findings, tuple(map(str, faults["blinding"])), share)
    except (KeyError, TypeError, ValueError):
        raise LeakbenchError("The store's record of faults is damaged. Restore it from a copy.") from None


def _checkpoint_file(path: Path) -> Path | None:
    name = read_manifest(path)[1].get("statistics") if is_store(path) else None
    return path / Path(name).name if name else None
