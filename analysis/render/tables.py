"""Tables as CSV and Markdown, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from leakbench.analysis.document import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MARKDOWN_MARKS = re.compile(r"([\\`*_\[\]<>|&~$])")


def render_csv(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Return CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    output = io.StringIO()
    for row in (columns, *rows):
        csv.writer(output).writerow(
            f"'{cell}"
            if isinstance(cell, str)
            and (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS))
            else cell
            for cell in row
        )
    return output.getvalue()


def render_markdown(table: Table) -> str:
    """Return a pipe table, with its caption below."""
    lines = [[_escaped(cell) for cell in row] for row in (table.columns, *table.rows)]
    lines.insert(1, ["---"] * len(table.columns))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_escaped(table.caption)}\n"


def _escaped(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\1", " ".join(text.split()))


def flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf of a JSON value with its dotted path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flattened(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
