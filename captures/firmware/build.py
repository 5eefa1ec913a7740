"""Builds a recipe, with the harness and the board's start-up code, into one ELF file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from leakbench.base.ciphers import Direction
from leakbench.base.errors import LeakbenchError
from leakbench.base.notices import Notice
from leakbench.base.validation import checked, within
from leakbench.captures.builds import cache
from leakbench.captures.builds.build import Build, BuildRequest
from leakbench.captures.builds.catalogue import Recipe
from leakbench.captures.firmware import harness
from leakbench.captures.firmware.api_header import SHARE_COUNTS, read_api
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.fit import TooLargeError, check_fit
from leakbench.captures.firmware.link import Footprint, image_hash, link, reachable_footprint
from leakbench.captures.firmware.objects import LINKER_FLAGS, SOURCE_SUFFIXES, Unit, compile_units
from leakbench.captures.firmware.toolchain import Toolchain, find_toolchain
from leakbench.captures.options import BuildOptions

_SECTION_FLAGS = ("-g", "-ffunction-sections", "-fdata-sections")
_MAX_SHARES = 64
_SHARED = {
    "NUM_SHARES_NPUB": "nonce",
    "NUM_SHARES_AD": "ad",
    "NUM_SHARES_M": "message",
    "NUM_SHARES_C": "ciphertext",
}
_MAX_ROUND = 2**31


@dataclass(frozen=True, kw_only=True)
class FirmwareBuild(Build):
    """An image that holds the harness. `path` is the ELF file that is simulated, flashed or started."""

    objects: tuple[Path, ...]  # of the target alone
    sources: tuple[Path, ...]  # of those objects
    share_counts: Mapping[str, int]  # by their names in api.h
    baud_divisor: int | None = None  # if the user chose one

    @property
    def elf(self) -> Elf:
        return _read_elf(self.path)

    @property
    def draws_masks(self) -> bool:
        return "randombytes" in self.elf.symbols

    @property
    def masked(self) -> bool:
        """Code behind the plain interface may share its inputs itself."""
        return self.draws_masks or self.generator is not None if self.shares is None else super().masked

    @property
    def identity(self) -> bytes:
        """What the running firmware answers when it is asked who it is."""
        return bytes.fromhex(self.sha256)[: harness.IDENTITY_BYTES]

    def entry_point(self, direction: Direction) -> str:
        """Return the name of the function that is traced."""
        return f"crypto_aead_{direction}" + ("" if self.shares is None else "_shared")

    def footprint(self, direction: Direction) -> Footprint:
        """Measure what one direction reaches, without the harness, the C library and the sharing functions."""
        return reachable_footprint(self.objects, self.entry_point(direction))

    def whole_footprint(self) -> Footprint:
        """Measure what its directions reach together. They share much of their code."""
        return reachable_footprint(self.objects, *map(self.entry_point, self.directions))

    def binary_file(self) -> Path:
        """Return the image as raw bytes, in whole words, from the start of flash."""
        image = self.elf.stored_image()[1]
        return cache.made_once(
            self.path.with_suffix(".bin"), lambda new: new.write_bytes(image + bytes(-len(image) % 4))
        )

    def hex_file(self) -> Path:
        """Return the image as Intel HEX."""
        from intelhex import IntelHex

        records = IntelHex()
        records.frombytes(self.binary_file().read_bytes(), self.board.flash_start)
        return cache.made_once(self.path.with_suffix(".hex"), lambda new: records.write_hex_file(str(new)))


def build_firmware(recipe: Recipe, request: BuildRequest) -> FirmwareBuild:
    """Build both directions if they fit the board, and else only `request.direction`."""
    if request.shares is not None and recipe.shares is None:
        raise LeakbenchError(
            f"{recipe.target} is not masked, so it takes no --shares. Choose a masked strategy."
        )
    try:
        return _build(recipe, request)
    except TooLargeError:
        if len(recipe.directions) == 1:
            raise
    return _build(replace(recipe, directions=(request.direction,)), request)


def target_unit(toolchain: Toolchain, recipe: Recipe, request: BuildRequest) -> Unit:
    """Return the flags and include path of the target's files, as a unit without a source."""
    defines: dict[str, object] = {**recipe.defines, **_direction_defines(recipe)}
    if recipe.shares is not None:
        defines["LEAKBENCH_SHARES"] = request.shares or recipe.shares
    if request.round_range:
        defines["LEAKBENCH_ROUND_HOOKS"] = 1
    defines |= _user_defines(request)
    flags = (*toolchain.optimisation(request.opt), *_SECTION_FLAGS, *recipe.flags)
    flags += (*(f"-D{name}={value}" for name, value in defines.items()), *request.cflag)
    includes = (*(path.resolve() for path in recipe.includes), *harness.include_path(toolchain))
    clang_on_arm = toolchain.compiler == "clang" and recipe.board.architecture.startswith("arm")
    trust = replace(
        request.trust, flags=request.trust.flags | {*toolchain.optimisation(request.opt), *recipe.flags}
    )
    return Unit(Path(), flags, includes, trust, mends_flags=recipe.foreign and clang_on_arm)


def _user_defines(request: BuildOptions) -> dict[str, str]:
    """Return the macros that the user gave."""
    for name in (macros := request.macros()):
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name):
            raise LeakbenchError(
                f"define is '{name}'. Write NAME or NAME=VALUE, where NAME is a C identifier."
            )
    return macros


def _build(recipe: Recipe, request: BuildRequest) -> FirmwareBuild:
    toolchain = find_toolchain(recipe.board, request.compiler)
    like = target_unit(toolchain, recipe, request)
    sources = [path.resolve() for path in recipe.sources]
    for generator in recipe.generators:
        files = resolve_name(generator)(recipe.cipher.name)
        folder = cache.text_files(dict(files))
        like = replace(like, includes=(*like.includes, folder))
        sources += [folder / name for name in files if name.endswith(SOURCE_SUFFIXES)]
    share_counts = {} if recipe.shares is None else _share_counts(toolchain, like)

    units = [replace(like, source=source) for source in dict.fromkeys(sources)]
    support = harness.harness_units(
        toolchain, _harness_flags(request), _harness_defines(recipe, request, share_counts)
    )
    objects = compile_units(toolchain, units + [replace(unit, trust=like.trust) for unit in support])
    path = link(toolchain, objects, [flag for flag in like.flags if flag.startswith(LINKER_FLAGS)])
    elf = _read_elf(path)
    check_fit(elf, recipe, request)
    if request.round_range and "harness_rounds_ahead" not in elf.symbols:
        raise LeakbenchError(
            f"{recipe.target} does not mark its rounds, so --rounds cannot place the trigger. Leave the option out, "
            'or include "leakbench_rounds.h" and call LEAKBENCH_ROUNDS_AHEAD(1) before each round.'
        )
    shares = share_counts.get("NUM_SHARES_KEY")
    return FirmwareBuild(
        target=recipe.target,
        cipher=recipe.cipher,
        board=recipe.board,
        path=path,
        sha256=image_hash(elf),
        tool=toolchain.version,
        compiler=toolchain.compiler,
        flags=(*toolchain.machine_flags, *like.flags),
        directions=recipe.directions,
        shares=shares,
        shared_inputs=frozenset(name for macro, name in _SHARED.items() if share_counts.get(macro, 1) > 1),
        public=request.public,
        notices=(
            Notice("one-share", "The key has one share, so it is not masked. Choose more with --shares."),
        )
        if shares == 1
        else (),
        objects=tuple(objects[: len(units)]),
        sources=tuple(unit.source for unit in units),
        share_counts=share_counts,
        rounds=request.round_range,
        baud_divisor=_baud_divisor(request),
    )


def _share_counts(toolchain: Toolchain, like: Unit) -> dict[str, int]:
    counts = read_api(toolchain, like, SHARE_COUNTS)
    for name in SHARE_COUNTS:
        if not 1 <= counts.get(name, 0) <= _MAX_SHARES:
            raise LeakbenchError(
                f"The masked interface needs {name} in api.h, as a number from 1 to {_MAX_SHARES}."
            )
    return counts


def _direction_defines(recipe: Recipe) -> dict[str, int]:
    return {
        f"LEAKBENCH_NO_{name.upper()}": 1 for name in ("encrypt", "decrypt") if name not in recipe.directions
    }


def _baud_divisor(request: BuildRequest) -> int | None:
    name = "LEAKBENCH_BAUD_DIVISOR"
    divisor: int | None = checked(name, Annotated[int | None, within(1, 2**16)], request.macros().get(name))
    return divisor


def _harness_flags(request: BuildRequest) -> tuple[str, ...]:
    """Of the user's flags, the harness takes only warnings and its own macros."""
    warnings = (flag for flag in request.cflag if flag.startswith("-W") and "," not in flag)
    baud = _baud_divisor(request)
    return (*_SECTION_FLAGS, *warnings, *([f"-DLEAKBENCH_BAUD_DIVISOR={baud}"] if baud else []))


def _harness_defines(recipe: Recipe, request: BuildRequest, share_counts: dict[str, int]) -> dict[str, int]:
    defines = {
        "HARNESS_KEY_BYTES": recipe.cipher.key_bytes,
        "HARNESS_NONCE_BYTES": recipe.cipher.nonce_bytes,
        "HARNESS_TAG_BYTES": recipe.cipher.tag_bytes,
        **{name.replace("NUM", "HARNESS"): count for name, count in share_counts.items()},
        **_direction_defines(recipe),
    }
    if rounds := request.round_range:
        defines["LEAKBENCH_ROUND_HOOKS"] = 1
        defines["HARNESS_FIRST_ROUND"] = min(rounds.start, _MAX_ROUND)
        defines["HARNESS_STOP_ROUND"] = min(rounds.stop, _MAX_ROUND)
    return defines


@lru_cache(maxsize=16)
def _read_elf(path: Path) -> Elf:
    return Elf(path)
