"""The one interface to whatever runs a build: a simulator, a board or this machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.build import Build
from leakbench.captures.ciphers import Bytes, Direction
from leakbench.captures.randomness import random_rows
from leakbench.captures.traces import Source
from leakbench.errors import LeakbenchError


@dataclass(frozen=True)
class Operations:
    """Encryptions or decryptions of equal lengths, one per row.

    Masks and simulated noise of a row depend only on `seed` and its entry in `indices`.
    """

    direction: Direction
    key: Bytes
    nonce: Bytes
    ad: Bytes
    data: Bytes  # the message, or the ciphertext with its tag
    indices: NDArray[np.uint64]
    seed: int = 0

    def __len__(self) -> int:
        return len(self.indices)

    def select(self, rows: slice | NDArray[Any]) -> "Operations":
        """Return some of the rows."""
        columns = ("key", "nonce", "ad", "data", "indices")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def with_other_secrets(self, attempt: int = 0) -> "Operations":
        """Return these with random keys and plaintexts, but the same public inputs and masks."""
        key = random_rows(attempt, "other key", self.indices, self.key.shape[1])
        if self.direction == "decrypt":
            return replace(self, key=key)
        return replace(
            self, key=key, data=random_rows(attempt, "other data", self.indices, self.data.shape[1])
        )


@dataclass(frozen=True)
class Outcome:
    """What a bench saw, with one row per operation."""

    output: Bytes  # the whole output buffer, also after a rejection, so that released plaintext shows
    accepted: NDArray[np.bool_]  # the call succeeded and reported the right output length
    cycles: NDArray[np.int64] | None = None
    samples: NDArray[Any] | None = None  # (operations, samples), if recorded
    dropped: NDArray[np.bool_] | None = None  # captures that failed for good; their rows mean nothing

    def gave(self, expected: Bytes) -> NDArray[np.bool_]:
        """Return which operations succeeded with the expected output."""
        if self.output.shape != expected.shape:
            return np.zeros(len(expected), bool)
        right: NDArray[np.bool_] = self.accepted & (self.output == expected).all(axis=1)
        return right


@dataclass(frozen=True)
class BenchInfo:
    """How to read a bench's samples. `TraceInfo` explains the fields."""

    source: Source
    scale: float = 1.0
    offset: float = 0.0
    sample_rate: float | None = None
    sample_range: tuple[float, float] | None = None
    coverage: float | None = 1.0
    coverage_declared: bool = False
    warnings: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # JSON values: all that shapes the samples


class InputTooLongError(LeakbenchError):
    """The inputs do not fit the board's memory."""


class Bench(ABC):
    """Runs one build. `info` is final once a first operation has been recorded."""

    build: Build
    info: BenchInfo
    lanes = 256  # how many operations at a time keep it busy

    @abstractmethod
    def run(self, operations: Operations, *, record: bool = False) -> Outcome:
        """Run the operations, with traces if `record`.

        Raises `InputTooLongError`, and `UnequalLengthError` if recorded traces differ in length.
        """

    def run_many(self, jobs: Sequence[Operations]) -> list[Outcome]:
        """Run jobs of different lengths without traces. A bench that can run them side by side does."""
        return [self.run(operations) for operations in jobs]

    def code_warnings(self) -> tuple[str, ...]:
        """Return the warnings about the build and its runs, without the limits of the board's model."""
        warnings = dict.fromkeys((*self.build.warnings, *self.info.warnings))
        return tuple(warning for warning in warnings if warning not in self.build.board.caveats)

    def close(self) -> None:  # noqa: B027 - simulators hold nothing open
        """Release instruments and child processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
