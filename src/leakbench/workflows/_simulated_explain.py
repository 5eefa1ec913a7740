"""Explains a simulated campaign by running it again and looking inside."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.explain.attribution import attribute
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.explain.listings import source_listings
from leakbench.analysis.explain.unequal_time import timing_findings
from leakbench.analysis.result import Verdict
from leakbench.captures.bench import Bench, Operations
from leakbench.captures.build import Build
from leakbench.captures.campaign import Campaign
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.captures.traces import Source

_AUDITED_TRACES = 2048
_UNTESTED: tuple[Verdict, str] = "inconclusive", "The traces have no classes, so nothing was tested."


def without_findings(build: Build, result: Assessment | None, source: Source) -> Explanation:
    """Return an explanation that has the verdict of a test, if there was one, and no findings yet."""
    verdict, reason = result.on_build() if result else _UNTESTED
    return Explanation(
        target=build.target,
        board=build.board.name,
        verdict=verdict,
        reason=reason,
        n_traces=result.n_traces if result else 0,
        source=source,
        leaks=(),
        noise=result.noise if result else None,
        traces_at_default_noise=result.traces_at_default_noise if result else None,
        warnings=result.warnings if result else (),
    )


def explain_simulated(bench: Bench, settings: Settings, result: Assessment) -> Explanation:
    """Explain a test that this simulator has run with these settings."""
    explanation = without_findings(bench.build, result, "simulated")
    if result.verdict != "leak":
        return explanation
    campaign = Campaign(bench, settings)
    if bench.build.board.architecture == "fpga":
        from leakbench.workflows._core_explain import explain_core

        leaks = explain_core(campaign, result)
        return replace(explanation, leaks=leaks, listings=tuple(source_listings(leaks)))
    assert isinstance(bench, Inspector)
    if result.unequal_lengths:
        operations = campaign.operations(0, min(len(campaign), max(_AUDITED_TRACES, 2 * result.n_traces)))
        return replace(explanation, leaks=timing_findings(bench, operations))

    def replay(start: int, stop: int) -> tuple[Operations, NDArray[np.uint8]]:
        labels = campaign.plan.inputs(start, stop).labels
        assert labels is not None
        return campaign.operations(start, stop), labels

    found = attribute(result, bench, replay, masked=bench.build.masked and settings.masks)
    unexamined = [f"{found.unexamined_lines:,} more lines leak less strongly, and were not examined."]
    warnings = (*explanation.warnings, *(unexamined if found.unexamined_lines else ()))
    return replace(explanation, leaks=found.findings, listings=found.listings, warnings=warnings)
