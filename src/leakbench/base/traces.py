"""The one shape that simulated, measured and imported traces all take."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from leakbench.base.keys import hide_keys
from leakbench.base.notation import counted
from leakbench.base.notices import Notice, Notices, merged
from leakbench.base.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Source = Literal["simulated", "estimated", "measured", "imported"]

BATCH_BYTES = 32 << 20
BATCH_MULTIPLE = 512  # whole words of the netlist simulator, and whole lane groups of the emulator


@dataclass(frozen=True)
class Batch:
    """Consecutive traces, of which the first is number `start` of its set.

    `fields` has a row per trace. Campaigns give `key`, `nonce`, `ad`, `message` and `ciphertext` as bytes,
    `index` (the trace's number in the plan; a dropped capture leaves a gap) and, if counted, `cycles`.
    """

    start: int
    samples: NDArray[Any]  # (traces, samples), in either memory order
    labels: NDArray[np.uint8] | None = None  # the class of each trace, 0 or 1
    fields: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.samples)


@dataclass(frozen=True)
class TraceInfo:
    """What is known about a set of traces. A physical value is `sample * scale + offset`."""

    n_traces: int
    n_samples: int
    dtype: np.dtype[Any]
    source: Source
    scale: float = 1.0
    offset: float = 0.0
    sample_rate: float | None = None
    sample_range: tuple[float, float] | None = None  # the converter's rails, if known
    coverage: float | None = None  # the share of the operation that the samples span, if known
    coverage_declared: bool = False  # the user asked for partial coverage
    notices: Notices = ()
    record: Record = field(default_factory=Record)

    def noting(self, *notices: Notice, **facts: Any) -> "TraceInfo":
        """Return a copy with more notices, and with more facts in its record."""
        return replace(self, notices=merged(self.notices, notices), record=self.record.but(**facts))


def how_read(info: TraceInfo, class_counts: tuple[int, int] | None = None) -> str:
    """Say in a line how a file or an array was read. Traces that come straight from a bench have no such line."""
    record = info.record
    if record.file is None and info.source != "imported":
        return ""
    parts = [f"{counted(info.n_traces, 'trace')}, each of {counted(info.n_samples, 'sample')}"]
    parts += [f"from {PurePath(record.file).name} ({record.format})"] if record.file else ["from an array"]
    named = {
        "array {}": record.dataset,
        "channel {}": record.channel,
        "{}": record.layout,
        "columns {}": record.columns,
    }
    parts += [form.format(value) for form, value in named.items() if value]
    if record.selected:
        parts.append("traces {:,} up to {:,} of {:,}".format(*record.selected))
    parts += [f"after {' and '.join(str(step.get('step')) for step in record.preprocessing)}"] * bool(
        record.preprocessing
    )
    parts.append(f"in {record.unit}" if record.unit else "in no stated unit")
    parts += [f"at {info.sample_rate / 1e6:,.6g} MS/s"] if info.sample_rate else []
    classes = [f"labels: {PurePath(record.labels).name}" if record.labels else "", record.classes or ""]
    classes += ["{:,} traces in class 0 and {:,} in class 1".format(*class_counts)] if class_counts else []
    return str(hide_keys(f"Read {'; '.join(filter(None, [', '.join(parts), *classes]))}."))


class TraceSet(ABC):
    """Traces that are read in batches, so that memory does not grow with their number."""

    info: TraceInfo
    files: Collection[str] = ()  # that were read to open it
    is_stored = False  # reading it again is cheap, and gives the same traces

    @property
    def is_in_memory(self) -> bool:
        """Whether a batch is a view of adjacent rows, and so takes no memory of its own."""
        return False

    @abstractmethod
    def read(self, start: int, stop: int) -> Batch:
        """Return traces `start` to `stop - 1`. A live bench leaves out the captures it dropped."""

    def batch_size(self) -> int:
        """Return how many traces to read at a time."""
        fitting = BATCH_BYTES // max(1, self.info.n_samples * self.info.dtype.itemsize)
        return max(1, min(fitting - fitting % BATCH_MULTIPLE or fitting, 16 * BATCH_MULTIPLE))

    def batches(self, start: int = 0, stop: int | None = None, size: int | None = None) -> Iterator[Batch]:
        """Yield the traces from `start` up to `stop`, in order."""
        stop = len(self) if stop is None else min(stop, len(self))
        size = size or self.batch_size()
        for first in range(start, stop, size):
            yield self.read(first, min(first + size, stop))

    def plot(self, count: int = 5, *, ax: "Axes | None" = None, **settings: Any) -> "Axes":
        """Draw the first traces in physical units, and return the Matplotlib axes.

        Args:
            count: How many traces to draw. Their classes give the colours.
            ax: Axes to draw into.
            settings: Passed to the axes' `set`, such as `title` or `xlim`.
        """
        from leakbench.base.trace_plot import plot_traces

        return plot_traces(self.read(0, max(0, min(count, len(self)))), self.info, ax, settings)

    def close(self) -> None:  # noqa: B027 - most sets hold nothing open
        """Release files or instruments."""

    def __len__(self) -> int:
        return self.info.n_traces

    def __enter__(self) -> "TraceSet":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class UnusableTracesError(Exception):
    """A campaign's traces cannot be judged, for instance because outputs are wrong. Tests say `invalid`."""


class UnequalLengthError(UnusableTracesError):
    """Operations on inputs of equal size took different times, which is a timing finding."""

    def __init__(self, shortest: int, longest: int) -> None:
        super().__init__(shortest, longest)
        self.shortest, self.longest = shortest, longest

    def __str__(self) -> str:
        return (
            f"Traces differ in length, from {self.shortest:,} to {self.longest:,} cycles, so the running "
            "time depends on the data. Run `leakbench timing` to find the line."
        )
