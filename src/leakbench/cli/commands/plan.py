from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import TEST_FLAGS

_TESTS = {name: TEST_FLAGS[name] for name in ("effect", "alpha", "order", "bivariate", "chi_squared")}


@command(_TESTS)
def run(
    samples: Annotated[int, typer.Option(metavar="N", help="Samples per trace.")] = 10_000,
    power: Annotated[float, typer.Option(metavar="P", help="Probability of finding the effect.")] = 0.95,
    rate: Annotated[float | None, typer.Option(metavar="N", help="Traces per second of the bench.")] = None,
    traces: Annotated[int | None, typer.Option(metavar="N", help="Ask what so many traces can find.")] = None,
    **options: Any,
) -> Any:
    """Work out the traces and hours that a test needs."""
    return leakbench.plan(samples=samples, power=power, rate=rate, traces=traces, **options)
