from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import Target, command


@command(
    "board", "define", "exclude_file", "shares", "clock", "bench_option", "seed", "message_bytes", "ad_bytes"
)
def run(
    target: Target, out: Annotated[Path, typer.Option(help="A new or empty folder.")], **options: Any
) -> Any:
    """Write an FPGA core's sources, vectors, FOBOS wrapper settings and constraints for the vendor's tool."""
    return leakbench.export(target, out, **options)
