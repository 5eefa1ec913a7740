"""Copies the example notebooks out of the package."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.analysis.document import Block, Caution, Paragraph
from leakbench.analysis.result import Result
from leakbench.captures.paths import NOTEBOOKS
from leakbench.workflows._outputs import OutPath, output_folder


@dataclass(frozen=True)
class CopiedNotebooks(Result):
    folder: str
    copied: tuple[str, ...]
    kept: tuple[str, ...]  # these were there already, perhaps with the user's changes

    def blocks(self) -> Sequence[Block]:
        kept = (
            [Caution(f"{len(self.kept)} files were there already, and are unchanged.")] if self.kept else []
        )
        return [
            Paragraph(f"Copied {len(self.copied)} files to {self.folder}. Open them with jupyter lab."),
            *kept,
        ]


def copy_notebooks(folder: OutPath) -> CopiedNotebooks:
    """Copy the notebooks and their example code to a folder. No file is overwritten."""
    destination = output_folder(folder)
    files = sorted([*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("examples/*/*")])
    names = [file.relative_to(NOTEBOOKS).as_posix() for file in files]
    missing = [name for name in names if not (destination / name).exists()]
    for name in missing:
        shutil.copyfile(
            NOTEBOOKS / name, output_folder((destination / name).parent) / (NOTEBOOKS / name).name
        )
    return CopiedNotebooks(
        str(destination), tuple(missing), tuple(name for name in names if name not in missing)
    )
