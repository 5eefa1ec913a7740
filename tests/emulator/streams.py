"""Long random programs, in which lanes branch apart, skip instructions and use their own addresses."""

import re

import unicorn

from leakbench._engine import emulator
from tests.emulator.encodings import disassemble

_NOT_IN_STREAMS = re.compile(
    r"^(adr|auipc|it|wf|yield|cps|v?msr|v?mrs|ldrex|strex|c?\.?j|cb|tb|b(?!ic|f)|c\.b)|\bpc\b"
)
_ARM_NAMES = {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": 13, "lr": 14} | {f"r{n}": n for n in range(13)}
_RISCV_NAMES = (
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
)


def random_stream(pair, tally, state, random, pieces):
    """Grow a program from encodings that work alone. A piece that would fault is left out."""
    usable = [
        [code for code in pool if not _NOT_IN_STREAMS.search(disassemble(pair.core, code))]
        for pool in (tally.straight, tally.accesses)
    ]
    stream = b""
    for _ in range(pieces):
        piece = _piece(pair.core, *usable, random)
        pair.set_code(piece)
        try:
            state = pair.ours(state)
        except emulator.Fault:
            continue
        stream += piece
    return stream


def compare_stream(pair, stream, state):
    pair.set_code(stream)
    try:
        return pair.differences(pair.ours(state), pair.theirs(state))
    except unicorn.UcError as error:
        return [f"{error} at {pair.unicorn.pc - pair.entry}"]


def _piece(core, straight, accesses, random):
    def pick(pool):
        return pool[random.integers(len(pool))]

    kind = random.choice(["plain", "access", "skip", "conditional"], p=[0.55, 0.25, 0.05, 0.15])
    if kind == "plain":
        return pick(straight)
    if kind == "skip":
        body = b"".join(pick(straight) for _ in range(random.integers(1, 4)))
        return _skip(core, len(body), random) + body
    access = pick(accesses)
    set_up = b"".join(_make_pointer(core, register, random) for register in _address_registers(core, access))
    if kind == "access" or core in ("cortex-m0", "neorv32"):
        return set_up + access
    count = int(random.integers(1, 5))
    block = [access if random.random() < 0.2 else pick(straight), *(pick(straight) for _ in range(count - 1))]
    # A 16-bit MOVS between low registers is unpredictable in an IT block.
    block = [
        _halfwords(0xBF00) if len(code) == 2 and code[1] == 0 and code[0] < 0x40 else code for code in block
    ]
    mask = (int(random.integers(8)) << 1 | 1) << (4 - count) & 15
    return set_up + _halfwords(0xBF00 | int(random.integers(14)) << 4 | mask) + b"".join(block)


def _halfwords(*codes):
    return b"".join(int(code).to_bytes(2, "little") for code in codes)


def _words(*codes):
    return b"".join(int(code).to_bytes(4, "little") for code in codes)


def _skip(core, length, random):
    if core != "neorv32":
        return _halfwords(0xD000 | random.integers(14) << 8 | length // 2 - 1)
    first, second = random.integers(32, size=2)
    offset = (length + 4 & 30) << 7
    return _words(second << 20 | first << 15 | random.choice([0, 1, 4, 5, 6, 7]) << 12 | offset | 0x63)


def _address_registers(core, access):
    text = disassemble(core, access)
    if core == "neorv32":
        return [_RISCV_NAMES.split().index(name) for name in re.findall(r"\((\w+)\)", text)]
    if "push" in text or "pop" in text:
        return [13]
    operand = text[text.rindex("[") :] if "[" in text else text.split()[1]
    return [_ARM_NAMES[name] for name in re.findall(r"\w+", operand) if name in _ARM_NAMES]


def _make_pointer(core, register, random):
    """Code that turns another register's top bits into a small address."""
    alignment = int(random.choice([2, 2, 2, 5] if core in ("cortex-m0", "neorv32") else [0, 1, 2, 2, 5]))
    alignment = max(alignment, 2 * (register == 13))  # Unicorn would keep the low bits of a Cortex-M's SP
    down = 23 + alignment
    if core == "neorv32":  # srli, slli, addi
        own = register << 15 | register << 7 | 0x13
        first = down << 20 | random.integers(32) << 15 | register << 7 | 0x5013
        return _words(first, alignment << 20 | 0x1000 | own, 0x400 << 20 | own)
    low = register if register < 8 else 7  # lsrs, adds, lsls, mov
    code = [0x0800 | down << 6 | random.integers(8) << 3 | low, 0x3020 | low << 8, alignment << 6 | low * 9]
    return _halfwords(*code, 0x4600 | register >> 3 << 7 | low << 3 | register & 7)
