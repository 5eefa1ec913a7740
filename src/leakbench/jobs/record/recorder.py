"""Takes traces one at a time from the user's own loop, into the same store as `capture` writes."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leakbench.analysis.stored import CaptureResult
from leakbench.base.errors import LeakbenchError, WrongOutputError
from leakbench.base.interrupts import uninterrupted
from leakbench.base.progress import progress
from leakbench.base.traces import BATCH_BYTES, Batch, TraceInfo
from leakbench.base.validation import checked
from leakbench.captures.benches.settings import flat_settings
from leakbench.captures.campaigns.disk_space import require_room, trace_bytes
from leakbench.captures.campaigns.handed_out import HandedOut, Operation
from leakbench.captures.campaigns.ledger import COMMIT_SECONDS, Ledger
from leakbench.captures.formats.base import MAX_SAMPLES
from leakbench.captures.options import INPUTS
from leakbench.captures.store.reader import FIELDS, described_store, is_store
from leakbench.captures.store.writer import StoreWriter
from leakbench.jobs.capture.storing import stored_result


class _Added(NamedTuple):
    operation: Operation
    ciphertext: bytes
    samples: NDArray[Any]
    cycles: int | None


class Recorder:
    """What `leakbench.record` returns. Use it in a `with` statement, iterate over it, and `add` each trace.

    Attributes:
        firmware: The Intel HEX file of a `target` for a microcontroller, for your own programmer. Else None.
    """

    def __init__(
        self, path: Path, info: TraceInfo, operations: HandedOut, tag_bytes: int, firmware: str | None
    ) -> None:
        self.firmware = firmware
        self._path, self._info, self._operations, self._tag_bytes = path, info, operations, tag_bytes
        self._ledger: Ledger | None = None
        self._waiting: list[_Added] = []
        self._retries: Counter[str] = Counter()
        self._has_cycles: bool | None = None  # not known before the first trace
        self._earlier = self._offered = 0
        self._committed_at = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            store, info = resources.enter_context(StoreWriter(self._path)), self._info
            self._has_cycles, self._earlier = None, store.count
            if store.manifest and store.count:
                stored = described_store(store.manifest)
                info = replace(info, n_samples=stored.n_samples, dtype=stored.dtype)
                self._has_cycles = f"{FIELDS}/cycles" in store.manifest["arrays"]
            ledger = Ledger(store, info, dated=True)
            if store.count:
                self._require_room(ledger, info)
            self._advance = resources.enter_context(progress("Recording", ledger.planned))
            self._advance(ledger.next_index)
            self._ledger, self._resources = ledger, resources.pop_all()
        self._waiting, self._retries, self._offered = [], Counter(), ledger.next_index
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._resources:
            if self._ledger and self._has_cycles is not None:
                self._ledger.log_end(error)
                self.commit()
            self._ledger = None

    def __iter__(self) -> Iterator[Operation]:
        """Yield the operations that the store lacks. One that you skip is dropped when a later one is added."""
        for index in range(self._next_index, self._open.planned):
            self._offered = max(self._offered, index + 1)
            yield self._operations.operation(index)

    def add(self, operation: Operation, trace: ArrayLike, output: Any, *, cycles: int | None = None) -> None:
        """Keep one trace. If it is refused, nothing changes, and the same operation may be added again.

        Args:
            operation: As the iteration gave it. Operations are added in their order.
            trace: The samples. The first trace fixes their number and type. They are copied.
            output: What the target answered, as bytes: the ciphertext and tag, or the message. None stands for
                a refused decryption.
            cycles: How long the operation took, if you count that for every trace.
        """
        ledger = self._open
        self._check_turn(operation)
        samples, cycles = self._samples(operation, trace), checked("cycles", int | None, cycles)
        if self._has_cycles not in (None, cycles is not None):
            raise LeakbenchError(
                f"Operation {operation.index:,} was not added. Give cycles for all or for none."
            )
        try:
            self._operations.check(operation, output)
        except WrongOutputError:
            self._retries["wrong outputs"] += 1
            raise
        if self._has_cycles is None:
            info = replace(ledger.info, n_samples=len(samples), dtype=samples.dtype)
            self._require_room(ledger, info)
            ledger.info, self._has_cycles = info, cycles is not None
        self._advance(operation.index + 1 - self._next_index)
        self._waiting.append(_Added(operation, self._operations.ciphertext(operation.index), samples, cycles))
        is_due = time.monotonic() - self._committed_at > COMMIT_SECONDS
        if is_due or len(self._waiting) * samples.nbytes > BATCH_BYTES:
            self.commit()

    def retried(self, cause: str = "failed captures") -> None:
        """Count, for the record, one operation that your loop had to repeat."""
        self._retries[str(cause)] += 1

    def describe(self, instruments: Mapping[str, Any]) -> None:
        """Add settings that you read back from your instruments to the record of this run."""
        ledger, settings = self._open, checked("instruments", Mapping[str, Any], instruments)
        ledger.log(
            instruments={**(ledger.run.instruments if ledger.run else {}), **flat_settings("", settings)}
        )

    def commit(self) -> None:
        """Make all that was added survive a crash. `add` does this every two seconds, and `with` at its end."""
        ledger = self._open
        if self._has_cycles is None:
            return
        with uninterrupted():
            self._ledger = None  # after a failure, the store must not be written to again
            if self._waiting:
                self._append(ledger)
            ledger.log(retries=dict(self._retries))
            ledger.commit()
            self._ledger, self._waiting, self._committed_at = ledger, [], time.monotonic()

    def result(self) -> CaptureResult:
        """Return the counts and the log of the store, as `capture` does."""
        if self._ledger:
            self.commit()
        if not is_store(self._path):
            raise LeakbenchError(f"No trace was added, so there is no store {self._path} yet.")
        return stored_result(self._path, self._earlier)

    @property
    def _open(self) -> Ledger:
        if self._ledger is None:
            raise LeakbenchError("The recording is not open. Write: with leakbench.record(...) as run:")
        return self._ledger

    @property
    def _next_index(self) -> int:
        return self._waiting[-1].operation.index + 1 if self._waiting else self._open.next_index

    def _check_turn(self, operation: Operation) -> None:
        is_ours = isinstance(operation, Operation) and 0 <= operation.index < self._offered
        if not is_ours or operation != self._operations.operation(operation.index):
            raise LeakbenchError(
                "That is no operation of this recording. Pass the one that the loop gave, unchanged."
            )
        if operation.index < self._next_index:
            raise LeakbenchError(
                f"Operation {operation.index:,} has already been added or passed over, and the next is "
                f"{self._next_index:,}. Add each operation once, in their order."
            )

    def _samples(self, operation: Operation, trace: ArrayLike) -> NDArray[Any]:
        try:
            samples = np.array(trace)
        except ValueError:
            samples = np.array(None)
        samples = samples[0] if samples.ndim == 2 and len(samples) == 1 else samples
        if fault := _fault_of(samples, None if self._has_cycles is None else self._open.info):
            raise LeakbenchError(f"Operation {operation.index:,} was not added. {fault}")
        if self._has_cycles is None:
            return samples.astype(samples.dtype.newbyteorder("="), copy=False)
        return samples.astype(self._open.info.dtype, copy=False)

    def _append(self, ledger: Ledger) -> None:
        store, added, stop = ledger.store, self._waiting, self._waiting[-1].operation.index + 1
        planned = self._operations.plan.inputs(ledger.next_index, stop)
        is_kept = np.isin(planned.indices, np.array([one.operation.index for one in added], np.uint64))
        inputs, lost = planned.select(is_kept), planned.select(~is_kept)
        fields = {name: getattr(inputs, name) for name in INPUTS}
        fields["ciphertext"] = np.array([np.frombuffer(one.ciphertext, np.uint8) for one in added])
        fields["index"] = inputs.indices
        if self._has_cycles:
            fields["cycles"] = np.array([one.cycles for one in added], np.int64)
        if store.manifest is None:
            ledger.commit()
        store.append(Batch(store.count, np.stack([one.samples for one in added]), inputs.labels, fields))
        ones = 0 if lost.labels is None else int(lost.labels.sum())
        ledger.dropped = ledger.dropped[0] + len(lost.indices) - ones, ledger.dropped[1] + ones
        ledger.next_index = stop

    def _require_room(self, ledger: Ledger, info: TraceInfo) -> None:
        missing = ledger.planned - ledger.next_index
        require_room(self._path, missing, missing * trace_bytes(info, self._operations.plan, self._tag_bytes))


def _fault_of(samples: NDArray[Any], store: TraceInfo | None) -> str | None:
    if samples.dtype.kind not in "iuf" or samples.dtype.itemsize > 8 or samples.ndim != 1:
        return f"A trace is one row of real numbers, and this has shape {samples.shape} and type {samples.dtype}."
    if not 0 < len(samples) <= MAX_SAMPLES:
        return f"The trace has {len(samples):,} samples, and may have 1 to {MAX_SAMPLES:,}."
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        return "The trace holds NaN or infinity. Capture it again."
    if store and len(samples) != store.n_samples:
        return (
            f"The trace has {len(samples):,} samples, and those before have {store.n_samples:,}. Set the scope as "
            "it was. If the operation's length varies, run `leakbench timing`."
        )
    if store and samples.dtype.newbyteorder("=") != store.dtype:
        return (
            f"The trace has type {samples.dtype.name}, and those before have {store.dtype.name}. Read the scope in "
            "one way, since codes and volts must not be mixed."
        )
    return None
