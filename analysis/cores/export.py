"""The result of `export`."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.analysis.document import Block, Caution, Paragraph
from leakbench.analysis.result import Result


@dataclass(frozen=True)
class ExportResult(Result):
    """`files` are relative to `folder`."""

    target: str
    board: str
    folder: str
    files: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def blocks(self) -> Sequence[Block]:
        outermost = ", ".join(dict.fromkeys(name.partition("/")[0] for name in self.files))
        return [
            Paragraph(f"Wrote {self.target} for {self.board} to {self.folder}: {outermost}."),
            Paragraph("The script (.tcl) says at its top how to make the bitstream with FOBOS's wrapper."),
            *map(Caution, self.warnings),
        ]
