"""The lab's own fields for a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.analysis.report.quantities import NUMERIC_FIELDS, quantity
from leakbench.captures.campaign_file import report_notes
from leakbench.captures.text import read_toml
from leakbench.errors import LeakbenchError
from leakbench.workflows._outputs import OutPath

Notes = Mapping[str, Any] | Sequence[str]


def campaign_notes(campaign: OutPath | None) -> Mapping[str, Any]:
    if campaign is None:
        return {}
    table = read_toml(Path(campaign)).get("report")
    if not isinstance(table, dict):
        raise LeakbenchError(f"'{campaign}' has no [report] table. Put the lab's fields below such a line.")
    return parsed_notes(table)


def parsed_notes(notes: Notes) -> Mapping[str, Any]:
    """Check a mapping, or texts of the form NAME=TEXT."""
    if not isinstance(notes, Mapping):
        pairs = [note.partition("=") for note in ([notes] if isinstance(notes, str) else notes or ())]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise LeakbenchError("Write each note as NAME=TEXT, such as lab=Example.")
        notes = {name.strip(): text for name, _, text in pairs}
    checked = report_notes(notes)
    for name, (_, example) in NUMERIC_FIELDS.items():
        if checked.get(name, "") != "" and quantity(name, checked[name]) is None:
            raise LeakbenchError(f"The field {name} is {checked[name]!r}. Give a number, such as {example}.")
    return checked
