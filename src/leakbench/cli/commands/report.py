from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import NOTES, SETS, TEST_FLAGS, TRACE_FLAGS, VECTORS


@command(NOTES, TEST_FLAGS, TRACE_FLAGS, "plan", SETS, VECTORS, "build", "bench", gate=True)
def run(
    source: Annotated[
        str, typer.Argument(help="A store, trace file, target, campaign file or evaluation folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The report: .html or .pdf.")],
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="tvla, gmu, iso-3, iso-4, or a TOML file.")
    ] = "tvla",
    campaign: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file with a [report] table.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier report.")] = False,
    **options: Any,
) -> Any:
    """Write an assessment report, with its evidence."""
    return leakbench.report(
        source, out=out, profile=profile, campaign=campaign, overwrite=overwrite, **options
    )
