from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command


@command(("board",))
def run(
    containing: Annotated[str, typer.Argument(help="Only targets whose name contains this.")] = "",
    **options: Any,
) -> Any:
    """List the targets and the boards they build for."""
    return leakbench.list_targets(containing, **options)
