"""What a report is asked to cover: its subject, options, notes and files."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.leakage.options import checked_between
from leakbench.analysis.report.profile import Profile
from leakbench.captures.campaign_file import read_campaign_file
from leakbench.captures.cores import is_design
from leakbench.captures.text import parsed_json, read_text, read_toml
from leakbench.errors import LeakbenchError
from leakbench.workflows._outputs import OutPath
from leakbench.workflows._trust import require_safe

MAX_JSON_BYTES = 256 << 20
PATH_OPTIONS = ("labels", "class1", "vectors")


def with_paths(inputs: Mapping[str, Any], moved: Callable[[str], str]) -> dict[str, Any]:
    """Return the source and options with `moved` applied to all that may name a file."""
    options = dict(inputs["options"])
    options.update(
        {name: moved(options[name]) for name in PATH_OPTIONS if isinstance(options.get(name), str)}
    )
    if attached := options.get("field"):
        items = [attached] if isinstance(attached, str) else attached
        files = items.values() if isinstance(items, dict) else items if isinstance(items, list) else [None]
        if not all(isinstance(file, str) for file in files):
            raise LeakbenchError("The option field must name files. Write each as NAME=FILE.")
        pairs = items.items() if isinstance(items, dict) else (item.partition("=")[::2] for item in items)
        options["field"] = {name: moved(file) for name, file in pairs}
    return {"source": moved(inputs["source"]), "options": options}


def portable(name: str, folder: Path) -> str:
    """Write a file's path from the report's folder, so that the two can move together."""
    if not os.path.lexists(name):  # a target of the catalogue, or a rule
        return name
    return os.curdir + os.sep + os.path.relpath(Path(name).resolve(), folder.resolve())


def subject(source: OutPath | Evaluation) -> tuple[str, dict[str, Any], Mapping[str, Any]]:
    """Return what to test, with the options and notes that came with it."""
    if isinstance(source, Evaluation):
        options = dict(source.options)
        return options.pop("target"), options, {}
    if not isinstance(source, str | os.PathLike):
        raise LeakbenchError("Evidence must name its data. Save the traces, and give their path.")
    path = Path(source)
    if (saved := path if path.suffix == ".json" else path / "evaluation.json").is_file() and not (
        path / "zarr.json"
    ).exists():
        return _saved_evaluation(saved)
    if (
        path.suffix.lower() == ".toml"
        and path.is_file()
        and "target" in read_toml(path)
        and not is_design(path)
    ):
        file = read_campaign_file(path)
        if file.out and file.out.exists():
            return str(file.out), {}, file.report
        return file.target, {**file.options, **({"order": file.order} if file.order else {})}, file.report
    return os.fspath(source), {}, {}


def _saved_evaluation(path: Path) -> tuple[str, dict[str, Any], Mapping[str, Any]]:
    try:
        options = dict(parsed_json(read_text(path, MAX_JSON_BYTES))["options"])
        target = str(options.pop("target"))
    except (ValueError, KeyError, TypeError):
        raise LeakbenchError(
            f"'{path}' is not the JSON of `leakbench evaluate`. Name a target, a store or a trace file."
        ) from None
    require_safe(path, options)
    return target, options, {}


def with_profile(options: dict[str, Any], profile: Profile) -> dict[str, Any]:
    """A profile's effect size and error rate bind; the user may only make them stricter."""
    for name in ("effect", "alpha"):
        required = profile.parameters.get(name)
        if (
            required is not None
            and checked_between(name, options.setdefault(name, required), 0, 1e6) > required
        ):
            raise LeakbenchError(
                f"{name} is {options[name]:g}, but the profile asks for {required:g}. Leave it out, or "
                "override it in a profile of your own."
            )
    return options
