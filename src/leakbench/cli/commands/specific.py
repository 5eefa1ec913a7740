from typing import Annotated, Any

import typer

import leakbench
from leakbench.cli.command import command
from leakbench.cli.flags import TEST_FLAGS
from leakbench.cli.trace_flags import READING_FLAGS
from leakbench.cli.value_flags import CAMPAIGN_SETTINGS, VALUE_FLAGS, Source, Value


def _byte_value(text: str) -> int:
    return int(text, 0)


_EQUALS = typer.Option(metavar="BYTE", parser=_byte_value, help="Split on a byte being this, such as 0x00.")


@command(VALUE_FLAGS, TEST_FLAGS, *CAMPAIGN_SETTINGS, READING_FLAGS, gate=True)
def run(
    source: Source,
    value: Value,
    bit: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Bit to split on; all by default.")
    ] = None,
    equals: Annotated[int | None, _EQUALS] = None,
    **options: Any,
) -> Any:
    """Test whether a known value leaks, bit by bit."""
    return leakbench.specific(source, value, bit=bit, equals=equals, **options)
