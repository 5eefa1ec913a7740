"""Compiles C so that its debug information names the lines inside macros, and not the line that uses them.

Copies of the sources get marks in their macros' bodies. After preprocessing, each mark becomes a line directive.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from leakbench.captures.firmware.toolchain import run_tool

MACRO = "LEAKBENCH_LINES_IN_MACROS"  # a build that defines it is made in this way

_DEFINITION = re.compile(r"^([ \t]*#[ \t]*define[ \t]+\w+\([^)]*\))((?:.*\\\r?\n)*.*)", re.MULTILINE)
_COMPUTES = re.compile(r"[\^&|~=]|<<|>>")
_STATEMENT_END = re.compile(r"(?:^|[;{},])\s*(?:/\*.*\*/\s*)?\\\r?\n\Z")
_MARK = re.compile(r"__leakbench_(enter|at|leave)_(\d+)_(\d+)")
_LINE_DIRECTIVE = re.compile(r'# (\d+) ("(?:\\.|[^"])*")')


def compile_with_macro_lines(
    command: Sequence[str], source: Path, used: Collection[Path], output: Path
) -> None:
    """Replace the object that a source was compiled to. `used` are the files that it read."""
    files, mirror = sorted(used), output.with_name("mirror")

    def copy_of(path: Path) -> Path:
        return mirror.joinpath(*path.resolve().parts[1:])

    for number, file in enumerate(files):
        copy_of(file).parent.mkdir(parents=True, exist_ok=True)
        text = _marked(file.read_text(encoding="latin-1"), number)
        copy_of(file).write_text(f"#line 1 {_quoted(file)}\n{text}", encoding="latin-1")
    mirrored = [f"-I{copy_of(Path(part[2:]))}" if part.startswith("-I") else part for part in command]
    failure, expanded = f"{source} did not compile:", output.with_suffix(".i")
    run_tool([*mirrored, "-E", copy_of(source), "-o", expanded], failure, cwd=source.parent)
    lines = expanded.read_text(encoding="latin-1").split("\n")
    expanded.write_text("\n".join(_with_directives(lines, files)), encoding="latin-1")
    run_tool([*command, "-w", "-c", expanded, "-o", output], failure, cwd=source.parent)


def _quoted(path: Path) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in bytes(path)) + '"'


def _marked(text: str, file: int) -> str:
    def mark(match: re.Match[str]) -> str:
        body = match[2].splitlines(keepends=True)
        if not _COMPUTES.search(match[2]) or "#" in match[2] or "//" in match[2]:
            return match[0]  # it may be part of a name or of a condition
        first = text.count("\n", 0, match.end(1)) + 1
        marks = [f" __leakbench_enter_{file}_{first} "]
        marks += [
            f" __leakbench_at_{file}_{first + step} " * bool(_STATEMENT_END.search(before))
            for step, before in enumerate(body[:-1], 1)
        ]
        return match[1] + "".join(map(str.__add__, marks, body)) + " __leakbench_leave_0_0"

    return _DEFINITION.sub(mark, text)


def _with_directives(lines: Sequence[str], files: Sequence[Path]) -> Iterator[str]:
    places = [(1, '""')]  # of the line itself, and then of each macro that is open

    def directive(mark: re.Match[str]) -> str:
        if mark[1] != "enter" and len(places) > 1:
            places.pop()
        if mark[1] != "leave":
            places.append((int(mark[3]), _quoted(files[int(mark[2])])))
        return "\n# {} {}\n".format(*places[-1])

    for line in lines:
        if match := _LINE_DIRECTIVE.match(line):
            places[0] = int(match[1]), match[2]
            yield line
        else:
            yield _MARK.sub(directive, line)
            places[0] = places[0][0] + 1, places[0][1]
