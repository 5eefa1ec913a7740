"""Sorts a public function's keyword arguments into those of the test, the reader and the campaign."""

import inspect
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

from leakbench.analysis.leakage import TvlaOptions
from leakbench.captures.formats import is_trace_source
from leakbench.captures.settings import OPTIONS, Settings
from leakbench.errors import LeakbenchError, unknown_name
from leakbench.workflows._opened import READER_OPTIONS
from leakbench.workflows._repeats import Repeats

_TEST = tuple(inspect.signature(TvlaOptions).parameters)
REPEAT_OPTIONS = tuple(inspect.signature(Repeats).parameters)


@dataclass(frozen=True)
class SortedOptions:
    test: TvlaOptions
    reader: Mapping[str, Any]
    settings: Settings
    repeats: Repeats

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `open_traces`. For traces that exist, `traces` takes the first so many."""
        return {**self.reader, **({"select": (0, self.settings.traces)} if self.settings.traces else {})}


def is_target(source: object) -> bool:
    """Tell something to build and run from traces that already exist."""
    return isinstance(source, str | PathLike) and not is_trace_source(source)


def sort_options(
    options: Mapping[str, Any], *, for_target: bool = True, also: Collection[str] = ()
) -> SortedOptions:
    """Check options. One that cannot apply is refused, since ignoring it would test something else.

    `also` names options of a campaign that this job can apply to traces that exist.
    """
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in (*_TEST, *READER_OPTIONS, *REPEAT_OPTIONS, *OPTIONS):
            raise unknown_name("option", name, (*_TEST, *READER_OPTIONS, *REPEAT_OPTIONS, *OPTIONS))
    test, reader, repeats, campaign = (
        {n: given[n] for n in names if n in given}
        for names in (_TEST, READER_OPTIONS, REPEAT_OPTIONS, OPTIONS)
    )
    settings = Settings.from_options(campaign)
    if for_target and reader:
        raise LeakbenchError(
            f"{', '.join(reader)} applies to a store or a trace file, not to a target. Leave it out, or "
            "make a store with `leakbench capture`."
        )
    if not for_target:
        usable = ("traces", "seed", *also, *(["delay_sets"] if repeats.get("delay_sets") == 1 else []))
        if misplaced := [n for n in (*campaign, *Repeats(**repeats).changed()) if n not in usable]:
            raise LeakbenchError(
                f"{', '.join(misplaced)} shapes new traces, but these are already captured. "
                "Leave it out, or name a target."
            )
        if settings.traces and "select" in reader:
            raise LeakbenchError("traces and select both choose traces. Give only one.")
    return SortedOptions(TvlaOptions(**test), reader, settings, Repeats(**repeats))


def arguments_of(test: TvlaOptions) -> dict[str, Any]:
    """Return the arguments that make these options again, without the defaults."""
    default = vars(TvlaOptions())
    values = {name: value for name, value in vars(test).items() if value != default[name]}
    spelled = {
        "window": str(test.window),
        "regions": [f"{region.label}={region}" for region in test.regions],
        "exclusions": [f"{region}={region.label}" for region in test.exclusions],
    }
    return {name: spelled.get(name, value) for name, value in values.items()}


def recordable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return options as JSON values. An object, such as a user's scope, leaves only its type's name."""
    return dict(json.loads(json.dumps(dict(options), default=_spelled)))


def _spelled(value: object) -> object:
    if isinstance(value, range):
        return [value.start, value.stop]
    return fspath(value) if isinstance(value, PathLike) else f"<{type(value).__name__}>"
