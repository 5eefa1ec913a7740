"""What Thumb instructions read and write, and where they go."""

import re
from functools import cache

from leakbench.captures.assembly.statements import Effects, Flow, Instruction

FLAGS = frozenset("NZCV")
REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr", "pc")
ARGUMENTS = frozenset({"r0", "r1", "r2", "r3", "sp"})
AFTER_RETURN = frozenset({"r0", "r1", *REGISTERS[4:12], "sp"})
CALL_KILLS = FLAGS | {"lr"}
# In the order of their encoding, so that each even one is the opposite of the next.
CONDITIONS = ("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al")
_TESTED = ("Z", "C", "N", "V", "CZ", "NV", "NZV", "")

ARITHMETIC = frozenset({"add", "adc", "sub", "sbc", "rsb"})
SHIFTS = frozenset({"lsl", "lsr", "asr", "ror"})
TWO_SOURCES = ARITHMETIC | SHIFTS | {"and", "orr", "orn", "eor", "bic", "mul"}
_MAY_SET_FLAGS = TWO_SOURCES | {"mov", "mvn", "rrx"}
_PLAIN = _MAY_SET_FLAGS | set(
    "movw addw subw adr rev rev16 revsh rbit clz uxtb uxth sxtb sxth ubfx sbfx mla mls udiv sdiv".split()  # noqa: SIM905
)
_MERGING = frozenset({"movt", "bfi", "bfc"})
_COMPARES = {"cmp": "NZCV", "cmn": "NZCV", "tst": "NZ", "teq": "NZ"}
SINGLE_LOADS = frozenset({"ldr", "ldrb", "ldrh", "ldrsb", "ldrsh"})
SINGLE_STORES = frozenset({"str", "strb", "strh"})
_REGISTER = re.compile(r"\b(?:r\d+|sp|lr|pc)\b")


def opposite(condition: str) -> str:
    return CONDITIONS[CONDITIONS.index(condition) ^ 1]


def operation(instruction: Instruction) -> tuple[str, bool]:
    """Return the mnemonic without its suffixes, and whether it had the one that sets flags."""
    name = instruction.mnemonic.removesuffix(".w").removesuffix(".n")
    return (name[:-1], True) if name.endswith("s") and name[:-1] in _MAY_SET_FLAGS else (name, False)


def registers_in(*operands: str) -> list[str]:
    return [name for operand in operands for name in _REGISTER.findall(operand)]


def branch_condition(instruction: Instruction) -> str:
    """Return the condition that a branch has without an IT block."""
    name = operation(instruction)[0]
    return name[1:] if name[0] == "b" and name[1:] in CONDITIONS else ""


def sources_are_short(instruction: Instruction) -> bool:
    """Tell whether the destination is written once, and is the first source too."""
    return operation(instruction)[0] in TWO_SOURCES and len(instruction.operands) == 2


def effects(instruction: Instruction) -> Effects:
    operands = instruction.operands[:-1] if instruction.target else instruction.operands
    return _effects(instruction.mnemonic, operands, instruction.condition, bool(instruction.target))


@cache
def _effects(mnemonic: str, operands: tuple[str, ...], condition: str, has_target: bool) -> Effects:
    instruction = Instruction(mnemonic, operands)
    name, named = operation(instruction)[0], registers_in(*(part for part in operands if ":" not in part))
    reads, kills = _data(instruction, named)
    flow: Flow = "next"
    if name in ("b", "cbz", "cbnz") or branch_condition(instruction):
        flow = "jump"
    elif name in ("bl", "blx"):
        flow, kills = "call", {"lr"}
    elif name in ("tbb", "tbh"):
        flow = "table"
    elif name == "bx" or "pc" in kills:
        flow = "return" if reads in ({"lr"}, {"sp"}) and not has_target else "unknown"
    elif name.startswith(".") or name in ("svc", "bkpt", "udf"):
        flow = "unknown"
    condition = condition or branch_condition(instruction)
    if condition:
        reads |= set(_TESTED[CONDITIONS.index(condition) // 2])
    is_conditional = bool(condition) or name in ("cbz", "cbnz")
    return Effects(
        frozenset(reads),
        frozenset(kills),
        flow,
        is_conditional,
        is_load=name.startswith(("ldr", "ldm", "pop")),
        is_store=name.startswith(("str", "stm", "push")),
    )


def _data(instruction: Instruction, named: list[str]) -> tuple[set[str], set[str]]:
    """Return what is read and what is overwritten. An instruction that is not known reads all that it might."""
    (name, sets_flags), operands = operation(instruction), instruction.operands
    carry = {"C"} if name in ("adc", "sbc", "rrx") or "rrx" in operands else set()
    if name in _PLAIN | _MERGING:
        flags = "NZCV" if name in ARITHMETIC else "NZC" if name in SHIFTS and "#" in operands[-1] else "NZ"
        merges = name in _MERGING or sources_are_short(instruction)
        return {*named[not merges :], *carry}, {named[0], *flags * sets_flags}
    if name in _COMPARES:
        return {*named, *carry}, set(_COMPARES[name])
    if name in SINGLE_LOADS | {"ldrd"}:
        loaded = 1 + (name == "ldrd")
        return set(named[loaded:]), set(named[:loaded])
    if name in ("ldm", "ldmdb"):
        return {named[0]}, set(named[1:])
    if name == "pop":
        return {"sp"}, set(named)
    if name in SINGLE_STORES | {"strd", "stm", "stmdb", "push", "b", "bl", "bx", "blx", "cbz", "cbnz", "nop"}:
        return {*named, *["sp"] * (name == "push")}, set()
    return set(named) if branch_condition(instruction) else {*named, *FLAGS}, set()
