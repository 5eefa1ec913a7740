"""What leakbench knows about traces, as JSON. The store keeps it, and converted files carry it along."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

from leakbench.captures.columns import ColumnTraces
from leakbench.captures.formats.provenance import check_provenance
from leakbench.captures.text import parsed_json
from leakbench.captures.traces import Source, TraceInfo
from leakbench.errors import LeakbenchError

DESCRIPTION_KEY = "leakbench"
FORMAT_VERSION = 1
MAX_DESCRIPTION_BYTES = 16 << 20
LABELS_FIELD = "labels"
CLASS_NAMES = (LABELS_FIELD, "label", "class", "classes", "group", "fvr")  # of a field that holds the classes

_FACTS = ("source", "scale", "offset", "sample_rate", "sample_range", "coverage", "coverage_declared")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


_VALID: dict[str, Callable[[Any], bool]] = {
    "source": lambda value: value in get_args(Source),
    "scale": lambda value: _is_number(value) and value != 0,
    "offset": _is_number,
    "sample_rate": lambda value: value is None or (_is_number(value) and value > 0),
    "sample_range": lambda value: value is None or (len(value) == 2 and all(map(_is_number, value))),
    "coverage": lambda value: value is None or (_is_number(value) and 0 <= value <= 1),
    "coverage_declared": lambda value: isinstance(value, bool),
    "warnings": lambda value: isinstance(value, list) and all(isinstance(text, str) for text in value),
    "provenance": lambda value: isinstance(value, dict),
}


def describe(info: TraceInfo) -> dict[str, Any]:
    """Return everything but the shape and type of the samples."""
    facts = {name: getattr(info, name) for name in (*_FACTS, "warnings")}
    description = {"format_version": FORMAT_VERSION, **facts, "provenance": dict(info.provenance)}
    return dict(json.loads(json.dumps(description)))


def described(info: TraceInfo, description: Mapping[str, Any]) -> TraceInfo:
    """Undo `describe`. Raises KeyError, TypeError or ValueError if the description is damaged."""
    if description["format_version"] != FORMAT_VERSION:
        raise LeakbenchError(
            f"These traces have format version {description['format_version']!r}, and this leakbench reads "
            f"version {FORMAT_VERSION}. Upgrade leakbench."
        )
    facts = {name: description[name] for name in _FACTS}
    for name, is_valid in _VALID.items():
        if not is_valid(description[name]):
            raise ValueError(f"its {name} is {description[name]!r}")
    if facts["sample_range"] is not None:
        facts["sample_range"] = tuple(map(float, facts["sample_range"]))
    provenance = json.loads(json.dumps(description["provenance"]), parse_constant=str)
    check_provenance(provenance)
    return replace(info, **facts, warnings=(*description["warnings"], *info.warnings), provenance=provenance)


def with_description(traces: ColumnTraces, text: str | bytes | None) -> ColumnTraces:
    """Restore what a converted file carries, so that simulated traces stay labelled as simulated."""
    return traces if text is None else replace(traces, info=described(traces.info, parsed_json(text)))
