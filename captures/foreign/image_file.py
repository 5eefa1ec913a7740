"""Reads the memory contents of a ready ELF or Intel HEX file."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

from leakbench.captures.boards import Board, all_boards
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.text import check_size, read_text
from leakbench.errors import LeakbenchError

MAX_IMAGE_BYTES = 64 << 20
_MACHINES = {"EM_ARM": ("armv6m", "armv7m", "armv7a"), "EM_RISCV": ("rv32",)}


@dataclass(frozen=True)
class Part:
    """`size` bytes of memory, of which `data` is the start and the rest is zero."""

    address: int
    size: int
    data: bytes
    writable: bool


@dataclass(frozen=True)
class ImageFile:
    parts: tuple[Part, ...]
    elf: Elf | None

    def read(self, address: int, length: int) -> bytes:
        for part in self.parts:
            if 0 <= (offset := address - part.address) < len(part.data):
                return part.data[offset : offset + length]
        return b""


def read_image(path: Path) -> ImageFile:
    check_size(path, MAX_IMAGE_BYTES)
    try:
        is_elf = path.read_bytes().startswith(b"\x7fELF")
    except OSError as error:
        raise LeakbenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    image = _read_elf(path) if is_elf else _read_hex(path)
    if not any(part.data for part in image.parts):
        raise LeakbenchError(f"{path} holds no code. Is it the right file?")
    if (
        any(part.address + part.size > 2**32 for part in image.parts)
        or sum(p.size for p in image.parts) > MAX_IMAGE_BYTES
    ):
        raise LeakbenchError(
            f"{path} takes over {MAX_IMAGE_BYTES >> 20} MiB of memory, or addresses past 32 bits."
        )
    return image


def check_processor(image: ImageFile, path: Path, board: Board) -> None:
    """Refuse an image that is known to be for another processor."""
    architectures = [name for names in _MACHINES.values() for name in names]
    if image.elf:
        is_32_bit = image.elf.word_bytes == 4 and image.elf.file.little_endian
        architectures = list(_MACHINES.get(image.elf.machine, ())) if is_32_bit else []
    if board.architecture not in architectures:
        suited = ", ".join(
            name for name, other in all_boards().items() if other.architecture in architectures
        )
        kind = f"is for {image.elf.machine.removeprefix('EM_')}" if image.elf else "is firmware"
        remedy = (
            f"Choose one of: {suited}."
            if suited
            else "Images run on 32-bit Arm and RISC-V; give its source instead."
        )
        raise LeakbenchError(f"{path} {kind}, and does not run on {board.name}. {remedy}")


def _read_elf(path: Path) -> ImageFile:
    from elftools.common.exceptions import ELFError

    try:
        elf = Elf(path)
        if elf.file["e_type"] == "ET_REL":
            raise LeakbenchError(f"{path} is an object file. Link it first, or give the source folder.")
        parts = [Part(s.address, s.size, s.data, s.writable) for s in elf.sections.values()]
        # Start-up code copies initialised variables from flash, and other code may read them there too.
        parts += [
            Part(s.load_address, s.size, s.data, False)
            for s in elf.sections.values()
            if s.load_address != s.address
        ]
        parts = parts or [
            Part(segment["p_vaddr"], segment["p_memsz"], segment.data(), bool(segment["p_flags"] & 2))
            for segment in elf.file.iter_segments("PT_LOAD")
        ]
        elf.symbols  # noqa: B018 - read now, so that damage shows here
    except (ELFError, struct.error, ValueError, AttributeError, OverflowError) as error:
        raise LeakbenchError(f"{path} is a damaged ELF file ({error}). Link or copy it again.") from error
    return ImageFile(tuple(parts), elf)


def _read_hex(path: Path) -> ImageFile:
    from intelhex import IntelHex, IntelHexError

    lines = [line.strip() for line in read_text(path, MAX_IMAGE_BYTES).splitlines()]
    try:
        records = IntelHex(io.StringIO("".join(f"{line}\n" for line in lines)))
    except (IntelHexError, UnicodeError) as error:
        raise LeakbenchError(
            f"{path} is neither ELF nor valid Intel HEX: {error}. Export it again."
        ) from error
    if not any(line.upper() == ":00000001FF" for line in lines):
        raise LeakbenchError(
            f"{path} lacks Intel HEX's end-of-file record, so it was cut short. Export it again."
        )
    segments = [(start, records.tobinstr(start, stop - 1)) for start, stop in records.segments()]
    return ImageFile(tuple(Part(start, len(data), data, False) for start, data in segments), None)
