"""Runs all the checks in one pass, and says which faults leave a test blind."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.leakage.moments import readable
from leakbench.analysis.quality.clipping import Clipping
from leakbench.analysis.quality.duplicates import Duplicates
from leakbench.analysis.quality.local_variance import LocalVariance
from leakbench.analysis.quality.outliers import Outliers
from leakbench.analysis.quality.probes import Probes
from leakbench.analysis.quality.shifts import LEAST_SAMPLES, LEAST_TRACES, worst_shifts
from leakbench.base.notices import Notice, Notices
from leakbench.base.traces import Batch, TraceInfo

_STRETCHES = 16  # of the campaign, whose levels are compared
_FEWEST_KEPT, _MOST_KEPT, _KEPT_VALUES = 48, 256, 1 << 18
_KEPT_SAMPLES = 1 << 15
_MIN_FLAT_SAMPLES = 32  # shorter traces are flat by chance
_SIGMAS = 6.0  # so that sound traces raise no alarm, however many there are

# These faults can hide a leak of any size, however many traces there are.
_BLINDING = {
    "alignment": "the traces are misaligned",
    "all-zero": "some traces are flat",
}


@dataclass(frozen=True)
class Check:
    check: str
    passed: bool
    text: str


@dataclass(frozen=True)
class Quality:
    """What the checks mean for a test."""

    checks: tuple[Check, ...] = ()
    blinding: tuple[str, ...] = ()  # the faults that leave it no pass, as clauses
    distinct_share: float = 1.0
    skipped: tuple[str, ...] = ()
    local: LocalVariance | None = None

    @property
    def has_wild_traces(self) -> bool:
        return self._fails("outliers")

    @property
    def is_interleaved(self) -> bool:
        return not self._fails("class order")

    def _fails(self, name: str) -> bool:
        return any(one.check == name and not one.passed for one in self.checks)

    def notices(self) -> Notices:
        return tuple(Notice("failed-check", one.text) for one in self.checks if not one.passed)


class QualityChecks:
    """Watches batches go by. It reads little of each, so that it does not slow a test."""

    def __init__(self, info: TraceInfo) -> None:
        self._info = info
        self._probes = Probes(info.n_samples)
        # The processor simulator neither clips nor jitters, and these two checks are the dear ones.
        self._is_exact = info.source == "simulated" and info.record.bench.is_ideal
        # A simulation repeats a trace by right when its inputs repeat and it has no noise.
        # It has no drift or outliers either.
        self._local = None if info.source == "simulated" else LocalVariance(info)
        self._n_kept = min(max(_KEPT_VALUES // max(1, info.n_samples), _FEWEST_KEPT), _MOST_KEPT)
        self._clipping, self._duplicates, self._outliers = (
            Clipping(info),
            Duplicates(info.n_samples),
            Outliers(),
        )
        self._first_kept = max(0, info.n_samples - _KEPT_SAMPLES) // 2
        self._origin: float | None = None  # subtracted from levels, so that their squares keep precision
        self._levels = np.zeros((3, 2, _STRETCHES))  # count, sum and sum of squares; by class and stretch
        self._flat: list[int] = []  # the first few
        self._flat_count = 0
        self._kept: list[NDArray[Any]] = []
        self._changes = 0  # of class, from one trace to the next
        self._end_classes: tuple[int, int] | None = None

    def update(self, batch: Batch) -> None:
        if not batch.samples.size:
            return
        labels = np.zeros(len(batch), np.uint8) if batch.labels is None else batch.labels
        samples = readable(batch.samples)
        probed = self._probes.read(samples)
        with np.errstate(all="ignore"):  # NaN and infinity are the test's to report
            self._add_levels(batch.start, probed.levels, labels)
        if self._local:
            self._local.update(batch.start, samples, labels)
            self._duplicates.update(samples, probed, labels)
            self._outliers.update(probed.steps)
        self._add_flat(batch, np.flatnonzero(probed.is_flat))
        if not self._is_exact:
            self._clipping.update(samples)
            self._keep_some(batch.start, samples)
        if batch.labels is not None:
            self._add_classes(
                int(np.count_nonzero(labels[1:] != labels[:-1])), int(labels[0]), int(labels[-1])
            )

    def merge(self, later: "QualityChecks") -> None:
        """Add what was seen of the traces that follow."""
        if later._origin is None:
            return
        self._origin = later._origin if self._origin is None else self._origin
        step, (count, total, squares) = later._origin - self._origin, later._levels
        self._levels += [count, total + count * step, squares + 2 * step * total + count * step**2]
        self._clipping.merge(later._clipping)
        self._duplicates.merge(later._duplicates)
        self._outliers.merge(later._outliers)
        if self._local and later._local:
            self._local.merge(later._local)
        self._flat, self._flat_count = (self._flat + later._flat)[:5], self._flat_count + later._flat_count
        self._kept += later._kept
        if later._end_classes is not None:
            self._add_classes(later._changes, *later._end_classes)

    def result(self, tested: NDArray[np.bool_] | None = None) -> Quality:
        """Judge the traces seen, for a test of all samples or of some."""
        if self._origin is None:
            return Quality()
        kept = np.array(self._kept) if self._kept else np.empty((0, 1))
        with np.errstate(all="ignore"):
            duplicates, distinct_share = self._duplicates.examine()
            outcomes = {
                "clipping": None if self._is_exact else self._clipping.outcome(kept),
                "drift": self._drift(),
                "alignment": self._alignment(kept),
                "duplicates": duplicates,
                "all-zero": self._all_zero(kept),
                "outliers": self._outliers.outcome(),
                "class order": self._class_order(),
            }
            checks = tuple(Check(name, bool(one[0]), one[1]) for name, one in outcomes.items() if one)
            failed = [one.check for one in checks if not one.passed]
            blinding = [_BLINDING[name] for name in failed if name in _BLINDING]
            if not self._is_exact:
                blinding += _stuck(self._clipping.stuck(kept, self._first_kept), tested)
        skipped = tuple(name for name in outcomes if not outcomes[name])
        return Quality(checks, tuple(blinding), distinct_share, skipped, self._local)

    def _keep_some(self, start: int, samples: NDArray[Any]) -> None:
        stride = max(1, self._info.n_traces // self._n_kept)
        kept = samples[-start % stride :: stride, self._first_kept :][:, :_KEPT_SAMPLES]
        self._kept += list(
            kept[: 2 * self._n_kept - len(self._kept)].astype(np.result_type(kept, np.float32))
        )

    def _add_levels(self, start: int, levels: NDArray[np.float64], labels: NDArray[np.uint8]) -> None:
        if self._origin is None:
            self._origin = float(levels[0])
        levels = levels - self._origin
        stretch = (start + np.arange(len(levels))) * _STRETCHES // self._info.n_traces
        cells = labels.astype(np.intp) * _STRETCHES + stretch.clip(0, _STRETCHES - 1)
        for sums, powers in zip(self._levels, (None, levels, levels * levels), strict=True):
            sums += np.bincount(cells, powers, 2 * _STRETCHES).reshape(2, -1)

    def _add_flat(self, batch: Batch, suspects: NDArray[np.intp]) -> None:
        if self._info.n_samples >= _MIN_FLAT_SAMPLES:
            flat = suspects[(batch.samples[suspects] == batch.samples[suspects, :1]).all(axis=1)]
            self._flat, self._flat_count = (
                (self._flat + (batch.start + flat[:5]).tolist())[:5],
                self._flat_count + len(flat),
            )

    def _add_classes(self, changes: int, first: int, last: int) -> None:
        start, previous = self._end_classes or (first, first)
        self._changes += changes + (previous != first)
        self._end_classes = start, last

    def _drift(self) -> tuple[bool, str] | None:
        """Compare each stretch with the whole, within a class, so that a leak is not taken for drift."""
        count, total, squares = self._levels
        if count.sum() < 4 * _STRETCHES or not np.isfinite(squares).all():
            return None
        means = total / np.maximum(count, 1)
        away = means - total.sum(axis=1, keepdims=True) / np.maximum(count.sum(axis=1, keepdims=True), 1)
        within = (squares - total * means).sum(axis=1, keepdims=True)
        freedom = np.maximum(count - 1, 0).sum(axis=1, keepdims=True)
        deviation = np.sqrt(np.maximum(within, 1e-9 * squares.sum()) / np.maximum(freedom, 1))
        ratio = np.where((count > 0) & (freedom >= _STRETCHES) & (deviation > 0), np.abs(away) / deviation, 0)
        if (drifting := (ratio * np.sqrt(count) > _SIGMAS) & (ratio > 0.25)).any():
            return False, (
                f"The level drifts during the capture, by {ratio[drifting].max():.2g} times its spread between "
                "traces. Drift adds noise that can hide a leak: let the set-up warm up, or use a highpass filter."
            )
        return True, "The level is steady from the first trace to the last."

    def _alignment(self, kept: NDArray[Any]) -> tuple[bool, str] | None:
        spans = np.ptp(kept, axis=1)
        traces = kept[(spans > 0) & (spans < math.inf)]
        if self._is_exact or len(traces) < LEAST_TRACES or len(traces[0]) < LEAST_SAMPLES:
            return None
        # The last bit's flicker matches anything somewhere.
        if len(np.unique(traces[0])) <= 3 and len(np.unique(traces)) <= 3:
            return None
        shifts = worst_shifts(traces)
        if np.count_nonzero(shifts) > len(shifts) // 10:
            return False, (
                f"{np.count_nonzero(shifts)} of {len(shifts)} traces examined match best when shifted, by up to "
                f"{np.abs(shifts).max():,} samples. Misalignment hides leaks: use --align START:STOP."
            )
        return True, "No misalignment was seen."

    def _all_zero(self, kept: NDArray[Any]) -> tuple[bool, str] | None:
        if self._info.n_samples < _MIN_FLAT_SAMPLES:
            return None
        if self._flat_count and _is_mostly_level(kept):
            return None
        if self._flat_count:
            return False, (
                f"{self._flat_count:,} traces are all-zero or flat, first {', '.join(map(str, self._flat))}. "
                "They inflate the variance, which hides leaks: remove them."
            )
        return True, "No trace is all-zero or flat."

    def _class_order(self) -> tuple[bool, str] | None:
        """The runs test of Wald and Wolfowitz, against too few changes of class."""
        zeros, ones = self._levels[0].sum(axis=1)
        if self._end_classes is None or min(zeros, ones) < 2:
            return None
        expected = 2 * zeros * ones / (zeros + ones)
        deviation = math.sqrt(expected * (expected - 1) / (zeros + ones - 1))
        if self._changes < expected - _SIGMAS * deviation or (self._changes == 1 and min(zeros, ones) >= 10):
            return False, (
                f"The classes come one after the other, in {self._changes + 1:,} blocks. If they were captured "
                "so, any drift looks like a leak: interleave them at random."
            )
        return True, "The classes are interleaved."


def _is_mostly_level(traces: NDArray[Any]) -> bool:
    """Whether the traces that are not flat nearly are, so that some will be by chance."""
    varying = traces[np.ptp(traces, axis=1) > 0]
    level = (varying == np.median(varying, axis=1, keepdims=True)).mean(axis=1)
    return bool(len(level) and np.median(level) >= 0.75)


def _stuck(stuck: NDArray[np.bool_], tested: NDArray[np.bool_] | None) -> list[str]:
    samples = np.flatnonzero(stuck if tested is None else stuck & tested)
    others = f" and {len(samples) - 1:,} more" if len(samples) > 1 else ""
    return [f"most traces are clipped at sample {samples[0]:,}{others}"] if len(samples) else []
