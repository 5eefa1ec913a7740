"""Paths as users write them in a campaign file, a description or a list of sources."""

import os
from pathlib import Path

from leakbench.errors import LeakbenchError

_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 1000


def written_path(folder: Path, text: str) -> Path:
    """Return a path that starts from `folder`. Windows's backslashes and ~ are understood everywhere."""
    path = Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 - Path's raises on an unknown user
    lengths = [len(part.encode(errors="replace")) for part in path.parts]
    if (
        "\0" in text
        or max(lengths, default=0) > _MAX_NAME_BYTES
        or sum(lengths) + len(lengths) > _MAX_PATH_BYTES
    ):
        raise LeakbenchError(f"{text[:60]!r} is too long for a path, or has a NUL in it. Correct it.")
    return folder / path
