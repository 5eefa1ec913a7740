"""A stored campaign."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.quality import QualityChecks
from leakbench.analysis.stored import CaptureResult
from leakbench.captures.campaign import open_campaign
from leakbench.captures.campaign_file import CampaignFile, read_campaign_file
from leakbench.captures.recording import Recording
from leakbench.captures.settings import Settings
from leakbench.captures.store import StoreWriter, is_store, read_manifest
from leakbench.captures.traces import Batch, UnequalLengthError, UnusableTracesError
from leakbench.errors import LeakbenchError, WrongOutputError
from leakbench.progress import progress
from leakbench.workflows._notes import Notes, parsed_notes
from leakbench.workflows._statistics_store import StatisticsRecording, stored_statistics


def capture(
    target: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    statistics_only: bool = False,
    order: int | None = None,
    notes: Notes = (),
    live: bool = False,
    on_batch: Callable[[Batch], object] | None = None,
    **options: Any,
) -> CaptureResult:
    """Run a campaign into the store `out`. The same call resumes it, and more `traces` extend it.

    `target` may be a TOML campaign file, which the arguments override. `statistics_only` keeps the sums of a
    t-test to `order` and no traces. `notes` are fields for reports, such as `lab`. `on_batch` sees each batch,
    and `live` draws the t-curve in a notebook as it grows.
    An interrupt returns a result whose `interrupted` is true; nothing captured is lost.
    """
    if is_store(Path(target)):
        raise LeakbenchError(
            f"'{target}' is a store. To resume it, repeat the command that made it: the target, and --out {target}."
        )
    file = (
        read_campaign_file(Path(target))
        if _is_campaign_file(Path(target))
        else CampaignFile(str(target), {}, {})
    )
    path = Path(out) if out else file.out
    if path is None:
        raise LeakbenchError("Say where the traces go, with --out STORE.")
    statistics_only, order = statistics_only or file.statistics_only, file.order if order is None else order
    if order is not None and not statistics_only:
        raise LeakbenchError(
            "A store of traces serves every order. Give --order to `leakbench tvla` instead."
        )
    given = {name: value for name, value in options.items() if value is not None}
    settings = _with_earlier_count(Settings.from_options({**file.options, **given}), path)
    notes = parsed_notes({**file.report, **parsed_notes(notes)})
    if path.exists():
        with StoreWriter(path):  # refuse a busy or foreign path before a board is programmed
            pass

    try:
        with ExitStack() as stack:
            campaign = stack.enter_context(open_campaign(file.target, settings))
            store = stack.enter_context(StoreWriter(path))
            if statistics_only:
                recording: Recording = StatisticsRecording(
                    campaign, store, notes, 1 if order is None else order
                )
            else:
                recording = Recording(campaign, store, notes)
            observers = [on_batch] if on_batch else []
            if live:
                from leakbench.workflows._live import live_curve

                observers.append(live_curve(recording))
            return _run(recording, observers)
    except UnusableTracesError as error:
        kind = LeakbenchError if isinstance(error, UnequalLengthError) else WrongOutputError
        raise kind(str(error)) from error


def _is_campaign_file(path: Path) -> bool:
    if path.suffix.lower() != ".toml":
        return False
    from leakbench.captures.cores import is_design

    return not (path.is_file() and is_design(path))


def _with_earlier_count(settings: Settings, path: Path) -> Settings:
    if settings.traces is None and is_store(path):
        return settings.but(traces=read_manifest(path)[1].get("campaign", {}).get("planned"))
    return settings


def _run(recording: Recording, observers: Sequence[Callable[[Batch], object]]) -> CaptureResult:
    first, path = recording.next_index, recording.store.path
    earlier, asked = first - sum(recording.dropped), len(recording.campaign)
    checks = QualityChecks(replace(recording.info, n_traces=max(1, recording.planned - first)))
    with progress("Capturing", recording.planned) as advance:
        advance(first)

        def watch(batch: Batch) -> None:
            checks.update(replace(batch, start=batch.start - first))
            advance(recording.next_index - batch.start)
            for observer in observers:
                observer(batch)

        interrupted = recording.run(watch)
    info, manifest = read_manifest(path)
    counts, tvla = info.provenance["counts"], stored_statistics(path)
    warnings = [*info.warnings, *checks.warnings()]
    if asked < first:
        warnings.append(f"The campaign already has more than {asked:,} traces. None is removed.")
    return CaptureResult(
        store=str(path),
        target=info.provenance["build"]["target"],
        source=info.source,
        n_traces=counts["captured"],
        n_samples=info.n_samples,
        planned=counts["planned"],
        dropped=sum(counts["dropped"]),
        dropped_by_class=tuple(manifest["campaign"]["dropped"]),
        stored=counts["stored"],
        analysed=tvla.n_traces if tvla else 0,
        added=counts["captured"] - earlier,
        interrupted=interrupted,
        tvla=tvla,
        verdict=tvla.verdict if tvla else None,
        warnings=tuple(warnings),
    )
