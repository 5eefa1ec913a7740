"""Decides which vectors a virtual board gets wrong."""

import random
from collections.abc import Sequence

from leakbench.captures.bench_options import BenchOptions
from leakbench.captures.settings import Settings
from leakbench.errors import unknown_name


class Faults:
    """Reads `faults=NAME[:RATE],...`, where a name alone means always, and `faults_after=VECTORS`."""

    def __init__(self, settings: Settings, known: Sequence[str]) -> None:
        options = BenchOptions(settings.bench_option)
        self._spared = options.whole("faults_after", 0, 0, 10**12)
        self._random = random.Random(settings.seed)
        self._rates = {}
        for item in filter(None, str(options.get("faults") or "").replace(" ", "").split(",")):
            name, _, rate = item.partition(":")
            if name not in known:
                raise unknown_name("fault", name, known)
            self._rates[name] = BenchOptions({"faults": rate or 1}).number("faults", 1, 0, 1)

    def next(self) -> str | None:
        """Return the fault for the next vector, if any."""
        self._spared -= 1
        if self._spared >= 0:
            return None
        return next((name for name, rate in self._rates.items() if self._random.random() < rate), None)
