from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import TEST_FLAGS
from leakbench.cli.trace_flags import READING_FLAGS
from leakbench.cli.value_flags import CAMPAIGN_SETTINGS, VALUE_FLAGS, Source, Value

_SCOPE = {name: TEST_FLAGS[name] for name in ("alpha", "window", "regions", "exclusions", "memory_limit")}


@command(VALUE_FLAGS, _SCOPE, *CAMPAIGN_SETTINGS, READING_FLAGS)
def run(
    source: Source,
    value: Value,
    classes: Annotated[
        str, typer.Option(metavar="value|weight", help="What of a byte sorts the traces.")
    ] = "value",
    **options: Any,
) -> Any:
    """Show where traces depend on a known value, and how strongly."""
    return leakbench.snr(source, value, classes=classes, **options)
