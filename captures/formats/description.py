"""What leakbench knows about traces, as JSON. The store keeps it, and converted files carry it along."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from leakbench.captures.columns import ColumnTraces
from leakbench.captures.traces import Source, TraceInfo
from leakbench.errors import LeakbenchError

DESCRIPTION_KEY = "leakbench"
FORMAT_VERSION = 1
LABELS_FIELD = "labels"

_FACTS = ("source", "scale", "offset", "sample_rate", "sample_range", "coverage", "coverage_declared")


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
    if facts["source"] not in get_args(Source):
        raise ValueError(f"the source is {facts['source']!r}")
    optional = [facts[name] for name in ("sample_rate", "coverage") if facts[name] is not None]
    if facts["sample_range"] is not None:
        low, high = facts["sample_range"]
        facts["sample_range"] = (float(low), float(high))
    if not all(map(math.isfinite, (facts["scale"], facts["offset"], *optional))):
        raise ValueError("a scale, offset, rate or coverage is not finite")
    warnings = (*map(str, description["warnings"]), *info.warnings)
    return replace(info, **facts, warnings=warnings, provenance={**description["provenance"]})


def with_description(traces: ColumnTraces, text: str | bytes | None) -> ColumnTraces:
    """Restore what a converted file carries, so that simulated traces stay labelled as simulated."""
    return traces if text is None else replace(traces, info=described(traces.info, json.loads(text)))
