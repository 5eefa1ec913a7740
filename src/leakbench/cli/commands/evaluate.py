from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import DEFAULT_OUT, SARIF, SETS, TEST_FLAGS, VECTORS


@command(VECTORS, SARIF, "plan", SETS, "build", "bench", TEST_FLAGS, gate=True)
def run(
    target: Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the report.")] = DEFAULT_OUT,
    **options: Any,
) -> Any:
    """Run every test on one build, and write a report."""
    return leakbench.evaluate(target, out=out, **options)
