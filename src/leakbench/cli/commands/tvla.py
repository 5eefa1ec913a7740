from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import SETS, TEST_FLAGS, TRACE_FLAGS


@command(TEST_FLAGS, "plan", SETS, "build", "bench", TRACE_FLAGS, gate=True)
def run(
    source: Annotated[str, typer.Argument(help="A target, a store or a trace file.")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Share the work through Dask.")
    ] = None,
    **options: Any,
) -> Any:
    """Test traces for leakage."""
    return leakbench.tvla(source, scheduler=scheduler, **options)
