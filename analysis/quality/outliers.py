"""Finds a few wild traces that hold most of the variance, and so flatten every t."""

import numpy as np
from numpy.typing import NDArray

_OCTAVES = 2200  # of a double, with the first for zero
_USUAL = 0.9
_INFLATION = 4.0
_LEAST_STEPS = 100


class Outliers:
    """Keeps a histogram of the squared steps from one trace to the next, which needs no mean and ignores drift."""

    def __init__(self) -> None:
        self._counts, self._sums = np.zeros(_OCTAVES), np.zeros(_OCTAVES)

    def update(self, squares: NDArray[np.float64]) -> None:
        squares = squares[np.isfinite(squares)]
        octaves = np.where(squares > 0, np.frexp(squares)[1] + _OCTAVES // 2, 0)
        self._counts += np.bincount(octaves, minlength=_OCTAVES)
        self._sums += np.bincount(octaves, squares, _OCTAVES)

    def merge(self, later: "Outliers") -> None:
        self._counts += later._counts
        self._sums += later._sums

    def outcome(self) -> tuple[bool, str] | None:
        if (count := self._counts.sum()) < _LEAST_STEPS:
            return None
        octave = int(np.searchsorted(self._counts.cumsum(), _USUAL * count))
        usual = self._sums[octave] / self._counts[octave]
        if usual and (inflation := self._sums.sum() / count / usual) > _INFLATION:
            return False, (
                f"A few wild traces make the variance about {inflation:,.0f} times that of the others, which "
                "hides leaks: remove them."
            )
        return True, "No few traces dominate the variance."
