"""Text and TOML files as people really save them: any common encoding, byte-order mark or line ending."""

import codecs
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError

MAX_TEXT_BYTES = 256 << 20  # of a file that is read whole
MAX_TOML_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 64 << 20

_PROBE_BYTES = 1 << 16
_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WINDOWS_FALLBACK = "leakbench-windows-1252"
_END_OF_FILE_MARK = "\x1a"
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u00a0", '"""\'\' ')


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _as_windows_text)


def detect_encoding(head: bytes) -> str | None:
    """Return the encoding of a file that starts with `head`, or None if it is not text."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    content = head.rstrip(b"\0")
    even, odd = content[0::2], content[1::2]
    if b"\0" not in content:
        controls = sum(content.count(code) for code in (*range(1, 9), *range(14, 26)))
        return "utf-8" if controls <= len(content) // 100 and (content or not head) else None
    if odd.count(0) > 0.8 * len(odd) and 0 not in even:
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > 0.8 * len(even) and 0 not in odd else None


def read_lines(path: Path) -> Iterator[str]:
    """Yield each line without its ending, in constant memory. Bytes that are not UTF-8 are Windows-1252."""
    try:
        with path.open("rb") as binary:
            head = binary.read(_PROBE_BYTES)
        encoding = detect_encoding(head)
        if encoding is None:
            kind = "a spreadsheet or ZIP archive" if head.startswith((b"PK", b"\xd0\xcf")) else "binary"
            raise LeakbenchError(f"{path} is {kind}, not text. Save it as plain text or CSV.")
        errors = _WINDOWS_FALLBACK if encoding.startswith("utf-8") else "replace"
        with path.open(encoding=encoding, errors=errors) as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise LeakbenchError(f"{path} has a line of over 64 MiB. Use a binary format.")
                yield line.rstrip("\n\0" + _END_OF_FILE_MARK).lstrip("\ufeff")
    except OSError as error:
        raise LeakbenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return a whole file of at most `limit` bytes. Every line ends in a line feed."""
    check_size(path, limit)
    return "".join(f"{line}\n" for line in read_lines(path))


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that is too large to be read whole."""
    if path.is_file() and (size := path.stat().st_size) > limit:
        raise LeakbenchError(f"{path} has {size:,} bytes, and the limit is {limit:,}. Is it the right file?")


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. A word processor's quotes and spaces are forgiven if it fails as written."""
    text = read_text(path, MAX_TOML_BYTES)
    try:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            return tomllib.loads(text.translate(_TYPOGRAPHY))
    except (ValueError, RecursionError) as error:
        raise LeakbenchError(
            f"{path} is not valid TOML: {error}. Write each line as name = value, with text in quotes "
            "('single' ones for Windows paths), a point in decimals, and # before a title or remark."
        ) from error
