from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command


@command()
def run(folder: Annotated[Path, typer.Argument(help="Where to put them.")]) -> Any:
    """Copy the example notebooks to a folder."""
    return leakbench.copy_notebooks(folder)
