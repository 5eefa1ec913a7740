"""The leakage test for traces that come from the user's own loop, and are not stored."""

import uuid
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import FiniteFloat

from leakbench.analysis.leakage.accumulator import TvlaAccumulator
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.quality.open_ended import OpenEndedChecks
from leakbench.analysis.quality.remembered import Remembered
from leakbench.base.errors import LeakbenchError
from leakbench.base.interrupts import uninterrupted
from leakbench.base.text import parsed_json
from leakbench.base.traces import BATCH_BYTES, Batch, Source, TraceInfo
from leakbench.base.validation import Checked
from leakbench.base.writing import OutPath, Output, output_folder
from leakbench.captures.formats.base import imported, reading

_HEADER = "ttest"
_WAITING_TRACES = 256  # single traces are gathered, since the kernels and the checks work on batches


class _Traces(Checked):
    source: Source = "imported"
    sample_range: tuple[FiniteFloat, FiniteFloat] | None = None


class _Header(_Traces):
    version: Literal[1]
    dtype: str
    parts: frozenset[str]
    faults: dict[str, Any]


class TTest:
    """Welch's t-test between two classes of traces, taken a trace or a batch at a time.

    It keeps sums and no traces, runs the same quality checks as `tvla`, and gives the same result. Tests of
    different traces can be merged, and a saved test goes on where it stopped.

    Args:
        order: Test orders 1 to this one.
        source: Where the traces come from, as the result will say: measured, simulated or imported.
        sample_range: The lowest and the highest sample that the scope can give, which show clipping.
        effect, alpha, window, regions, exclusions, bivariate, chi_squared, memory_limit: As for `tvla`.

    >>> import numpy as np
    >>> random, test = np.random.default_rng(0), leakbench.TTest(order=2)
    >>> for _ in range(4):
    ...     labels = random.integers(0, 2, 500)
    ...     test.update(random.normal(size=(500, 40)) + 0.5 * labels[:, None], labels)
    >>> test.result().verdict
    'leak'
    """

    def __init__(
        self,
        order: int = 1,
        *,
        source: Source = "imported",
        sample_range: tuple[float, float] | None = None,
        effect: float | None = None,
        alpha: float | None = None,
        window: Any = None,
        regions: Any = None,
        exclusions: Any = None,
        bivariate: bool | None = None,
        chi_squared: bool | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self._options = TvlaOptions.of(
            {name: value for name, value in locals().items() if name in TvlaOptions.model_fields}
        )
        self._traces = _Traces.of({"source": source, "sample_range": sample_range})
        self._running: _Running | None = None
        self._waiting: list[tuple[NDArray[Any], NDArray[Any]]] = []
        # Each name stands for some traces, so that none is merged in twice.
        self._parts: frozenset[str] = frozenset()
        self._is_named = False  # the traces that come next have their name

    @property
    def n_traces(self) -> int:
        """How many traces it has seen."""
        return (self._running.sums.n_traces if self._running else 0) + sum(
            len(part) for part, _ in self._waiting
        )

    def update(self, traces: ArrayLike, labels: ArrayLike) -> None:
        """Add one trace with its class, 0 or 1, or a row per trace with a class for each."""
        with reading("The array of traces", "array, perhaps with rows of unequal length"):
            array, classes = np.asarray(traces), np.atleast_1d(labels)
        if array.ndim > 1 and not len(array) and not len(classes):
            return
        found = imported("The array of traces", array)
        if classes.shape != (len(found),) or not np.isin(classes, (0, 1)).all():
            raise LeakbenchError(
                f"Give a label of 0 or 1 for each of the {len(found):,} traces. Nothing was added."
            )
        self._start(found.info)
        if not self._is_named:
            self._parts, self._is_named = self._parts | {uuid.uuid4().hex}, True
        samples = found.read(0, len(found)).samples
        is_small = len(samples) < _WAITING_TRACES
        self._waiting.append((samples.copy() if is_small else samples, classes.astype(np.uint8)))
        count = sum(len(part) for part, _ in self._waiting)
        if count >= _WAITING_TRACES or count * samples[0].nbytes > BATCH_BYTES:
            self._flush()

    def merge(self, other: "TTest") -> None:
        """Add the traces of another test with the same options, such as one from another machine."""
        if not isinstance(other, TTest) or self._traces != other._traces:
            raise LeakbenchError("Only a TTest with the same source and sample_range can be merged.")
        if self._parts & other._parts:
            raise LeakbenchError(
                "These tests share some traces, which would count twice. Merge each part once."
            )
        if (theirs := other._flush()) is None:
            return
        theirs.sums.require_match(theirs.info.n_samples, self._options)
        ours = self._start(theirs.info)
        self._flush()
        ours.sums.merge(theirs.sums)
        ours.checks.merge(theirs.checks)
        ours.remembered, self._parts = ours.remembered.joined(theirs.remembered), self._parts | other._parts

    def result(self) -> TvlaResult:
        """Return what `tvla` returns, for the traces so far. Decide on their number first: looking often finds more
        false leaks than `alpha` allows."""
        running = self._started()
        return running.sums.result(replace(running.info, n_traces=self.n_traces), running.checked().quality)

    def save(self, path: OutPath) -> None:
        """Write the sums to a file, whole or not at all. Only an earlier file of a `TTest` is replaced."""
        running, file = self._started(), Path(path).expanduser()
        checked = running.checked()
        header = _Header(
            **dict(self._traces),
            version=1,
            dtype=running.info.dtype.name,
            parts=self._parts,
            faults=checked.faults(),
        )
        content = checked.added_to(
            running.sums.saved(), **{_HEADER: np.frombuffer(header.model_dump_json().encode(), np.uint8)}
        )
        output = Output(
            output_folder(file.parent), _is_saved_test, "It is no saved TTest. Choose another name."
        )
        try:
            output.write({file.name: content})
        except OSError as error:
            raise LeakbenchError(f"Cannot write {file}: {error.strerror}. Check the free space.") from error

    @classmethod
    def load(cls, path: OutPath) -> Self:
        """Return a test that `save` wrote. It can be updated and merged further."""
        file = Path(path).expanduser()
        sums, test = TvlaAccumulator.load(file), cls()
        try:
            with file.open("rb") as opened, np.lib.npyio.NpzFile(opened, allow_pickle=False) as archive:
                header = _Header.model_validate(parsed_json(archive[_HEADER].tobytes()))
            test._options, test._parts = sums.options, header.parts
            test._traces = _Traces(source=header.source, sample_range=header.sample_range)
            running = test._start(
                TraceInfo(sums.n_traces, sums.n_samples, np.dtype(header.dtype), "imported")
            )
            running.sums, running.remembered = sums, Remembered.read(header.faults, file, running.info)
        except (ValueError, KeyError, TypeError, zipfile.BadZipFile):
            raise LeakbenchError(
                f"{file} is damaged, or is no file of TTest.save that this leakbench reads. Restore it from a copy."
            ) from None
        return test

    def _start(self, info: TraceInfo) -> "_Running":
        """Take the length and type of the first traces, and refuse any others."""
        self._running = self._running or _Running(replace(info, **dict(self._traces)), self._options)
        first = self._running.info
        if (info.n_samples, info.dtype.kind == "f") != (first.n_samples, first.dtype.kind == "f"):
            raise LeakbenchError(
                f"These traces have {info.n_samples:,} samples of type {info.dtype}, and those before "
                f"{first.n_samples:,} of type {first.dtype}. Nothing was added. Give a row per trace, all alike."
            )
        return self._running

    def _started(self) -> "_Running":
        if (running := self._flush()) is None:
            raise LeakbenchError("The test has no traces yet. Call update first.")
        return running

    def _flush(self) -> "_Running | None":
        if self._running and self._waiting:
            with uninterrupted():
                samples, labels = (
                    parts[0] if len(parts) == 1 else np.concatenate(parts)
                    for parts in zip(*self._waiting, strict=True)
                )
                batch = Batch(self._running.sums.n_traces, samples, labels)
                self._running.sums.update(batch)
                self._running.checks.update(batch)
                self._waiting = []
        return self._running


class _Running:
    def __init__(self, info: TraceInfo, options: TvlaOptions) -> None:
        self.info, self.sums = info, TvlaAccumulator(info.n_samples, options)
        self.checks, self.remembered = OpenEndedChecks(info), Remembered()

    def checked(self) -> Remembered:
        return self.remembered.joined(
            self.checks.result(self.sums.options.tested_samples(self.info.n_samples))
        )


def _is_saved_test(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{_HEADER}.npy" in archive.namelist()
    return False
