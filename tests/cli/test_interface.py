"""Pins the public interface. After adding to it, run this file as a script to pin the additions too."""

import dataclasses
import inspect
import json
import typing
from pathlib import Path

import typer

import leakbench
from leakbench.analysis.leakage import TvlaOptions
from leakbench.captures.settings import OPTIONS
from leakbench.cli import application
from leakbench.workflows._options import REPEAT_OPTIONS

PINNED = Path(__file__).with_name("interface.json")


def dataclasses_in(annotation):
    if dataclasses.is_dataclass(annotation):
        yield annotation
        for subclass in annotation.__subclasses__():
            yield from dataclasses_in(subclass)
    for argument in typing.get_args(annotation):
        yield from dataclasses_in(argument)


def json_keys(annotation, pinned_elsewhere):
    """Yield dotted keys. Lists and mappings are passed through."""
    for kind in dataclasses_in(annotation):
        hints = typing.get_type_hints(kind)
        for field in dataclasses.fields(kind):
            if not field.metadata.get("bulk"):
                yield field.name
                if not pinned_elsewhere & set(dataclasses_in(hints[field.name])):
                    yield from (
                        f"{field.name}.{key}" for key in json_keys(hints[field.name], pinned_elsewhere)
                    )


def interface():
    functions = {name: getattr(leakbench, name) for name in leakbench.__all__ if name != "LeakbenchError"}
    results = {name: typing.get_type_hints(function)["return"] for name, function in functions.items()}
    for module in ("analysis.cores.cost", "analysis.cores.attribution"):  # loaded only for cores
        __import__(f"leakbench.{module}")
    found = {"options": [*OPTIONS, *inspect.signature(TvlaOptions).parameters, *REPEAT_OPTIONS]}
    found["choices"] = [f"{name}={choice}" for name, option in OPTIONS.items() for choice in option.choices]
    for name, function in functions.items():
        found[f"function {name}"] = [
            f"{position}:{parameter.name}"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            else parameter.name
            for position, parameter in enumerate(inspect.signature(function).parameters.values())
        ]
        if results[name].__module__.split(".")[1:2] != ["captures"]:
            found[f"json {name}"] = list(json_keys(results[name], set(results.values())))
        if dataclasses.is_dataclass(results[name]):
            shown = dir(object.__new__(results[name]))
            found[f"attributes {name}"] = set(shown) - set(found[f"json {name}"])
    for name, command in typer.main.get_command(application()).commands.items():
        spellings = (spelling for flag in command.params for spelling in (*flag.opts, *flag.secondary_opts))
        found[f"command {name}"] = [spelling for spelling in spellings if spelling.startswith("-")]
    return {group: sorted(set(names)) for group, names in sorted(found.items()) if names}


def test_nothing_public_is_lost_and_nothing_new_is_unpinned():
    pinned = {
        (group, name) for group, names in json.loads(PINNED.read_text()).items() for name in names.split()
    }
    present = {(group, name) for group, names in interface().items() for name in names}
    assert pinned - present == set()
    assert present - pinned == set()


def test_private_workflows_are_not_exported():
    assert not hasattr(leakbench, "core_cost")


if __name__ == "__main__":
    earlier = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    now = {
        group: " ".join(sorted({*names, *earlier.get(group, "").split()}))
        for group, names in interface().items()
    }
    PINNED.write_text(json.dumps({**earlier, **now}, indent=1) + "\n")
