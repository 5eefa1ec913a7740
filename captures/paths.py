"""Where the packaged sources and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

# Not resolved: in a checkout the folders are links, and their real parent is not the package.
_PACKAGE = Path(__file__).parent.parent
TARGETS = _PACKAGE / "targets"
HAL = _PACKAGE / "hal"
FPGA = _PACKAGE / "fpga"
NOTEBOOKS = _PACKAGE / "notebooks"


def cache_folder(name: str) -> Path:
    """Return a folder for content-addressed results that can always be made again."""
    folder = Path(os.environ.get("LEAKBENCH_CACHE") or user_cache_path("leakbench")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
