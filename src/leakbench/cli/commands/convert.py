from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import TRACE_FLAGS


@command(TRACE_FLAGS)
def run(
    source: Annotated[Path, typer.Argument(help="A store, a trace file or a folder of waveforms.")],
    destination: Annotated[
        Path, typer.Argument(help="A name that ends in .zarr, .npy, .ets, .trs, .cwp or .fobos.")
    ],
    raw: Annotated[bool, typer.Option("--raw", help="Keep an oscilloscope's codes, not volts.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing destination.")] = False,
    **options: Any,
) -> Any:
    """Convert traces to another format, with any preprocessing."""
    return leakbench.convert(source, destination, raw=raw, overwrite=overwrite, **options)
