"""Finds samples at the converter's limits, where no leak can show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import moments as kernels
from leakbench.base.traces import TraceInfo

_STRIDE = 8  # one trace in this many is searched, if a batch is large
_MIDDLE_OF_A_CONVERTER = 64  # traces that lie below this and reach 0 are taken for counts of bits
_ADVICE = "A clipped sample can hide a leak: lower the gain."


class Clipping:
    """Counts samples at the rails, if those are known. Otherwise it looks for them in a few `kept` traces."""

    def __init__(self, info: TraceInfo) -> None:
        self._info, self._rails = info, _rails(info)
        self._at_rail = np.zeros((2, info.n_samples), np.int32)  # low and high
        self._searched = self._used_bits = 0

    def update(self, samples: NDArray[Any]) -> None:
        if self._rails is not None:
            searched, (low, high) = samples[:: _STRIDE if len(samples) > 128 else 1], self._rails
            least, most, bits = kernels.extremes(searched)
            if self._info.dtype.kind in "iu":
                self._used_bits |= bits if searched.dtype.kind in "iu" else _bits_of(searched)
                # An 8-bit converter that fills the high byte has no code above 32,512.
                if self._used_bits & 0xFF0 and (step := self._used_bits & -self._used_bits) <= 256:
                    high -= (high - low) % step
            if least <= low:
                self._at_rail[0] += (searched <= low).sum(axis=0)
            if most >= high:
                self._at_rail[1] += (searched >= high).sum(axis=0)
            self._searched += len(searched)

    def merge(self, other: "Clipping") -> None:
        self._at_rail += other._at_rail
        self._searched += other._searched

    def outcome(self, kept: NDArray[Any]) -> tuple[bool, str]:
        if clipped := self._at_rail.sum():
            searched = self._searched * self._info.n_samples
            return (
                False,
                f"{clipped:,} of {searched:,} samples searched are at the converter's limit. {_ADVICE}",
            )
        if self._guessed_rails(kept):
            return False, f"Samples pile up at their highest or lowest value, as if clipped. {_ADVICE}"
        return True, "No clipping was seen."

    def stuck(self, kept: NDArray[Any], first: int) -> NDArray[np.bool_]:
        """Return which samples sit on a rail in most traces. `kept` begins at sample `first`."""
        low, high = self._at_rail
        is_low_a_rail = self._info.sample_range is not None or self._info.dtype.kind == "i"
        stuck = 2 * (high + low * is_low_a_rail) > self._searched
        at_zero = 2 * low * (self._info.dtype.kind == "u") > self._searched
        # Without noise, a sample may well be constant at the highest or lowest value.
        for rail in self._guessed_rails(kept, 8) if _sits_at_an_end(kept) and _is_noisy(kept) else ():
            (stuck if rail else at_zero)[first : first + kept.shape[1]] |= (kept == rail).mean(axis=0) > 0.5
        if at_zero.any() and kept.size and np.median(kept) >= _MIDDLE_OF_A_CONVERTER and _is_noisy(kept):
            is_padding = np.minimum.accumulate(at_zero) | np.minimum.accumulate(at_zero[::-1])[::-1]
            stuck |= at_zero & ~is_padding
        return np.asarray(stuck)

    def _guessed_rails(self, kept: NDArray[Any], fewest_levels: int = 32) -> list[float]:
        """Noise thins out towards the extremes, so a crowded last level is a rail."""
        if self._info.source == "simulated":
            return []
        for some in (kept[:1, :1024], kept):  # a few samples mostly have levels enough
            if len(levels := np.unique(some[np.isfinite(some)])) > fewest_levels:
                low, high = kept[kept <= levels[4]], kept[kept >= levels[-5]]
                ends = (
                    np.unique(end[np.isfinite(end)] * sign, return_counts=True)
                    for end, sign in ((low, 1), (high, -1))
                )
                return [
                    float(level[0] * sign)
                    for (level, count), sign in zip(ends, (1, -1), strict=True)
                    if count[0] >= 20 + count[1:5].sum()
                ]
        return []


def _rails(info: TraceInfo) -> tuple[float, float] | None:
    # The simulators choose a scale at which nothing clips; their virtual converters state a range.
    if info.sample_range is None and (info.dtype.kind not in "iu" or info.source == "simulated"):
        return None
    return info.sample_range or (np.iinfo(info.dtype).min, np.iinfo(info.dtype).max)


def _bits_of(whole_numbers: NDArray[Any]) -> int:
    return int(np.bitwise_or.reduce(whole_numbers.astype(np.int64), axis=None))


def _sits_at_an_end(kept: NDArray[Any]) -> bool:
    ends = (kept.min(), kept.max()) if kept.size else ()
    return any(((kept == end).mean(axis=0) > 0.5).any() for end in ends)


def _is_noisy(kept: NDArray[Any]) -> bool:
    """Whether all samples vary, but for those at an extreme."""
    constant = kept[:1, (kept == kept[:1]).all(axis=0)]
    return not kept.size or not ((kept.min() < constant) & (constant < kept.max())).any()
