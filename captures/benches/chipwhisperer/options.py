"""The bench's own options, which arrive as text from a command line or as values from Python."""

from dataclasses import dataclass, fields
from typing import Any

from leakbench.captures.bench_options import BenchOptions
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError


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
_WHOLE_NUMBERS = {
    "samples_per_cycle": (1, 32),
    "samples": (2, 10**8),
    "offset": (0, 2**32 - 1),
    "retries": (0, 100),
    "disconnect_at": (1, 10**12),
}
_NUMBERS = {
    "gain": (-6.5, 56),
    "timeout": (0.01, 3600),
    "reconnect_seconds": (0, 86_400),
    **dict.fromkeys(_FAULTS[:3], (0, 1)),
}


def read_options(settings: Settings) -> Options:
    given, names = BenchOptions(settings.bench_option), [item.name for item in fields(Options)]
    given.allow_only(names)
    if not settings.virtual and (faults := [name for name in _FAULTS if name in given]):
        raise LeakbenchError(f"{faults[0]} is a fault of the virtual board. Add --virtual, or leave it out.")
    if "scope" in given and (settings.virtual or not hasattr(given.get("scope"), "arm")):
        raise LeakbenchError(
            "The option scope takes an object from chipwhisperer.scope(), without --virtual. "
            "To choose a model, write device=husky."
        )
    return Options(**{name: _checked(given, name) for name in names if name in given})


def _checked(given: BenchOptions, name: str) -> Any:
    if name in _WHOLE_NUMBERS:
        return given.whole(name, 0, *_WHOLE_NUMBERS[name])
    if name in _NUMBERS:
        return given.number(name, 0, *_NUMBERS[name])
    if name in _CHOICES:
        return given.choice(name, "", _CHOICES[name])
    if name in ("flash", "unlocked_clock"):
        return given.flag(name)
    return given.get(name) if name == "scope" else str(given.get(name))
