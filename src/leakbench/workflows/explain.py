"""Where and why a build leaks."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.explain.attribution import attribute
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.explain.listings import source_listings
from leakbench.analysis.explain.unequal_time import timing_findings
from leakbench.analysis.sarif import leak_alerts
from leakbench.captures.bench import Bench, Operations
from leakbench.captures.benches import open_bench
from leakbench.captures.builder import build
from leakbench.captures.campaign import Campaign
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName
from leakbench.workflows._leakage import assess_bench, judging_settings
from leakbench.workflows._options import sort_options
from leakbench.workflows._outputs import OutPath, write_sarif

_AUDITED_TRACES = 2048


def explain(target: TargetName, *, sarif: OutPath | None = None, **options: Any) -> Explanation:
    """Find the first-order leaks of a target, and name the line and the part of the processor behind each.

    A masked build runs without noise unless `noise` is given. `sarif` is a file to write the findings to.
    """
    chosen = sort_options(options)
    if chosen.test.order > 1 or chosen.test.bivariate or chosen.test.chi_squared:
        raise LeakbenchError("explain covers first-order leaks. Use `leakbench tvla` for the other tests.")
    built = build(target, chosen.settings)
    settings = judging_settings(built, chosen.settings)
    with open_bench(built, settings) as bench:
        explanation = explain_result(bench, settings, assess_bench(bench, settings, chosen.test))
    if sarif:
        write_sarif(sarif, leak_alerts(explanation))
    return explanation


def explain_result(bench: Bench, settings: Settings, result: Assessment) -> Explanation:
    """Explain a test that this bench has run with these settings."""
    explanation = Explanation(
        target=bench.build.target,
        board=bench.build.board.name,
        verdict=result.verdict,
        reason=result.reason,
        n_traces=result.n_traces,
        source=bench.info.source,
        leaks=(),
        noise=result.noise,
        traces_at_default_noise=result.traces_at_default_noise,
        warnings=result.warnings,
    )
    if result.verdict != "leak":
        return explanation
    settings = settings.but(fixed_set=result.provenance.get("plan", {}).get("fixed_set", settings.fixed_set))
    campaign = Campaign(bench, settings)
    if bench.build.board.architecture == "fpga":
        from leakbench.workflows.core_explain import explain_core

        leaks = explain_core(campaign, result)
        return replace(explanation, leaks=leaks, listings=tuple(source_listings(leaks)))
    if not isinstance(bench, Inspector):
        return explanation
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
