"""Assessment profiles: lists of requirements, kept as TOML."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from leakbench.analysis.report.dossier import Dossier
from leakbench.analysis.report.requirements import CHECKS, Item, ItemOutcome
from leakbench.captures.text import read_toml
from leakbench.errors import LeakbenchError, unknown_name

_FOLDER = Path(__file__).parent / "profiles"
_KEYS = {"extends": str, "title": str, "basis": str, "parameters": dict, "item": list}
_PARAMETERS = ("effect", "alpha", "timing_runs")


@dataclass(frozen=True)
class Profile:
    title: str
    basis: str
    parameters: Mapping[str, float]
    items: tuple[Item, ...]

    def judge(self, dossier: Dossier) -> tuple[ItemOutcome, ...]:
        """Mark each item as met, not met, not recorded or not applicable."""
        return tuple(item.judge(dossier, self.parameters) for item in self.items)

    def table(self) -> dict[str, Any]:
        """Return the profile as `profile_from_table` reads it."""
        items = [{**vars(item), "fields": list(item.fields)} for item in self.items]
        return {"title": self.title, "basis": self.basis, "parameters": dict(self.parameters), "item": items}


def load_profile(name: str | Path) -> Profile:
    """Return a built-in profile by name, or a lab's own from a TOML file."""
    if Path(name).suffix.lower() != ".toml":
        return _built_in(str(name))
    table = read_toml(Path(name))
    try:
        return profile_from_table(table, title=Path(name).stem)
    except LeakbenchError as error:
        raise LeakbenchError(f"{name}: {error}") from None


def profile_from_table(table: Mapping[str, Any], title: str = "", *, built_in: bool = False) -> Profile:
    """Check a profile's table. What it leaves out comes from the built-in profile that it `extends`."""
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown_name("key", key, _KEYS)
        if not isinstance(value, _KEYS[key]):
            raise LeakbenchError(
                f"{key} is {value!r}, which is the wrong kind of value. See docs/reports.md."
            )
    base = _built_in(table["extends"]) if "extends" in table else Profile(title, "", {}, ())
    items = (*base.items, *map(_item, table.get("item", [])))
    parameters = {**base.parameters, **table.get("parameters", {})}
    used = {*_PARAMETERS, *(item.parameter for item in items if item.parameter)}
    for name, value in parameters.items():
        if name not in used:
            raise unknown_name("parameter", name, used)
        if type(value) not in (int, float) or not 0 < value < math.inf:
            raise LeakbenchError(f"The parameter {name} is {value!r}. Give a positive number.")
    if missing := {item.parameter for item in items if item.parameter} - parameters.keys():
        raise LeakbenchError(
            f"An item uses the parameter {missing.pop()}. Give it a value under [parameters]."
        )
    if not items:
        raise LeakbenchError(
            'The profile has no items. Add [[item]] tables, or a line such as extends = "iso-3".'
        )
    basis = table.get("basis", base.basis)
    if not built_in and (
        changed := [name for name, value in base.parameters.items() if parameters[name] != value]
    ):
        basis += f" Overridden by the lab: {', '.join(changed)}."
    return Profile(table.get("title", base.title), basis, parameters, items)


def _built_in(name: str) -> Profile:
    known = {path.stem: path for path in _FOLDER.glob("*.toml")}
    if name not in known:
        raise unknown_name("profile", name, known)
    return profile_from_table(read_toml(known[name]), built_in=True)


def _item(table: Any) -> Item:
    if not isinstance(table, dict) or not all(isinstance(table.get(key), str) for key in ("text", "check")):
        raise LeakbenchError("Each [[item]] needs a text and a check.")
    keys = [item.name for item in fields(Item)]
    for key in table.keys() - set(keys):
        raise unknown_name("key of an item", key, keys)
    if table["check"] not in CHECKS:
        raise unknown_name("check", table["check"], CHECKS)
    if not isinstance(table.get("parameter", ""), str):
        raise LeakbenchError(f"The parameter of the item '{table['text']}' is no name. Write it in quotes.")
    names = table.get("fields", [])
    item = Item(**{**table, "fields": tuple(map(str, names if isinstance(names, list) else [names]))})
    if item.check in ("recorded", "at_most", "at_least") and not (
        item.fields and (item.parameter or item.check == "recorded")
    ):
        raise LeakbenchError(f"The item '{item.text}' needs fields, and a parameter if it compares one.")
    return item
