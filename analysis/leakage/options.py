"""What a leakage test is asked to do, checked and parsed from the forms in which users give it."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.errors import LeakbenchError

MAX_ORDER = 4
DEFAULT_MEMORY_LIMIT = 2 << 30

Span = str | tuple[int, int] | range


@dataclass(frozen=True)
class Region:
    """Samples `start` to `stop - 1`. The label is a region's name, or the reason for an exclusion."""

    start: int
    stop: int
    label: str = ""

    @property
    def samples(self) -> slice:
        return slice(self.start, self.stop)

    def __str__(self) -> str:
        return f"{self.start}:{self.stop}"


@dataclass(frozen=True, init=False)
class TvlaOptions:
    """The tests to run, their error rates, and the samples they cover.

    A span is `"START:STOP"` or a pair. Regions are `"NAME=START:STOP"`, exclusions `"START:STOP=REASON"`;
    either may also be a mapping from name or reason to span. The memory limit is bytes, or text like `"2G"`.
    """

    order: int
    effect: float
    alpha: float
    window: Region | None
    regions: tuple[Region, ...]
    exclusions: tuple[Region, ...]
    bivariate: bool
    chi_squared: bool
    memory_limit: int

    def __init__(
        self,
        order: int = 1,
        effect: float = 0.25,
        alpha: float = 1e-5,
        window: Span | Region | None = None,
        regions: Iterable[str | Region] | Mapping[str, Span] | None = (),
        exclusions: Iterable[str | Region] | Mapping[str, Span] | None = (),
        bivariate: bool = False,
        chi_squared: bool = False,
        memory_limit: int | str | None = None,
    ) -> None:
        if isinstance(order, bool) or order not in range(1, MAX_ORDER + 1):
            raise LeakbenchError(f"order is {order!r}. Give a whole number from 1 to {MAX_ORDER}.")
        vars(self).update(
            order=int(order),
            effect=checked_between("effect", effect, 1e-6, 1e6),
            alpha=checked_between("alpha", alpha, 1e-100, 0.5),
            window=None if window is None else _region("window", window, ""),
            regions=_labelled("region", regions, r"(?P<label>.+)=(?P<span>[^=]+)", "NAME=START:STOP"),
            exclusions=_labelled(
                "exclusion", exclusions, r"(?P<span>[^=]+)=(?P<label>.+)", "START:STOP=REASON"
            ),
            bivariate=bool(bivariate),
            chi_squared=bool(chi_squared),
            memory_limit=parse_memory_limit(memory_limit),
        )

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "TvlaOptions":
        """Rebuild options from the `options` of a result's JSON."""
        spans: dict[str, Any] = {
            key: [Region(**item) for item in values[key]] for key in ("regions", "exclusions")
        }
        spans["window"] = values["window"] and Region(**values["window"])
        return cls(**{**values, **spans})

    def but(self, **changes: Any) -> "TvlaOptions":
        """Return a copy with some options changed."""
        return TvlaOptions(**{**vars(self), **changes})

    def tested_samples(self, n_samples: int) -> NDArray[np.bool_]:
        """Return which samples count towards the verdict."""
        window = self.window or Region(0, n_samples)
        named = [
            ("window", window),
            *(("region", r) for r in self.regions),
            *(("exclusion", r) for r in self.exclusions),
        ]
        for kind, region in named:
            if region.stop > n_samples:
                raise LeakbenchError(
                    f"The {kind} {region} ends past the traces, which have {n_samples:,} samples. "
                    f"Give a span within 0:{n_samples}."
                )
        tested = np.zeros(n_samples, bool)
        tested[window.samples] = True
        for exclusion in self.exclusions:
            tested[exclusion.samples] = False
        if n_samples and not tested.any():
            raise LeakbenchError("The exclusions leave no sample to test. Exclude less, or widen the window.")
        return tested


def checked_between(name: str, value: Any, low: float, high: float) -> float:
    """Return a user's number, or say what range it must lie in."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise LeakbenchError(f"{name} is {value!r}. Give a number from {low:g} to {high:g}.")
    return float(value)


def parse_memory_limit(limit: int | str | None) -> int:
    """Return bytes, from a number or text such as `512M` or `1.5 GiB`."""
    if limit is None:
        return DEFAULT_MEMORY_LIMIT
    match = re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]+)?)\s*(?:([KMGT])I?)?B?\s*", str(limit).upper())
    size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if size < 1 << 20:
        raise LeakbenchError(
            f"The memory limit is {limit!r}. Give at least 1M, with its unit, such as 512M or 4G."
        )
    return size


def describe_bytes(size: float) -> str:
    """Return a size as people write it."""
    if size >= 2**40:
        return f"{size / 2**40:,.1f} TiB"
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"


def _region(kind: str, span: Any, label: str) -> Region:
    ends: list[Any] = []
    if isinstance(span, Region | range) and getattr(span, "step", 1) == 1:
        ends = [span.start, span.stop]
    elif isinstance(span, str) and (match := re.fullmatch(r"\s*([0-9]{0,18})\s*:\s*([0-9]{1,18})\s*", span)):
        ends = [int(match[1] or 0), int(match[2])]
    elif isinstance(span, tuple | list):
        ends = list(span)
    if (
        len(ends) != 2
        or not all(isinstance(end, numbers.Integral) for end in ends)
        or not 0 <= ends[0] < ends[1]
    ):
        raise LeakbenchError(f"The {kind} is {span!r}. Write START:STOP in samples, such as 100:2500.")
    return Region(int(ends[0]), int(ends[1]), label.strip())


def _labelled(kind: str, items: Any, pattern: str, form: str) -> tuple[Region, ...]:
    if isinstance(items, Mapping):
        items = [_region(kind, span, str(label)) for label, span in items.items()]
    elif not isinstance(items, Iterable) or isinstance(items, str):
        items = [] if items is None else [items]
    regions = []
    for item in items:
        region = None
        if isinstance(item, Region):
            region = _region(kind, item, item.label)
        elif isinstance(item, str) and (match := re.fullmatch(pattern, item, re.DOTALL)):
            region = _region(kind, match["span"], match["label"])
        if region is None or not region.label:
            raise LeakbenchError(f"The {kind} is {item!r}. Write it as {form}.")
        regions.append(region)
    return tuple(regions)
