"""Every test of one build."""

import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.evaluation import Evaluation, overall_verdict
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.sarif import evaluation_alerts
from leakbench.captures.benches import bench_name, open_bench
from leakbench.captures.build import Build
from leakbench.captures.builder import build
from leakbench.captures.plans import Plan
from leakbench.errors import WrongOutputError
from leakbench.workflows._directions import TargetName
from leakbench.workflows._leakage import (
    Observer,
    assess_bench,
    judging_settings,
    require_classes,
    run_controls,
)
from leakbench.workflows._options import SortedOptions, arguments_of, recordable, sort_options
from leakbench.workflows._outputs import OutPath, output_folder, write_file, write_json, write_sarif
from leakbench.workflows.cost import run_cost
from leakbench.workflows.explain import explain_result
from leakbench.workflows.kat import run_known_answers
from leakbench.workflows.timing import run_timing


def evaluate(
    target: TargetName,
    *,
    out: OutPath | None = None,
    vectors: str | PathLike[str] | None = None,
    sarif: OutPath | None = None,
    **options: Any,
) -> Evaluation:
    """Check known answers, timing and power leakage, explain what leaks, and measure the cost.

    A masked build runs without noise unless `noise` is given, and with its controls; a simulated core with
    shares runs with several sets of wire delays. `out` is a folder for
    evaluation.html and evaluation.json, and `sarif` a file for the findings.
    """
    chosen = sort_options(options)
    folder = output_folder(out) if out is not None else None
    evaluation = run_evaluation(target, chosen, vectors=Path(vectors) if vectors else None)
    if folder:
        from leakbench.analysis.render.html import render_page

        evaluation = replace(evaluation, report=str(folder / "evaluation.html"))
        write_file(
            folder / "evaluation.html",
            render_page(f"{evaluation.target} on {evaluation.board}", evaluation.blocks()),
        )
        write_json(folder / "evaluation.json", evaluation.to_json())
    if sarif:
        write_sarif(sarif, evaluation_alerts(evaluation))
    return evaluation


def run_evaluation(
    target: TargetName,
    chosen: SortedOptions,
    *observers: Observer,
    vectors: Path | None = None,
    sizes: Sequence[tuple[int, int]] = (),
    timing_runs: int | None = None,
) -> Evaluation:
    """Do the work of `evaluate`. `sizes` are the message and AD lengths of the cost curve."""
    settings = chosen.settings
    options = {"target": os.fspath(target), **settings.changed(), **arguments_of(chosen.test)}
    options.update({"vectors": str(vectors)} if vectors else {})
    options.update(chosen.repeats.changed())
    built = build(target, settings)
    require_classes(settings)
    Plan(built.cipher, settings)  # refuses a bad plan before any work is done
    kat = run_known_answers(target, settings, vectors, short=True)
    tests: dict[str, Any] = {"timing": None, "tvla": None}
    if kat.passed and not kat.failed:
        tests["timing"] = run_timing(target, settings.but(traces=None), timing_runs)
        try:
            tests["cost"] = run_cost(target, settings, sizes)
        except WrongOutputError as error:  # at a length that the known answers lack; a leak is still news
            tests["wrong_output"] = str(error)
        if bench_name(built, settings) != "native":
            tests["tvla"], tests["explain"] = _test_power(built, chosen, observers)
    verdict, reason = overall_verdict(kat, tests["timing"], tests["tvla"], tests.get("wrong_output"))
    identity = {**built.provenance(), "masked": built.masked, "compiler": built.compiler, "opt": settings.opt}
    return Evaluation(
        target=built.target,
        board=built.board.name,
        verdict=verdict,
        reason=reason,
        build=identity,
        options=recordable(options),
        kat=kat,
        **tests,
    )


def _test_power(
    built: Build, chosen: SortedOptions, observers: Sequence[Observer]
) -> tuple[Assessment, Explanation]:
    settings, test = judging_settings(built, chosen.settings), chosen.test
    with open_bench(built, settings) as bench:
        result = assess_bench(bench, settings, test, chosen.repeats, *observers)
        explanation = explain_result(bench, settings, result)
    if built.masked and not result.unequal_lengths:
        result = result.with_controls(run_controls(built, settings, test))
    return result, explanation
