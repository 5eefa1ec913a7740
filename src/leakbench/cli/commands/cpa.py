from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.trace_flags import READING_FLAGS
from leakbench.errors import LeakbenchError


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
    if out is not None and (out.exists() or out.suffix.lower() != ".html"):
        raise LeakbenchError(f"--out is {out}. Give a name that ends in .html and is not in use.")
    result = leakbench.cpa(source, cipher=cipher, inputs=inputs, outputs=outputs, key=key, **options)
    if out is not None:
        from leakbench.analysis.render.html import render_page

        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(render_page(f"Key recovery from {source.name}", result.blocks()), encoding="utf-8")
    return result
