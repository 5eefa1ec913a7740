"""Checks the parts of a stored provenance that leakbench reads back. Other keys are the user's."""

from collections.abc import Mapping
from typing import Any

_Types = Mapping[str, Any]

_SECTIONS: _Types = {
    **dict.fromkeys(("build", "build_options", "bench", "setup", "plan", "counts", "report"), dict),
    **dict.fromkeys(("preprocessing", "runs"), list),
}
_REQUIRED: Mapping[str, _Types] = {
    "build": {"target": str, "board": str, "sha256": str},
    "plan": {"name": str, "direction": str},
    "setup": {"bench": str},
}
_OPTIONAL: Mapping[str, _Types] = {
    "build": {"cipher": str, "flags": list, "shares": int | None},
    "plan": {"fixed": dict},
    "bench": {"noise": int | float | None, "clock": int | float | None, "delays": int, "weights": dict},
    "counts": {"dropped": list},
}


def check_provenance(provenance: Mapping[str, Any]) -> None:
    """Raise ValueError, naming the key, if a part is missing or has the wrong type."""
    _check_types(provenance, _SECTIONS, "provenance")
    if "setup" in provenance:  # only a campaign has it
        _require(provenance, ("build", "plan", "bench"), "provenance")
    for name in provenance.keys() & {*_REQUIRED, *_OPTIONAL}:
        required = _REQUIRED.get(name, {})
        _require(provenance[name], tuple(required), f"provenance.{name}")
        _check_types(provenance[name], {**required, **_OPTIONAL.get(name, {})}, f"provenance.{name}")


def _require(part: Mapping[str, Any], keys: tuple[str, ...], place: str) -> None:
    for key in keys:
        if key not in part:
            raise ValueError(f"its {place}.{key} is missing")


def _check_types(part: Mapping[str, Any], types: _Types, place: str) -> None:
    for key, kind in types.items():
        if key in part and not isinstance(part[key], kind):
            raise ValueError(f"its {place}.{key} is {part[key]!r}")
