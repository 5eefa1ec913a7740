"""Finds traces that are shifted against one another.

Half of the traces are aligned to each other to give a template, and the other half are matched against it. All are
whitened first, so that hum and slow wander, which match at any shift, count for no more than any other frequency.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_SAMPLES, LEAST_TRACES = 32, 8

_SIGMAS = 5.0
_MOST_PARTS = 8
_LEAST_PART = 512  # samples
_ROUNDS = 3
_ALIKE = 0.7  # the correlation of neighbouring samples above which a shift by one sample is harmless

Spectra = NDArray[np.complex64]
Shifts = NDArray[np.intp]


def worst_shifts(traces: NDArray[Any]) -> Shifts:
    """Return the shifts of every other trace, in the whole or in the part that has most: a delay can come midway."""
    n_parts = min(_MOST_PARTS, traces.shape[1] // _LEAST_PART)
    parts = (traces, *(np.array_split(traces, n_parts, axis=1) if n_parts > 1 else ()))
    varying = (part[np.ptp(part, axis=1) > 0] for part in parts)
    return max((_true_shifts(part) for part in varying if len(part) >= LEAST_TRACES), key=np.count_nonzero)


def _true_shifts(traces: NDArray[Any]) -> Shifts:
    """Any two spikes match too. So unless most traces are moved, and not far, the rest of a trace must match."""
    shifts = _clear_shifts(traces)
    if not len(moved := shifts[shifts != 0]):
        return shifts
    if 2 * len(moved) > len(shifts) and np.subtract(*np.quantile(moved, (0.9, 0.1))) < traces.shape[1] / 6:
        return shifts
    tamed = traces.clip(*np.quantile(traces, (0.1, 0.9), axis=1, keepdims=True))
    tamed = tamed[np.ptp(tamed, axis=1) > 0]
    return _clear_shifts(tamed) if len(tamed) >= LEAST_TRACES else np.zeros_like(shifts)


def _clear_shifts(traces: NDArray[Any]) -> Shifts:
    """Return shifts against the commonest position, or 0 where chance could explain the better match."""
    width, spectra = traces.shape[1], _whitened(traces)
    lags = np.arange(-(width // 3), width // 3 + 1)
    taught, examined = spectra[1::2], spectra[::2]
    matches = _matches(examined, taught.sum(axis=0), lags)
    if np.mean(lags[matches.argmax(axis=1)] == 0) < 0.9:
        matches = _matches(examined, _template(taught, lags), lags)
    best = matches.argmax(axis=1)
    usual, peak = np.bincount(best).argmax(), matches[np.arange(len(best)), best]
    chance = np.sqrt(np.maximum(1 - peak**2, 0.05) / width)
    shifts = np.where(
        (peak > _SIGMAS * chance) & (peak - matches[:, usual] > _SIGMAS * chance), best - usual, 0
    )
    # An oscilloscope's trigger falls anywhere between two samples.
    return np.where((np.abs(shifts) == 1) & _is_smooth(traces), 0, shifts)


def _whitened(traces: NDArray[Any]) -> Spectra:
    from scipy.fft import next_fast_len, rfft

    width = traces.shape[1]
    centred = traces - traces.mean(axis=1, keepdims=True)
    unit = (centred / np.abs(centred).max(axis=1, keepdims=True)).astype(np.float32, copy=False)
    edge = np.minimum(np.arange(width), np.arange(width)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(edge / (width / 16), 1), dtype=np.float32) ** 2
    spectra = rfft(unit * taper, 2 * next_fast_len(-(-width // 2), real=True))
    power = np.square(np.abs(spectra))
    totals = power.sum(axis=1)
    level = np.sqrt(np.einsum("i,ij->j", 1 / totals, power) / len(power))
    spectra *= 1 / np.maximum(level, 1e-4 * level.max())
    spectra *= 1 / np.sqrt(totals[:, None])
    return np.asarray(spectra)


def _matches(spectra: Spectra, template: Spectra, lags: Shifts) -> NDArray[np.float32]:
    """Return the correlation of each trace with the template, or with its own, at each lag."""
    from scipy.fft import irfft

    products = irfft(spectra * template.conj(), overwrite_x=True)
    matches = np.concatenate([products[:, lags[0] :], products[:, : lags[-1] + 1]], axis=1)
    matches *= (spectra.shape[1] - 1) / np.maximum(_sizes(spectra) * _sizes(template), 1e-30)
    return np.asarray(matches)


def _sizes(spectra: Spectra) -> NDArray[np.float32]:
    parts = np.ascontiguousarray(spectra).view(np.float32)
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", parts, parts)))[..., None]


def _template(spectra: Spectra, lags: Shifts) -> Spectra:
    """Align each trace to the sum of the others, over and over, starting from one of them."""
    size, frequencies = 2 * (spectra.shape[1] - 1), np.arange(spectra.shape[1], dtype=np.int32)
    others = np.vstack([spectra[-1:], np.broadcast_to(spectra[0], spectra[1:].shape)])
    for _ in range(_ROUNDS):
        shifts = lags[_matches(spectra, others, lags).argmax(axis=1)]
        steps = np.outer(shifts.astype(np.int32), frequencies)
        aligned = spectra * _turns(size).take(steps - steps // size * size)  # several times quicker than %
        others = aligned.sum(axis=0) - aligned
    return np.asarray(aligned.sum(axis=0))


@lru_cache(4)
def _turns(size: int) -> Spectra:
    return np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64)


def _is_smooth(traces: NDArray[Any]) -> bool:
    mean = traces.mean(axis=0) - traces.mean()
    return bool(mean[1:] @ mean[:-1] > _ALIKE * (mean @ mean))
