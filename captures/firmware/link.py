"""Links object files into an image, stamps it with its identity, and measures it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leakbench.base.paths import HAL
from leakbench.captures.builds import cache
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.harness import IDENTITY_BYTES
from leakbench.captures.firmware.toolchain import Toolchain, ToolError, run_tool, zig

_SCRIPT = HAL / "common" / "image.ld"
_HELPER = re.compile(r"undefined symbol: __(aeabi_|gnu_|\w+[sdt][if]\d)")
_IDENTITY = "harness_identity"
_NOT_CODE_OR_DATA = (".ARM.ex", ".eh_frame", ".note", ".comment")


@dataclass(frozen=True)
class Footprint:
    """Code and constants, and variables. Initialised variables count in both."""

    rom_bytes: int
    static_ram_bytes: int


def link(
    toolchain: Toolchain, objects: Sequence[Path], flags: Sequence[str] = (), roots: Sequence[str] = ()
) -> Path:
    """Return the linked image, which may be larger than the board's memory.

    Without the harness, `roots` are the functions to keep.
    """
    board = toolchain.board
    libraries = [*flags, "-lm"] if toolchain.hosted else []
    if toolchain.hosted:
        command = [*toolchain.command, *toolchain.machine_flags, "-pthread", "-no-pie", "-Wl,--gc-sections"]
    else:
        memory = {"flash_start": board.flash_start, "ram_start": board.ram_start}
        command = [str(zig()), "ld.lld", "--gc-sections", "-z", "max-page-size=4096", "-z", "norelro"]
        command += [
            f"--defsym=hal_{name}={value}"
            for name, value in (memory | {"ram_bytes": board.ram_bytes}).items()
        ]
        command += ["-T", str(_SCRIPT), *(f"--undefined={name}" for name in roots)]
        command += [f"--entry={name}" for name in roots[:1]]

    def make(path: Path) -> None:
        full: list[str | Path] = [*command, "-o", path, *objects]
        try:
            run_tool([*full, *libraries], "The linker failed:")
        except ToolError as error:
            # Making the helpers takes seconds, and most ciphers need none.
            if toolchain.hosted or not (_HELPER.search(error.output) or "more lines" in error.output):
                raise
            run_tool([*full, toolchain.runtime_library()], "The linker failed:")
        if not roots:
            _stamp(path)

    folders = (Path(flag[2:]) for flag in libraries if flag.startswith("-L"))
    read = [_SCRIPT, *(archive for folder in folders for archive in sorted(folder.glob("*.a")))]
    contents = [*(path.name for path in objects), *map(cache.file_digest, read)]
    name = cache.digest(toolchain.version, command, libraries, contents)
    return cache.made_once(cache.folder("images") / f"{name}.elf", make)


def link_alone(path: Path) -> Elf:
    """Give each section of an object file an address of its own, so that its debug information can be read."""
    script = cache.text_files({"alone.ld": "SECTIONS { . = 0x1000; }\n"}) / "alone.ld"
    command = [str(zig()), "ld.lld", "--unresolved-symbols=ignore-all", "--noinhibit-exec", "--no-relax"]
    command += ["--entry=0", "--nmagic", "-T", str(script)]
    return Elf(
        cache.made_once(
            cache.folder("images") / f"{cache.digest(command, path.name)}.elf",
            lambda new: run_tool([*command, "-o", new, path], "The linker failed:"),
        )
    )


def image_hash(elf: Elf) -> str:
    """Return the SHA-256 of the code and data, with the identity as zeros.

    Debug information is left out: it names folders, so it differs between machines.
    """
    symbol = elf.symbols[_IDENTITY]
    digest = hashlib.sha256()
    for number, section in elf.sections.items():
        data = bytearray(section.data)
        if number == symbol.section:
            offset = symbol.address - section.address
            data[offset : offset + IDENTITY_BYTES] = bytes(IDENTITY_BYTES)
        if not section.name.startswith(".note"):
            digest.update(data)
    return digest.hexdigest()


def _stamp(path: Path) -> None:
    elf = Elf(path)
    symbol = elf.symbols[_IDENTITY]
    section = elf.sections[symbol.section]
    with path.open("r+b") as file:
        file.seek(section.file_offset + symbol.address - section.address)
        file.write(bytes.fromhex(image_hash(elf))[:IDENTITY_BYTES])


def _measure(elf: Elf) -> Footprint:
    """Add up an image's sections."""
    sections = [s for s in elf.sections.values() if not s.name.startswith(_NOT_CODE_OR_DATA)]
    in_ram = [section for section in sections if section.writable and "rel.ro" not in section.name]
    return Footprint(sum(len(section.data) for section in sections), sum(section.size for section in in_ram))


def reachable_footprint(objects: Sequence[Path], entry: str, *others: str) -> Footprint:
    """Measure what some functions need from these objects."""
    command = [str(zig()), "ld.lld", "--gc-sections", "--unresolved-symbols=ignore-all", "--noinhibit-exec"]
    command += [
        "--image-base=0",
        "--nmagic",
        "--strip-all",
        f"--entry={entry}",
        *(f"--undefined={name}" for name in others),
    ]
    path = cache.made_once(
        cache.folder("images") / f"{cache.digest(command, [path.name for path in objects])}.elf",
        lambda path: run_tool([*command, "-o", path, *objects], "The linker failed:"),
    )
    return _measure(Elf(path))
