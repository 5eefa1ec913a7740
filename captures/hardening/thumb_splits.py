"""Splits a transfer of several words, so that wipes can go between them."""

from dataclasses import replace

from leakbench.captures.assembly import thumb
from leakbench.captures.assembly.statements import Instruction

_LEAST_OFFSET = -255  # of a single load or store, and of a write-back both ways


def split(instruction: Instruction, *, is_narrow: bool) -> list[Instruction]:
    """Return the single transfers, or nothing if it is one already or cannot be split."""
    name, operands = thumb.operation(instruction)[0], instruction.operands
    if name in ("push", "pop"):
        listed = thumb.registers_in(*operands)
        lines = [f"{name} {{{register}}}" for register in (listed[::-1] if name == "push" else listed)]
    elif name in ("ldm", "stm", "ldmdb", "stmdb"):
        lines = _of_list(name, operands, is_narrow)
    elif name in ("ldrd", "strd") and not instruction.target:
        lines = _of_pair(name[:3], operands)
    else:
        return []
    parts = (Instruction.of(line, 2 if is_narrow else 4) for line in lines if len(lines) > 1)
    return [
        replace(part, condition=instruction.condition, number=instruction.number + 1 + place)
        for place, part in enumerate(parts)
    ]


def stack_step(part: Instruction) -> int | None:
    """Return how far a part moves the stack pointer, or `None` if that is not plain."""
    if part.mnemonic in ("push", "pop"):
        return -4 if part.mnemonic == "push" else 4
    moves = len(part.operands) > 2 or any(operand.endswith("!") for operand in part.operands)
    return None if moves and "sp" in thumb.registers_in(*part.operands) else 0


def _of_list(name: str, operands: tuple[str, ...], is_narrow: bool) -> list[str]:
    base, listed = operands[0].rstrip("!"), thumb.registers_in(operands[1])
    single, downwards = "ldr" if name.startswith("l") else "str", name.endswith("db")
    if "pc" in listed and (downwards or base in listed):
        return []
    if not operands[0].endswith("!"):
        offsets = {register: 4 * (place - downwards * len(listed)) for place, register in enumerate(listed)}
        order = sorted(listed, key=lambda register: single == "ldr" and register == base)
        return [f"{single} {register}, [{base}, #{offsets[register]}]" for register in order]
    if is_narrow:
        return [f"{name} {base}!, {{{register}}}" for register in listed]
    if downwards:
        return [f"{single} {register}, [{base}, #-4]!" for register in reversed(listed)]
    return [f"{single} {register}, [{base}], #4" for register in listed]


def _of_pair(single: str, operands: tuple[str, ...]) -> list[str]:
    low, high, address, *step = operands
    base, _, immediate = address.strip("[]!").partition(", #")
    offset = int(step[0][1:] if step else immediate or "0", 0)
    if offset < _LEAST_OFFSET or (offset > -_LEAST_OFFSET and (step or address.endswith("!"))):
        return []
    if step:
        return [f"{single} {high}, [{base}, #4]", f"{single} {low}, [{base}], #{offset}"]
    if address.endswith("!"):
        return [f"{single} {low}, [{base}, #{offset}]!", f"{single} {high}, [{base}, #4]"]
    lines = [f"{single} {low}, [{base}, #{offset}]", f"{single} {high}, [{base}, #{offset + 4}]"]
    return lines[::-1] if single == "ldr" and low == base else lines
