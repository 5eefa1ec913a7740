"""Values that decide something without a branch. A compiler may turn `if (mlen == 37) mask = 0` into one."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from leakbench._engine import emulator

_TRUTH_VALUES = frozenset({0, 1, 0xFFFFFFFF})
_RARE = 1 / 8  # a commoner outcome of public data comes up in the cases by itself


class Choices:
    """What each of `Flow.choices` gave in all runs so far."""

    def __init__(self) -> None:
        self._runs: dict[int, Counter[int]] = defaultdict(Counter)  # by key and outcome
        self.public: set[int] = set()

    def add(self, choices: Mapping[int, emulator.Site], *, by_chance: bool) -> None:
        """A run with pinned bytes adds its outcomes, but says nothing of how common they are."""
        for key, site in choices.items():
            self._runs[key].update(dict.fromkeys(site.outcomes, int(by_chance)))
            if "public" in site.origins:
                self.public.add(key)

    def is_steady(self, key: int) -> bool:
        """Whether it always gave one truth value."""
        return len(self._runs[key]) == 1 and self._runs[key].keys() <= _TRUTH_VALUES

    def steady(self) -> list[int]:
        return [key for key in self._runs if self.is_steady(key)]

    def has_rare_public(self, choices: Mapping[int, emulator.Site]) -> bool:
        """Whether a run's public bytes gave an outcome that others would not."""
        return not self.public.isdisjoint(self.ways(choices).values())

    def ways(self, choices: Mapping[int, emulator.Site]) -> dict[int, int]:
        """Return a hash of each outcome of one run that needs a case, with its key."""
        return {
            hash((key, outcome)): key
            for key, site in choices.items()
            if len(runs := self._runs[key]) == 2 and not _TRUTH_VALUES.isdisjoint(runs)
            for outcome in site.outcomes
            if key not in self.public or runs[outcome] <= _RARE * runs.total()
        }
