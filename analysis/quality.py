"""Checks of the traces themselves, for faults of a set-up that fake a leak or hide one."""

import math
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from leakbench.captures.traces import Batch, TraceInfo

_PROBES = 64  # samples of each trace that stand for its level
_STRETCHES = 16  # of the campaign, whose levels are compared
_KEPT_TRACES = 64
_KEPT_SAMPLES = 1 << 15
_CLIPPING_STRIDE = 8  # one trace in this many is searched, if a batch is large
_MAX_HASHES = 1 << 23
_MIN_HASHED_SAMPLES = 32  # shorter traces repeat by chance
_SIGMAS = 6.0  # so that sound traces raise no alarm, however many there are


class Finding(NamedTuple):
    check: str
    passed: bool
    text: str


class QualityChecks:
    """Watches batches go by. It reads little of each, so that it does not slow a test."""

    def __init__(self, info: TraceInfo) -> None:
        self._info = info
        self._probes = np.unique(np.linspace(0, info.n_samples - 1, _PROBES).astype(np.intp))
        # The processor simulator neither clips nor jitters, and these two checks are the dear ones.
        bench = info.provenance.get("bench", {})
        self._is_exact = info.source == "simulated" and bench.get("bench") == "sim" and "weights" in bench
        self._rails = None if self._is_exact else _rails(info)
        self._origin: float | None = None  # subtracted from levels, so that their squares keep precision
        self._levels = np.zeros((3, 2, _STRETCHES))  # count, sum and sum of squares; by class and stretch
        self._clipped = np.zeros(2, np.int64)  # samples at a rail, and samples searched
        self._flat: list[int] = []  # the first few
        self._flat_count = 0
        self._hashes: tuple[list[NDArray[np.uint64]], ...] = ([], [])  # by class
        self._hashed = 0
        self._kept: list[NDArray[np.float64]] = []
        self._changes = 0  # of class, from one trace to the next
        self._end_classes: tuple[int, int] | None = None

    def update(self, batch: Batch) -> None:
        if not len(batch):
            return
        labels = np.zeros(len(batch), np.uint8) if batch.labels is None else batch.labels
        probes = batch.samples[:, self._probes].astype(np.float64)
        with np.errstate(all="ignore"):  # NaN and infinity are the test's to report
            self._add_levels(batch.start, probes.mean(axis=1), labels)
            self._add_hashes(batch.samples, probes, labels)
        self._add_flat(batch, probes)
        self._add_clipping(batch.samples)
        if not self._is_exact:
            self._keep_some(batch)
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
        self._clipped += later._clipped
        self._flat, self._flat_count = (self._flat + later._flat)[:5], self._flat_count + later._flat_count
        if self._hashed < _MAX_HASHES:
            self._hashed += later._hashed
            for ours, theirs in zip(self._hashes, later._hashes, strict=True):
                ours += theirs
        self._kept += later._kept
        if later._end_classes is not None:
            self._add_classes(later._changes, *later._end_classes)

    def findings(self) -> list[Finding]:
        """Return (check, passed, text) for each check that applies to the traces seen."""
        if self._origin is None:
            return []
        checks = {
            "clipping": self._clipping,
            "drift": self._drift,
            "alignment": self._alignment,
            "duplicates": self._duplicates,
            "all-zero": self._all_zero,
            "class order": self._class_order,
        }
        with np.errstate(all="ignore"):
            outcomes = {name: check() for name, check in checks.items()}
        return [Finding(name, bool(outcome[0]), outcome[1]) for name, outcome in outcomes.items() if outcome]

    def _keep_some(self, batch: Batch) -> None:
        stride = max(1, self._info.n_traces // _KEPT_TRACES)
        first = max(0, self._info.n_samples - _KEPT_SAMPLES) // 2
        kept = batch.samples[-batch.start % stride :: stride, first : first + _KEPT_SAMPLES]
        self._kept += list(kept[: 2 * _KEPT_TRACES - len(self._kept)].astype(np.float64))

    def _add_levels(self, start: int, levels: NDArray[np.float64], labels: NDArray[np.uint8]) -> None:
        if self._origin is None:
            self._origin = float(levels[0])
        levels = levels - self._origin
        stretch = (start + np.arange(len(levels))) * _STRETCHES // self._info.n_traces
        cells = labels.astype(np.intp) * _STRETCHES + stretch.clip(0, _STRETCHES - 1)
        for power in range(3):
            self._levels[power] += np.bincount(cells, levels**power, 2 * _STRETCHES).reshape(2, -1)

    def _add_hashes(self, samples: NDArray[Any], probes: NDArray[Any], labels: NDArray[np.uint8]) -> None:
        # A simulation repeats a trace by right when its inputs repeat and it has no noise.
        is_exempt = self._info.source == "simulated" or self._info.n_samples < _MIN_HASHED_SAMPLES
        if is_exempt or self._hashed >= _MAX_HASHES:
            return
        rows = np.ascontiguousarray(samples).view(np.uint8)
        hashes = np.fromiter(map(google_crc32c.value, rows), np.uint64, len(rows))
        # 32 bits would collide among a million traces, so the probes fill the other half.
        mixed = (probes * np.sqrt(np.arange(2, 2 + probes.shape[1]))).sum(axis=1)
        hashes ^= mixed.view(np.uint64) << np.uint64(32)
        for label, kept in enumerate(self._hashes):
            kept.append(hashes[labels == label])
        self._hashed += len(rows)

    def _add_flat(self, batch: Batch, probes: NDArray[np.float64]) -> None:
        if self._info.n_samples >= _MIN_HASHED_SAMPLES:
            suspects = np.flatnonzero((probes == probes[:, :1]).all(axis=1))
            flat = suspects[(batch.samples[suspects] == batch.samples[suspects, :1]).all(axis=1)]
            self._flat, self._flat_count = (
                (self._flat + (batch.start + flat[:5]).tolist())[:5],
                self._flat_count + len(flat),
            )

    def _add_clipping(self, samples: NDArray[Any]) -> None:
        if self._rails is not None:
            searched, (low, high) = samples[:: _CLIPPING_STRIDE if len(samples) > 128 else 1], self._rails
            if searched.min() <= low or searched.max() >= high:
                self._clipped[0] += np.count_nonzero((searched <= low) | (searched >= high))
            self._clipped[1] += searched.size

    def _add_classes(self, changes: int, first: int, last: int) -> None:
        start, previous = self._end_classes or (first, first)
        self._changes += changes + (previous != first)
        self._end_classes = start, last

    def _clipping(self) -> tuple[bool, str] | None:
        if self._is_exact:
            return None
        advice = "A clipped sample can hide a leak: lower the gain."
        clipped, searched = self._clipped
        if clipped:
            return (
                False,
                f"{clipped:,} of {searched:,} samples searched are at the converter's limit. {advice}",
            )
        if self._info.source != "simulated" and self._kept and _piles_up(np.concatenate(self._kept)):
            return False, f"Samples pile up at their highest or lowest value, as if clipped. {advice}"
        return True, "No clipping was seen."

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

    def _alignment(self) -> tuple[bool, str] | None:
        traces = [trace for trace in self._kept if 0 < np.ptp(trace) < math.inf]
        if self._is_exact or len(traces) < 4 or len(traces[0]) < 64:
            return None
        shifts = _clear_shifts(np.array(traces))
        if np.count_nonzero(shifts) > len(shifts) // 10:
            return False, (
                f"{np.count_nonzero(shifts)} of {len(shifts)} traces examined match best when shifted, by up to "
                f"{np.abs(shifts).max():,} samples. Misalignment hides leaks: use --align START:STOP."
            )
        return True, "No misalignment was seen."

    def distinct_share(self) -> float:
        """Return the share of the traces that repeat no other."""
        return 1 - self._repeats()[0] / self._hashed if self._hashed else 1.0

    def _repeats(self) -> tuple[int, bool]:
        """Count the duplicates, and say whether class 0 was left out for being all alike."""
        fixed, others = (np.concatenate(parts) for parts in self._hashes)
        alike = bool(len(fixed) > 1 and (fixed == fixed[0]).all() and (others != fixed[0]).any())
        hashes = others if alike else np.concatenate([fixed, others])
        return len(hashes) - len(np.unique(hashes)), alike

    def _duplicates(self) -> tuple[bool, str] | None:
        if not self._hashed:
            return None
        repeats, alike = self._repeats()
        if repeats:
            return False, (
                f"{repeats:,} of {self._hashed:,} traces are duplicates of another, as when a scope misses its "
                "trigger and returns the last capture. They add no evidence: remove them."
            )
        note = " Those of class 0 are all alike, as in a simulation without noise." if alike else ""
        return True, f"No duplicates were found among {self._hashed:,} traces.{note}"

    def _all_zero(self) -> tuple[bool, str] | None:
        if self._info.n_samples < _MIN_HASHED_SAMPLES:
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


def _rails(info: TraceInfo) -> tuple[float, float] | None:
    # The simulators choose a scale at which nothing clips; their virtual converters state a range.
    if info.sample_range is None and (info.dtype.kind not in "iu" or info.source == "simulated"):
        return None
    return info.sample_range or (np.iinfo(info.dtype).min, np.iinfo(info.dtype).max)


def _piles_up(samples: NDArray[np.float64]) -> bool:
    """Noise thins out towards the extremes, so a crowded last level is a rail."""
    counts = np.unique(samples[np.isfinite(samples)], return_counts=True)[1]
    return len(counts) > 32 and any(end[0] >= 20 + end[1:5].sum() for end in (counts, counts[::-1]))


def _clear_shifts(traces: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return each later trace's shift against the first, or 0 where chance could explain the better match."""
    # Slow wander matches anything, so each sample loses the mean of its surroundings.
    totals, reach = np.cumsum(traces, axis=1), min(traces.shape[1] // 32, 64)
    centred = traces[:, reach:-reach] - (totals[:, 2 * reach :] - totals[:, : -2 * reach]) / (2 * reach)
    centred -= centred.mean(axis=1, keepdims=True)
    width = centred.shape[1]
    spectra = np.fft.rfft(centred / np.linalg.norm(centred, axis=1, keepdims=True), 2 * width)
    lags = np.arange(-(width // 4), width // 4 + 1)
    matches = np.fft.irfft(spectra[1:] * spectra[0].conj())[:, lags]
    gain = matches.max(axis=1) - matches[:, width // 4]
    # Bartlett's formula, on what the traces do not share: smooth noise matches by chance more often.
    residue = centred - centred.mean(axis=0)
    own = np.fft.irfft((np.abs(np.fft.rfft(residue, 2 * width)) ** 2).mean(axis=0))[lags]
    chance = (
        math.sqrt(min((own**2).sum() / own.max() ** 2, width / 200 + 4) / width) if own.max() > 0 else 1.0
    )
    unexplained = np.sqrt(np.maximum(1 - matches.max(axis=1) ** 2, 0.05))
    is_clear = (gain > _SIGMAS * chance * unexplained) & (matches.max(axis=1) > 0.2)
    return np.where(is_clear, lags[matches.argmax(axis=1)], 0)
