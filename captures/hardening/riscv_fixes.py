"""The code that replaces one RV32 instruction."""

from collections.abc import Iterator
from dataclasses import replace

from leakbench.captures.assembly import riscv
from leakbench.captures.assembly.statements import Instruction
from leakbench.captures.hardening.wipes import (
    CELL,
    DESTINATION,
    LOAD_BUS,
    PORT_A,
    PORT_B,
    RESULT,
    SHARED_BUS,
    SHIFTER,
    STORE_BUS,
    Room,
    Wipe,
    cheapest,
    wipe,
)

_LOADING, _STORING = (PORT_A, LOAD_BUS, SHARED_BUS), (PORT_A, PORT_B, STORE_BUS, SHARED_BUS)


def fixed(instruction: Instruction, needs: frozenset[str], room: Room) -> Wipe | None:
    """Return the instruction with its wipes, or `None` if there is no way."""
    effects = riscv.effects(instruction)
    destination = next(iter(effects.kills), "zero")
    # A real core may skip an instruction whose result goes to `zero`, so a dead register is better.
    dead = [name for name in riscv.REGISTERS[5:] if name in room.dead]
    spare = destination if destination in room.dead else next(iter(dead), "zero")
    if DESTINATION not in needs or spare == destination:
        wipes = cheapest(needs, [*_choices(instruction, needs, room, spare, spare == destination)])
        return wipes and wipes + Wipe(0, frozenset(), (instruction,))
    if "zero" in (spare, destination) or effects.flow != "next":
        return None
    wipes = cheapest(needs, [*_choices(instruction, needs, room, spare, True)])
    elsewhere = replace(instruction, operands=(spare, *instruction.operands[1:]))
    back = _cleared(destination) + wipe(2, (), f"mv {destination}, {spare}") + _cleared(spare)
    return wipes and wipes + Wipe(0, frozenset(), (elsewhere,)) + back


def _cleared(register: str, *more: str) -> Wipe:
    return wipe(2, (PORT_A, PORT_B, RESULT, *more), f"add {register}, zero, zero")


def _choices(
    instruction: Instruction, needs: frozenset[str], room: Room, spare: str, is_own: bool
) -> Iterator[Wipe]:
    own = [DESTINATION] * is_own
    yield _cleared(spare, *own)
    yield wipe(3, (PORT_A, RESULT, SHIFTER, *own), f"slli {spare}, zero, 0")
    if room.slots:
        yield wipe(5, (*_LOADING, *own), f"lw {spare}, {room.slots[0]}(sp)")
    yield wipe(5, _STORING, "sw zero, -4(sp)")
    yield wipe(10, (*_LOADING, *_STORING, *own), "sw zero, -4(sp)", f"lw {spare}, -4(sp)")
    if instruction.mnemonic in riscv.STORES and CELL in needs:  # then it is RAM, and no device
        whole = (STORE_BUS, SHARED_BUS) * (instruction.mnemonic == "sw")
        yield wipe(5, (CELL, PORT_B, *whole), f"{instruction.mnemonic} zero, {instruction.operands[1]}")
