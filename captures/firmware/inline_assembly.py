"""Declares the condition flags that inline assembly changes without saying so.

GCC assumes on a Cortex-M0 that any assembly changes them, and published code relies on that. Clang keeps a
comparison's result across such a statement, so the code gives wrong answers.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from leakbench.captures.firmware.toolchain import run_tool

MARK = "leakbench_undeclared_flags"  # a symbol of every image that was mended

_KEYWORD = re.compile(rb"\b(?:__asm__|__asm|asm)\b")
_STATEMENT = re.compile(r'( asm (?:\w+ )*"([^"]*)", ")([^"]*)"')  # in LLVM's text: code, then constraints
_SETS_FLAGS = re.compile(
    r"\b(?:(?:adc|add|and|asr|bic|eor|lsl|lsr|mov|mul|mvn|neg|orn|orr|ror|rrx|rsb|sbc|sub)s|cm[np]|teq|tst)\b",
    re.IGNORECASE,
)


def mend_flags(command: Sequence[str], source: Path, used: Iterable[Path], output: Path) -> None:
    """Replace the object that Clang made for an Arm core, if some statement needs the declaration."""
    if not any(_KEYWORD.search(file.read_bytes()) for file in used):
        return
    failure, listing = f"{source} did not compile:", output.with_suffix(".ll")
    run_tool([*command, "-S", "-emit-llvm", source, "-o", listing], failure, cwd=source.parent)
    text = listing.read_text(encoding="latin-1")
    if (mended := _STATEMENT.sub(_declared, text)) != text:
        listing.write_text(f'{mended}\nmodule asm ".weak {MARK}; .set {MARK}, 1"\n', encoding="latin-1")
        only_code = ("-Xclang", "-disable-llvm-passes")  # it is optimised already
        run_tool([*command, *only_code, "-c", listing, "-o", output], failure, cwd=source.parent)


def _declared(statement: re.Match[str]) -> str:
    start, code, constraints = statement.groups()
    if "~{cc}" in constraints or not _SETS_FLAGS.search(re.sub(r"\\[0-9A-F]{2}", " ", code)):
        return statement[0]
    return start + ",".join(filter(None, (constraints, "~{cc}"))) + '"'
