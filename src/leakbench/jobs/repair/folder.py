"""The folder of a repair. Besides the assembly it has what makes it a target, and what builds it without leakbench."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from leakbench.base.errors import LeakbenchError
from leakbench.base.text import parsed_json
from leakbench.base.writing import OutPath, Output, as_bytes, json_text, looking_at_old_output, output_folder
from leakbench.captures.builds.cache import file_digest
from leakbench.captures.campaigns.vectors import Record
from leakbench.captures.firmware import FirmwareBuild, harness
from leakbench.captures.firmware.toolchain import find_toolchain
from leakbench.captures.foreign.description import FILE_NAME, SOURCE_KEYS, read_description
from leakbench.captures.subject import Subject
from leakbench.jobs.kat.answers import find_answers
from leakbench.jobs.repair.original import Compiled

_OF_THE_OLD_SOURCES = (*SOURCE_KEYS, "folder", "exclude_file", "reference", "vectors")
_LIST = ".leakbench-repair"  # of the files that were written, with their digests
_ANSWERS = "answers.txt"
_README = """# {target}, repaired

This is the code that leakbench compiled for {board}, with wipes between related shares. `repair.diff` gives the
reason for each insertion, and `repair.json` has the verdict and the cost. To build it, run `make`, or:

```sh
{compiler} {flags} -c *.S
```

The functions are those of the original.{masks}

The verdict comes from a model of the processor, so measure the code on your board too. It assumes that no interrupt
saves the registers, and that nothing unmasked lies in them or on the stack when the code is called. If the source
changes, repair it again.
"""
_MAKEFILE = """CC = {compiler}
ASFLAGS = {flags}

all: $(patsubst %.S,%.o,$(wildcard *.S))
"""
_MASKS = (
    " Your project must supply `randombytes`, which fills a buffer with fresh masks from a good generator."
)


class RepairFolder:
    """Replaces the files of an earlier repair, but none that the user has added or edited since."""

    def __init__(self, out: OutPath) -> None:
        self._folder, self._written = output_folder(out), dict[str, str]()
        with suppress(OSError, ValueError, TypeError), looking_at_old_output():
            listed = dict(parsed_json((self._folder / _LIST).read_bytes()))
            self._written = {
                path.name: listed[path.name] for path in self._folder.iterdir() if path.name in listed
            }
        if not self._written and any(path.name != _LIST for path in self._folder.iterdir()):
            raise LeakbenchError(
                f"'{out}' is in use, and not by an earlier repair. Name a new or empty folder."
            )
        remedy = "No repair wrote it as it is now. Move it away, or choose another folder with --out."
        self._output = Output(self._folder, self._is_ours, remedy)

    def check(self) -> None:
        self._output.check(*self._written)

    def write(self, files: Mapping[str, str]) -> None:
        """Put these files in the place of all earlier ones."""
        self._put(files, {}, outdated=[Path(name) for name in self._written if name not in files])

    def add(self, files: Mapping[str, str]) -> None:
        self._put(files, self._written, outdated=[])

    def _put(self, files: Mapping[str, str], kept: Mapping[str, str], outdated: list[Path]) -> None:
        with self._output.writing(outdated) as scratch, looking_at_old_output():
            for name, text in files.items():
                (scratch / name).write_bytes(as_bytes(text))
            written = {**kept, **{name: file_digest(scratch / name) for name in files}}
            (scratch / _LIST).write_bytes(as_bytes(json_text(written)))
        self._written = written

    def _is_ours(self, path: Path) -> bool:
        return path.name == _LIST or self._written.get(path.name) == file_digest(path)


def accompanying_files(subject: Subject, built: Compiled, sources: list[str]) -> dict[str, str]:
    table: dict[str, Any] = {"cipher": built.cipher.name}
    if subject.target.kind == "code":
        table = dict(read_description(subject.target.path).table)
    table = {key: value for key, value in table.items() if key not in _OF_THE_OLD_SOURCES}
    table |= {"board": built.board.name, **({"public": list(built.public)} if built.public else {})}
    files = {}
    if isinstance(built, FirmwareBuild):
        header = "crypto_aead.h" if built.shares is None else "crypto_aead_shared.h"
        files = {
            "api.h": _api(built),
            header: (harness.FOLDER / "include" / header).read_text(encoding="utf-8"),
        }
    else:
        table["source"] = sources
    if not built.cipher.model and (isinstance(built, FirmwareBuild) or built.vectors):
        files[_ANSWERS], table["vectors"] = "".join(map(_as_text, _answers(subject, built))), _ANSWERS
    flags = [flag for flag in find_toolchain(built.board, "clang").machine_flags if flag.startswith("-m")]
    facts = {
        "compiler": "riscv64-unknown-elf-gcc" if built.board.architecture == "rv32" else "arm-none-eabi-gcc",
        "flags": " ".join(flags),
    }
    masks = _MASKS * (isinstance(built, FirmwareBuild) and built.draws_masks)
    readme = _README.format(target=built.target, board=built.board.name, masks=masks, **facts)
    return files | {
        FILE_NAME: tomli_w.dumps(table),
        "README.md": readme,
        "Makefile": _MAKEFILE.format(**facts),
    }


def _api(built: FirmwareBuild) -> str:
    cipher = built.cipher
    sizes = {
        "KEYBYTES": cipher.key_bytes,
        "NSECBYTES": 0,
        "NPUBBYTES": cipher.nonce_bytes,
        "ABYTES": cipher.tag_bytes,
    }
    sizes = sizes if cipher.key_bytes else {"BYTES": cipher.tag_bytes}
    macros = {f"CRYPTO_{name}": size for name, size in sizes.items()} | dict(built.share_counts)
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def _answers(subject: Subject, built: Compiled) -> list[Record]:
    """The answers that the original is held to. Assembly has no second build that could give them."""
    bench = subject.bench(built.directions[0])
    return [
        record
        for record in find_answers(subject, bench, None, False).records
        if record.ciphertext is not None
    ]


def _as_text(record: Record) -> str:
    fields = {
        "Key": record.key,
        "Nonce": record.nonce,
        "PT": record.message,
        "AD": record.ad,
        "CT": record.ciphertext,
    }
    lines = (f"{name} = {bytes(value or b'').hex().upper()}\n" for name, value in fields.items())
    return f"Count = {record.count}\n{''.join(lines)}\n"
