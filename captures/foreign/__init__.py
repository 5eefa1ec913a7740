"""A user's own software as a target: a source folder, or a ready image. See docs/own-code.md."""

from pathlib import Path

from leakbench.captures.build import Build
from leakbench.captures.foreign.description import read_description
from leakbench.captures.foreign.folder import build_folder
from leakbench.captures.foreign.image import load_image
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError


def build_foreign(path: Path, settings: Settings) -> Build:
    """Build a folder, or load an image. `path` may also be the TOML file that describes either."""
    description = read_description(path)
    return (
        load_image(description, settings) if "image" in description else build_folder(description, settings)
    )


def host_reference(path: Path, settings: Settings) -> Build | None:
    """Return the same folder built for this machine, if it builds, as a second opinion on its outputs."""
    description = read_description(path)
    if "image" in description:
        return None
    # Flags are left out: they are meant for another processor. Macros may choose the cipher, so they stay.
    on_host = Settings(
        board="host", define=settings.define, exclude_file=settings.exclude_file, shares=settings.shares
    )
    try:
        return build_folder(description.without("cflag"), on_host, diagnose=False)
    except LeakbenchError:
        return None
