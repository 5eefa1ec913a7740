from typing import Annotated, Any

import typer

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import command
from leakbench.cli.flags import READING_FLAGS, TEST_FLAGS, VALUE_FLAGS, Source, Value

_SCOPE = {name: TEST_FLAGS[name] for name in ("alpha", "window", "regions", "exclusions", "memory_limit")}


@command(VALUE_FLAGS, _SCOPE, accepted_settings.KNOWN_VALUE, READING_FLAGS)
def run(
    source: Source,
    value: Value,
    classes: Annotated[
        str, typer.Option(metavar="value|weight", help="What of a byte sorts the traces.")
    ] = "value",
    **options: Any,
) -> Any:
    """Show where traces depend on a known value, and how strongly."""
    return leakbench.snr(source, value=value, classes=classes, **options)
