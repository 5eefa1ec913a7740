"""Copies of our masked builds as source folders, each with one seeded mistake. All still give the right answers."""

import random
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from leakbench.base.ciphers import DIRECTIONS
from leakbench.captures.builds.catalogue import find_entry

# The lengths of message and AD at which each condition holds.
PATHS = {
    "1": (16, 0),
    "adlen > 0": (16, 5),
    "mlen == 0": (0, 5),
    "mlen > 16": (21, 0),
    "mlen % 4 == 3": (7, 0),
    "mlen == 37": (37, 0),
    "adlen > 32 && mlen > 0": (5, 37),
    "adlen == 3 && mlen == 9": (9, 3),
}
ON_EVERY_PATH = 0.4  # of the masks and joins
_WIPE = re.compile(r"^\s+(?:(?:wipe|forget_stored_share)\w*\s|\w.*@ leak:).*$", re.MULTILINE)
_CALL = re.compile(r"^ +masked_(?:xor|copy|refresh)\(([^,]+),.*;$", re.MULTILINE)
_ENTRY = re.compile(r"^(?:int crypto_aead_|void generate_shares_)(en|de)crypt\w*\([^{;]*\{$", re.MULTILINE)
_DRAW = "randombytes((unsigned char *)random, bytes);"
_BAD_MASKS = {
    "a mask zeroed": "random[0] = 0;",
    "a mask's byte zeroed": "((unsigned char *)random)[2] = 0;",
    "a mask's bit zeroed": "random[0] &= ~0x200u;",
    "a mask reused for the next word": "random[1] = random[0];",
    "a mask reused from the last draw": "random[0] = mutant_last;",
}
_JOIN = """
function mutant_join
    ldr     r2, [r0]
    ands    r2, r1
    wipe_load_bus tmp
    wipe    r0
    ldr     r3, [r0, #4]
    ands    r3, r1
    wipe    r0
    {join}  r2, r3
    return
end_function mutant_join
"""


@dataclass(frozen=True)
class Mutant:
    """`directions` and the lengths are those of an operation that meets the mistake."""

    kind: str
    description: str
    directions: tuple[str, ...] = DIRECTIONS
    message_bytes: int = 21
    ad_bytes: int = 21


def copy_build(target: str, board: str, folder: Path) -> list[str]:
    """Write a build's files into one folder. Return the macros that it needs."""
    recipe = find_entry(target).recipe(board)
    shutil.rmtree(folder, ignore_errors=True)  # another board has other files
    folder.mkdir()
    headers = [
        path
        for place in (*reversed(recipe.includes), *(source.parent for source in recipe.sources))
        for path in place.iterdir()
        if path.suffix in (".h", ".inc")
    ]
    for path in (*headers, *recipe.sources):
        (folder / path.name).write_text(_with_outside_headers(path))
    for generator in recipe.generators:
        for name, text in resolve_name(generator)(recipe.cipher.name).items():
            (folder / name).write_text(text)
    return [f"{name}={value}" for name, value in {**recipe.defines, "LEAKBENCH_SHARES": 2}.items()]


def _with_outside_headers(path: Path) -> str:
    return re.sub(
        r'#include "(\.\./.*)"', lambda match: (path.parent / match[1]).read_text(), path.read_text()
    )


def mutate(folder: Path, chance: random.Random) -> Mutant:
    """Plant one mistake."""
    return chance.choice((_remove_wipe, _spoil_mask, _join_shares))(folder, chance)


def _remove_wipe(folder: Path, chance: random.Random) -> Mutant:
    path, match = _any_match(chance, _WIPE, *folder.glob("*.S"), *folder.glob("*.inc"))
    _splice(path, match, "")
    return Mutant("wipe removed", f"{_place(path, match)} `{' '.join(match[0].split('@')[0].split())}`")


def _spoil_mask(folder: Path, chance: random.Random) -> Mutant:
    (what, statement), draw = (
        chance.choice(list(_BAD_MASKS.items())),
        chance.choice(range(5)),
    )
    spoilt = f"{_DRAW} if (mutant_on && mutant_draws++ == {draw}) {statement} mutant_last = random[0];"
    _edit(folder / "masking.c", lambda text: text.replace(_DRAW, spoilt))
    return _on_a_path(folder, chance, "mask reused or zeroed", f"{what} in draw {draw}")


def _join_shares(folder: Path, chance: random.Random) -> Mutant:
    modes = [path for path in folder.glob("*.c") if path.name != "sharing.c"]
    path, match = _any_match(chance, _CALL, *modes)
    bits = chance.choice((0xFFFF_FFFF, 0xFF << 8 * chance.randrange(4), 1 << chance.randrange(32)))
    join = chance.choice(("eors", "orrs", "cmp"))
    _splice(path, match, f"{{ {match[0]} if (mutant_on) mutant_join({match[1]}, {bits:#x}u); }}")
    _edit(folder / "primitives.S", lambda text: text + _JOIN.format(join=join))
    return _on_a_path(
        folder, chance, "shares joined", f"{join} of bits {bits:#x} after {_place(path, match)}"
    )


def _on_a_path(folder: Path, chance: random.Random, kind: str, description: str) -> Mutant:
    """Sets `mutant_on` at the start of the sharing, so that it holds for the whole operation."""
    condition, direction = chance.choice(list(PATHS)), chance.choice((None, *DIRECTIONS))
    if chance.random() < ON_EVERY_PATH:
        condition, direction = "1", None
    variables = "volatile uint32_t mutant_on, mutant_shared, mutant_draws, mutant_last;\n"
    declarations = f"extern {variables}void mutant_join(const void *, uint32_t);\n"
    _edit(
        folder / "masking.h",
        lambda text: text.replace("#define MASKING_SHARES", f"{declarations}#define MASKING_SHARES"),
    )
    _edit(
        folder / "masking.c",
        lambda text: f"{text}{variables}",
    )

    def switch(entry: re.Match[str]) -> str:
        length = "size_t mlen = (size_t)clen - CRYPTO_ABYTES;" if entry[1] == "de" else ""
        holds = condition if direction in (None, f"{entry[1]}crypt") else "0"
        nested = "if (!mutant_shared++)" if entry[0].startswith("void") else ""  # one sharing calls the other
        return f"{entry[0]} {nested} {{ {length} (void)mlen; mutant_on = {holds}; }}"

    for name in ("aead.c", "sharing.c"):
        _edit(folder / name, lambda text: _ENTRY.sub(switch, text))
    directions = (direction,) if direction else DIRECTIONS
    return Mutant(
        kind, f"{description}, if {condition} ({', '.join(directions)})", directions, *PATHS[condition]
    )


def _any_match(chance: random.Random, pattern: re.Pattern[str], *paths: Path) -> tuple[Path, re.Match[str]]:
    return chance.choice(
        [(path, match) for path in sorted(paths) for match in pattern.finditer(path.read_text())]
    )


def _place(path: Path, match: re.Match[str]) -> str:
    return f"{path.name}:{match.string.count(chr(10), 0, match.end()) + 1}"


def _splice(path: Path, match: re.Match[str], text: str) -> None:
    path.write_text(match.string[: match.start()] + text + match.string[match.end() :])


def _edit(path: Path, change: Callable[[str], str]) -> None:
    path.write_text(change(path.read_text()))
