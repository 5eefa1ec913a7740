from typing import Annotated, Any

import typer

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import command
from leakbench.cli.flags import READING_FLAGS, SETS, TEST_FLAGS, VALUE_FLAGS, Source, Value


def _byte_value(text: str) -> int:
    return int(text, 0)


_DELAYS = {"delay_sets": SETS["delay_sets"]}
_EQUALS = typer.Option(metavar="BYTE", parser=_byte_value, help="Split on a byte being this, such as 0x00.")


@command(VALUE_FLAGS, TEST_FLAGS, accepted_settings.KNOWN_VALUE, _DELAYS, READING_FLAGS, gate=True)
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
    return leakbench.specific(source, value=value, bit=bit, equals=equals, **options)
