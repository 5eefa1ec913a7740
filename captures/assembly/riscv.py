"""What RV32 instructions read and write, and where they go."""

import re

from leakbench.captures.assembly.statements import Effects, Flow, Instruction

REGISTERS = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{number}" for number in range(8)),
    *(f"s{number}" for number in range(2, 12)),
    *(f"t{number}" for number in range(3, 7)),
)
FLAGS = frozenset[str]()
ARGUMENTS = frozenset({*REGISTERS[10:18], "sp", "gp", "tp"})
AFTER_RETURN = frozenset({"a0", "a1", "gp", "tp", *(name for name in REGISTERS if name.startswith("s"))})
CALL_KILLS = frozenset({"ra"})
LOADS = frozenset({"lb", "lh", "lw", "lbu", "lhu"})
STORES = frozenset({"sb", "sh", "sw"})
BRANCHES = frozenset(
    f"b{test}"
    for test in "eq ne lt ge ltu geu gt le gtu leu eqz nez ltz gez gtz lez".split()  # noqa: SIM905
)
_COMPUTING = re.compile(
    r"(add|and|or|xor|sll|srl|sra|slt)i?u?|sub|lui|auipc|li|mv|not|neg|s(eq|ne|lt|gt)z|mul.*|divu?|remu?"
)
_RELOCATION = re.compile(r"%\w+\([^)]*\)")


def registers_in(*operands: str) -> list[str]:
    words = (word for operand in operands for word in re.findall(r"\w+", _RELOCATION.sub("", operand)))
    return [word for word in words if word in REGISTERS]


def effects(instruction: Instruction) -> Effects:
    name = instruction.mnemonic
    named = registers_in(*(instruction.operands[:-1] if instruction.target else instruction.operands))
    reads, kills = set(named), set()
    flow: Flow = "next"
    if name in LOADS or _COMPUTING.fullmatch(name):
        reads, kills = set(named[1:]), {named[0]}
    elif name in BRANCHES or name == "j":
        flow = "jump"
    elif name == "tail":
        flow, kills = "jump", {"t1"}
    elif name in ("call", "jal", "jalr") and len(instruction.operands) == 1:
        flow, kills = "call", {"ra"}
    elif name == "ret":
        flow, reads = "return", {"ra"}
    elif name.startswith((".", "j", "call", "e", "mret", "unimp")):
        flow = "unknown"
    return Effects(
        frozenset(reads), frozenset(kills), flow, name in BRANCHES, name in LOADS, is_store=name in STORES
    )
