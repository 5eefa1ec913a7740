from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import READING_FLAGS


@command(READING_FLAGS)
def run(
    source: Annotated[Path, typer.Argument(help="A store or a trace file, with one key and varied inputs.")],
    cipher: Annotated[
        str | None, typer.Option(help="aes-128 or a ForkAE instance; a store knows its own.")
    ] = None,
    inputs: Annotated[str | None, typer.Option(help="File or field: plaintexts, after any nonce.")] = None,
    outputs: Annotated[
        str | None, typer.Option(help="File or field: ciphertexts, to verify the key.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="The true key in hex, to rank the guesses.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new HTML file for the result and its plots.")] = None,
    **options: Any,
) -> Any:
    """Recover a key by correlation power analysis."""
    return leakbench.cpa(source, cipher=cipher, inputs=inputs, outputs=outputs, key=key, out=out, **options)
