"""Tells where a value became unmasked from the many places where it shows afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from leakbench.analysis.bits.findings import BitFinding
from leakbench.captures.assembly.decoding import thumb_instruction
from leakbench.captures.assembly.instruction_sets import instruction_set
from leakbench.captures.assembly.statements import Effects, Instruction
from leakbench.captures.benches.base import Operations
from leakbench.captures.benches.inspection import Inspector


@dataclass(frozen=True, eq=False)
class Origin:
    """An instruction that makes an unmasked value of masked ones, or that is the first to load one."""

    finding: BitFinding
    is_loaded: bool
    consequences: tuple[BitFinding, ...]


def sort_by_origin(
    findings: Sequence[BitFinding], processor: Inspector, operations: Operations
) -> tuple[list[Origin], list[BitFinding]]:
    """Return the origins of unmasked values, and the findings that none of them explains."""
    unmasked = {one.address: one for one in reversed(findings) if shows_value(one)}
    if not unmasked:
        return [], list(findings)
    effects = cache(lambda address: _effects(processor, address))
    by_cycle = processor.timeline(operations).addresses
    held: dict[str, int] = {}  # the origin of what each register holds
    handled: dict[int, int] = {}  # and of what each instruction has read or made
    stored = None
    for address in by_cycle[np.flatnonzero(np.diff(by_cycle, prepend=-1))].tolist():
        does = effects(address)
        origin = next((held[name] for name in sorted(does.reads) if name in held), None)
        stored = origin if does.is_store and origin is not None else stored
        if origin is None and address in unmasked:
            origin = handled.get(address, stored if does.is_load and stored is not None else address)
        if origin is not None:
            handled.setdefault(address, origin)
        for name in does.kills:
            held.pop(name, None)
        if origin is not None and address in unmasked:
            held |= dict.fromkeys(does.kills, origin)
    # One operation need not take every path.
    handled = {address: address for address in unmasked} | handled
    following: dict[int, list[BitFinding]] = {origin: [] for origin in handled.values()}
    others: list[BitFinding] = []
    for one in findings:
        origin = handled.get(one.address, handled.get(one.earlier.address) if one.earlier else None)
        (others if origin is None else following[origin]).append(one)
    origins = [
        Origin(
            unmasked[origin],
            effects(origin).is_load,
            tuple(one for one in rest if one is not unmasked[origin]),
        )
        for origin, rest in following.items()
    ]
    return sorted(origins, key=lambda origin: origin.finding.sample), others


def shows_value(finding: BitFinding) -> bool:
    is_value = finding.component == "value" or (finding.component == "compare" and finding.earlier is None)
    return is_value and finding.kind == "first-order"


def _effects(processor: Inspector, address: int) -> Effects:
    architecture = processor.listing.architecture
    size, mnemonic, operands = processor.listing.decode(address) or (2, ".inst", "")
    text = f"{mnemonic} {operands}"
    instruction = (
        Instruction.of(text) if architecture == "rv32" else thumb_instruction(mnemonic, operands, size)
    )
    return instruction_set(architecture).effects(instruction)
