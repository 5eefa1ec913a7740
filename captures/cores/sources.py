"""A design's Verilog, gathered under plain names in one folder.

Tools then never see a user's paths, and the gathered text is all that a cached result depends on.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leakbench.base.errors import LeakbenchError
from leakbench.base.text import read_text
from leakbench.captures.cores.netlist import NetName

MACROS_FILE = "leakbench_macros.vh"
FROM_VHDL = "_from_vhdl.v"
MAX_SOURCE_BYTES = 32 << 20

Values = Mapping[str, str | int]
Place = tuple[str, int]  # a file and a line

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_REFERENCE = re.compile(r'(`include\s*|\$readmem[hb]\s*\(\s*)"([^"\n]+)"')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


@dataclass
class Sources:
    """`units` are read in order; the other files are included by them."""

    top: str
    parameters: Values = field(default_factory=dict)
    units: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    vhdl: dict[str, str] = field(default_factory=dict)  # the user's own files, in the order of compilation
    vhdl_standard: str = "08"
    generics: Values = field(default_factory=dict)  # of a top level in VHDL
    converted: list[str] = field(default_factory=list)  # the units that stand for VHDL
    variable_slices: list[Place] = field(default_factory=list)
    _paths: dict[str, Path] = field(default_factory=dict)
    _line_origins: dict[str, Sequence[Place]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (self.top, *self.parameters):
            check_identifier(name)

    def add_macros(self, macros: Values) -> None:
        """Define macros for the units that are added afterwards."""
        lines = (
            f"`define {check_identifier(name)} {' '.join(str(value).split())}\n"
            for name, value in macros.items()
        )
        self.add_text(MACROS_FILE, "".join(lines))

    def add_text(self, name: str, text: str, line_origins: Sequence[Place] = ()) -> None:
        """Add generated Verilog, with the place that each of its lines came from."""
        self.units.append(name)
        self.texts[name], self._line_origins[name] = text, line_origins

    def add_converted(self, name: str, text: str, line_origins: Sequence[Place] = ()) -> None:
        self.add_text(name, text, line_origins)
        self.converted.append(name)

    def add_file(self, path: Path, includes: Sequence[Path] = ()) -> None:
        """Add a file and whatever it includes."""
        name = self._gather(path, includes)
        if name not in self.units:
            self.units.append(name)

    def macro(self, name: str) -> int | None:
        """Return the number that `add_macros` gave a macro."""
        match = re.search(rf"^`define {name} (\d+)$", self.texts.get(MACROS_FILE, ""), re.MULTILINE)
        return int(match[1]) if match else None

    def origin(self, name: str, line: int) -> Place:
        """Return the user's file and line behind a line of a gathered file."""
        origins = self._line_origins.get(name, ())
        return origins[line - 1] if 0 < line <= len(origins) else (str(self._paths.get(name, name)), line)

    def located(self, name: NetName) -> NetName:
        """Describe a net with the path of its source file on this machine."""
        file, line = self.origin(name.file, name.line)
        return name._replace(file=file, line=line)

    def top_parameters(self) -> Values:
        return {**self.parameters, **self.generics}

    def conversion_doubt(self) -> str:
        """Name the lines that GHDL may have converted wrongly, if there are any."""
        places = ", ".join(f"{file}:{line}" for file, line in self.variable_slices[:8])
        return places and (
            f"GHDL 2 can get the offset of a variable slice wrong, and there is one at {places}. Select among "
            "constant slices instead, with a case statement or a loop."
        )

    def with_origins(self, message: str) -> str:
        """Put the user's files and lines into a tool's message."""

        def replacement(match: re.Match[str]) -> str:
            known = match[1] in self.texts
            return "{}:{}".format(*self.origin(match[1], int(match[2]))) if known else match[0]

        return re.sub(r"([\w.-]+):(\d+)", replacement, message)

    def digest(self, *more: str) -> str:
        content = [self.top, dict(self.parameters), self.units, self.texts, more]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.texts.items():
            (folder / name).write_text(text, encoding="utf-8")

    def _gather(self, path: Path, includes: Sequence[Path]) -> str:
        path = path.resolve()
        if known := next((name for name, other in self._paths.items() if other == path), None):
            return known
        name = re.sub(r"[^\w.]", "_", path.name, flags=re.ASCII)
        while name.lower() in map(str.lower, self.texts):
            name = f"other_{name}"
        self._paths[name], self.texts[name] = path, ""

        def gathered(match: re.Match[str]) -> str:
            candidates = (folder / match[2].replace("\\", "/") for folder in (path.parent, *includes))
            found = next((candidate for candidate in candidates if candidate.is_file()), None)
            return f'{match[1]}"{self._gather(found, includes)}"' if found else match[0]

        self.texts[name] = _REFERENCE.sub(gathered, read_text(path, MAX_SOURCE_BYTES))
        return name


def check_identifier(name: str) -> str:
    """Return a name that is safe in a tool's script."""
    if not _IDENTIFIER.fullmatch(name):
        raise LeakbenchError(f"'{name}' cannot name a module, macro or parameter. Use letters, digits and _.")
    return name


def without_comments(verilog: str) -> str:
    return _COMMENT.sub(" ", verilog)
