"""Correlates every guess of a cipher's boxes with every column, in the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import correlation as kernel
from leakbench.analysis.attacks.columns import LANES, Columns
from leakbench.base.attack import Prediction
from leakbench.base.ciphers import Bytes
from leakbench.base.errors import LeakbenchError

ROWS = 8192  # in one call, whose strip then stays in the second-level cache
STATE_BYTES = 256 << 20


class EvidenceRule(NamedTuple):
    """See `Evidence` in the engine's crate."""

    chance: float
    beyond_bits: bool
    share: float
    positive: bool


@dataclass(frozen=True)
class Found:
    """What some traces say of each box and guess."""

    peaks: NDArray[np.float64]  # the signed statistic of largest size
    columns: NDArray[np.int64]  # where it lies
    predictions: NDArray[np.int64]  # which one gave it
    evidence: NDArray[np.float64]  # summed over the columns
    curve: NDArray[np.float32]  # by column, the largest size for any box and guess

    def followed_by(self, later: Self) -> "Found":
        better = np.abs(later.peaks) > np.abs(self.peaks)
        return Found(
            np.where(better, later.peaks, self.peaks),
            np.where(better, later.columns + len(self.curve), self.columns),
            np.where(better, later.predictions, self.predictions),
            self.evidence + later.evidence,
            np.concatenate([self.curve, later.curve]),
        )


class Sums:
    """The traces so far, summed by the value of each box, for one block of columns."""

    def __init__(
        self, columns: Columns, predictions: Sequence[Prediction], rule: EvidenceRule | None = None
    ) -> None:
        self._columns, self._rule = columns, rule
        self._tables = np.array([one.table for one in predictions], np.float64)
        self._totals = np.zeros((len(columns.strips), 2, LANES))
        self._sums: NDArray[np.float32] | None = None
        self._counts: Any = 0

    def add(self, rows: NDArray[Any], known: Bytes, *, score: bool, last: bool) -> Found | None:
        """Add what `Columns.take` gave. If the first call is also the `last`, nothing is stored."""
        values = self._tables.shape[-1]
        if self._sums is None and not last:
            self._sums = np.zeros((len(self._totals), len(known), values, LANES), np.float32)
        self._counts = self._counts + np.array([np.bincount(row, minlength=values) for row in known])
        question = self._question() if score else None
        answer = kernel.correlate(rows, self._columns, known, values, self._totals, self._sums, question)
        if not np.isfinite(self._totals).all():
            raise not_finite()
        if answer is None:
            return None
        parts: list[Any] = [part.reshape(len(known), -1) for part in answer[:4]]
        peaks, columns, predictions, evidence = parts
        return Found(peaks.astype(np.float64).clip(-1, 1), columns, predictions, evidence, answer[4])

    def _question(self) -> Any:
        tables, counts = self._tables, self._counts.astype(np.float64)
        if tables.ndim == 2:
            size = tables.shape[1]
            predictions, spectra = _walsh(tables) / size, _walsh(counts)[:, None]
            sums, squares = (_walsh(spectra * _walsh(power)) / size for power in (tables, tables**2))
        else:
            predictions = tables
            sums, squares = (np.tensordot(counts, power, (1, 2)) for power in (tables, tables**2))
        spread = squares - sums**2 / counts[0].sum()
        inverse_norms = 1 / np.sqrt(
            np.where(spread > 0.1, spread, np.inf)
        )  # whole numbers that vary give 1/2
        return *(part.astype(np.float32) for part in (predictions, counts, inverse_norms)), self._rule


def not_finite() -> LeakbenchError:
    return LeakbenchError("The traces hold NaN or infinite samples. Remove those traces, or --crop.")


def _walsh(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Transform the last axis. A matrix product would wake BLAS's threads, which then spin beside the engine's."""
    for _ in range(rows.shape[-1].bit_length() - 1):
        even, odd = rows[..., ::2], rows[..., 1::2]
        rows = np.concatenate([even + odd, even - odd], axis=-1)
    return rows
