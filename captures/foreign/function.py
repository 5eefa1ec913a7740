"""A single function in C or assembly as a target. It is linked without the harness, and called like an image's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leakbench.base.ciphers import Cipher, Direction
from leakbench.base.errors import LeakbenchError, unknown_name
from leakbench.base.notices import merged
from leakbench.captures.builds.build import BuildRequest
from leakbench.captures.builds.catalogue import Recipe
from leakbench.captures.builds.generator import RandomGenerator
from leakbench.captures.firmware import harness
from leakbench.captures.firmware.build import target_unit
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.link import Footprint, link, reachable_footprint
from leakbench.captures.firmware.objects import LINKER_FLAGS, SOURCE_SUFFIXES, compile_units
from leakbench.captures.firmware.toolchain import find_toolchain
from leakbench.captures.foreign.description import SOURCE_KEYS, Description
from leakbench.captures.foreign.entry_points import RENAMED_MAIN
from leakbench.captures.foreign.folder import LENIENT, chosen_board, mended_flags
from leakbench.captures.foreign.generator import read_generator
from leakbench.captures.foreign.image import CALL_KEYS, ImageBuild, described_image

_OWN_GENERATOR = RandomGenerator(0x5FFF_FFFC)  # behind randombytes(), unless the description names another


@dataclass(frozen=True, kw_only=True)
class FunctionBuild(ImageBuild):
    objects: tuple[Path, ...]
    sources: tuple[Path, ...]  # of those objects

    def footprint(self, direction: Direction) -> Footprint:
        return reachable_footprint(self.objects, self.procedures[direction].traced.name)


def build_function(description: Description, request: BuildRequest) -> FunctionBuild:
    description.allow((*SOURCE_KEYS, *CALL_KEYS))
    board = chosen_board(description, request)
    _check(description, request, board.kind)
    lists = {key: (*description.texts(key), *getattr(request, key)) for key in ("define", "cflag")}
    toolchain, sources = find_toolchain(board, request.compiler), description.paths("source")
    includes = (description.folder.resolve(), *description.paths("include"))
    recipe = Recipe(
        description.target,
        Cipher("", 0, 0, 0, 0),
        board,
        sources,
        includes,
        {"main": RENAMED_MAIN},
        LENIENT[toolchain.compiler],
        foreign=True,
    )
    like = target_unit(toolchain, recipe, request.but(**lists))
    objects = compile_units(toolchain, [replace(like, source=source) for source in dict.fromkeys(sources)])
    generator = read_generator(description)
    library = harness.function_units(toolchain, (generator or _OWN_GENERATOR).data)
    path = link(
        toolchain,
        [*objects, *compile_units(toolchain, [replace(unit, trust=like.trust) for unit in library])],
        [flag for flag in like.flags if flag.startswith(LINKER_FLAGS)],
        roots=_functions(description, objects),
    )
    symbols = Elf(path).symbols
    if "randombytes" in symbols and symbols["randombytes"].is_weak:
        generator = generator or _OWN_GENERATOR
    image = described_image(description, request, path, sources[0].name, generator)
    built: dict[str, Any] = {
        "tool": toolchain.version,
        "compiler": toolchain.compiler,
        "flags": (*toolchain.machine_flags, *like.flags),
        "notices": merged(image.notices, mended_flags(symbols)),
    }
    return FunctionBuild(**vars(image) | built, objects=tuple(objects), sources=tuple(dict.fromkeys(sources)))


def _check(description: Description, request: BuildRequest, board_kind: str) -> None:
    if board_kind == "host":
        raise LeakbenchError(
            f"{description.target} is a single function, which only the simulator calls. Choose a simulated "
            "board, such as --board stm32f1."
        )
    if given := [name for name in ("exclude_file", "shares", "rounds") if getattr(request, name)]:
        raise LeakbenchError(
            f"{description.target} is a single function, which takes no --{given[0].replace('_', '-')}. Leave it out."
        )
    sources = description.paths("source")
    if not sources or not all(path.is_file() and path.suffix in SOURCE_SUFFIXES for path in sources):
        raise description.error(
            "source",
            f"Name an `image`, or list the function's files, which end in {', '.join(SOURCE_SUFFIXES)}.",
        )
    if "function" not in description:
        raise LeakbenchError(
            f"Say which function of {sources[0].name} to test. Write {description.origin}, for example:\n"
            '  function = "encrypt"\n  arguments = ["output", "input", "key"]\n  key_bytes = 16\n  block_bytes = 16'
            + f"\nOr name its folder: {sources[0].parent}"
            * (sources[0].parent / "api.h").exists()
        )


def _functions(description: Description, objects: list[Path]) -> list[str]:
    """Return the names of all that is called, which the linker must keep."""
    if not all(path.read_bytes().startswith(b"\x7fELF") for path in objects):
        raise LeakbenchError("Link-time optimisation would merge the function with others. Leave out -flto.")
    symbols = [symbol for path in objects for symbol in Elf(path).all_symbols]
    defined = sorted({symbol.name for symbol in symbols if symbol.is_global and symbol.section})
    directions = [description, *description.tables("decrypt")]
    names = []
    for table in (call for one in directions for call in (one, *one.tables("setup"))):
        if not isinstance(name := table.table.get("function"), str):
            raise table.error("function", "Give its name in quotes.")
        if name.strip() not in defined:
            raise LeakbenchError(
                f"In {table.origin}: {str(unknown_name('function', name, defined))[:600]} It must not be static, "
                'and needs .global in assembly and extern "C" in C++.'
            )
        names.append(name.strip())
    return names
