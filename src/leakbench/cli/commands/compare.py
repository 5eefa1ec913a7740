from pathlib import Path
from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import Flags, command
from leakbench.cli.flags import DEFAULT_OUT, LENGTHS, SETS, TEST_FLAGS

_SWEEPS: Flags = {
    name: (
        Annotated[list[str] | None, typer.Option(*spellings, metavar="A,B", help=f"{what} to sweep.")],
        None,
    )
    for name, spellings, what in (
        ("board", ["--board"], "Boards"),
        ("compiler", ["--compiler"], "Compilers"),
        ("opt", ["--opt", "-O"], "Optimisation levels"),
    )
}


@command("build", _SWEEPS, LENGTHS, "plan", SETS, "bench", TEST_FLAGS, gate=True)
def run(
    targets: Annotated[
        list[str] | None, typer.Argument(help="Targets, or ciphers for all their strategies.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the report.")] = DEFAULT_OUT,
    all: Annotated[bool, typer.Option("--all", help="Take every strategy of the targets' ciphers.")] = False,
    view: Annotated[str | None, typer.Option(metavar="NAME", help="A ready-made choice of targets.")] = None,
    **options: Any,
) -> Any:
    """Set builds side by side for leakage, speed and energy."""
    return leakbench.compare(*(targets or []), out=out, all=all, view=view, **options)
