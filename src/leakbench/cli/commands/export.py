from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import Target, command


@command(accepted_settings.EXPORT)
def run(
    target: Target, out: Annotated[Path, typer.Option(help="A new or empty folder.")], **options: Any
) -> Any:
    """Write an FPGA core's files for the vendor's tool.

    They are its sources, vectors, FOBOS wrapper settings and constraints.
    """
    return leakbench.export(target, out=out, **options)
