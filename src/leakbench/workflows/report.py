"""A report that a lab can hand over, with its evidence."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from leakbench.analysis.document import Block
from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.report.dossier import NOT_RECORDED, Dossier
from leakbench.analysis.report.evidence import FORMAT_VERSION, evidence_csv, settings_hash, sha256
from leakbench.analysis.report.outcomes import Report
from leakbench.analysis.report.profile import Profile, load_profile
from leakbench.analysis.report.sections import report_blocks
from leakbench.analysis.result import to_json_value
from leakbench.captures.campaign import tool_version
from leakbench.errors import LeakbenchError
from leakbench.workflows._dossier import Hashes, gather
from leakbench.workflows._notes import Notes, campaign_notes, parsed_notes
from leakbench.workflows._options import recordable
from leakbench.workflows._outputs import OutPath, output_folder, write_file, write_json
from leakbench.workflows._report_inputs import (
    PATH_OPTIONS,
    portable,
    subject,
    with_paths,
    with_profile,
)

TITLE = "Side-channel assessment"


def report(
    source: OutPath | Evaluation,
    *,
    out: OutPath,
    profile: OutPath = "tvla",
    campaign: OutPath | None = None,
    notes: Notes = (),
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """Write an HTML or PDF report, by the suffix of `out`, with its evidence beside it as .json and .csv.

    `source` is a store, a trace file, a target, a campaign file, or an evaluation (the result, its folder or
    its JSON), which is run again. `profile` is tvla, gmu, iso-3, iso-4 or a TOML file. The lab's fields come
    from the store, then the [report] table of `campaign`, then `notes`. `options` are those of `tvla`.
    """
    if Path(out).suffix.lower() not in (".html", ".htm", ".pdf"):
        raise LeakbenchError(f"'{out}' is neither HTML nor PDF. End its name in .html or .pdf.")
    path = output_folder(Path(out).parent) / Path(out).name
    files = path, Path(f"{path}.json"), Path(f"{path}.csv")
    if not overwrite and (taken := next((file for file in files if file.exists()), None)):
        raise LeakbenchError(f"'{taken}' exists. Choose another name, or add --overwrite.")
    chosen = load_profile(os.fspath(profile))
    name, recorded, own_notes = subject(source)
    given = recordable({key: value for key, value in options.items() if value is not None})
    if any(str(value).startswith("<") for key, value in given.items() if key in PATH_OPTIONS):
        raise LeakbenchError(
            "Evidence must name its data. Save the array with numpy.save, and give its path."
        )
    arguments = with_profile({**recorded, **given}, chosen)
    own_notes = {**own_notes, **campaign_notes(campaign), **parsed_notes(notes)}
    dossier, hashes = gather(name, arguments, timing_runs(chosen))
    evidence = {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "leakbench": tool_version(),
        "inputs": {
            **with_paths({"source": name, "options": arguments}, lambda file: portable(file, path.parent)),
            "profile": chosen.table(),
            "notes": own_notes,
        },
    }
    evidence, blocks = completed(evidence, dossier, chosen, hashes)
    contents = {path: _rendered(path, blocks), files[2]: evidence_csv(evidence)}
    for file, content in contents.items():
        write_file(file, content)
    write_json(
        files[1], {**evidence, "files": {"report": sha256(contents[path]), "csv": sha256(contents[files[2]])}}
    )
    return Report(
        report=str(path),
        verdict=dossier.verdict,
        reason=dossier.reason,
        evidence=str(files[1]),
        evidence_csv=str(files[2]),
        profile=chosen.title,
        items=chosen.judge(replace(dossier, notes={**dossier.notes, **own_notes})),
        wrong_answers=dossier.kat.failed if dossier.kat else 0,
        leaks=any(test.has_leak() for test in (dossier.tvla, dossier.timing) if test),
        traces_needed=dossier.tvla.traces_needed if dossier.tvla else None,
        warnings=(*(dossier.tvla.warnings if dossier.tvla else ()), *_font_warnings(path, evidence)),
    )


def completed(
    evidence: Mapping[str, Any], dossier: Dossier, profile: Profile, hashes: Hashes
) -> tuple[dict[str, Any], list[Block]]:
    """Add hashes and results to evidence that has its inputs, and return it with the report's text."""
    dossier = replace(dossier, notes={**dossier.notes, **evidence["inputs"]["notes"]})
    hashes = {**hashes, "settings": settings_hash(evidence["inputs"])}
    results = {**to_json_value(dossier), "profile": to_json_value(profile.judge(dossier))}
    rows = [
        ("Written", f"{evidence['created']} by leakbench {evidence['leakbench']}"),
        *((f"SHA-256 of the {name}", value or NOT_RECORDED) for name, value in hashes.items()),
        ("To check this report", "Keep its .json and .csv beside it, and run `leakbench verify` on it."),
    ]
    return {**evidence, "hashes": hashes, "results": results}, report_blocks(dossier, profile, rows)


def timing_runs(profile: Profile) -> int | None:
    return int(profile.parameters.get("timing_runs", 0)) or None


def _font_warnings(path: Path, evidence: Mapping[str, Any]) -> list[str]:
    if path.suffix.lower() != ".pdf":
        return []
    from leakbench.analysis.render.pdf import uncovered_characters

    missing = uncovered_characters(evidence_csv(evidence))
    advice = "If the PDF shows boxes for them, install a font such as Noto and write it again, or use HTML."
    return [f"leakbench brings no font for {missing[:12]}. {advice}"] if missing else []


def _rendered(path: Path, blocks: Sequence[Block]) -> str | bytes:
    if path.suffix.lower() == ".pdf":
        from leakbench.analysis.render.pdf import render_pdf

        return render_pdf(TITLE, blocks)
    from leakbench.analysis.render.html import render_page

    return render_page(TITLE, blocks)
