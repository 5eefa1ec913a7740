"""Runs an attack stage by stage, then tries the likeliest keys against a recorded output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.attacks.encryptions import MIN_TRACES
from leakbench.analysis.attacks.ranks import likeliest
from leakbench.analysis.attacks.scores import Scorer, Stage
from leakbench.base.ciphers import Bytes
from leakbench.base.traces import TraceSet

CANDIDATES = 1 << 14
_WIDE = 1 << 13  # columns, beyond which scoring at many counts would take longer than the attack
Fits = Callable[[Bytes], NDArray[np.bool_]]


class KeySpace(Protocol):
    """How a key falls into the parts of each stage. Every `Attack` is one."""

    stages: int

    def parts(self, keys: Bytes) -> Bytes: ...

    def keys(self, parts: Bytes) -> Bytes: ...


class BytePerPart:
    stages = 1

    def parts(self, keys: Bytes) -> Bytes:
        return keys[:, None]

    def keys(self, parts: Bytes) -> Bytes:
        return parts[:, 0]


@dataclass(frozen=True)
class Method:
    """Ways to score the same key, cheapest first."""

    space: KeySpace
    scorers: Sequence[Scorer]
    trusts_first: bool = False  # the others can be sure and wrong, so they count only if their key verifies


@dataclass(frozen=True)
class Search:
    scorer: Scorer
    stages: Sequence[Stage]
    key: Bytes
    tried: int
    verified: bool | None

    @property
    def n_decided(self) -> int:
        return sum(stage.n_decided for stage in self.stages)

    @property
    def is_settled(self) -> bool:
        """Whether the key verifies or, with nothing to try it against, every part has a clear winner."""
        n_parts = len(self.stages) * self.scorer.shape[0]
        return self.n_decided == n_parts if self.verified is None else self.verified


def search(method: Method, traces: TraceSet, fits: Fits | None, *, with_curve: bool) -> Search:
    """Take the first scorer whose key verifies, or else the surest. The true key is never at hand here."""
    failed = []
    for scorer in method.scorers[: 1 if method.trusts_first and fits is None else None]:
        is_quick = with_curve and scorer.n_columns <= _WIDE
        counts = curve_counts(scorer, len(traces)) if is_quick else [len(traces)]
        stages = run_stages(method.space, scorer, traces, counts)
        failed.append(found := _try_keys(method.space, scorer, stages, fits))
        if found.is_settled:
            return found
        for others in along_rivals(method.space, scorer, traces, counts, stages) if fits else ():
            if (found := _try_keys(method.space, scorer, others, fits)).verified:
                return found
    return failed[0] if method.trusts_first else max(failed, key=lambda found: found.n_decided)


def run_stages(
    space: KeySpace, scorer: Scorer, traces: TraceSet, counts: Sequence[int], done: Sequence[Stage] = ()
) -> list[Stage]:
    stages = list(done)
    while len(stages) < space.stages:
        stages.append(scorer(traces, [stage.best for stage in stages], counts))
    return stages


def along_rivals(
    space: KeySpace, scorer: Scorer, traces: TraceSet, counts: Sequence[int], stages: Sequence[Stage]
) -> Iterator[list[Stage]]:
    """Yield the stages as they turn out if one part before the last takes its second guess."""
    for at, stage in enumerate(stages[:-1]):
        for other in stage.with_rivals():
            yield run_stages(space, scorer, traces, counts, [*stages[:at], other])


def all_likelihoods(stages: Sequence[Stage]) -> NDArray[np.float64]:
    """A slip in one part spoils only some boxes of the next stage, so all stages are searched together."""
    return np.hstack([stage.likelihoods for stage in stages])


def curve_counts(scorer: Scorer, total: int) -> list[int]:
    points, span = (7, 64) if scorer.n_columns <= _WIDE else (3, 9)
    return sorted({round(count) for count in np.geomspace(max(MIN_TRACES, total // span), total, points)})


def along_true_key(found: Search, traces: TraceSet, parts: Bytes) -> list[Stage]:
    """Return each stage at the counts of a curve, scored with the true parts of the stages before."""
    counts = curve_counts(found.scorer, len(traces))
    return [
        stage
        if len(stage.likelihoods) == len(counts)
        and all((found.stages[before].best == parts[before]).all() for before in range(at))
        else found.scorer(traces, list(parts[:at]), counts)
        for at, stage in enumerate(found.stages)
    ]


def _try_keys(space: KeySpace, scorer: Scorer, stages: Sequence[Stage], fits: Fits | None) -> Search:
    likelihoods = all_likelihoods(stages)[-1]
    for count in (1, 128, CANDIDATES) if fits else (1,):
        parts = likeliest(likelihoods, count)
        keys = space.keys(parts.reshape(len(parts), space.stages, -1))
        if fits is None:
            return Search(scorer, stages, keys[0], 1, None)
        for match in np.flatnonzero(fits(keys)):
            return Search(scorer, stages, keys[match], int(match) + 1, True)
    return Search(scorer, stages, keys[0], len(keys), False)
