"""Known answers."""

from os import PathLike
from pathlib import Path
from typing import Any

from leakbench import accepted_settings
from leakbench.analysis.known_answers import Failure, KatResult
from leakbench.captures.bench import Bench
from leakbench.captures.benches import open_bench
from leakbench.captures.known_answers import Findings, check_known_answers, with_answers
from leakbench.captures.settings import Settings
from leakbench.captures.vectors import Record, read_vectors, sample_inputs
from leakbench.progress import progress
from leakbench.workflows._directions import TargetName, each_direction

_SHOWN_FAILURES = 10
_SHORT_SET = 48
_ROUND_TRIP = "its own round trip"


def kat(target: TargetName, *, vectors: str | PathLike[str] | None = None, **options: Any) -> KatResult:
    """Check a build's answers in both directions, and that it refuses forgeries.

    The answers come from `vectors`, a file in NIST's format. Without one they come from the cipher's
    model, a file beside a user's code, or a build of that code for this machine, in that order.
    """
    return run_known_answers(
        target, Settings.from_options(options, accepted_settings.KAT), Path(vectors) if vectors else None
    )


def run_known_answers(
    target: TargetName, settings: Settings, vectors: Path | None = None, *, short: bool = False
) -> KatResult:
    """Do the work of `kat`, on a few dozen records if `short`."""
    findings, directions = Findings(), []
    records: list[Record] = []
    for bench, directed in each_direction(target, settings):
        if not records:
            records, reference = _answers(target, bench, directed, vectors, short)
        with progress(f"Known answers, {directed.direction}", len(records)) as advance:
            check_known_answers(bench, records, directed.direction, findings, settings.seed, advance)
        directions.append(directed.direction)
    skipped = findings.skipped - findings.failed.keys()
    warnings = list(bench.code_warnings())
    if reference == _ROUND_TRIP:
        warnings.append(
            "No independent answers were found. Give a known-answer file with --vectors, or name a folder of "
            "portable C as `reference` in leakbench.toml."
        )
    if findings.releases_plaintext:
        warnings.append("After a failed decryption the output buffer still holds the plaintext.")
    if skipped:
        warnings.append(f"{len(skipped):,} records are too long for the memory of {bench.build.board.name}.")
    return KatResult(
        target=bench.build.target,
        board=bench.build.board.name,
        reference=reference,
        directions=tuple(directions),
        passed=len(records) - len(findings.failed) - len(skipped),
        failed=len(findings.failed),
        skipped=len(skipped),
        forgeries=findings.forgeries,
        failures=tuple(
            Failure(records[position].count, reason)
            for position, reason in sorted(findings.failed.items())[:_SHOWN_FAILURES]
        ),
        warnings=tuple(warnings),
    )


def _answers(
    target: TargetName, bench: Bench, settings: Settings, vectors: Path | None, short: bool
) -> tuple[list[Record], str]:
    cipher, model = bench.build.cipher, bench.build.cipher.model
    if path := vectors or (None if model else bench.build.vectors):
        records = read_vectors(path, cipher)
        if short and not vectors:
            records = records[:: max(1, len(records) // _SHORT_SET) | 1]
        return records, path.name
    inputs = sample_inputs(cipher, settings.seed, short=short)
    if model:
        return with_answers(
            inputs, lambda ops: model.encrypt(ops.key, ops.nonce, ops.ad, ops.data)
        ), "the model"
    from leakbench.captures.foreign import host_reference

    if host := host_reference(Path(target), settings):
        with open_bench(host, Settings(seed=settings.seed)) as native:
            return with_answers(inputs, lambda ops: native.run(ops).output), "a build for this machine"
    return with_answers(inputs, lambda ops: bench.run(ops).output), _ROUND_TRIP
