"""A first-order probing test of a masked netlist, with glitches and transitions in their worst case.

A probe on the input of a flip-flop, or on an output pin, is granted the value of every register and input pin in
its fan-in cone, in this cycle and the one before. That covers every wire in the cone under any delays, which a
simulation with fixed delays does not. What a probe sees must be distributed alike for fixed and random secrets:
up to `TABLE_BITS` bits are compared by a chi-squared test, and wider views by their linear relations.

Nets are Python integers with one bit for each trace, so this shares no code with the netlist simulator.
"""

import random
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from leakbench.captures.cores.netlist import CONSTANTS, GATES

TABLE_BITS = 12
RANK_TRACES = 1024
ALPHA = 1e-10  # for each of up to a million probes


@dataclass(frozen=True)
class Leak:
    probe: str
    cycle: int


def cycles(netlist, pdi, sdi):
    """Yield the values of all pins and registers in each cycle, until the status word. Rows are traces."""
    rows, ports, rng = len(pdi), netlist.ports, random.Random(0)
    one = (1 << rows) - 1
    gates = _gates(one)
    nets = [0, one] + [0] * (len(netlist.names) - CONSTANTS)
    streams = {"pdi": _columns(pdi), "sdi": _columns(sdi)}

    def drive(port, values):
        for net, value in zip(ports[port], values, strict=False):
            nets[net] = value

    def is_high(port):
        assert nets[ports[port][0]] in (0, one), f"{port} depends on the data"
        return nets[ports[port][0]] == one

    for cycle in range(100_000):
        running = cycle >= 2
        drive("rst", [0 if running else one])
        drive("do_ready", [one])
        drive("rdi_valid", [one])
        for port, stream in streams.items():
            drive(f"{port}_valid", [one if stream and running else 0])
            drive(f"{port}_data", stream)
        if cycle == 0 or is_high("rdi_ready"):  # of the cycle before
            drive("rdi_data", [rng.getrandbits(rows) for _ in ports["rdi_data"]])
        for net, (kind, a, b, c) in enumerate(netlist.gates, netlist.first_gate):
            nets[net] = gates[kind](nets[a], nets[b], nets[c])
        yield nets[: netlist.first_gate]
        if running and is_high("do_last"):
            return
        for port, stream in streams.items():
            if running and is_high(f"{port}_ready"):
                del stream[: len(ports[f"{port}_data"])]
        following = []
        for net, (data, enable, reset, value, _) in enumerate(netlist.flip_flops, netlist.first_flip_flop):
            held = nets[net] ^ (nets[net] ^ nets[data]) & nets[enable]
            following.append(held | nets[reset] if value else held & ~nets[reset])
        nets[netlist.first_flip_flop : netlist.first_gate] = following
    raise AssertionError("the core never answered")


def probes(netlist):
    """Return the pins and registers that each probe sees, by a name for the probe."""
    cones = [frozenset([net]) for net in range(netlist.first_gate)]
    for _, *inputs in netlist.gates:
        cones.append(frozenset().union(*(cones[net] for net in inputs)))
    found = {}
    for net, (data, enable, reset, *_) in enumerate(netlist.flip_flops, netlist.first_flip_flop):
        found[cones[data] | cones[enable] | cones[reset] | {net}] = (
            net  # an enable may be built as a multiplexer
        )
    for port in ("do_data", "do_valid", "pdi_ready"):
        found |= {cones[net]: net for net in netlist.ports[port]}
    return {
        f"{netlist.names[net].instance}/{netlist.names[net].name}#{net}": tuple(cone)
        for cone, net in found.items()
    }


def leaks(netlist, pdi, sdi, wanted=lambda name: True):
    """Yield the first leak of each probe. The first half of the rows has fixed secrets, the second random ones."""
    rows, before = len(pdi), None
    one, watched = (1 << rows) - 1, {name: cone for name, cone in probes(netlist).items() if wanted(name)}
    assert watched, "no probe was selected"
    for cycle, nets in enumerate(cycles(netlist, pdi, sdi)):
        before = before or nets
        changed = {
            net
            for net, (old, new) in enumerate(zip(before, nets, strict=True))
            if old != new and 0 < new < one
        }
        for name, cone in list(watched.items()):
            # Unless something new comes into view, the probe sees no more than it did a cycle ago.
            if not changed.isdisjoint(cone):
                view = list({values[net] for values in (before, nets) for net in cone} - {0, one})
                if _tables_differ(view, rows) if len(view) <= TABLE_BITS else _relations_differ(view, rows):
                    del watched[name]
                    yield Leak(name, cycle)
        before = nets


def _tables_differ(view, rows):
    packed = np.frombuffer(b"".join(bits.to_bytes(rows // 8, "little") for bits in view), np.uint8)
    bits = np.unpackbits(packed, bitorder="little").reshape(len(view), rows)
    values = (bits << np.arange(len(view), dtype=np.uint16)[:, None]).sum(axis=0, dtype=np.uint16)
    table = np.array([np.bincount(half, minlength=1 << len(view)) for half in np.split(values, 2)])
    rare = table.sum(axis=0) < 10
    table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    statistic = ((table[0] - table[1]) ** 2 / table.sum(axis=0)).sum()  # Pearson's, for classes of one size
    return statistic > 2 * table.shape[1] and chi2.sf(statistic, max(1, table.shape[1] - 1)) < ALPHA


def _relations_differ(view, rows):
    """Is some sum of the bits constant for the fixed secret, but not for random ones?"""
    ones = (1 << RANK_TRACES) - 1
    fixed = _rank([ones, *(bits & ones for bits in view)])
    return fixed <= len(view) and fixed < _rank([ones, *(bits >> rows // 2 & ones for bits in view)])


def _rank(vectors):
    basis = {}
    for vector in vectors:
        while (top := vector.bit_length()) in basis:
            vector ^= basis[top]
        if vector:
            basis[top] = vector
    return len(basis)


def _columns(stream):
    columns = np.packbits(np.unpackbits(stream, axis=1).T, axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in columns]


def _gates(one):
    formulas = {
        "BUF": lambda a, b, c: a,
        "NOT": lambda a, b, c: a ^ one,
        "AND": lambda a, b, c: a & b,
        "NAND": lambda a, b, c: a & b ^ one,
        "OR": lambda a, b, c: a | b,
        "NOR": lambda a, b, c: (a | b) ^ one,
        "XOR": lambda a, b, c: a ^ b,
        "XNOR": lambda a, b, c: a ^ b ^ one,
        "ANDNOT": lambda a, b, c: a & (b ^ one),
        "ORNOT": lambda a, b, c: a | (b ^ one),
        "MUX": lambda a, b, c: a ^ (a ^ b) & c if 0 < c < one else b if c else a,
    }
    return [formulas[name] for name in GATES]
