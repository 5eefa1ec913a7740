"""Campaign files: a target and its options in TOML, with notes for the report."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakbench.captures.settings import OPTIONS, Settings
from leakbench.captures.text import read_toml
from leakbench.captures.text_paths import written_path
from leakbench.errors import LeakbenchError, unknown_name

FORMAT_VERSION = 1
_OWN_KEYS = {"target": str, "out": str, "statistics_only": bool, "order": int, "report": dict}
_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", dict: "a [report] table"}


@dataclass(frozen=True)
class CampaignFile:
    target: str
    options: Mapping[str, Any]  # by the names of `Settings`
    report: Mapping[str, Any]
    out: Path | None = None
    statistics_only: bool = False
    order: int | None = None


def read_campaign_file(path: Path) -> CampaignFile:
    """Read and check a campaign file. Its paths are relative to its own folder."""
    table = {name.replace("-", "_").lower(): value for name, value in read_toml(path).items()}
    try:
        return _checked(table, path.parent)
    except LeakbenchError as error:
        raise LeakbenchError(f"{path}: {error}") from None


def _checked(table: dict[str, Any], folder: Path) -> CampaignFile:
    if (version := table.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise LeakbenchError(
            f"format_version is {version!r}, and this leakbench reads version {FORMAT_VERSION}. "
            f"Upgrade it, or write format_version = {FORMAT_VERSION}."
        )
    for name, value in table.items():
        if name not in OPTIONS and name not in _OWN_KEYS:
            raise unknown_name("key", name, [*OPTIONS, *_OWN_KEYS])
        if name in _OWN_KEYS and type(value) is not _OWN_KEYS[name]:
            raise LeakbenchError(f"{name} is {value!r}. Give {_KINDS[_OWN_KEYS[name]]}.")
    report = table.pop("report", {})
    if strays := [
        name for name in report if name.replace("-", "_") in {*OPTIONS, *_OWN_KEYS} - {"board", "bench"}
    ]:
        raise LeakbenchError(f"{strays[0]} stands below [report], where it has no effect. Move it above.")
    if not table.get("target"):
        raise LeakbenchError('There is no target. Add a line such as target = "CIPHER:STRATEGY".')
    target, out = table.pop("target"), table.pop("out", None)
    own = {name: table.pop(name) for name in ("statistics_only", "order") if name in table}
    Settings.from_options(table)
    if ":" not in target and (path := written_path(folder, target)).exists():
        target = str(path)
    return CampaignFile(
        target, table, report_notes(report), written_path(folder, out) if out else None, **own
    )


def report_notes(report: Mapping[str, Any]) -> dict[str, Any]:
    """Return free notes as strict JSON values. Dates and the like become text."""
    return dict(json.loads(json.dumps(dict(report), default=str), parse_constant=str))
