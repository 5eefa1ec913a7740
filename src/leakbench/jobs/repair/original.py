"""The code that a repair starts from: the target's files, compiled so that they can be rewritten."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from leakbench.analysis.repair import Fix
from leakbench.base.errors import LeakbenchError
from leakbench.captures.assembly.lifting import Lifter
from leakbench.captures.assembly.statements import Module
from leakbench.captures.benches.inspection import Site
from leakbench.captures.campaigns.choice import directions, first_case
from leakbench.captures.firmware import FirmwareBuild, harness
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.objects import compile_unit
from leakbench.captures.firmware.toolchain import find_toolchain
from leakbench.captures.foreign.function import FunctionBuild
from leakbench.captures.options import PlanOptions
from leakbench.captures.subject import Subject
from leakbench.jobs.explain.causes import unmasked_files

Compiled = FirmwareBuild | FunctionBuild
_ARCHITECTURES = {"armv6m": ("-fno-jump-tables",), "armv7m": (), "rv32": ("-mno-relax",)}
# What to try, in turn, if the compiler has regrouped a gadget's terms.
_CAUTIOUS = {
    "clang": (("-mllvm", "-opt-disable=reassociate,instcombine,aggressive-instcombine"), ("-O0",)),
    "gcc": (("-fno-tree-reassoc", "-fno-tree-forwprop"), ("-O0",)),
}
_LIBRARY_PREFIX = "repaired_"  # so that the copies leave the user's own C library alone


@dataclass(frozen=True)
class Original:
    modules: list[Module]
    sites: Mapping[int, Site]
    recompiled: tuple[Fix, ...]


def compiled_build(subject: Subject) -> Compiled:
    """Return the target's build, or say why it cannot be repaired."""
    built = subject.build(next(subject.directions()))
    if not isinstance(built, Compiled) or built.board.architecture not in _ARCHITECTURES:
        raise LeakbenchError(
            f"repair rewrites source code for Cortex-M and RV32, and {built.target} on {built.board.name} is none. "
            "Name a source folder, a function or a masked-c build, and a board such as stm32f1."
        )
    if any(subject.build(direction) is not built for direction in subject.directions()):
        raise LeakbenchError(
            f"Both directions of {built.target} do not fit {built.board.name}. Choose a larger board."
        )
    return built


def lift_original(subject: Subject, built: Compiled, plan: PlanOptions) -> Original:
    movable = _with_flags(subject, built, _ARCHITECTURES[built.board.architecture])
    objects = _objects(movable)
    recompiled = []
    for flags, cautious, sources in _recompilations(movable, built, plan) if built.masked else ():
        objects |= {source: path for source, path in _objects(cautious).items() if source in sources}
        recompiled += [_recompiled(source, flags) for source in sources]
    objects.pop(harness.HASH_ADAPTER, None)
    library, renamed = _library(built, objects.values())
    lifter = Lifter(built.board.architecture, built.public)
    names = _file_names([*objects, *library])
    modules = [lifter.lift(path, names[source], renamed) for source, path in (objects | library).items()]
    return Original(
        [one for one in modules if one.exported or any(one.instructions())], lifter.sites, tuple(recompiled)
    )


def _with_flags(subject: Subject, built: Compiled, flags: tuple[str, ...]) -> Subject:
    return subject.varied(built, cflag=(*subject.build_options.cflag, *flags))


def _objects(subject: Subject) -> dict[Path, Path]:
    built = compiled_build(subject)
    return dict(zip(built.sources, built.objects, strict=True))


def _recompilations(
    movable: Subject, built: Compiled, plan: PlanOptions
) -> Iterator[tuple[tuple[str, ...], Subject, list[Path]]]:
    """Yield the first flags under which nothing is unmasked, with the sources that need them."""
    cases = [first_case(movable, plan)]
    if len(directions(movable, plan)) > 1:
        cases.append(first_case(movable, plan.but(decrypt=True)))
    if not (unmasked := {path for case in cases for path in unmasked_files(movable, case) or ()}):
        return
    # A header may be part of any source.
    sources = [path for path in built.sources if path.suffix not in (".S", ".s")]
    sources = [path for path in sources if path in unmasked or not unmasked.issubset(built.sources)]
    for flags in _CAUTIOUS[str(built.compiler)] if sources else ():
        cautious = _with_flags(movable, built, flags)
        if all(unmasked_files(cautious, case) == set() for case in cases):
            yield flags, cautious, sources
            return


def _recompiled(source: Path, flags: tuple[str, ...]) -> Fix:
    reason = (
        f"The compiler had unmasked a value, so {source.name} was compiled with {' '.join(flags)}. Barriers from "
        "leakbench_masking.h would cost less; `leakbench explain` names the line."
    )
    return Fix(
        kind="recompiled",
        file=str(source),
        line=0,
        function="",
        instruction="",
        components=("value",),
        reason=reason,
        code=(),
    )


def _library(built: Compiled, objects: Collection[Path]) -> tuple[dict[Path, Path], dict[str, str]]:
    """Return `memcpy` and its relatives if the code uses them, since shares pass through them, and their new names."""
    toolchain = find_toolchain(built.board, built.compiler)
    unit = next(unit for unit in harness.function_units(toolchain, 0) if unit.source.name == "string.c")
    path = compile_unit(
        toolchain, replace(unit, flags=(*unit.flags, *_ARCHITECTURES[built.board.architecture]))
    )
    offered = {name for name, symbol in Elf(path).symbols.items() if symbol.is_global}
    symbols = [symbol for one in objects for symbol in Elf(one).all_symbols if symbol.is_global]
    if not offered & {symbol.name for symbol in symbols} - {
        symbol.name for symbol in symbols if symbol.section
    }:
        return {}, {}
    return {unit.source: path}, {name: _LIBRARY_PREFIX + name.lstrip("_") for name in offered}


def _file_names(sources: list[Path]) -> dict[Path, str]:
    """Names that no file system, shell or rule for leaving files out treats specially."""
    names: dict[Path, str] = {}
    for source in sources:
        stem = "".join(
            letter if letter.isascii() and letter.isalnum() else "_" for letter in source.stem.lower()
        )
        stem = f"code_{stem}" if stem.startswith(("genkat", "lwc_crypto")) else stem
        taken = [name for name in names.values() if name.partition("-")[0].removesuffix(".S") == stem]
        names[source] = f"{stem}-{len(taken) + 1}.S" if taken else f"{stem}.S"
    return names
