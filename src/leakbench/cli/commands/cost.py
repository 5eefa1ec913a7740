from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import Target, command


@command("build", "bench", "seed", "ad_bytes")
def run(
    target: Target,
    length: Annotated[
        list[int] | None,
        typer.Option(help="Message length for the curve of cycles; 1 to 8 blocks by default."),
    ] = None,
    **options: Any,
) -> Any:
    """Measure speed, size and energy."""
    return leakbench.cost(target, lengths=length, **options)
