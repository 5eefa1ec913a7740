"""Turns a NIST or GMU source folder into a recipe, and builds it."""

from dataclasses import replace
from pathlib import Path

from leakbench.captures.boards import Board, all_boards, find_board
from leakbench.captures.catalogue import Recipe, find_cipher
from leakbench.captures.ciphers import DIRECTIONS, Cipher
from leakbench.captures.firmware import FirmwareBuild, build_firmware
from leakbench.captures.firmware.api_header import SHARE_COUNTS, read_api
from leakbench.captures.firmware.build import target_unit
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.objects import Unit, compile_unit, compile_units
from leakbench.captures.firmware.toolchain import Toolchain, ToolError, find_toolchain
from leakbench.captures.foreign.description import Description
from leakbench.captures.foreign.diagnosis import diagnosed
from leakbench.captures.foreign.sources import check_has_api, find_sources, find_vectors, has_main
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError

DEFAULT_BOARD = "stm32f1"
MAX_FIELD_BYTES = 4096

_KEYS = (
    "folder",
    "board",
    "cipher",
    "block_bytes",
    "vectors",
    "define",
    "cflag",
    "exclude_file",
    "include",
    "source",
)
_SIZES = ("CRYPTO_KEYBYTES", "CRYPTO_NPUBBYTES", "CRYPTO_ABYTES")
# What compilers accepted when most of this code was written.
_LENIENT = {
    "clang": (
        "-fcommon",
        "-w",
        "-Wno-implicit-function-declaration",
        "-Wno-implicit-int",
        "-Wno-int-conversion",
    ),
    "gcc": ("-fcommon", "-w", "-fpermissive"),
}
_LENIENT["clang"] += ("-Wno-incompatible-pointer-types", "-Wno-incompatible-function-pointer-types")
_RENAMED_MAIN = "leakbench_unused_main"


def build_folder(description: Description, settings: Settings, *, diagnose: bool = True) -> FirmwareBuild:
    """Build the folder. If that fails and `diagnose` is set, the error says what it does build for."""
    description.allow(_KEYS)
    settings = settings.but(
        board=chosen_board(description, settings).name,
        **{
            key: (*description.texts(key), *getattr(settings, key))
            for key in ("define", "cflag", "exclude_file")
        },
    )
    try:
        return _build(description, settings)
    except ToolError as error:
        if not diagnose:
            raise
        raise diagnosed(error, settings, lambda other: _build(description, other)) from None


def chosen_board(description: Description, settings: Settings) -> Board:
    implied = "host" if settings.bench == "native" else description.text("board")
    board = find_board(settings.board or implied or DEFAULT_BOARD)
    if board.architecture == "fpga":
        processors = [name for name, other in all_boards().items() if other.architecture != "fpga"]
        raise LeakbenchError(
            f"{description.target} is software, and {board.name} is an FPGA. Choose one of: {', '.join(processors)}."
        )
    return board


def _build(description: Description, settings: Settings) -> FirmwareBuild:
    folder = description.path("folder") or description.folder.resolve()
    includes = (folder, *description.paths("include"))
    check_has_api(folder, includes)
    board = chosen_board(description, settings)
    toolchain = find_toolchain(board, settings.compiler)
    defines: dict[str, str | int] = {"main": _RENAMED_MAIN}
    if settings.shares is not None:
        defines |= dict.fromkeys(SHARE_COUNTS, settings.shares)
    sources = (*find_sources(folder, settings.exclude_file), *description.paths("source"))
    unknown = Cipher("", 0, 0, 0, 0)
    recipe = Recipe(
        description.target, unknown, board, sources, includes, defines, _LENIENT[settings.compiler]
    )

    api = read_api(
        toolchain, target_unit(toolchain, recipe, settings), (*_SIZES, "CRYPTO_NSECBYTES", *SHARE_COUNTS)
    )
    cipher = _cipher(description, folder, api)
    # With --shares the counts are defined whatever api.h says, so only the functions tell the interface.
    masked = "NUM_SHARES_KEY" in api and (settings.shares is None or _mentions_shared_interface(sources))
    recipe = replace(recipe, cipher=cipher, shares=api["NUM_SHARES_KEY"] if masked else None)
    recipe, warnings = _with_entry_points(toolchain, recipe, target_unit(toolchain, recipe, settings))

    build = build_firmware(recipe, settings)
    if settings.shares not in (None, build.shares):
        raise LeakbenchError(
            f"The key of {description.target} has {build.shares} shares, not {settings.shares}: api.h or --define "
            "fixes NUM_SHARES_KEY. Leave out --shares, or put #ifndef around the definition."
        )
    if build.masked and "randombytes" not in build.elf.symbols:
        warnings.append("The code never calls randombytes() or rand(), so every trace has the same masks.")
    vectors = description.path("vectors") or find_vectors(folder, cipher)
    return replace(build, vectors=vectors, warnings=(*build.warnings, *warnings))


def _cipher(description: Description, folder: Path, api: dict[str, int]) -> Cipher:
    for name in _SIZES:
        if not (name == "CRYPTO_KEYBYTES") <= api.get(name, -1) <= MAX_FIELD_BYTES:
            hint = (
                " It looks like a hash function, which has no key to leak."
                if "hash" in str(folder).lower()
                else ""
            )
            raise LeakbenchError(
                f"The api.h of {folder} must define {name}, as up to {MAX_FIELD_BYTES:,} bytes.{hint}"
            )
    if api.get("CRYPTO_NSECBYTES"):
        raise LeakbenchError(
            f"The api.h of {folder} asks for a secret nonce. Only CRYPTO_NSECBYTES 0 is supported."
        )
    sizes = tuple(api[name] for name in _SIZES)
    if name := description.text("cipher") or "":
        cipher = find_cipher(name)
        if sizes != (cipher.key_bytes, cipher.nonce_bytes, cipher.tag_bytes):
            raise description.error(
                "cipher", f"Its key, nonce and tag differ from api.h's, which are {sizes} bytes."
            )
        return cipher
    in_nist_layout = folder.parent.parent.name.startswith("crypto_aead")
    block_bytes = description.number("block_bytes", 16, 1, MAX_FIELD_BYTES)
    key, nonce, tag = sizes
    name = (folder.parent if in_nist_layout else folder).name
    return Cipher(name, key, nonce, tag, block_bytes, kind="aead" if tag else "stream")


def _mentions_shared_interface(sources: tuple[Path, ...]) -> bool:
    return any(b"crypto_aead_encrypt_shared" in path.read_bytes() for path in sources)


def _with_entry_points(toolchain: Toolchain, recipe: Recipe, like: Unit) -> tuple[Recipe, list[str]]:
    """Leave out test programs, and find which directions the rest implements."""
    programs = [
        path
        for path in recipe.sources
        if has_main(path) and _is_program(toolchain, replace(like, source=path))
    ]
    sources = tuple(path for path in recipe.sources if path not in programs)
    objects = compile_units(toolchain, [replace(like, source=path) for path in sources])
    defined = {name for path in objects for name in _defined(path)}
    suffix = "" if recipe.shares is None else "_shared"
    if not (directions := tuple(name for name in DIRECTIONS if f"crypto_aead_{name}{suffix}" in defined)):
        raise ToolError(
            f"{recipe.target} does not define crypto_aead_encrypt{suffix} for {recipe.board.name}."
        )
    warnings = [f"{path.name} is a program of its own, and was left out." for path in programs]
    if len(directions) == 1:
        warnings.append(f"The code can only {directions[0]}.")
    return replace(recipe, sources=sources, directions=directions), warnings


def _is_program(toolchain: Toolchain, unit: Unit) -> bool:
    """Tell a test program from a part of the cipher that has a self-test in it."""
    try:
        defined = _defined(compile_unit(toolchain, unit))
    except ToolError:
        return b"int crypto_aead_" not in unit.source.read_bytes()
    return _RENAMED_MAIN in defined and not any(name.startswith("crypto_aead_") for name in defined)


def _defined(path: Path) -> set[str]:
    if path.read_bytes()[:4] != b"\x7fELF":
        raise LeakbenchError(
            "Link-time optimisation would merge the cipher with the harness. Leave out -flto."
        )
    return {name for name, symbol in Elf(path).symbols.items() if symbol.is_global}
