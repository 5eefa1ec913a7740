"""The bench's own options, which arrive as text from a command line or as values from Python."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from leakbench.captures.benches.options import check_names
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError, unknown_name


@dataclass(frozen=True)
class Model:
    library_name: str  # as `chipwhisperer.scope` takes it
    library_type: str  # as the scope reports it
    adc_bits: int
    buffer: int  # samples
    top_rate: float
    stream_rate: float = 0.0


MODELS = {
    "nano": Model("Nano", "cwnano", 8, 50_000, 20e6),
    "lite": Model("Lite", "cwlite", 10, 24_400, 105e6),
    "pro": Model("Pro", "cw1200", 10, 96_000, 105e6, 10e6),
    "husky": Model("Husky", "cwhusky", 12, 131_070, 200e6, 20e6),
    "husky-plus": Model("HuskyPlus", "cwhuskyplus", 12, 327_828, 250e6, 20e6),
}


@dataclass(frozen=True)
class Options:
    scope: Any = None  # a user's connected and configured object
    device: str | None = None
    serial_number: str | None = None
    flash: bool = True
    gain: float | None = None
    samples_per_cycle: int | None = None
    samples: int | None = None
    offset: int | None = None
    cover: str = "cut"
    retries: int = 3
    timeout: float = 2.0
    reconnect_seconds: float = 10.0
    command: str | None = None
    upload: str | None = None
    # Faults of the virtual board.
    missed_triggers: float = 0.0
    corrupt_frames: float = 0.0
    hangs: float = 0.0
    disconnect_at: int | None = None
    chip: str | None = None
    unlocked_clock: bool = False


_FAULTS = ("missed_triggers", "corrupt_frames", "hangs", "disconnect_at", "chip", "unlocked_clock")
_CHOICES = {"device": tuple(MODELS), "cover": ("cut", "windows", "decimate", "stream")}
_NUMBERS: Mapping[str, tuple[type, float, float]] = {
    "gain": (float, -6.5, 56),
    "samples_per_cycle": (int, 1, 32),
    "samples": (int, 2, 10**8),
    "offset": (int, 0, 2**32 - 1),
    "retries": (int, 0, 100),
    "timeout": (float, 0.01, 3600),
    "reconnect_seconds": (float, 0, 86_400),
    "disconnect_at": (int, 1, 10**12),
    **dict.fromkeys(_FAULTS[:3], (float, 0, 1)),
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_options(settings: Settings) -> Options:
    given = {name.replace("-", "_"): value for name, value in settings.bench_option.items()}
    check_names(given, [item.name for item in fields(Options)], "chipwhisperer")
    if not settings.virtual and (faults := [name for name in given if name in _FAULTS]):
        raise LeakbenchError(f"{faults[0]} is a fault of the virtual board. Add --virtual, or leave it out.")
    if "scope" in given and (settings.virtual or not hasattr(given["scope"], "arm")):
        raise LeakbenchError(
            "The option scope takes an object from chipwhisperer.scope(), without --virtual. "
            "To choose a model, write device=husky."
        )
    return Options(**{name: _checked(name, value) for name, value in given.items()})


def _checked(name: str, value: Any) -> Any:
    if name in _NUMBERS:
        kind, low, high = _NUMBERS[name]
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not low <= number <= high or number != kind(number):
            whole = "whole " if kind is int else ""
            raise LeakbenchError(
                f"The bench option {name} is {value!r}. Give a {whole}number from {low:,} to {high:,}."
            )
        return kind(number)
    if name in ("flash", "unlocked_clock"):
        if str(value).lower() not in _TRUTH:
            raise LeakbenchError(f"The bench option {name} is {value!r}. Give true or false.")
        return _TRUTH[str(value).lower()]
    if name in _CHOICES and value not in _CHOICES[name]:
        raise unknown_name(f"value of the bench option {name}", str(value), _CHOICES[name])
    return value if name == "scope" else str(value)
