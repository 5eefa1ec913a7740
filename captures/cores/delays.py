"""Other orders of arrival for a netlist's signals, as other routing would give.

A glitch leaks most when two shares reach a gate at the same time, and one fixed set of delays may never let them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.cores.netlist import CONSTANTS, GATES, Netlist
from leakbench.captures.randomness import random_rows

_BUFFER = list(GATES).index("BUF")


class Delayed(NamedTuple):
    gates: list[list[int]]
    numbers: NDArray[np.int64]  # of the original nets, among these gates


def with_wire_delays(netlist: Netlist, seed: int) -> Delayed:
    """Put a buffer before a random half of the gates' pins. Seed 0 leaves the netlist as it is."""
    numbers = list(range(len(netlist.names)))
    if not seed:
        return Delayed(netlist.gates, np.array(numbers))
    coins = random_rows(seed, "wire delays", np.arange(len(netlist.gates), dtype=np.uint64), 3) & 1
    gates: list[list[int]] = []
    late: dict[int, int] = {}

    def add(gate: list[int]) -> int:
        gates.append(gate)
        return netlist.first_gate + len(gates) - 1

    def pin(net: int, delayed: int) -> int:
        if not delayed or net < CONSTANTS:
            return numbers[net]
        if net not in late:
            late[net] = add([_BUFFER, numbers[net], 0, 0])
        return late[net]

    for net, (kind, *inputs), delays in zip(
        numbers[netlist.first_gate :], netlist.gates, coins.tolist(), strict=True
    ):
        numbers[net] = add([kind, *map(pin, inputs, delays)])
    return Delayed(gates, np.array(numbers))
