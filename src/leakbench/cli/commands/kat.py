from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import Target, command


@command("build", "bench", "seed")
def run(
    target: Target,
    vectors: Annotated[Path | None, typer.Option(help="A known-answer file in NIST's format.")] = None,
    **options: Any,
) -> Any:
    """Check known answers in both directions, and that forgeries are refused."""
    return leakbench.kat(target, vectors=vectors, **options)
