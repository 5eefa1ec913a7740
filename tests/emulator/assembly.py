"""Small programs for the emulator's tests, assembled by the bundled compiler."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from leakbench._engine import emulator

FLASH, RAM, DEVICE = 0x0800_0000, 0x2000_0000, 0x4000_0000
RAM_BYTES = 0x1_0000
STACK = RAM + 0x1000
WEIGHTS = {
    "port_a": 1,
    "port_b": 1,
    "result_bus": 2,
    "register_overwrite": 1,
    "store_bus": 1,
    "load_bus": 1,
    "memory_cell": 0.35,
    "value": 0.5,
    "shared_bus": 0.25,
    "shifter": 0.75,
}
_THUMB = ".syntax unified\n.thumb\n.arch armv7-a\n.arch_extension idiv\n.fpu neon\n"
_THUMB_M = ".syntax unified\n.thumb\n.arch armv7e-m\n.fpu fpv4-sp-d16\n"


@dataclass(frozen=True)
class Program:
    core: str
    code: bytes
    labels: dict

    def __getitem__(self, label):
        return FLASH + (self.labels[label] & ~1)

    def machine(self, **options):
        regions = [
            emulator.Region(FLASH, 0x1_0000, "flash", self.code),
            emulator.Region(RAM, RAM_BYTES),
            emulator.Region(DEVICE, 0x100, "device"),
        ]
        return emulator.Machine(self.core, regions, **options)

    def call(self, label, *arguments, **options):
        return emulator.Call(self[label], STACK, arguments, **{"record": True, **options})


def program(core, source):
    """Instructions are separated by `;` or by lines. Only relative references work: nothing is linked."""
    if core == "neorv32":
        flags, header = ("--target=riscv32-none-elf", "-march=rv32im"), ".option norelax\n"
    else:
        flags, header = ("--target=thumbv7em-none-eabi",), _THUMB if core == "cortex-a9" else _THUMB_M
    return Program(core, *_assemble(flags, header + source + "\n"))


@cache
def _assemble(flags, source):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test.s").write_text(source)
        command = [sys.executable, "-m", "ziglang", "clang", *flags, "-c", "test.s", "-o", "test.o"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        with (folder / "test.o").open("rb") as file:
            elf = ELFFile(file)
            assert not any(elf.get_section_by_name(name) for name in (".rel.text", ".rela.text"))
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            return elf.get_section_by_name(".text").data(), {
                symbol.name: symbol["st_value"] for symbol in symbols
            }
