"""The arguments of the commands that sort traces by a known value."""

from typing import Annotated

import typer

from leakbench.cli.command import Flags

Source = Annotated[str, typer.Argument(help="A target, run with plan random; or a store or trace file.")]
Value = Annotated[
    str, typer.Option(metavar="NAME", help="A field, or an intermediate such as call0.round3.sbox.")
]

VALUE_FLAGS: Flags = {
    "byte": (
        Annotated[list[int] | None, typer.Option(metavar="N", help="Byte of the value; all by default.")],
        None,
    ),
    "cipher": (
        Annotated[str | None, typer.Option(metavar="NAME", help="The cipher of imported traces.")],
        None,
    ),
}
CAMPAIGN_SETTINGS = ("seed", "traces", "decrypt", "message_bytes", "ad_bytes", "fixed_set", "build", "bench")
