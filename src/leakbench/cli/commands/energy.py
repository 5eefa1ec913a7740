from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import READING_FLAGS


@command(("message_bytes",), READING_FLAGS)
def run(
    source: Annotated[str, typer.Argument(help="Traces of the voltage across a shunt, DC-coupled.")],
    shunt_ohms: Annotated[float, typer.Option(help="The shunt's resistance.")],
    supply_volts: Annotated[float, typer.Option(help="The supply at the device.")],
    gain: Annotated[float, typer.Option(help="The gain of the shunt's amplifier.")] = 1.0,
    sample_rate: Annotated[float | None, typer.Option(help="Samples a second, if the file lacks it.")] = None,
    **options: Any,
) -> Any:
    """Work out energy from measured shunt traces."""
    return leakbench.energy(
        source,
        shunt_ohms=shunt_ohms,
        supply_volts=supply_volts,
        gain=gain,
        sample_rate=sample_rate,
        **options,
    )
