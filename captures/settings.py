"""Every option of a build, bench and plan. Flags, keyword arguments and campaign files share these names."""

import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from leakbench.errors import LeakbenchError, unknown_name

Group = Literal["build", "bench", "plan"]
T = TypeVar("T")

DEFAULT_NOISE = 40.0
DEFAULT_TRACES = 10_000
DEFAULT_DELAY_SETS = 8
MAX_INPUT_BYTES = 1 << 20


@dataclass(frozen=True)
class Option:
    """How one setting is checked and described."""

    group: Group
    kind: type  # tuple means a list of strings, and dict means NAME=VALUE pairs
    help: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (0, math.inf)


def _option(default: T, group: Group, kind: type, help: str, **checks: Any) -> T:
    metadata = {"option": Option(group, kind, help, **checks)}
    return field(default_factory=lambda: default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """The options of one job. `None` leaves the choice to the target or the bench."""

    board: str | None = _option(None, "build", str, "Board to build for; the target's first by default.")
    compiler: str | None = _option(
        None,
        "build",
        str,
        "The bundled clang, or gcc; by default clang, or gcc for a folder that only it builds.",
        choices=("clang", "gcc"),
    )
    opt: str = _option("2", "build", str, "Optimisation level.", choices=("0", "1", "2", "3", "s", "z"))
    define: tuple[str, ...] = _option((), "build", tuple, "Macro or Verilog parameter, as NAME[=VALUE].")
    cflag: tuple[str, ...] = _option((), "build", tuple, "Extra compiler flag.")
    exclude_file: tuple[str, ...] = _option((), "build", tuple, "File or pattern of a folder to leave out.")
    shares: int | None = _option(None, "build", int, "Share count of a masked build.", limits=(1, 8))
    rounds: str | None = _option(None, "build", str, "Trigger around these rounds only, as FIRST:STOP.")

    bench: str | None = _option(
        None, "bench", str, "What runs the build.", choices=("sim", "chipwhisperer", "fobos", "native")
    )
    virtual: bool = _option(False, "bench", bool, "Use the bench's virtual board instead of hardware.")
    noise: float | None = _option(
        None, "bench", float, "Deviation of simulated noise; 40 by default.", limits=(0, 1e6)
    )
    model: str = _option("default", "bench", str, "Leakage model.", choices=("default", "value", "strict"))
    weight: Mapping[str, Any] = _option({}, "bench", dict, "Weight of a model component, as NAME=WEIGHT.")
    wait_states: int = _option(0, "bench", int, "Flash wait states.", limits=(0, 15))
    glitches: bool = _option(True, "bench", bool, "Count glitches in a simulated core.")
    masks: bool = _option(True, "bench", bool, "Draw fresh masks; without them every mask is zero.")
    clock: float | None = _option(None, "bench", float, "Target clock in Hz.", limits=(1, 1e10))
    bench_option: Mapping[str, Any] = _option({}, "bench", dict, "Setting of the bench, as NAME=VALUE.")

    seed: int = _option(0, "plan", int, "Seed of inputs, masks and noise.", limits=(0, 2**64 - 1))
    plan: str = _option(
        "key",
        "plan",
        str,
        "What differs between the classes.",
        choices=("key", "nonce", "ad", "message", "data", "tag", "semi-fixed", "random", "same"),
    )
    traces: int | None = _option(None, "plan", int, "Number of traces; 10,000 by default.", limits=(1, 1e12))
    decrypt: bool = _option(False, "plan", bool, "Test decryption.")
    message_bytes: int | None = _option(
        None, "plan", int, "Message length; one block by default.", limits=(0, MAX_INPUT_BYTES)
    )
    ad_bytes: int | None = _option(
        None, "plan", int, "AD length; one block for plan ad, else none.", limits=(0, MAX_INPUT_BYTES)
    )
    fixed: Mapping[str, Any] = _option({}, "plan", dict, "A fixed input of your choice, such as key=HEX.")
    fixed_set: int = _option(0, "plan", int, "Which set of fixed inputs to use.", limits=(0, 2**31))

    def __post_init__(self) -> None:
        if self.plan == "tag":  # only decryption checks a tag
            object.__setattr__(self, "decrypt", True)

    @classmethod
    def from_options(cls, options: Mapping[str, Any], accepted: Collection[str] | None = None) -> "Settings":
        """Check options as users give them, to a job that takes all or only some. `None` is the default."""
        for name in options:
            if name not in OPTIONS:
                raise unknown_name("option", name, accepted or OPTIONS)
        refuse_options(options, OPTIONS.keys() - (accepted or OPTIONS))
        return cls(**{name: _checked(name, value) for name, value in options.items() if value is not None})

    def but(self, **changes: Any) -> "Settings":
        """Return a copy with some options changed."""
        return replace(self, **changes)

    def changed(self, *groups: Group) -> dict[str, Any]:
        """Return the options that are not at their default, of some groups or of all."""
        default = Settings()
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, option in OPTIONS.items()
            if (value := getattr(self, name)) != getattr(default, name)
            and option.group in (groups or [option.group])
        }

    @property
    def direction(self) -> Literal["encrypt", "decrypt"]:
        return "decrypt" if self.decrypt else "encrypt"

    @property
    def round_range(self) -> range | None:
        """The rounds inside the trigger, counted from 0 over the whole operation."""
        if self.rounds is None:
            return None
        first, _, stop = self.rounds.partition(":")
        if not (first.isdecimal() and stop.isdecimal() and int(first) < int(stop)):
            raise LeakbenchError(f"rounds is '{self.rounds}'. Write FIRST:STOP; 0:2 is the first two rounds.")
        return range(int(first), int(stop))


OPTIONS: Mapping[str, Option] = {item.name: item.metadata["option"] for item in fields(Settings)}


def refuse_options(options: Mapping[str, Any], useless: Collection[str]) -> None:
    """Refuse options that a job would ignore, since the user would take the result for something else."""
    if given := [name for name, value in options.items() if name in useless and value is not None]:
        raise LeakbenchError(f"{', '.join(given)} has no effect on this job. Leave it out.")


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if option.kind in (int, float):
        return _checked_number(name, value, option)
    if option.kind is dict and isinstance(value, Mapping):
        return dict(value)
    if option.kind in (tuple, dict):
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            raise LeakbenchError(f"{name} is {value!r}. Give a string or a list of strings.")
        return tuple(items) if option.kind is tuple else dict(_pair(name, item) for item in items)
    if name == "opt":
        value = str(value).removeprefix("-").removeprefix("O")
    if not isinstance(value, option.kind):
        raise LeakbenchError(
            f"{name} is {value!r}. Give {'true or false' if option.kind is bool else 'text'}."
        )
    if option.choices and value not in option.choices:
        raise unknown_name(name, str(value), option.choices)
    return value


def _checked_number(name: str, value: Any, option: Option) -> int | float:
    low, high = option.limits
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= value <= high or (option.kind is int and value != int(value)):
        kind = "a whole number" if option.kind is int else "a number"
        span = f"of {low:,.0f} or more" if math.isinf(high) else f"from {int(low):,} to {int(high):,}"
        raise LeakbenchError(f"{name} is {value!r}. Give {kind} {span}.")
    return int(value) if option.kind is int else float(value)


def _pair(name: str, item: str) -> tuple[str, str]:
    key, equals, value = item.partition("=")
    if not equals or not key.strip():
        raise LeakbenchError(f"{name} is '{item}'. Write it as NAME=VALUE.")
    return key.strip(), value.strip()
