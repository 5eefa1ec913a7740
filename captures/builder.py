"""From the name or path of a target to its build."""

import os
from os import PathLike
from pathlib import Path

from leakbench.captures.build import Build
from leakbench.captures.catalogue import find_entry
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError


def build(target: str | PathLike[str], settings: Settings) -> Build:
    """Build a catalogue target or a user's folder, image or design, with `settings.direction` in it."""
    built = _build_path(Path(target), settings) if names_path(target) else _build_entry(str(target), settings)
    if settings.direction not in built.directions:
        raise MissingDirectionError(
            f"{built.target} cannot {settings.direction}; it only {built.directions[0]}s."
        )
    return built


class MissingDirectionError(LeakbenchError):
    """The target implements only the other direction."""


def names_path(target: str | PathLike[str]) -> bool:
    """Tell a path, existing or mistyped, from a `cipher:strategy`."""
    text = os.fspath(target)
    looks_like_path = isinstance(target, PathLike) or any(mark in text for mark in ("/", os.sep, "."))
    return looks_like_path or (bool(text) and os.path.exists(text))  # noqa: PTH110 - never raises


def _build_entry(target: str, settings: Settings) -> Build:
    on_host = settings.bench == "native"
    recipe = find_entry(target).recipe(settings.board or ("host" if on_host else None))
    if settings.direction not in recipe.directions:
        raise MissingDirectionError(f"{target} cannot {settings.direction}; it only {recipe.directions[0]}s.")
    if recipe.board.architecture == "fpga":
        from leakbench.captures.cores import build_core

        return build_core(recipe, settings)
    from leakbench.captures.firmware import build_firmware

    return build_firmware(recipe, settings)


def _build_path(path: Path, settings: Settings) -> Build:
    path = path.expanduser()
    if not path.exists():
        raise LeakbenchError(
            f"There is no file or folder '{path}'. Check the path, or name a target from `leakbench list`."
        )
    from leakbench.captures.cores import build_design, is_design

    if is_design(path):
        return build_design(path, settings)
    from leakbench.captures.foreign import build_foreign

    return build_foreign(path, settings)
