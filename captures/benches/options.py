"""Checks the `bench_option` settings of a bench."""

from collections.abc import Collection, Mapping
from typing import Any

from leakbench.errors import LeakbenchError, unknown_name


def check_names(options: Mapping[str, Any], known: Collection[str], bench: str) -> None:
    for name in options:
        if name not in known:
            raise unknown_name(f"option of the {bench} bench", name, known)


def positive_number(options: Mapping[str, Any], name: str, limit: int) -> int | None:
    """Return a whole-number option, given as a number or as text, or None if it is absent."""
    if name not in options:
        return None
    text = str(options[name]).replace("_", "")
    if not (text.isascii() and text.isdecimal() and len(text) < 20 and 1 <= int(text) <= limit):
        raise LeakbenchError(
            f"The bench option {name} is {options[name]!r}. Give a whole number from 1 to {limit:,}."
        )
    return int(text)
