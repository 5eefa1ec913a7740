"""Turns a run of machine code into instructions whose targets are labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from leakbench.captures.assembly import riscv, thumb
from leakbench.captures.assembly.object_file import ObjectFile, Part, Relocation, UnmovableError
from leakbench.captures.assembly.statements import Instruction

Decoded = Iterator[tuple[int, int, Instruction]]  # with its offset, and the bytes that it stands for

_ARM_BRANCHES = (10, 30, 51, 102, 103)
_ARM_HALVES = {47: "lower16", 48: "upper16"}
_RISCV_BRANCHES, _RISCV_CALLS = (16, 17), (18, 19)
_RISCV_PARTS = {23: "hi", 24: "lo", 25: "lo", 26: "hi", 27: "lo", 28: "lo"}
_LOW_FROM_PC = (24, 25)
_AUIPC, _JALR, _LOAD, _ADDI = 0x17, 0x67, 0x03, 0x13
_FROM_PC = re.compile(r"\[pc(?:, #(-?\w+))?\]")
_OLD_NAMES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}


def thumb_instruction(mnemonic: str, operands: str, size: int) -> Instruction:
    operands = re.sub(r"\b(sb|sl|fp|ip)\b", lambda name: _OLD_NAMES[name[0]], operands)
    return Instruction.of(f"{mnemonic} {operands}", size)


def decode_thumb(disassembler: Any, file: ObjectFile, part: Part, start: int, stop: int) -> Decoded:
    conditions: list[str] = []
    opens = False
    for offset, size, mnemonic, operands in _rows(disassembler, part, start, stop, 2):
        if re.fullmatch("it[te]*", mnemonic):
            first = operands
            conditions, opens = [first if way == "t" else thumb.opposite(first) for way in mnemonic[1:]], True
            yield offset, size, Instruction("")
            continue
        instruction = thumb_instruction(mnemonic, operands, size)
        if conditions:
            condition, (name, dot, suffix) = conditions.pop(0), instruction.mnemonic.partition(".")
            mnemonic = name.removesuffix(condition) + dot + suffix
            instruction = replace(instruction, mnemonic=mnemonic, condition=condition, opens_block=opens)
        opens = False
        yield offset, size, _with_labels(instruction, file, part, offset)


def _with_labels(instruction: Instruction, file: ObjectFile, part: Part, offset: int) -> Instruction:
    name, operands = thumb.operation(instruction)[0], instruction.operands
    relocation, last = part.relocations.get(offset), operands[-1] if operands else ""
    pc = offset + 4 & ~3
    if relocation and relocation.kind in _ARM_HALVES:
        addend = (int(last[1:], 0) ^ 0x8000) - 0x8000
        half = f"#:{_ARM_HALVES[relocation.kind]}:({file.reference(relocation.symbol, addend)})"
        return replace(instruction, operands=(operands[0], half))
    if relocation and relocation.kind not in _ARM_BRANCHES:
        raise _unknown(relocation.kind, relocation.symbol.name)
    if last.startswith("#") and thumb.effects(replace(instruction, target=last)).flow in ("jump", "call"):
        place = int(last[1:], 0)
        if not relocation:
            return instruction.aimed_at(file.label(part.index, place))
        symbol, addend = relocation.symbol, (place - offset + 2**31) % 2**32 - 2**31
        if symbol.section == part.index and symbol.binding != "weak" and name != "bl":
            return instruction.aimed_at(file.label(part.index, symbol.offset + addend))
        return instruction.aimed_at(file.reference(symbol, addend, is_branch=True))
    if name == "adr" or (name in ("addw", "subw") and operands[1] == "pc"):
        label = file.label(part.index, (place := pc + int(last[1:], 0) * (-1 if name == "subw" else 1)) & ~1)
        file.address_taken.add(label)
        mnemonic = "adr" if instruction.size == 2 else "adr.w"
        return replace(instruction, mnemonic=mnemonic, operands=(operands[0], "")).aimed_at(
            label + "+1" * (place & 1)
        )
    if match := _FROM_PC.fullmatch(last):
        place = pc + int(match[1] or "0", 0)
        loaded = instruction.aimed_at(file.label(part.index, place & ~1) + "+1" * (place & 1))
        words = 1 + (name == "ldrd" or operands[0].startswith("d"))
        literal = [data_word(file, part, place + 4 * word) for word in range(words)]
        return replace(loaded, literal=tuple(literal))
    return instruction


def data_word(file: ObjectFile, part: Part, offset: int) -> str:
    """Return the expression for four bytes of data."""
    value = int.from_bytes(part.data[offset : offset + 4], "little", signed=offset in part.relocations)
    if not (relocation := part.relocations.get(offset)):
        return f"{value:#010x}"
    # ABS32 and TARGET1 on Arm, and the plain word on RISC-V.
    if relocation.kind not in ((2, 38) if relocation.addend is None else (1,)):
        raise _unknown(relocation.kind, relocation.symbol.name)
    return file.reference(relocation.symbol, value if relocation.addend is None else relocation.addend)


def decode_riscv(disassembler: Any, file: ObjectFile, part: Part, start: int, stop: int) -> Decoded:
    rows = _rows(disassembler, part, start, stop, 4)
    for offset, size, mnemonic, operands in rows:
        if size != 4:
            raise UnmovableError("It has compressed instructions. Build it for rv32i or rv32im.")
        instruction, relocation = Instruction.of(f"{mnemonic} {operands}"), part.relocations.get(offset)
        addend = (relocation and relocation.addend) or 0
        near = None if relocation else _resolved_pair(part, offset)
        if near and near[0] != _JALR:
            label, (after, _, *text) = file.label(part.index, near[1] & ~1) + "+1" * (near[1] & 1), next(rows)
            file.address_taken.add(label)
            yield offset, size, Instruction("lui", (instruction.operands[0], f"%hi({label})"))
            offset, instruction = after, _with_immediate(Instruction.of(" ".join(text)), f"%lo({label})")
        elif near or (relocation and relocation.kind in _RISCV_CALLS):
            next(rows)  # the second half of the call
            link = part.data[offset + 4] >> 7 | part.data[offset + 5] % 16 << 1
            call, size = Instruction.of({0: "tail _", 1: "call _"}.get(link, f"call x{link}, _"), 8), 8
            if relocation:
                instruction = call.aimed_at(file.reference(relocation.symbol, addend, is_branch=True))
            elif near:
                instruction = call.aimed_at(file.label(part.index, near[1]))
        elif relocation and relocation.kind in _RISCV_BRANCHES:
            instruction = instruction.aimed_at(file.reference(relocation.symbol, addend, is_branch=True))
        elif relocation and relocation.kind in _RISCV_PARTS:
            instruction = _with_address_part(instruction, relocation, file, part)
        elif relocation:
            raise _unknown(relocation.kind, relocation.symbol.name)
        elif mnemonic in riscv.BRANCHES | {"j", "jal"}:
            distance = (int(instruction.operands[-1], 0) + 2**31) % 2**32 - 2**31
            instruction = instruction.aimed_at(file.label(part.index, offset + distance))
        yield offset, size, instruction


def _with_address_part(
    instruction: Instruction, relocation: Relocation, file: ObjectFile, part: Part
) -> Instruction:
    """An address relative to the instruction becomes an absolute one, whose halves may lie any distance apart."""
    half = _RISCV_PARTS[relocation.kind]
    if relocation.kind in _LOW_FROM_PC:  # it names the place of its upper half
        relocation = part.relocations[relocation.symbol.offset + (relocation.addend or 0)]
    expression = f"%{half}({file.reference(relocation.symbol, relocation.addend or 0)})"
    return _with_immediate(replace(instruction, mnemonic="lui") if half == "hi" else instruction, expression)


def _resolved_pair(part: Part, offset: int) -> tuple[int, int] | None:
    """Of an AUIPC that the assembler has resolved, return its partner's opcode and the place that they name."""
    first, second = (int.from_bytes(part.data[at : at + 4], "little") for at in (offset, offset + 4))
    register, opcode = first >> 7 & 31, second & 0x7F
    consumes = opcode == _JALR or (
        second >> 7 & 31 == register and (opcode == _LOAD or second & 0x707F == _ADDI)
    )
    if first & 0x7F != _AUIPC or second >> 15 & 31 != register or not consumes:
        return None
    place = (offset + (first & ~0xFFF) + (second >> 20 ^ 0x800) - 0x800) % 2**32
    return (opcode, place) if place <= part.size else None


def _with_immediate(instruction: Instruction, expression: str) -> Instruction:
    """Before linking the immediate is 0, so an addition shows as a move."""
    *others, last = instruction.operands
    if instruction.mnemonic == "mv":
        return replace(instruction, mnemonic="addi", operands=(*others, last, expression))
    return replace(
        instruction, operands=(*others, expression + (last[last.index("(") :] if "(" in last else ""))
    )


def _rows(
    disassembler: Any, part: Part, start: int, stop: int, unit: int
) -> Iterator[tuple[int, int, str, str]]:
    """What the disassembler does not know, or names in a way that only one assembler takes, stays a number."""
    directive = ".word" if unit == 4 else ".inst.n"
    while start < stop:
        for offset, size, mnemonic, operands in disassembler.disasm_lite(part.data[start:stop], start):
            if mnemonic in ("trap", "c.unimp"):
                break
            yield offset, size, mnemonic, operands
            start = offset + size
        if start < stop:
            yield start, unit, directive, hex(int.from_bytes(part.data[start : start + unit], "little"))
            start += unit


def _unknown(kind: int, symbol: str) -> UnmovableError:
    return UnmovableError(
        f"It refers to '{symbol}' by a relocation of type {kind}. Build it without position-independent or "
        "execute-only code."
    )
