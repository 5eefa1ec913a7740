"""Text, TOML and JSON files as people really save them: any common encoding, byte-order mark or line ending."""

import codecs
import io
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError

MAX_TEXT_BYTES = 256 << 20  # of a file that is read whole
MAX_TOML_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 64 << 20
MAX_DEPTH = 32  # of tables and lists inside each other

_PROBE_BYTES = 1 << 16
_MAX_INTEGER_BITS = 1000  # so that it fits a float
_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WINDOWS_FALLBACK = "leakbench-windows-1252"
_END_OF_FILE_MARK = "\x1a"
# tomllib takes quadratic time and memory over the parts of a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}"""
)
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
    text = io.StringIO()
    for line in read_lines(path):
        if text.tell() > limit:  # a pipe or a device has no size to check first
            raise LeakbenchError(
                f"{path} has over {limit:,} bytes, which is the limit. Is it the right file?"
            )
        text.write(f"{line}\n")
    return text.getvalue()


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that is too large to be read whole."""
    if path.is_file() and (size := path.stat().st_size) > limit:
        raise LeakbenchError(f"{path} has {size:,} bytes, and the limit is {limit:,}. Is it the right file?")


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. A word processor's quotes and spaces are forgiven if it fails as written."""
    text = read_text(path, MAX_TOML_BYTES)
    try:
        try:
            return _parsed_toml(text)
        except tomllib.TOMLDecodeError:
            return _parsed_toml(text.translate(_TYPOGRAPHY))
    except (ValueError, RecursionError) as error:
        raise LeakbenchError(
            f"{path} is not valid TOML: {error}. Write each line as name = value, with text in quotes "
            "('single' ones for Windows paths), a point in decimals, and # before a title or remark."
        ) from error


def parsed_json(text: str | bytes) -> Any:
    """Parse JSON whose values later code can walk and print. Raises ValueError."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep") from None
    _check_values(value)
    return value


def _parsed_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ValueError(f"a name has over {MAX_DEPTH} parts")
    table = tomllib.loads(text)
    _check_values(table)
    return table


def _check_values(value: Any, depth: int = 0) -> None:
    if isinstance(value, dict | list):
        if depth == MAX_DEPTH:
            raise ValueError(f"it is nested over {MAX_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, depth + 1)
    elif isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        raise ValueError(f"a number has over {_MAX_INTEGER_BITS} bits")
