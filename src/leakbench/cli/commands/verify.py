from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command


@command()
def run(
    report: Annotated[Path, typer.Argument(help="A report, or its evidence.")],
    source: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where the data is now, if it moved.")
    ] = None,
) -> Any:
    """Recompute a report from its data; exit with 1 on a difference."""
    return leakbench.verify(report, source=source)
