"""Checks the `--bench-option` values of the benches that run cores."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from leakbench.captures.cores.simulation import DEFAULT_PATIENCE, Conditions
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError, unknown_name

_TRUTH = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


class BenchOptions:
    """Values come as text from the command line, or as they are from Python."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {name.replace("-", "_"): value for name, value in values.items()}

    def allow_only(self, names: Collection[str]) -> None:
        for name in self._values:
            if name not in names:
                raise unknown_name("bench option", name, names)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str) -> Any:
        return self._values.get(name)

    def flag(self, name: str, default: bool = False) -> bool:
        return _TRUTH[self.choice(name, str(default), _TRUTH)]

    def choice(self, name: str, default: str, choices: Collection[str]) -> str:
        value = str(self._values.get(name, default)).lower()
        if value not in choices:
            raise unknown_name(f"value of bench option {name}", value, choices)
        return value

    def number(self, name: str, default: float, low: float, high: float, kind: str = "a number") -> float:
        given = self._values.get(name, default)
        try:
            value = float(given)
        except (TypeError, ValueError):
            value = math.nan
        if not low <= value <= high or (kind != "a number" and not value.is_integer()):
            raise LeakbenchError(f"Bench option {name} is '{given}'. Give {kind} from {low:,} to {high:,}.")
        return value

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        return int(self.number(name, default, low, high, "a whole number"))


def read_conditions(settings: Settings) -> Conditions:
    """Return how a simulated core is driven."""
    options = BenchOptions(settings.bench_option)
    patience = options.whole("patience", DEFAULT_PATIENCE, 1, 10**7)
    return Conditions(settings.masks, options.flag("stalls"), patience, options.whole("delays", 0, 0, 2**32))
