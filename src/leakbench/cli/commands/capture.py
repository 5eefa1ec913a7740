from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import NOTES


@command("build", "bench", "plan", NOTES)
def run(
    target: Annotated[
        str, typer.Argument(help="CIPHER:STRATEGY, your own code or design, or a campaign file.")
    ],
    out: Annotated[Path | None, typer.Option(help="The store to make, resume or extend.")] = None,
    statistics_only: Annotated[
        bool, typer.Option("--statistics-only", help="Keep the sums of the t-test, and no traces.")
    ] = False,
    order: Annotated[
        int | None, typer.Option(help="Highest order of --statistics-only; 1 by default.")
    ] = None,
    **options: Any,
) -> Any:
    """Store a campaign. The same command resumes or extends it."""
    return leakbench.capture(target, out=out, statistics_only=statistics_only, order=order, **options)
