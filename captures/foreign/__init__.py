"""A user's own software as a target: a source folder, or a ready image. See docs/own-code.md."""

from pathlib import Path

from leakbench.captures.build import Build
from leakbench.captures.foreign.description import Description, read_description
from leakbench.captures.foreign.folder import build_folder, chosen_board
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
    """Return a second opinion on a folder's outputs, built for this machine: its `reference`, or else itself."""
    description = read_description(path)
    if "image" in description:
        return None
    if reference := description.path("reference"):
        return _named_reference(description, reference, settings)
    if chosen_board(description, settings).name == "host":
        return None
    # Flags are left out: they are meant for another processor. Macros may choose the cipher, so they stay.
    on_host = Settings(
        board="host", define=settings.define, exclude_file=settings.exclude_file, shares=settings.shares
    )
    try:
        return build_folder(description.without("cflag"), on_host, diagnose=False)
    except LeakbenchError:
        return None


def _named_reference(description: Description, path: Path, settings: Settings) -> Build:
    try:
        reference = build_folder(read_description(path), Settings(board="host"), diagnose=False)
    except LeakbenchError as error:
        raise description.error("reference", f"Name a folder of portable C. {error}") from None
    ours, theirs = (
        (built.cipher.key_bytes, built.cipher.nonce_bytes, built.cipher.tag_bytes)
        for built in (build_folder(description, settings), reference)
    )
    if ours != theirs:
        raise description.error(
            "reference", f"Its key, nonce and tag have {theirs} bytes, not {ours}. Name the same cipher."
        )
    return reference
