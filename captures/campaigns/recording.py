"""Runs a campaign into a store, from wherever an earlier run of it stopped."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leakbench.base.interrupts import deferred_interrupt
from leakbench.base.record import SetupRecord
from leakbench.base.traces import Batch, TraceInfo
from leakbench.captures.builds.build import Build
from leakbench.captures.campaigns.campaign import Campaign, with_less_coverage
from leakbench.captures.campaigns.ledger import COMMIT_SECONDS, KEEPS_TRACES, Ledger, refuse_changes
from leakbench.captures.campaigns.plans import Plan
from leakbench.captures.options import BenchOptions, PlanOptions
from leakbench.captures.store import StoreWriter
from leakbench.captures.store.reader import read_manifest

_COMMIT_BYTES = 256 << 20
_BATCH_SECONDS = 1.0


class Recording:
    """Keeps the traces. A subclass may keep something else of them."""

    def __init__(
        self, campaign: Campaign, store: StoreWriter, info: TraceInfo, keeps: str = KEEPS_TRACES
    ) -> None:
        self.campaign, self.store, bench = campaign, store, campaign.bench
        self.ledger = Ledger(store, info, dated=not bench.can.exact, keeps=keeps)
        self._earlier_retries = Counter(bench.retries())
        if self.ledger.run:
            self.ledger.log(known_answers=bench.known_answers, instruments=bench.read_back())

    def keep(self, batch: Batch) -> None:
        self.store.append(batch)

    def commit(self, **state: Any) -> None:
        ledger, now = self.ledger, self.campaign.info
        if not now.coverage_declared:
            ledger.info = with_less_coverage(ledger.info, now.coverage)
        ledger.info = ledger.info.noting(*now.notices)
        ledger.log(retries=dict(Counter(self.campaign.bench.retries()) - self._earlier_retries))
        ledger.commit(**state)

    def run(self, on_batch: Callable[[Batch], object]) -> bool:
        """Capture what is missing. Return whether the user asked to stop."""
        self.commit()
        ledger, failure = self.ledger, None
        is_whole, is_saved = True, True  # a batch that is kept in part must never be committed
        saved_at, unsaved_bytes = 0.0, 0
        size = self.campaign.batch_size() if self.campaign.bench.can.exact else 1
        with deferred_interrupt() as interrupt:
            try:
                while not ledger.is_finished and not interrupt.is_set():
                    started, before = time.monotonic(), self.campaign.counts.dropped
                    stop = min(ledger.next_index + size, ledger.planned)
                    batch = self.campaign.read(ledger.next_index, stop)
                    size = self._next_size(size, time.monotonic() - started)
                    is_whole, is_saved = False, False
                    self.keep(batch)
                    after = self.campaign.counts.dropped
                    ledger.dropped = (
                        ledger.dropped[0] + after[0] - before[0],
                        ledger.dropped[1] + after[1] - before[1],
                    )
                    ledger.next_index, unsaved_bytes = stop, unsaved_bytes + batch.samples.nbytes
                    if time.monotonic() - saved_at > COMMIT_SECONDS or unsaved_bytes > _COMMIT_BYTES:
                        self.commit()
                        is_saved, saved_at, unsaved_bytes = True, time.monotonic(), 0
                    is_whole = True
                    on_batch(batch)
            except KeyboardInterrupt:
                interrupt.set()
            except Exception as error:
                failure = error
                raise
            finally:
                if is_whole and (not is_saved or (ledger.run and not ledger.is_finished)):
                    ledger.log_end(failure)
                    self.commit()
        return interrupt.is_set()

    def _next_size(self, size: int, seconds: float) -> int:
        """Aim at a batch a second on a real bench, so that a crash loses little and Ctrl-C is prompt."""
        if self.campaign.bench.can.exact:
            return size
        return max(
            1, min(int(size * min(4.0, _BATCH_SECONDS / max(seconds, 1e-6))), self.campaign.batch_size())
        )


def require_recorded(path: Path, built: Build, bench: BenchOptions, plan: PlanOptions) -> None:
    """Refuse a store that these options did not make, as far as that shows without opening the bench."""
    then = read_manifest(path)[0].record
    simulated = {name: getattr(bench, name) for name in ("model", "noise", "wait_states", "glitches")}
    now = then.but(
        build=built.record(),
        plan=Plan(built.cipher, plan, built.shared_inputs).record(),
        setup=SetupRecord(bench=bench.bench or "sim", virtual=bench.virtual, masks=bench.masks),
        bench=then.bench.but(
            **{
                name: value
                for name, value in simulated.items()
                if None not in (value, getattr(then.bench, name))
            }
        ),
    )
    refuse_changes(path, then.changes_to(now))
