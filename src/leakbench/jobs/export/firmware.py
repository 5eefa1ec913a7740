"""A catalogue build's sources, headers and flags, for the user's own project."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name

import tomli_w

from leakbench.base.paths import TARGETS
from leakbench.captures.builds import cache
from leakbench.captures.builds.catalogue import Recipe
from leakbench.captures.firmware import FirmwareBuild, harness
from leakbench.captures.firmware.objects import SOURCE_SUFFIXES

_INCLUDE = re.compile(r"""^\s*#\s*include\s*["<]([^">]+)""", re.MULTILINE)
_PORTABLE_FLAGS = ("-m", "-O", "-D", "-fomit", "-ffunction", "-fdata", "-std")  # gcc and clang both take them
_README = """# {target}

This is the source that leakbench built for {board}. It needs only the C library.

```sh
{compiler} @flags.txt -c @sources.txt
```

`{header}` declares the functions, and `{api}` has the sizes.{masks}

leakbench's verdict is about one binary, made by {tool}.
Another compiler or other flags make another binary. To test yours, run `leakbench evaluate` on this folder with the
same compiler, as in `--compiler gcc`. The licence is Apache-2.0.
"""
_MASKS = (
    "\nYour project must supply `randombytes`, which fills a buffer from a good generator with fresh masks."
)


def export_firmware(built: FirmwareBuild, recipe: Recipe, folder: Path) -> None:
    """Copy the files that the build reads, laid out as in the catalogue, so that relative includes hold."""
    generated = [cache.text_files(dict(resolve_name(name)(recipe.cipher.name))) for name in recipe.generators]
    offered = harness.FOLDER / "include"
    includes = [*(path.resolve() for path in recipe.includes), *generated, offered]
    sources = [path.resolve() for path in recipe.sources]
    sources += [
        file for place in generated for file in sorted(place.iterdir()) if file.name.endswith(SOURCE_SUFFIXES)
    ]
    header = offered / ("crypto_aead.h" if built.shares is None else "crypto_aead_shared.h")
    api = next(place / "api.h" for place in includes if (place / "api.h").is_file())

    def inside(path: Path) -> str:
        roots = {**dict.fromkeys(generated, "generated"), offered: "include", TARGETS.resolve(): "src"}
        root = next(root for root in roots if path.is_relative_to(root))
        return (roots[root] / path.relative_to(root)).as_posix()

    for file in _with_included([*sources, header, api], includes):
        (folder / inside(file)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / inside(file))
    places = [name for name in dict.fromkeys(map(inside, includes)) if (folder / name).is_dir()]
    names = list(dict.fromkeys(map(inside, sources)))
    flags = [flag for flag in built.flags if flag.startswith(_PORTABLE_FLAGS)]
    description = {
        "board": built.board.name,
        "cipher": built.cipher.name,
        "source": names,
        "include": places,
        "define": [flag[2:] for flag in flags if flag.startswith("-D")],
    }
    compilers = {"rv32": "riscv64-unknown-elf-gcc", "host": "cc"}
    texts = {
        "flags.txt": "\n".join([*flags, *(f"-I{place}" for place in places)]),
        "sources.txt": "\n".join(names),
        "leakbench.toml": tomli_w.dumps(description),
        "README.md": _README.format(
            target=built.target,
            board=built.board.description,
            compiler=compilers.get(built.board.architecture, "arm-none-eabi-gcc"),
            header=inside(header),
            api=inside(api),
            masks=_MASKS * built.draws_masks,
            tool=built.tool,
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(f"{text.rstrip()}\n", encoding="utf-8")


def _with_included(files: Iterable[Path], includes: Sequence[Path]) -> list[Path]:
    """Follow every include, whatever condition it stands under. Those of the C library are not found."""
    found = list(dict.fromkeys(files))
    for file in found:
        for name in _INCLUDE.findall(file.read_text(encoding="utf-8")):
            candidates = (Path(os.path.normpath(place / name)) for place in (file.parent, *includes))
            if (
                header := next((path for path in candidates if path.is_file()), None)
            ) and header not in found:
                found.append(header)
    return found
