"""Describes the instruction at an address: its text, function and source line."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from leakbench.base.errors import LeakbenchError
from leakbench.captures.benches.inspection import Site
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.source_map import SourceMap

_LONGEST_INSTRUCTION_BYTES = 4
_JUMPS = re.compile(r"(c\.)?(b|bx|tbb|tbh|j|jr|ret|udf|trap|unimp)(\.[nw])?")
PADDING = ("nop", "nop.w", "c.nop", "mov r8, r8", "movs r0, r0")


class Listing:
    """`read(address, length)` gives the code. An image without an ELF file has no names or lines."""

    def __init__(self, architecture: str, read: Callable[[int, int], bytes], elf: Elf | None) -> None:
        self.architecture, self.read, self.elf = architecture, read, elf
        self._sites: dict[int, Site] = {}
        self.decode = cache(self._decode)

    def site(self, address: int) -> Site:
        if address not in self._sites:
            function, (file, line), callers = "", ("", 0), ()
            if self.elf:
                function, (file, line) = self.function(address), self._sources.line(address)
                callers = self._sources.callers(address)  # type: ignore[assignment]
            self._sites[address] = Site(address, self.instruction(address), function, file, line, callers)
        return self._sites[address]

    def function(self, address: int) -> str:
        return self.elf.name_at(address, self._falls_into) if self.elf else ""

    def instruction(self, address: int) -> str:
        if decoded := self.decode(address):
            return " ".join(decoded[1:]).strip()
        code = self.read(address, _LONGEST_INSTRUCTION_BYTES)
        return f".inst {code.hex(' ')}" if code else ""

    def call_site(self, return_address: int) -> Site:
        """Describe the call that returns to an address. Its last two bytes are enough to find its line."""
        return self.site((return_address & ~1) - 2)

    def _decode(self, address: int) -> tuple[int, str, str] | None:
        """Return the size, mnemonic and operands of an instruction."""
        code = self.read(address, _LONGEST_INSTRUCTION_BYTES)
        return next((row[1:] for row in self.disassembler.disasm_lite(code, address, 1)), None)

    def _falls_into(self, address: int, label: int) -> bool:
        goes_on = True
        while address < label and (decoded := self.decode(address)):
            size, mnemonic, operands = decoded
            if f"{mnemonic} {operands}".strip() not in PADDING:
                goes_on = not ends_flow(mnemonic, operands)
            address += size
        return goes_on and address == label and not (self.elf and self.elf.holds_data(label - 1))

    @cached_property
    def _sources(self) -> SourceMap:
        assert self.elf is not None
        return SourceMap(self.elf)

    @cached_property
    def disassembler(self) -> Any:
        import capstone

        if self.architecture == "rv32":
            return capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
        profile = 0 if self.architecture == "armv7a" else capstone.CS_MODE_MCLASS
        return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | profile)


def ends_flow(mnemonic: str, operands: str) -> bool:
    """Tell whether the next instruction cannot be reached from this one."""
    pops_pc = mnemonic.startswith(("pop", "ldm")) and "pc}" in operands
    return bool(_JUMPS.fullmatch(mnemonic)) or pops_pc or operands.startswith("pc,")


class FirmwareFaultError(LeakbenchError):
    """The code under test crashed, overran a buffer or never returned."""


def place(address: int, function: str, file: str, line: int) -> str:
    """Say where an instruction is, with as much as is known."""
    return (
        f"at {address:#010x}"
        + (f" in {function}" if function else "")
        + (f" ({file}:{line})" if line else "")
    )
