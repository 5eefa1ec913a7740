"""Key recovery."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.quality import QualityChecks
from leakbench.analysis.recovery import CpaResult, find_attack, recover_key
from leakbench.analysis.recovery.attack import KEY_NAMES, Fields, byte_field
from leakbench.captures.ciphers import Bytes
from leakbench.captures.columns import whole_fields
from leakbench.captures.formats.fields import read_field
from leakbench.errors import LeakbenchError
from leakbench.workflows._opened import opened_traces
from leakbench.workflows._outputs import OutPath, output_folder, write_file
from leakbench.workflows.open_traces import FileOrArray, TraceSource


def cpa(
    source: TraceSource,
    *,
    cipher: str | None = None,
    inputs: FileOrArray | None = None,
    outputs: FileOrArray | None = None,
    key: str | bytes | None = None,
    out: OutPath | None = None,
    **options: Any,
) -> CpaResult:
    """Recover the fixed key of `aes-128` or a ForkAE instance from traces of encryptions with varied inputs.

    `inputs` and `outputs` are arrays, files or fields, if the traces' own fields do not serve. A known `key`
    is only used to rank the result. `out` is a new HTML file for it and its plots.
    `options` are those of `open_traces`.
    """
    page = None if out is None else Path(out)
    if page and (page.exists() or page.suffix.lower() != ".html"):
        raise LeakbenchError(f"out is '{page}'. Give a name that ends in .html and is not in use.")
    with opened_traces(source, options) as traces:
        provenance = traces.info.provenance
        recorded = provenance.get("build", {}).get("cipher")
        if not (cipher := cipher or recorded):
            raise LeakbenchError("These traces do not record their cipher. Name it with --cipher.")
        if provenance.get("plan", {}).get("direction") == "decrypt":
            raise LeakbenchError("Key recovery attacks encryption. Capture again without --decrypt.")
        checks = QualityChecks(traces.info)
        fields = whole_fields(traces, checks.update)
        for name, given in (("plaintext", inputs), ("ciphertext", outputs)):
            if given is not None:
                fields[name] = _rows(
                    given, fields, len(traces), provenance.get("selected") if options.get("select") else None
                )
        warnings = [
            *traces.info.warnings,
            *checks.warnings(),
        ]
        attack = find_attack(cipher, fields)
        if recorded and "forkskinny" in recorded and recorded != attack.name:
            raise LeakbenchError(f"These are traces of {recorded}, not of {attack.name}. Leave out --cipher.")
        result = recover_key(traces, attack, _true_key(key, fields, attack.key_bytes), warnings)
    if page:
        from leakbench.analysis.render.html import render_page

        title = (
            f"Key recovery from {Path(source).name}" if isinstance(source, str | PathLike) else "Key recovery"
        )
        write_file(output_folder(page.parent) / page.name, render_page(title, result.blocks()))
    return result


def _rows(given: FileOrArray, fields: Fields, count: int, selected: list[int] | None) -> NDArray[Any]:
    if isinstance(given, str) and given in fields:
        return fields[given]
    first, stop, total = selected or (0, count, count)
    rows = read_field(Path(given), total) if isinstance(given, str | PathLike) else np.asarray(given)
    if rows.shape[:1] != (total,):
        raise LeakbenchError(
            f"Inputs and outputs need a row for each of the {total:,} traces, not {rows.shape}."
        )
    return rows[first:stop]


def _true_key(given: str | bytes | None, fields: Fields, length: int) -> Bytes | None:
    if given is None:
        keys = byte_field(fields, KEY_NAMES)
        if keys is None or keys.shape[1] != length:
            return None
        if (keys != keys[0]).any():
            raise LeakbenchError(
                "The key changes from trace to trace. Capture with --plan random, which fixes it."
            )
        return np.asarray(keys[0])
    try:
        key = bytes.fromhex(given.removeprefix("0x")) if isinstance(given, str) else bytes(given)
        return np.frombuffer(key, np.uint8).reshape(length)
    except ValueError:
        raise LeakbenchError(f"The key is {given!r}. Give {length} bytes in hex.") from None
