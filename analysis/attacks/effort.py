"""How many traces recover a key, from attacks on independent traces."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from leakbench.analysis.attacks.encryptions import MIN_TRACES
from leakbench.analysis.attacks.ranks import key_rank
from leakbench.analysis.attacks.replay import Part
from leakbench.analysis.attacks.scores import Stage
from leakbench.analysis.attacks.search import CANDIDATES, Method, all_likelihoods, along_rivals, run_stages
from leakbench.base.ciphers import Bytes
from leakbench.base.traces import TraceSet

_RESOLUTION = 2**0.25  # the ratio of one count that may be tried to the next
_MOST_STEPS = 128
_FIRST_COUNT, _FIRST_STEP = 128, 4
_CONFIDENCE = 0.9

# Gives at least so many traces, and their key.
Draw = Callable[[int], tuple[TraceSet, Bytes]]


@dataclass(frozen=True)
class Effort:
    """The median over repeated attacks, and an interval for it. None stands for more than were `tried`."""

    traces_to_key: int | None
    low: int | None
    high: int | None
    confidence: float  # that the interval holds the true median
    runs: tuple[int | None, ...]
    tried: int  # the most traces that one attack was given
    noise: float | None = None  # if the traces were simulated for this

    def sentence(self) -> str:
        noise = "" if self.noise is None else f" at noise {self.noise:g}"
        if self.traces_to_key is None:
            return (
                f"{self.runs.count(None)} of {len(self.runs)} attacks{noise} found no key in {self.tried:,} "
                "traces each. That proves nothing: another attack may need fewer."
            )
        if len(self.runs) == 1:
            return f"One attack{noise} needed {self.traces_to_key:,} traces."
        high = f"more than {self.tried:,}" if self.high is None else f"{self.high:,}"
        return (
            f"The key takes {self.traces_to_key:,} traces{noise}. That is the median of {len(self.runs)} "
            f"attacks, and lies between {self.low:,} and {high} with {self.confidence:.0%} confidence."
        )


def measure_effort(method: Callable[[TraceSet], Method], draws: Sequence[Draw], limit: int) -> Effort:
    """Attack each draw with up to `limit` traces. Stop early once most have failed."""
    runs: list[int | None] = []
    for draw in draws:
        # The attacks so far tell where to look.
        start, step = (
            (summary(runs, limit).traces_to_key or limit, 1) if runs else (_FIRST_COUNT, _FIRST_STEP)
        )
        runs.append(_traces_to_key(method, draw, start, step, limit))
        if 2 * runs.count(None) > len(draws):
            break
    return summary(runs, limit)


def summary(runs: Iterable[int | None], tried: int) -> Effort:
    """The interval lies between two of the sorted runs, so it assumes no distribution."""
    runs = tuple(runs)
    ordered, count = sorted(runs, key=lambda run: run or math.inf), len(runs)

    def confidence(dropped: int) -> float:
        return float(1 - 2 * sum(math.comb(count, below) for below in range(dropped + 1)) / 2**count)

    dropped = max((at for at in range(count // 2) if confidence(at) >= _CONFIDENCE), default=0)
    return Effort(ordered[count // 2], ordered[dropped], ordered[~dropped], confidence(dropped), runs, tried)


def _traces_to_key(
    method: Callable[[TraceSet], Method], draw: Draw, start: int, step: int, limit: int
) -> int | None:
    """Find where the attack starts to succeed: by widening steps from `start`, and then by bisection."""
    counts = sorted({min(limit, round(MIN_TRACES * _RESOLUTION**at)) for at in range(_MOST_STEPS)})
    at, failed, succeeded = min(bisect_left(counts, start), len(counts) - 1), -1, len(counts)
    traces, key = draw(min(limit, 2 * counts[at]))
    while succeeded - failed > 1:
        if len(traces) < counts[at]:
            traces, key = draw(counts[at])
        part = Part(traces, range(min(counts[at], len(traces))))  # each try sees only its own first traces
        failed, succeeded = (failed, at) if _succeeds(method(part), part, key) else (at, succeeded)
        if failed < 0 or succeeded == len(counts):
            at = max(0, succeeded - step) if failed < 0 else min(len(counts) - 1, failed + step)
            step *= 2
        else:
            at = (failed + succeeded) // 2
    return counts[succeeded] if succeeded < len(counts) else None


def _succeeds(method: Method, traces: TraceSet, key: Bytes) -> bool:
    """Tell whether the key is among those that `search` would try."""
    space, counts = method.space, [len(traces)]
    parts = space.parts(key[None])[0]

    def is_within_reach(stages: Sequence[Stage]) -> bool:
        rank = key_rank(all_likelihoods(stages)[-1], parts[: len(stages)].ravel())
        return rank.estimate <= math.log2(CANDIDATES)

    for scorer in method.scorers:
        if is_within_reach(first := [scorer(traces, [], counts)]):
            stages = run_stages(space, scorer, traces, counts, first)
            if any(
                map(is_within_reach, chain([stages], along_rivals(space, scorer, traces, counts, stages)))
            ):
                return True
    return False
