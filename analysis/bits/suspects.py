"""The events at which a first look found the classes to differ."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import emulator
from leakbench.analysis.leakage.moments import Floats
from leakbench.captures.campaigns.probing import ProbedCase


@dataclass(frozen=True)
class Suspects:
    """One entry per event. `emulator.Events` explains the first five."""

    name: NDArray[np.uint64]
    component: NDArray[np.uint8]
    address: NDArray[np.int64]
    earlier: NDArray[np.int64]
    sample: NDArray[np.int64]
    declared: NDArray[np.bool_]  # it happens in a function that was declared public, or on its behalf
    first_order: Floats
    spread: Floats

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Suspects":
        return Suspects(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def sites(self) -> NDArray[np.int64]:
        """A number for each instruction and component."""
        return self.address * len(emulator.COMPONENTS) + self.component

    @property
    def strength(self) -> Floats:
        return np.maximum(self.first_order, self.spread)

    def site_by_site(self) -> "Suspects":
        """Order them so that every site has its strongest event before any has a second, and else by time."""
        by_site = np.lexsort((-self.spread, -self.first_order.round(), self.sites))
        sites = self.sites[by_site]
        rank = np.arange(len(sites)) - np.searchsorted(sites, sites)
        return self[by_site[np.lexsort((self.sample[by_site], rank))]]


def screen(probed: ProbedCase, traces: int, threshold: float, declared: Collection[int]) -> Suspects:
    """Count every bit in so many traces of each class. `declared` holds addresses."""
    parts = [_screen_part(probed, traces, threshold, declared, part) for part in range(probed.parts)]
    return Suspects(*map(np.concatenate, zip(*parts, strict=True)))


def _screen_part(
    probed: ProbedCase, traces: int, threshold: float, declared: Collection[int], part: int
) -> Sequence[NDArray[Any]]:
    fixed, random = (probed.tally(label, traces, part) for label in (0, 1))
    events, first_order, spread = fixed.contrast(random, threshold)
    inside = np.zeros(len(spread), bool)
    if declared:
        inside = np.isin(events.address, list(declared)) | _called_from(
            events, fixed.chains() | random.chains(), declared
        )
    return (
        events.name,
        events.component,
        events.address,
        events.earlier,
        events.sample,
        inside,
        first_order,
        spread,
    )


def _called_from(
    events: emulator.Events, chains: Mapping[int, list[int]], declared: Collection[int]
) -> NDArray[np.bool_]:
    contexts = [context for context, calls in chains.items() if any(back in declared for back in calls)]
    return np.isin(events.context, np.array(contexts, np.uint64), kind="sort")
