"""What one simulated operation executes: its cycles by function, and the events that cost energy."""

from collections import Counter

import numpy as np

from leakbench.analysis.cost.event_energy import Events
from leakbench.analysis.cost.result import FunctionCost
from leakbench.captures.benches.base import Operations
from leakbench.captures.benches.inspection import Inspector, Usage


def cycles_by_function(processor: Inspector, operations: Operations) -> tuple[FunctionCost, ...]:
    """Return each function's own cycles, without those of the functions that it calls, most first."""
    addresses, counts = np.unique(processor.timeline(operations).addresses, return_counts=True)
    cycles: Counter[str] = Counter()
    for address, count in zip(addresses.tolist(), counts.tolist(), strict=True):
        cycles[processor.listing.function(address) or "unnamed"] += count
    return tuple(FunctionCost(name, count, count / cycles.total()) for name, count in cycles.most_common())


def events_of(usage: Usage) -> Events:
    assert usage.events is not None
    return Events(usage.instructions - usage.events[0], *usage.events)
