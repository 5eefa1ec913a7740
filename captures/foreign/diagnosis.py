"""After a failed build of a user's folder: what is wrong, and which boards and compilers would work."""

import re
from collections.abc import Callable, Collection

from leakbench.captures.boards import all_boards, find_board
from leakbench.captures.firmware.toolchain import ToolError
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError

_UNDEFINED = re.compile(r"undefined (?:symbol: |reference to `)([\w.]+)")
_DUPLICATE = re.compile(r"(?:duplicate symbol: |multiple definition of `)([\w.]+)")
_OTHER_PROCESSORS = {"avr/": "AVR", "msp430": "MSP430", "xtensa": "Xtensa", "Arduino.h": "Arduino"}


def diagnosed(
    error: ToolError, settings: Settings, build: Callable[[Settings, Collection[str]], object]
) -> ToolError:
    """Return the error with a remedy. `build` is tried with one board of each core, and the other compiler."""

    undefined = dict.fromkeys(_UNDEFINED.findall(error.output))

    def works(**changes: str) -> bool:
        try:
            build(settings.but(**changes), undefined)
        except LeakbenchError:
            return False
        return True

    assert settings.board is not None
    other_compiler = "gcc" if settings.compiler == "clang" else "clang"
    if _DUPLICATE.search(error.output):
        remedy = _guess(error.output)
    elif works(compiler=other_compiler):
        remedy = f"It builds for {settings.board} with --compiler {other_compiler}."
    else:
        remedy = _other_boards(settings, works, other_compiler) or _guess(error.output)
    headline = error.args[0]
    if undefined:
        headline = f"Undefined for {settings.board}: {', '.join(undefined)}."
    return ToolError(headline, f"{error.output}\n{remedy}".strip())


def _other_boards(settings: Settings, works: Callable[..., bool], other_compiler: str) -> str:
    assert settings.board is not None
    boards = [board for board in all_boards().values() if board.architecture != "fpga"]
    largest = {board.core: board.name for board in sorted(boards, key=lambda board: board.flash_bytes or 0)}
    del largest[find_board(settings.board).core]
    for compiler in (settings.compiler, other_compiler):
        if cores := [core for core, name in largest.items() if works(board=name, compiler=compiler)]:
            names = ", ".join(board.name for board in boards if board.core in cores)
            flag = "" if compiler == settings.compiler else f" and --compiler {compiler}"
            return f"The code is for another processor. It builds with --board set to one of {names}{flag}."
    return ""


def _guess(output: str) -> str:
    if processor := next((name for mark, name in _OTHER_PROCESSORS.items() if mark in output), None):
        return f"The code is for {processor}, which no board here runs. Use a portable, Arm or RISC-V implementation."
    if duplicate := _DUPLICATE.search(output):
        ours = " The harness supplies that function." if duplicate[1] == "randombytes" else ""
        return f"{duplicate[1]} is defined twice.{ours} Leave out the file that is not needed with --exclude-file."
    if _UNDEFINED.search(output):
        return (
            "No board builds it. Only a small C library is supplied, and only the files at the top of the folder are "
            "compiled; name others under `source` in leakbench.toml."
        )
    return "No board builds it. It may need --define, --cflag or --exclude-file, or be for a processor that none has."
