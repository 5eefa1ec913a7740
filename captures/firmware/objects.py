"""Compiles sources to object files, and only when the source, a header or a flag has changed."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from leakbench._engine import cores
from leakbench.base.paths import TARGETS
from leakbench.base.writing import write_whole
from leakbench.captures.builds import cache
from leakbench.captures.builds.cache_limit import is_cached
from leakbench.captures.builds.trust import Trust
from leakbench.captures.firmware import macro_lines
from leakbench.captures.firmware.inline_assembly import mend_flags
from leakbench.captures.firmware.toolchain import Toolchain, run_tool

_C_INTERFACE = (TARGETS / "harness" / "include" / "crypto_aead.h").resolve()
_CXX_SUFFIXES = (".cpp", ".cc")
SOURCE_SUFFIXES = (".c", ".S", ".s", *_CXX_SUFFIXES)
LINKER_FLAGS = ("-l", "-L", "-Wl,")
# The forced header gives the entry points C linkage.
_CXX_FLAGS = ("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-include", str(_C_INTERFACE))
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".inc", ".i")
_ASSEMBLER_INCLUDE = re.compile(rb'\.(?:include|incbin)\s+\\?"([^"]+?)\\?"')  # also in a C string


@dataclass(frozen=True)
class Unit:
    """One source file and how to compile it."""

    source: Path
    flags: tuple[str, ...]
    includes: tuple[Path, ...]
    trust: Trust = field(default_factory=Trust)
    mends_flags: bool = False  # see `inline_assembly`


def compile_units(toolchain: Toolchain, units: Sequence[Unit]) -> list[Path]:
    """Return each unit's object file, which is named after its content."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(lambda unit: compile_unit(toolchain, unit), units))


def compile_unit(toolchain: Toolchain, unit: Unit) -> Path:
    unit.trust.check_flags(unit.flags)  # also those for the linker, which only runs after this
    command = [
        *toolchain.command,
        *toolchain.machine_flags,
        # `zig cc -c` would merge a library into the object, where a change to it goes unseen.
        *(flag for flag in unit.flags if not flag.startswith(LINKER_FLAGS)),
        *(f"-I{path}" for path in unit.includes),
    ]
    if unit.source.suffix in _CXX_SUFFIXES:
        command += _CXX_FLAGS
    elif unit.source.suffix != ".c":
        command += _assembler_flags(toolchain, unit)
    # A new header can shadow one that was used, without any used file changing.
    headers = [_header_names(folder) for folder in (unit.source.parent, *unit.includes)]
    name = cache.digest(toolchain.version, command, unit.source, headers, unit.mends_flags)
    record = cache.folder("records") / f"{name}.json"
    if found := _still_valid(record):
        return found
    with FileLock(record.with_suffix(".lock")):
        return _still_valid(record) or _compile(command, unit, record)


def _assembler_flags(toolchain: Toolchain, unit: Unit) -> list[str]:
    # Files ending in .s are preprocessed too: many use #include or // although their name says otherwise.
    flags = ["-x", "assembler-with-cpp", f"-I{unit.source.parent}"]
    if toolchain.board.architecture.startswith("armv7"):
        flags.append("-Wa,-mimplicit-it=always")
    if toolchain.board.architecture == "armv7a" and toolchain.compiler == "gcc":
        flags += ["-include", str(toolchain.board.folder.resolve() / "thumb.inc")]
    return flags


def _header_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if path.suffix in _HEADER_SUFFIXES)


def _still_valid(record: Path) -> Path | None:
    try:
        name, inputs = json.loads(record.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    path = cache.folder("objects") / str(name)
    unchanged = all(cache.file_digest(Path(file)) == content for file, content in inputs.items())
    return path if unchanged and is_cached(record) and is_cached(path) else None


def _compile(command: list[str], unit: Unit, record: Path) -> Path:
    objects = cache.folder("objects")
    source_digest = cache.file_digest(unit.source)  # taken first, in case an editor saves meanwhile
    with tempfile.TemporaryDirectory(dir=objects, prefix=".") as scratch:
        output, rule = Path(scratch, "unit.o"), Path(scratch, "unit.d")
        run_tool(
            [*command, "-MMD", "-MF", rule, "-c", unit.source, "-o", output],
            f"{unit.source} did not compile:",
            cwd=unit.source.parent,
        )
        used = _used_files(rule.read_bytes(), unit)
        if unit.mends_flags and unit.source.suffix in (".c", *_CXX_SUFFIXES):
            mend_flags(command, unit.source, used, output)
        if f"-D{macro_lines.MACRO}=1" in command and unit.source.suffix == ".c":
            macro_lines.compile_with_macro_lines(command, unit.source, used, output)
        path = output.replace(objects / f"{cache.file_digest(output)}.o")
    inputs = {str(file): cache.file_digest(file) for file in used} | {str(unit.source): source_digest}
    write_whole(record, lambda new: new.write_text(json.dumps([path.name, inputs]), encoding="utf-8"))
    return path


def _used_files(rule: bytes, unit: Unit) -> set[Path]:
    """Return the files in a make rule, and those that the assembler includes without telling."""
    text = os.fsdecode(rule).replace("\\\r\n", " ").replace("\\\n", " ").partition(": ")[2]
    names = (re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in re.findall(r"(?:\\ |\S)+", text))
    pending = [unit.source, *(unit.source.parent / name for name in names)]
    used: set[Path] = set()
    while pending:
        if (file := pending.pop()) not in used and file.is_file():
            used.add(file)
            for name in _ASSEMBLER_INCLUDE.findall(file.read_bytes()):
                pending += [
                    (folder / os.fsdecode(name)).resolve() for folder in (unit.source.parent, *unit.includes)
                ]
    return used
