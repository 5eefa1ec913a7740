"""Runs a campaign into a store, from wherever an earlier run of it stopped."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from leakbench.captures.benches import bench_name
from leakbench.captures.campaign import Campaign, with_less_coverage
from leakbench.captures.formats.description import describe
from leakbench.captures.store import StoreWriter
from leakbench.captures.traces import Batch
from leakbench.errors import LeakbenchError

_COMMIT_SECONDS = 2.0
_COMMIT_BYTES = 256 << 20
_BATCH_SECONDS = 1.0
# These may change between runs: the binary's hash stands for how it was made and where it lay.
_INCIDENTAL = ("build.target", "build.flags", "build.tool", "build.masked", "plan.description")


class Recording:
    """Keeps the traces. A subclass may keep something else of them."""

    mode = "traces"

    def __init__(self, campaign: Campaign, store: StoreWriter, report: Mapping[str, Any]) -> None:
        self.campaign, self.store = campaign, store
        settings, earlier = campaign.settings, store.manifest
        setup = {"bench": bench_name(campaign.bench.build, settings), "virtual": settings.virtual}
        provenance = {**campaign.info.provenance, "setup": {**setup, "masks": settings.masks}}
        self.info = replace(campaign.info, provenance=provenance)
        self.planned, self.next_index, self.dropped = len(campaign), 0, (0, 0)
        if earlier is not None:
            self._resume(earlier)
        kept = earlier["provenance"] if earlier else {}
        if notes := {**kept.get("report", {}), **report}:
            provenance["report"] = notes
        if self.info.source == "measured":  # a simulated store has no date, so that it can be made again
            provenance["runs"] = [*kept.get("runs", [])]
            if self.next_index < self.planned:
                started = datetime.now(UTC).isoformat(timespec="seconds")
                provenance["runs"].append({"started": started, "first_index": self.next_index})

    def keep(self, batch: Batch) -> None:
        self.store.append(batch)

    def commit(self, **state: Any) -> None:
        progress = {"planned": self.planned, "next_index": self.next_index, "dropped": list(self.dropped)}
        warnings = tuple(dict.fromkeys((*self.info.warnings, *self.campaign.bench.info.warnings)))
        if not self.campaign.info.coverage_declared:
            self.info = with_less_coverage(self.info, self.campaign.info.coverage)
        self.store.commit(
            replace(self.info, warnings=warnings), campaign={"keeps": self.mode, **progress}, **state
        )

    def run(self, on_batch: Callable[[Batch], object]) -> bool:
        """Capture what is missing. Return whether an interrupt ended it early."""
        self.commit()
        is_whole, is_saved = True, True  # a batch that is kept in part must never be committed
        saved_at, unsaved_bytes = 0.0, 0
        size = self.campaign.batch_size() if self.info.provenance["setup"]["bench"] == "sim" else 1
        with _deferred_interrupt() as interrupt:
            try:
                while self.next_index < self.planned and not interrupt.is_set():
                    started, before = time.monotonic(), self.campaign.counts.dropped
                    stop = min(self.next_index + size, self.planned)
                    batch = self.campaign.read(self.next_index, stop)
                    size = self._next_size(size, time.monotonic() - started)
                    is_whole, is_saved = False, False
                    self.keep(batch)
                    after = self.campaign.counts.dropped
                    self.dropped = (
                        self.dropped[0] + after[0] - before[0],
                        self.dropped[1] + after[1] - before[1],
                    )
                    self.next_index, unsaved_bytes = stop, unsaved_bytes + batch.samples.nbytes
                    if time.monotonic() - saved_at > _COMMIT_SECONDS or unsaved_bytes > _COMMIT_BYTES:
                        self.commit()
                        is_saved, saved_at, unsaved_bytes = True, time.monotonic(), 0
                    is_whole = True
                    on_batch(batch)
            except KeyboardInterrupt:
                pass
            finally:
                if is_whole and not is_saved:
                    self.commit()
        assert self.store.manifest is not None
        return bool(self.store.manifest["campaign"]["next_index"] < self.planned)

    def _next_size(self, size: int, seconds: float) -> int:
        """Aim at a batch a second on a real bench, so that a crash loses little and Ctrl-C is prompt."""
        if self.info.provenance["setup"]["bench"] == "sim":
            return size
        return max(
            1, min(int(size * min(4.0, _BATCH_SECONDS / max(seconds, 1e-6))), self.campaign.batch_size())
        )

    def _resume(self, earlier: Mapping[str, Any]) -> None:
        path, progress = self.store.path, earlier.get("campaign")
        if progress is None:
            raise LeakbenchError(
                f"{path} holds converted traces, and no campaign to go on with. Choose another path."
            )
        self.next_index = progress["next_index"]
        if self.next_index:
            now = {**describe(self.info), "n_samples": self.info.n_samples, "dtype": self.info.dtype.name}
            old, new = _identity(earlier, progress["keeps"]), _identity(now, self.mode)
            if changes := _changes(old, new):
                raise LeakbenchError(
                    f"{path} holds a different campaign:\n{changes}\nUse the earlier settings, or another path."
                )
            self.info = replace(
                self.info, warnings=tuple(dict.fromkeys((*earlier["warnings"], *self.info.warnings)))
            )
            if not earlier["coverage_declared"]:
                self.info = with_less_coverage(self.info, earlier["coverage"])
        self.dropped = (progress["dropped"][0], progress["dropped"][1])
        self.planned = max(self.planned, self.next_index)
        if (version := earlier["provenance"]["leakbench"]) != self.info.provenance["leakbench"]:
            note = f"Traces before number {self.next_index:,} were captured with leakbench {version}."
            self.info = replace(self.info, warnings=(*self.info.warnings, note))


def _identity(description: Mapping[str, Any], keeps: str) -> dict[str, Any]:
    """Return all that must stay the same for traces to belong to one campaign."""
    groups = {group: description["provenance"][group] for group in ("build", "plan", "setup", "bench")}
    facts = {f"{group}.{name}": value for group, table in groups.items() for name, value in table.items()}
    shape = {name: description[name] for name in ("n_samples", "dtype", "scale", "offset", "source")}
    return {**facts, **shape, "what is kept": keeps}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """List what differs, a line each, without what only follows from another bench or board."""
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    if all(name in _INCIDENTAL for name in names):
        return ""
    if "setup.bench" in names:
        names = [name for name in names if name.startswith(("build.", "plan.", "setup."))]
    if {"build.board", "build.cipher"} & set(names):
        names = [name for name in names if name not in ("build.flags", "build.sha256")]
    return "\n".join(
        f"  {name} was {old.get(name)!r}, and is now {new.get(name)!r}"
        for name in names
        if name not in ("build.masked", "plan.description")
    )


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Let the first Ctrl-C, or a notebook's interrupt, wait for the batch in hand. The second acts at once."""
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    if threading.current_thread() is not threading.main_thread():
        yield requested
        return
    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, previous)
