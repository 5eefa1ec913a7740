"""Finds traces that are shifted against one another."""

import math

import numpy as np
from numpy.typing import NDArray

_SIGMAS = 6.0
_MOST_PARTS = 8
_LEAST_PART = 512  # samples; in fewer, narrow-band noise matches by chance


def worst_shifts(traces: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the shifts of the whole or of the part that has most, since a delay can come in mid-trace."""
    n_parts = min(_MOST_PARTS, traces.shape[1] // _LEAST_PART)
    found: list[NDArray[np.intp]] = []
    for part in (traces, *(np.array_split(traces, n_parts, axis=1) if n_parts > 1 else ())):
        if len(varying := part[np.ptp(part, axis=1) > 0]) >= 4:
            shifts = _clear_shifts(varying)
            values, counts = np.unique(shifts, return_counts=True)
            found.append(shifts - values[counts.argmax()])  # the first trace may be the odd one
    return max(found, key=np.count_nonzero)


def _clear_shifts(traces: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return each later trace's shift against the first, or 0 where chance could explain the better match."""
    # Slow wander matches anything, so each sample loses the mean of its surroundings.
    totals, reach = np.cumsum(traces, axis=1), min(traces.shape[1] // 32, 64)
    centred = traces[:, reach:-reach] - (totals[:, 2 * reach :] - totals[:, : -2 * reach]) / (2 * reach)
    centred -= centred.mean(axis=1, keepdims=True)
    width = centred.shape[1]
    size = _fast_size(width + width // 4)  # so that no lag wraps around
    unit = (centred / np.linalg.norm(centred, axis=1, keepdims=True)).astype(np.float32)
    spectra = np.fft.rfft(unit, size)
    lags = np.arange(-(width // 4), width // 4 + 1)
    matches = np.fft.irfft(spectra[1:] * spectra[0].conj())[:, lags]
    best = matches.max(axis=1)
    gain = np.where(best > 0.2, best - matches[:, width // 4], 0)
    chance = _chance_match(centred, size, lags) if gain.any() else 1.0
    unexplained = np.sqrt(np.maximum(1 - best**2, 0.05))
    return np.where(gain > _SIGMAS * chance * unexplained, lags[matches.argmax(axis=1)], 0)


def _chance_match(centred: NDArray[np.float64], size: int, lags: NDArray[np.intp]) -> float:
    """Bartlett's formula, on what the traces do not share: smooth noise matches by chance more often."""
    residue, width = centred - centred.mean(axis=0), centred.shape[1]
    residue = (residue / (np.abs(residue).max() or 1)).astype(np.float32)
    own = np.fft.irfft((np.abs(np.fft.rfft(residue, size)) ** 2).mean(axis=0))[lags]
    if not own.max() > 0:
        return 1.0
    return math.sqrt(min((own**2).sum() / own.max() ** 2, width / 200 + 4) / width)


def _fast_size(least: int) -> int:
    """Return an even length of which the Fourier transform is quick."""
    return min(odd << max(1, (-(-least // odd) - 1).bit_length()) for odd in (1, 3, 5))
