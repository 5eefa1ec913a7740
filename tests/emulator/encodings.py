"""Random encodings from every table of each instruction set, and their comparison with Unicorn.

In a pattern, 0 and 1 are fixed, `r` runs are registers, and `x` is any bit. The patterns cover whole
decoding tables, holes included, so they also ask whether the right encodings are refused.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import capstone
import numpy as np
import unicorn

from leakbench._engine import emulator
from tests.emulator.oracle import Pair, return_address

NARROW_THUMB = """
    000x xxxx xxxx xxxx | 0001 1xxx xxxx xxxx | 001x xxxx xxxx xxxx | 0100 00xx xxxx xxxx | 0100 00xx xxxx xxxx
    0100 01xx xxxx xxxx | 0100 0111 xrrrr 000 | 0100 1xxx 0000 0000 | 0101 xxxx xxxx xxxx | 011x xxxx xxxx xxxx
    100x xxxx xxxx xxxx | 1010 xxxx xxxx xxxx | 1011 xxxx xxxx xxxx | 1011 x010 xxxx xxxx | 1011 1111 00xx 0000
    1011 0110 011x 00xx | 1100 xxxx xxxx xxxx | 1101 xxxx xxxx xxxx | 1110 0xxx xxxx xxxx
"""
BASE_THUMB = """
    11110 xxxxxxxxxxx 11x1 xxxxxxxxxxxx | 1111 0011 1011 1111 1000 1111 0xxx 1111
    1111 0011 1000 rrrr 1000 1000 000x 00xx | 1111 0011 1110 1111 1000 rrrr 000x 00xx
    111x 1xxx xxxx xxxx xxxx xxxx xxxx xxxx
"""
WIDE_THUMB = """
    1110 100x x0xx rrrr xx0x xxxx xxxx xxxx | 1110 100x x1xx rrrr rrrr rrrr 00xx xxxx
    1110 1000 110x rrrr rrrr 1111 010x rrrr | 1110 1000 1101 rrrr rrrr 1111 010x 1111
    1110 1000 1101 rrrr 1111 0000 000x rrrr | 1110 1000 0101 rrrr rrrr 1111 xxxx xxxx
    1110 101x xxxx rrrr 0xxx rrrr xxxx rrrr | 1110 101x xxxx rrrr 0000 rrrr 00xx rrrr
    1110 101x xxx1 rrrr 0xxx 1111 xxxx rrrr | 1110 1010 01xx 1111 0xxx rrrr xxxx rrrr
    1110 1010 01xx 1111 0000 rrrr 00xx rrrr | 1111 0x0x xxxx rrrr 0xxx rrrr xxxx xxxx
    1111 0x0x xxx1 rrrr 0xxx 1111 xxxx xxxx | 1111 0x00 01xx 1111 0xxx rrrr xxxx xxxx
    1111 0x10 xxx0 rrrr 0xxx rrrr xxxx xxxx | 1111 0x10 x0x0 1111 0xxx rrrr xxxx xxxx
    1111 0011 xxx0 rrrr 0xxx rrrr xx0x xxxx | 1111 0011 0110 1111 0xxx rrrr xx0x xxxx
    1111 0xxx xxxx xxxx 10xx xxxx xxxx xxxx | 1111 0011 1010 1111 1000 0000 0000 0xxx
    1111 100x 1xxx rrrr rrrr 0xxx xxxx xxxx | 1111 100x 1xxx rrrr rrrr 1000 xxxx xxxx
    1111 100x 0xxx rrrr rrrr 1xxx xxxx xxxx
    1111 100x 0xxx rrrr rrrr 0000 00xx rrrr | 1111 100x 0xx1 1111 rrrr 0xxx xxxx xxxx
    1111 100x xxx1 rrrr 1111 xxxx xxxx xxxx | 1111 1010 0xxx rrrr 1111 rrrr 0000 rrrr
    1111 1010 0xxx 1111 1111 rrrr 10xx rrrr | 1111 1010 10x1 0011 1111 rrrr 10xx 0011
    1111 1011 0000 rrrr rrrr rrrr 000x rrrr | 1111 1011 0xxx rrrr 1111 rrrr 00xx rrrr
    1111 1011 1xx0 rrrr rrrr rrrr 0000 rrrr | 1111 1011 10x1 rrrr 1111 rrrr 1111 rrrr
"""
DSP_THUMB = """
    1111 1010 0xxx rrrr 1111 rrrr 10xx rrrr | 1111 1010 1xxx rrrr 1111 rrrr 0xxx rrrr
    1111 1010 1xxx rrrr 1111 rrrr 0xxx rrrr | 1111 1010 10x0 rrrr 1111 rrrr 10xx rrrr
    1111 1011 0xxx rrrr rrrr rrrr 00xx rrrr | 1111 1011 110x rrrr rrrr rrrr 1xxx rrrr
    1111 1011 1110 rrrr rrrr rrrr 0110 rrrr | 1111 0011 x010 rrrr 0000 rrrr 0000 xxxx
    1110 1010 1100 rrrr 0xxx rrrr xxx0 rrrr | 1111 0011 1000 rrrr 1000 x100 0000 0000
    1110 110x xxxx rrrr xxxx 101x 0000 xxxx | 1110 1100 010x rrrr rrrr 101x 00x1 xxxx
    1110 1110 000x xxxx rrrr 1010 x001 0000 | 1110 1110 00xx xxxx rrrr 1011 x001 0000
    1110 1110 111x 0001 rrrr 1010 0001 0000 | 1110 1110 1x11 000x xxxx 101x x1x0 xxxx
    1110 1110 1x11 xxxx xxxx 101x 0000 xxxx
"""
NEON = """
    111x 1111 0xxx xxxx xxxx xxxx x0xx xxxx | 111x 1111 0xxx xxx0 xxx0 0xxx x1xx xxx0
    111x 1111 0xxx xxx0 xxx0 10xx xxxx xxx0 | 111x 1111 0xxx xxx0 xxx0 0001 xxx1 xxx0
    111x 1111 0xxx xxx0 xxx0 010x xxxx xxx0 | 111x 1111 1x00 0xxx xxx0 xxxx 0xx1 xxxx
    111x 1111 1xxx xxxx xxx0 0xxx xxx1 xxx0 | 111x 1111 1x0x xxxx xxxx 0xxx 00x1 xxxx
    111x 1111 1xxx xxxx xxxx 10xx 0xx1 xxx0 | 111x 1111 1xxx xxxx xxxx xxxx xxxx xxxx
    111x 1111 1xxx xxx0 xxx0 xxxx x0x0 xxx0 | 111x 1111 1xxx xxx0 xxx0 xxxx x1x0 xxxx
    1110 1111 1x11 xxx0 xxx0 xxxx xxx0 xxx0 | 1111 1111 1x11 xx00 xxx0 0xxx xxx0 xxx0
    1111 1111 1x11 0000 xxx0 0xxx xxx0 xxx0 | 1111 1111 1x11 xx01 xxx0 00xx xxx0 xxx0
    1111 1111 1x11 xx10 xxx0 00xx xxx0 xxx0 | 1111 1111 1x11 0010 xxxx 000x x0x0 xxxx
    1111 1111 1x11 xxxx xxxx 10xx xxx0 xxxx | 1111 1111 1x11 xxxx xxx0 1100 0xx0 xxxx
    1110 1110 xxxx xxxx rrrr 1011 xxx1 0000 | 1111 1001 0xx0 rrrr xxxx xxxx xxxx xxxx
    1111 1001 0xx0 rrrr xxxx xxxx xx00 11x1 | 1111 1001 1xx0 rrrr xxxx xxxx xxxx xxxx
    1111 1001 1x10 rrrr xxxx 11xx xxxx 11x1
"""
RISCV = """
    xxxxxxxxxxxxxx 00 | xxxxxxxxxxxxxx 01 | xxxxxxxxxxxxxx 10 | 100 0 xxxxxxxxxx 01 | 011 x 00010 xxxxx 01
    100 x xxxxx 00000 10 | xxxxxxxxxxxx xxxxx xxx xxxxx 0000011 | xxxxxxxxxxxx xxxxx xxx xxxxx 0100011
    0000000xxx00 xxxxx xxx xxxxx 0000011 | 000000xxxxxx xxxxx 0xx xxx00 0100011
    xxxxxxxxxxxx xxxxx xxx xxxxx 0010011 | 0x00000xxxxx xxxxx x01 xxxxx 0010011
    0x00000xxxxx xxxxx xxx xxxxx 0110011 | 0000001xxxxx xxxxx xxx xxxxx 0110011
    xxxxxxxxxxxx xxxxx xxx xxxxx 0x10111 | xxxxxxxxxxxx xxxxx xxx xxxxx 1100011
    xxxxxxxxxxxx xxxxx 00x xxxxx 110x111 | 0000xxxxxxxx 00000 000 00000 0001111
"""
TABLES = {
    "cortex-m0": [NARROW_THUMB, BASE_THUMB],
    "cortex-m3": [NARROW_THUMB, BASE_THUMB, WIDE_THUMB, DSP_THUMB],
    "cortex-m4": [NARROW_THUMB, BASE_THUMB, WIDE_THUMB, DSP_THUMB],
    "cortex-a9": [NARROW_THUMB, WIDE_THUMB, DSP_THUMB, NEON],
    "neorv32": [RISCV],
}


def patterns(core):
    rows = (row.replace(" ", "") for table in TABLES[core] for row in re.split(r"[|\n]", table))
    return [row for row in rows if row]


def draw(core, pattern, random):
    """Fill in a pattern. Register fields avoid SP and PC, most of whose uses are unpredictable."""
    filled = re.sub("rrrr", lambda _: f"{random.choice([*range(13), 14]):04b}", pattern)
    bits = iter(random.integers(0, 2, 32))
    code = int(re.sub("x", lambda _: str(next(bits)), filled), 2)
    if len(pattern) == 32 and core != "neorv32":
        code = code >> 16 | (code & 0xFFFF) << 16
    encoding = code.to_bytes(len(pattern) // 8, "little")
    starts_wide = encoding[0] & 3 == 3 if core == "neorv32" else encoding[1] >= 0xE8
    assert starts_wide == (len(encoding) == 4), pattern
    return encoding


@cache
def _disassembler(core):
    if core == "neorv32":
        return capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
    profile = 0 if core == "cortex-a9" else capstone.CS_MODE_MCLASS
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | profile)


def disassemble(core, encoding):
    return next((f"{name} {rest}" for _, _, name, rest in _disassembler(core).disasm_lite(encoding, 0)), "?")


@dataclass
class Tally:
    agreed: Counter = field(default_factory=Counter)  # by mnemonic
    refused: list = field(default_factory=list)  # valid to Capstone and Unicorn, but not to us
    wrong: list = field(default_factory=list)
    straight: list = field(default_factory=list)  # encodings that neither branch nor need pointers
    accesses: list = field(default_factory=list)


def compare_encodings(core, encodings, random, lanes=3):
    """Run each encoding alone on both emulators."""
    pair, tally = Pair(core), Tally()
    states = [[pair.random_state(random, lanes, pointers=kind) for kind in (False, True)] for _ in range(61)]
    for index, encoding in enumerate(encodings):
        pair.set_code(encoding)
        text = disassemble(core, encoding)
        outcome = _compare(pair, *states[index % len(states)], text, tally)
        if outcome == []:
            tally.agreed[text.split()[0]] += 1
        elif outcome:
            tally.wrong.append(f"{encoding.hex()} {text}: {outcome}")
    return tally


def _compare(pair, numbers, pointers, text, tally):
    """Return the differences, or None if there is nothing to compare."""
    for state, pool in ((numbers, tally.straight), (pointers, tally.accesses)):
        try:
            ours = pair.ours(state, instruction_limit=1)
        except emulator.Fault as fault:
            if fault.access == "fetch" or fault.kind == "instruction-limit":
                return _compare_jump(pair, state.lane(fault.lane), fault)
            if fault.kind == "unsupported":
                if text != "?" and _unicorn_accepts(pair, pointers.lane(0)):
                    tally.refused.append(text)
                return None
            # Unicorn lets most unaligned accesses pass, and has memory on both sides of the code.
            if state is pointers and fault.kind == "unmapped" and "pc" not in text:
                return ["a fault"] if _unicorn_accepts(pair, state.lane(fault.lane)) else None
            continue
        if text == "?" or (len(pair.code) == 4 and re.match(r"(ldm|stm|push|pop).*{\w+}", text)):
            return (
                None  # reserved bits, or a wide list of one register: both are unpredictable, and we run them
            )
        try:
            theirs = pair.theirs(state, count=1)
        except unicorn.UcError as error:
            return None if text.split()[0].removesuffix(".w") in ("yield", "wfe") else [str(error)]
        if pair.core.startswith("cortex-m") and (theirs.registers[:, 13] & 3).any():
            # A Cortex-M has no low bits in its stack pointer, but Unicorn keeps them.
            theirs.registers[:, 13] &= ~np.uint32(3)
        elif text.split()[1:2] != ["sp,"]:
            pool.append(pair.code)
        return pair.differences(ours, theirs)
    return None


def _unicorn_accepts(pair, state):
    try:
        pair.theirs(state, count=1)
    except unicorn.UcError as error:
        return error.errno == unicorn.UC_ERR_FETCH_UNMAPPED
    return True


def _compare_jump(pair, state, fault):
    try:
        pair.theirs(state, count=1)
    except unicorn.UcError:
        if pair.unicorn.pc in (pair.entry, return_address()):
            return None
    link = pair.unicorn.registers()[0 if pair.core == "neorv32" else 14]
    ours, theirs = (fault.address, fault.lr), (pair.unicorn.pc, link)
    return [] if ours == theirs else [f"target and link {np.array(ours)}, not {np.array(theirs)}"]


_UNPREDICTABLE = [
    r"^(?!ldr )\S+ pc,|^ldr\S* pc, \[.*[^]]$|^(mls|smmls).*pc$|^ld(rd|m)\S* .*\bsp\b.*}",  # misuse of PC or SP
    r"^(ldr|str)\S* (\w+, )?(\w+), (\w+, )?\[\3(\], .*|.*!)$",  # write-back to a register that is transferred
    r"^\S+ (\w+), \1\b",  # both halves of a result in one register
    r"^v(ld|st)\d.*(d(29|30|31)\b.*, (d[0-5]\b|fpinst|mvfr))|^f(ld|st)m",  # past the last register; deprecated
    r"^it\S* al",
]
_LEFT_OUT = r"^v(?!mov|abs\.f32 s|neg\.f32 s|ldr|str)\S*\.f|^vmov\S* .*#.*e|^vr(ecp|sqrt)e|basepri_max|^c?\.?f[ls][wd]"
_ONLY_WITH_NEON = r"^v(ld|st)\d"
_ONLY_WITH_DSP = r"^(sm[ul](?!ll |al )|smla(?!l )|usad|[su]xt(a|b16)|[su]sat16|msr \w+g,)"
# Unicorn is more lenient than the cores: it runs these on models that lack them.
_LACKS = {
    "cortex-m0": r"^(it|cb|cps\w+ i?f)|faultmask|basepri|^(?!b|ms|mr|[di].b)\S+\.w|^v",
    "cortex-m3": f"{_ONLY_WITH_NEON}|{_ONLY_WITH_DSP}",
    "cortex-m4": _ONLY_WITH_NEON,
    "cortex-a9": r"^cps|^setend",
    "neorv32": r"^c\.s[lr][la]i .*0x[23].$",
}


def unexplained_refusals(core, tally):
    """Return what Unicorn ran and we refused, other than the unpredictable, the absent and floating point."""
    excuse = re.compile("|".join([_LEFT_OUT, _LACKS[core]]))
    return [
        text
        for text in tally.refused
        if not excuse.search(text) and not any(re.search(pattern, text) for pattern in _UNPREDICTABLE)
    ]
