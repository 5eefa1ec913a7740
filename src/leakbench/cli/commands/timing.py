from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import SARIF


@command(SARIF, "build", "bench", "seed", "traces", "message_bytes", "ad_bytes", gate=True)
def run(
    source: Annotated[str, typer.Argument(help="A target, or a CSV file of timings.")], **options: Any
) -> Any:
    """Check that the running time depends on no secret."""
    return leakbench.timing(source, **options)
