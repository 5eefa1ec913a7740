"""Runs the tests behind a report, on a target or on traces that exist."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.caveats import depends_on_delays
from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.report.dossier import Dossier
from leakbench.captures.benches import open_bench
from leakbench.captures.build import Build
from leakbench.captures.builder import build
from leakbench.captures.observed import TraceDigest
from leakbench.captures.settings import DEFAULT_DELAY_SETS, Settings
from leakbench.captures.store import is_store
from leakbench.errors import LeakbenchError
from leakbench.workflows._leakage import assess_traces, assess_with_other_delays, run_controls
from leakbench.workflows._measured_explain import explain_measured
from leakbench.workflows._opened import opened_traces
from leakbench.workflows._options import SortedOptions, is_target, sort_options
from leakbench.workflows._recorded_settings import recorded_options
from leakbench.workflows._repeats import delay_sets
from leakbench.workflows._statistics_store import kept_statistics, stored_accumulator
from leakbench.workflows._trust import safe_to_rebuild
from leakbench.workflows.evaluate import run_evaluation
from leakbench.workflows.explain import explain_result
from leakbench.workflows.timing import run_timing, stored_timing

Hashes = dict[str, str | None]


def gather(source: str, options: Mapping[str, Any], timing_runs: int | None) -> tuple[Dossier, Hashes]:
    """Return the results, and the hashes of the build and the traces."""
    digest, arguments = TraceDigest(), dict(options)
    if is_target(source):
        vectors = arguments.pop("vectors", None)
        evaluation = run_evaluation(
            source,
            sort_options(arguments),
            digest.update,
            vectors=Path(vectors) if vectors else None,
            timing_runs=timing_runs,
        )
        dossier = from_evaluation(evaluation)
    else:
        chosen = sort_options(arguments, for_target=False, also=["delay_sets"])
        dossier = _from_traces(source, chosen, digest, timing_runs)
    return dossier, {"build": dossier.build.get("sha256"), **digest.hashes()}


def from_evaluation(evaluation: Evaluation) -> Dossier:
    tests = {name: getattr(evaluation, name) for name in ("kat", "timing", "tvla", "explain", "cost")}
    reason = evaluation.reason
    if evaluation.tvla and (power := evaluation.tvla.on_build())[0] in ("inconclusive", "invalid"):
        reason += f" {power[1]}"
    subject = f"{evaluation.target} on {evaluation.board}"
    return Dossier(
        subject=subject, verdict=evaluation.verdict, reason=reason, notes={}, build=evaluation.build, **tests
    )


def _from_traces(source: str, chosen: SortedOptions, digest: TraceDigest, timing_runs: int | None) -> Dossier:
    sample_rate = None
    if (tvla := kept_statistics(source, chosen)) is None:
        with opened_traces(source, chosen.reading()) as traces:
            tvla, sample_rate = assess_traces(traces, chosen, digest.update), traces.info.sample_rate
    identity = tvla.provenance.get("build", {})
    dossier = Dossier(
        subject=f"{identity['target']} on {identity['board']}" if identity else Path(source).name,
        verdict=tvla.verdict,
        reason=tvla.reason,
        notes=tvla.provenance.get("report", {}),
        build=identity,
        sample_rate=sample_rate,
        tvla=tvla,
    )
    rebuilt = _rebuilt(tvla)
    if rebuilt and tvla.provenance["setup"]["bench"] == "sim":
        dossier = _with_simulated_tests(dossier, source, *rebuilt, chosen, timing_runs)
    elif is_store(Path(source)):
        with suppress(LeakbenchError):  # not every bench counts cycles
            dossier = replace(dossier, timing=stored_timing(Path(source)))
        if rebuilt and tvla.crossings[0].any():
            # The report says so if the leaks could not be traced, as for a core.
            with suppress(LeakbenchError), opened_traces(source, chosen.reading()) as traces:
                dossier = replace(dossier, explain=explain_measured(*rebuilt, traces, tvla))
    assert dossier.tvla is not None
    verdict, reason = dossier.tvla.on_build()
    if (
        dossier.timing
        and dossier.timing.has_leak()
        and verdict != "leak"
        and not dossier.tvla.failed_controls()
    ):
        verdict, reason = dossier.timing.verdict, dossier.timing.reason
    if (chosen.repeats.delay_sets or 1) > 1 and not dossier.tvla.sets:
        raise LeakbenchError(
            "Other wire delays take a store of a simulated core's traces, read whole, and a core that builds here. "
            "Leave out --delay-sets, or name the target."
        )
    return replace(dossier, verdict=verdict, reason=reason)


def _rebuilt(tvla: Assessment) -> tuple[Build, Settings] | None:
    """Return the very build and settings behind a store, if they can be made again here."""
    provenance = tvla.provenance
    if "setup" not in provenance:
        return None
    identity, options = provenance["build"], {**recorded_options(provenance), "traces": max(1, tvla.n_traces)}
    try:
        settings = Settings.from_options(options)
        built = build(identity["target"], settings) if safe_to_rebuild(settings) else None
    except LeakbenchError:
        return None
    return (built, settings) if built and built.sha256 == identity["sha256"] else None


def _with_simulated_tests(
    dossier: Dossier,
    source: str,
    built: Build,
    settings: Settings,
    chosen: SortedOptions,
    timing_runs: int | None,
) -> Dossier:
    """Add what a store cannot hold: other wire delays, controls, source lines, and the exact timing check."""
    tvla, explanation = dossier.tvla, None
    assert tvla is not None
    # After preprocessing or other labels, samples and classes are no longer the campaign's.
    if not chosen.reader:
        repeats = chosen.repeats
        if depends_on_delays(tvla) and settings.masks:  # also if the store's set was chosen
            repeats = replace(repeats, delay_sets=repeats.delay_sets or DEFAULT_DELAY_SETS)
        with open_bench(built, settings) as bench:
            if len(delay_sets(built, settings, repeats)) > 1 and not stored_accumulator(Path(source)):
                with opened_traces(source, chosen.reading()) as traces:
                    tvla = assess_with_other_delays(traces, bench, settings, chosen.test, repeats)
            explanation = explain_result(bench, settings, tvla)
        if built.masked:
            tvla = tvla.with_controls(run_controls(built, settings, chosen.test))
    timing = run_timing(built.target, settings.but(traces=None), timing_runs)
    return replace(dossier, tvla=tvla, explain=explanation, timing=timing)
