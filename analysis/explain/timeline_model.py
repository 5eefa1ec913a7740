"""A hidden Markov model of a chip that runs the simulated cycles in order, but may stall or skip one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOVES = np.array([[0.12], [0.86], [0.02]])  # stall, step and skip, before anything is learned
_MOVE_PRIOR = 2.0  # the priors weigh as much as this many observations
_LEVEL_PRIOR = 1.0
_VARIANCE_PRIOR = 1.5
_OUTLIERS = 0.02


@dataclass(frozen=True)
class Statistics:
    """Expected counts by kind of cycle."""

    levels: Floats  # (count, sum, sum of squares) x (entered, stalled) x kinds
    moves: Floats  # (stall, step, skip) x kinds

    @classmethod
    def empty(cls, n_kinds: int) -> "Statistics":
        return cls(np.zeros((3, 2, n_kinds)), np.zeros((3, n_kinds)))


class TimelineModel:
    """Explains standardised `levels` by `states`, which begin at a cycle in `lead`.

    Likelihoods are relative to a standard normal, which also stands for all before and after the states.
    """

    def __init__(self, levels: Floats, states: NDArray[np.int64], known: Statistics, lead: range) -> None:
        self._levels, self._known = levels, known
        self._present, self._kinds = np.unique(states, return_inverse=True)
        self._seen = Statistics.empty(len(self._present))
        self._entry = np.zeros(len(levels))
        self._entry[lead.start : lead.stop] = 1 / len(lead)
        self._path = np.full(len(levels), -1, np.int64)
        self.log_likelihood = 0.0

    def train(self, iterations: int) -> Self:
        for _ in range(iterations):
            self._expect(*self._maximise())
        return self

    def path(self) -> NDArray[np.int64]:
        """Return the likeliest state of each cycle, or -1 outside the states."""
        return self._path

    def learned(self) -> Statistics:
        """Return what was known before, with what these levels add."""
        levels, moves = self._known.levels.copy(), self._known.moves.copy()
        levels[..., self._present] += self._seen.levels
        moves[:, self._present] += self._seen.moves
        return Statistics(levels, moves)

    def _maximise(self) -> tuple[Floats, Floats, Floats]:
        """Return, by state, the likelihood of each level on entering and on stalling, and the moves' odds."""
        count, total, squares = self._known.levels[..., self._present] + self._seen.levels
        mean = total / (count + _LEVEL_PRIOR)
        variance = (squares - 2 * mean * total + count * mean**2 + _VARIANCE_PRIOR) / (
            count + _VARIANCE_PRIOR
        )
        level = self._levels[:, None, None]
        ratio = (
            np.exp(np.minimum(0.5 * (level**2 - (level - mean) ** 2 / variance - np.log(variance)), 30))
            + _OUTLIERS
        )
        moves = self._known.moves[:, self._present] + self._seen.moves + _MOVE_PRIOR * _MOVES
        odds = (moves / moves.sum(axis=0))[:, self._kinds]
        entering, stalling = ratio[:, 0][:, self._kinds], ratio[:, 1][:, self._kinds] * odds[0]
        entering[:, -1] = stalling[:, -1] = 1  # the last state holds all that follows
        return entering, stalling, odds

    def _expect(self, entering: Floats, stalling: Floats, odds: Floats) -> None:
        from scipy.sparse import csr_matrix

        forward, scales = self._forward(entering, stalling, odds)
        backward = np.ones_like(forward)
        for i in range(len(scales) - 1, -1, -1):
            later, now = backward[i + 1] / scales[i], backward[i]
            entered = later * entering[i]
            np.multiply(later, stalling[i], out=now)
            now[:-1] += odds[1, :-1] * entered[1:]
            now[:-2] += odds[2, :-2] * entered[2:]
            np.minimum(now, 1e200, out=now)  # only states that the forward pass never reached get so large
        before, after = forward[:-1], backward[1:] / scales[:, None]
        occupied, stalled, entered = forward[1:] * backward[1:], before * stalling * after, after * entering
        moves = np.zeros_like(odds)
        moves[0] = stalled.sum(axis=0)
        for step in (1, 2):
            moves[step, :-step] = (
                np.einsum("ij,ij->j", before[:, :-step], entered[:, step:]) * odds[step, :-step]
            )
        powers = self._levels ** np.arange(3)[:, None]
        last = len(self._kinds) - 1
        by_kind = csr_matrix(
            (np.ones(last), (np.arange(last), self._kinds[:-1])), (last + 1, len(self._present))
        )
        sums = [powers @ weights @ by_kind for weights in (occupied - stalled, stalled)]
        self._seen = Statistics(np.stack(sums, axis=1), moves @ by_kind)
        likeliest = occupied.argmax(axis=1)
        self._path = np.where((occupied.sum(axis=1) < 0.5) | (likeliest == last), -1, likeliest)
        self.log_likelihood = float(np.log(scales).sum())

    def _forward(self, entering: Floats, stalling: Floats, odds: Floats) -> tuple[Floats, Floats]:
        forward, scales = np.zeros((len(entering) + 1, entering.shape[1])), np.zeros(len(entering))
        still_to_enter = np.append(np.cumsum(self._entry[::-1])[::-1][1:], 0)
        waiting = 1.0
        for i in range(len(scales)):
            before, now = forward[i], forward[i + 1]
            now[0] = waiting * self._entry[i]
            np.multiply(before[:-1], odds[1, :-1], out=now[1:])
            now[2:] += before[:-2] * odds[2, :-2]
            now *= entering[i]
            now += before * stalling[i]
            scales[i] = now.sum() + waiting * still_to_enter[i]
            now /= scales[i]
            waiting = waiting / scales[i] if still_to_enter[i] else 0.0
        return forward, scales
