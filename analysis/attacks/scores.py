"""What every distinguisher gives for one stage, and how the boxes' scores become those of the key's parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.attacks.columns import Columns
from leakbench.analysis.attacks.correlation import Found
from leakbench.base.ciphers import Bytes
from leakbench.base.traces import TraceSet

PartsOfBoxes = Sequence[tuple[int, ...]]
_DECISIVE = 4.0  # in log-likelihood: the best guess is some 50 times likelier than the next
_RIVAL = 20.0  # the lead over the third guess that chance does not give
_PROPAGATION_STEPS = 12


@dataclass(frozen=True)
class Peaks:
    """By part and guess, the strongest statistic of any box."""

    values: NDArray[np.float64]
    samples: NDArray[np.int64]  # with a last axis for the one sample, or the two of a pair
    predictions: NDArray[np.str_]
    curve: NDArray[np.float32]  # by sample, the largest size for any guess


@dataclass(frozen=True)
class Stage:
    likelihoods: NDArray[np.float64]  # (counts, parts, guesses), as logarithms up to a constant
    peaks: Peaks  # with all the traces

    @property
    def best(self) -> Bytes:
        return np.asarray(self.likelihoods[-1].argmax(axis=1), np.uint8)

    @property
    def n_decided(self) -> int:
        second, first = np.sort(self.likelihoods[-1], axis=1)[:, -2:].T
        return int((first - second > _DECISIVE).sum())

    def with_rivals(self) -> Iterator[Self]:
        """Yield the stage with a part's two best guesses exchanged, for each part in which two stand out.

        A wrong guess can predict another value that really leaks, and then more traces do not dislodge it.
        """
        order = np.argsort(self.likelihoods[-1], axis=1)
        third, second, first = np.take_along_axis(self.likelihoods[-1], order[:, -3:], axis=1).T
        for part in np.flatnonzero(second - third > np.maximum(first - second, _RIVAL)):
            likelihoods, pair = self.likelihoods.copy(), order[part, -2:]
            likelihoods[:, part, pair] = likelihoods[:, part, pair[::-1]]
            yield replace(self, likelihoods=likelihoods)


class Scorer(Protocol):
    model: str  # in words
    statistic: str  # the name of what `Peaks` holds
    ranks_by_peak: bool  # the order of a part's guesses is that of their peaks
    shape: tuple[int, int]  # the parts of a stage, and the guesses of each
    n_columns: int
    pair_distance: int | None
    block_columns: int  # how many one pass over the traces takes

    def __call__(self, traces: TraceSet, earlier: Sequence[Bytes], counts: Sequence[int]) -> Stage:
        """Score the stage after those whose parts are `earlier`, on the first `counts[i]` traces in turn."""


def correlation_likelihood(correlations: NDArray[np.float64], n_traces: int) -> NDArray[np.float64]:
    return np.asarray(-n_traces / 2 * np.log1p(1e-9 - correlations**2))


def by_part(scores: NDArray[np.float64], parts: PartsOfBoxes, n_parts: int) -> NDArray[np.float64]:
    """Turn (boxes, guesses) into (parts, guesses). Boxes that span parts agree by belief propagation."""
    owners = np.array(parts)
    span = owners.shape[1]
    size = round(scores.shape[1] ** (1 / span))
    digits = _digits(size, span)
    messages = np.zeros((*owners.shape, size))
    totals = np.zeros((n_parts, size))
    for step in range(_PROPAGATION_STEPS if span > 1 else 1):
        from_others = [(totals[owners[:, at]] - messages[:, at])[:, digits[at]] for at in range(span)]
        joint = scores + sum(from_others)
        for at in range(span):
            by_digit = (joint - from_others[at])[:, np.argsort(digits[at], kind="stable")]
            new = by_digit.reshape(len(owners), size, -1).max(axis=2)
            new -= new.min(axis=1, keepdims=True)
            messages[:, at] = (messages[:, at] + new) / 2 if step else new
        totals[:] = 0
        np.add.at(totals, owners, messages)
    return totals


def peaks_by_part(
    groups: Sequence[tuple[Found, PartsOfBoxes, Sequence[str]]],
    n_parts: int,
    columns: Columns,
    n_samples: int,
) -> Peaks:
    """Take each group's findings, the parts of its boxes, and the names of its predictions."""
    size = round(groups[0][0].peaks.shape[1] ** (1 / len(groups[0][1][0])))
    values, places, named = np.zeros((n_parts, size)), *np.zeros((2, n_parts, size), np.int64)
    all_names: list[str] = []
    for found, parts, names in groups:
        sizes = np.abs(found.peaks)
        for digits, owners in zip(_digits(size, len(parts[0])), zip(*parts, strict=True), strict=True):
            choices = np.argsort(digits, kind="stable").reshape(size, -1)
            for box, part in enumerate(owners):
                guesses = choices[np.arange(size), sizes[box, choices].argmax(axis=1)]
                better = sizes[box, guesses] > np.abs(values[part])
                at = box, guesses[better]
                values[part, better], places[part, better] = found.peaks[at], found.columns[at]
                named[part, better] = len(all_names) + found.predictions[at]
        all_names += names
    curve = np.zeros(n_samples, np.float32)
    for samples in columns.samples(np.arange(len(columns))).T:
        np.maximum.at(curve, samples, np.max([found.curve for found, *_ in groups], axis=0))
    return Peaks(values, columns.samples(places), np.array(all_names)[named], curve)


def _digits(size: int, span: int) -> NDArray[np.int64]:
    """Return, for each of a box's parts, its value in each guess."""
    return np.asarray(np.arange(size**span) // size ** np.arange(span)[:, None] % size)
