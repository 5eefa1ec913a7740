"""Reads small text files however an editor saved them."""

import codecs
from pathlib import Path

from leakbench.errors import LeakbenchError

MAX_TEXT_BYTES = 64 << 20


def read_text(path: Path) -> str:
    """Return a file's text, from UTF-8 or UTF-16. Other bytes, which only comments hold, are replaced."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise LeakbenchError(
                f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB. Shorten it."
            )
        content = path.read_bytes()
    except OSError as error:
        raise LeakbenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", errors="replace").rstrip("\x1a")
