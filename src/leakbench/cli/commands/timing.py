from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import command
from leakbench.cli.flags import SARIF, flag

_FILE_FLAGS = {
    "time_column": flag(list[str], "--time-column", "NAME", "Column of times; twice for one per class."),
    "class_column": flag(str, "--class-column", "NAME", "Column of classes."),
    "labels": flag(Path, "--labels", "FILE", "Classes, in a file of their own."),
    "exact": flag(bool, "--exact", None, "The times are cycle counts without noise."),
}


@command(SARIF, accepted_settings.TIMING, _FILE_FLAGS, gate=True)
def run(
    source: Annotated[str, typer.Argument(help="A target, a store, or a CSV file of timings.")],
    **options: Any,
) -> Any:
    """Check that the running time depends on no secret."""
    return leakbench.timing(source, **options)
