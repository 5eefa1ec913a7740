"""Checks the values of `--bench-option`, in the same way for every bench."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from leakbench.errors import LeakbenchError, unknown_name

_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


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
