"""Recomputes a report from its data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leakbench.analysis.render.html import render_page
from leakbench.analysis.report.evidence import (
    FORMAT_VERSION,
    evidence_csv,
    sha256,
    text_differences,
    value_differences,
)
from leakbench.analysis.report.outcomes import Difference, Verification
from leakbench.analysis.report.profile import profile_from_table
from leakbench.captures.campaign import tool_version
from leakbench.captures.text import parsed_json, read_text
from leakbench.captures.text_paths import written_path
from leakbench.errors import LeakbenchError
from leakbench.workflows._dossier import gather
from leakbench.workflows._outputs import OutPath
from leakbench.workflows._report_inputs import MAX_JSON_BYTES, with_paths
from leakbench.workflows._trust import require_safe
from leakbench.workflows.report import TITLE, completed, timing_runs

_SHAPE = {"created": str, "leakbench": str, "inputs": dict, "hashes": dict, "results": dict, "files": dict}
_INPUTS_SHAPE = {"source": str, "options": dict, "profile": dict, "notes": dict}


def verify(report: OutPath, *, source: OutPath | None = None) -> Verification:
    """Run a report's tests again, and name each hash or number that differs.

    `report` is the report or its evidence. `source` is where the traces or the target are now, if they moved.
    """
    path = Path(report)
    path = path.with_suffix("") if path.suffix in (".json", ".csv") else path
    evidence_file = Path(f"{path}.json")
    evidence = _read_evidence(evidence_file)
    inputs = with_paths(
        evidence["inputs"],
        lambda name: str(written_path(path.parent, name)) if name.startswith(os.curdir + os.sep) else name,
    )
    require_safe(evidence_file, inputs["options"])
    profile = profile_from_table(evidence["inputs"]["profile"])
    name = os.fspath(source or inputs["source"])
    if source is None and evidence["inputs"]["source"] != name and not Path(name).exists():
        raise LeakbenchError(f"The report's data is no longer at '{name}'. Say where it is with --source.")
    try:
        dossier, hashes = gather(name, inputs["options"], timing_runs(profile))
    except LeakbenchError as error:  # such as a damaged chunk
        return Verification(str(path), False, 0, (Difference("the data", "readable", str(error)),))
    found, blocks = completed(evidence, dossier, profile, hashes)
    checked, differences = value_differences(
        *({key: e[key] for key in ("hashes", "results")} for e in (evidence, found))
    )
    differences += _file_differences(path, evidence)
    same_release = evidence["leakbench"] == tool_version()  # wording may change between releases
    if same_release and path.suffix.lower() != ".pdf" and path.is_file():
        differences += text_differences(
            path.name, read_text(path, MAX_JSON_BYTES), render_page(TITLE, blocks)
        )
    return Verification(str(path), not differences, checked, tuple(differences))


def _file_differences(path: Path, evidence: Mapping[str, Any]) -> list[Difference]:
    table = Path(f"{path}.csv")
    expected = [
        (path, evidence["files"].get("report")),
        (table, evidence["files"].get("csv")),
        (table, sha256(evidence_csv(evidence))),
    ]
    hashes = {file: sha256(file.read_bytes()) if file.is_file() else "no file" for file in (path, table)}
    changed = [
        Difference(f"SHA-256 of {file.name}", str(then), hashes[file])
        for file, then in expected
        if then != hashes[file]
    ]
    return list(dict.fromkeys(changed))


def _read_evidence(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise LeakbenchError(f"There is no evidence '{path}'. Name a file that `leakbench report` wrote.")
    try:
        evidence = dict(parsed_json(read_text(path, MAX_JSON_BYTES)))
    except (ValueError, TypeError) as error:
        raise LeakbenchError(f"'{path}' is not valid evidence ({error}). Get an undamaged copy.") from None
    if evidence.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise LeakbenchError(f"'{path}' has format version {evidence['format_version']}. Upgrade leakbench.")
    for table, shape in ((evidence, _SHAPE), (evidence.get("inputs"), _INPUTS_SHAPE)):
        for key, kind in shape.items():
            if not isinstance(table, dict) or not isinstance(table.get(key), kind):
                raise LeakbenchError(
                    f"'{path}' is not valid evidence: it lacks '{key}'. Get an undamaged copy."
                )
    return evidence
