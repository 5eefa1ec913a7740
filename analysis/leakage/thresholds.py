"""The |t| that leak-free traces stay under, and the effects that can be found above it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

CLASSIC_THRESHOLD = 4.5
POWER = 0.95


@dataclass(frozen=True)
class Level:
    """A family-wise error `alpha`, shared equally among `n_tests` (Bonferroni, valid under any dependence)."""

    alpha: float
    n_tests: int

    @property
    def per_test(self) -> float:
        return self.alpha / max(self.n_tests, 1)

    @property
    def normal_threshold(self) -> float:
        """The threshold for very many traces."""
        return -NormalDist().inv_cdf(self.per_test / 2)

    def threshold(self, counts: tuple[int, int]) -> float:
        """Return the threshold for classes of these sizes, whose variances are divided by n.

        Welch's statistic never has heavier tails than Student's t for the smaller class alone.
        """
        return _student_threshold(min(counts), self.per_test)

    def min_detectable_effect(self, counts: tuple[int, int], power: float = POWER) -> float:
        """Return the difference of means, in pooled deviations, that is found with this probability."""
        if min(counts) < 2:
            return math.inf
        return (self.threshold(counts) + NormalDist().inv_cdf(power)) * math.sqrt(
            1 / counts[0] + 1 / counts[1]
        )

    def traces_needed(self, effect: float, power: float = POWER, share: float = 0.5) -> int:
        """Return the fewest traces that find `effect`, if `share` of them fall in the smaller class."""

        def suffices(total: int) -> bool:
            smaller = int(total * share)
            return self.min_detectable_effect((smaller, total - smaller), power) <= effect

        too_few, enough = 2, 4
        while not suffices(enough):
            too_few, enough = enough, 2 * enough
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
        return enough


@lru_cache(maxsize=256)
def _student_threshold(count: int, level: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(count - 1, level / 2)) * math.sqrt(count / (count - 1)) if count > 1 else math.inf
