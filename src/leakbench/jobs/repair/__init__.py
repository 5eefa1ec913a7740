"""Masked code in, code that passes out."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np

from leakbench.analysis.bits.findings import BitFinding
from leakbench.analysis.cost.result import CostResult
from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.judge import Measurement
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.repair import Overhead, Repair, Stuck
from leakbench.analysis.timing.result import TimingResult
from leakbench.base.errors import LeakbenchError, WrongOutputError
from leakbench.base.traces import UnusableTracesError
from leakbench.base.writing import OutPath, Output, json_text, looking_at_old_output
from leakbench.captures.assembly.statements import Module
from leakbench.captures.assembly.text import assembly, difference
from leakbench.captures.campaigns.probing import ProbedCase
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.sources import TargetName
from leakbench.captures.subject import Subject
from leakbench.jobs.cost import run_cost
from leakbench.jobs.evaluate import run_evaluation
from leakbench.jobs.evaluate.power import Extent
from leakbench.jobs.kat import run_known_answers
from leakbench.jobs.repair.draft import Draft
from leakbench.jobs.repair.folder import RepairFolder, accompanying_files
from leakbench.jobs.repair.mender import Mender
from leakbench.jobs.repair.original import Original, compiled_build, lift_original
from leakbench.jobs.shared.leakage import require_classes
from leakbench.jobs.shared.public import Only, public
from leakbench.jobs.timing import run_timing

_EVALUATIONS = 4  # each that finds a weak leak is followed by its fix, and by another with a new seed
_COMPARED_OPERATIONS = 16
_SECRET_TIME = {
    "branch": "A secret decides this branch. Compute both sides, and select with a mask.",
    "address": "A secret decides this address. Mask the index, or avoid the table.",
    "variable-time": "A secret decides how long this instruction takes. Use shifts by constants instead.",
}


@public
def repair(
    target: TargetName,
    *,
    out: OutPath,
    plan: Annotated[PlanOptions, Only("plan traces decrypt message_bytes ad_bytes seed")],
    extent: Annotated[Extent, Only("time_limit")],
    test: Annotated[TvlaOptions, Only("alpha effect")],
    build: Annotated[BuildOptions, Only(but="rounds")],
    bench: Annotated[BenchOptions, Only("model weight wait_states seed")],
) -> Repair:
    """Rewrite masked code so that related shares no longer meet in registers and on buses.

    The result is a folder of assembly for one core, which is a target itself. It ends with a whole `evaluate`, on
    inputs and masks that the repair never saw. The sources are left as they are.

    Args:
        target: CIPHER:STRATEGY, or the path of a source folder or a function, for a Cortex-M or RV32 board.
        out: A new folder, or that of an earlier repair.

    Returns:
        A `Repair`, with the `verdict` of the new code, its `fixes`, its `overhead`, and what is `stuck`.

    >>> _ = leakbench.copy_notebooks("notebooks")
    >>> leakbench.repair("notebooks/examples/masked-chi/chi.c", out="repaired").verdict
    'no-leak-detected'
    """
    require_classes(plan)
    output = RepairFolder(out)
    with Subject(target, build, bench) as subject, tempfile.TemporaryDirectory() as scratch:
        built = compiled_build(subject)
        _require_right_answers(subject, f"{built.target} gives wrong answers, so there is nothing to repair")
        output.check()
        original = lift_original(subject, built, plan)
        files = accompanying_files(subject, built, [module.name for module in original.modules])
        Output(Path(scratch)).write(files)

        def make(modules: Sequence[Module]) -> Draft:
            return Draft(Path(scratch), modules, original.sites, built, bench)

        def evaluated(attempt: int) -> Evaluation:
            _require_same_outputs(subject, mender)
            output.write(files | _code(original, mender))
            seed = (plan.seed + 1 + attempt) % 2**64
            with (
                looking_at_old_output(),
                Subject(out, BuildOptions().but(compiler=built.compiler), bench.but(seed=seed)) as new,
            ):
                return run_evaluation(new, plan.but(seed=seed), test, extent)

        try:
            mender = Mender(original, make, built.board.architecture, plan, test)
            timing = run_timing(mender.first.subject, plan.but(traces=None))
            if timing.verdict != "leak":  # classes that take different paths would differ everywhere
                mender.mend()
        except (UnusableTracesError, WrongOutputError) as error:
            raise _changed_behaviour(str(error)) from None
        for attempt in range(_EVALUATIONS):
            evaluation = evaluated(attempt)
            found = [one for one in evaluation.findings if isinstance(one, BitFinding)]
            if mender.stuck or timing.verdict == "leak" or attempt + 1 == _EVALUATIONS:
                break
            case = evaluation.assessment and evaluation.assessment.case_of_findings
            if not (case and mender.take(found, case)):
                break
        stuck = (*_stuck_on_time(timing, mender), *mender.stuck.values())
        result = Repair(
            target=built.target,
            board=built.board.name,
            folder=str(out),
            fixes=(*original.recompiled, *mender.fixes()),
            stuck=stuck,
            overhead=_overhead(run_cost(subject, PlanOptions(seed=plan.seed)), evaluation.cost),
            needless=mender.needless,
            evaluation=evaluation,
            measurements=(*map(_as_measurement, stuck), *evaluation.measurements),
            notices=evaluation.notices,
        )
    output.add({"repair.json": json_text(result.to_json())})
    return result


def _require_right_answers(subject: Subject, failure: str) -> None:
    if (answers := run_known_answers(subject, short=True)).failed:
        raise WrongOutputError(f"{failure}: {answers.failures[0].reason}. Run `leakbench kat` on it.")


def _require_same_outputs(subject: Subject, mender: Mender) -> None:
    """Check the known answers, and on each path the outputs against the original's, under the same masks."""
    draft = mender.draft.subject
    if (answers := run_known_answers(draft, short=True)).failed:
        raise _changed_behaviour(answers.failures[0].reason)
    for case in mender.paths:
        new, old = (one.bench(case.options.direction) for one in (draft, subject))
        operations = ProbedCase(old, case).example(_COMPARED_OPERATIONS, 1)
        ours, theirs = new.run(operations), old.run(operations)
        if not (
            np.array_equal(ours.output, theirs.output) and np.array_equal(ours.accepted, theirs.accepted)
        ):
            raise _changed_behaviour(f"The outputs differ in the {case}.")


def _changed_behaviour(symptom: str) -> LeakbenchError:
    return WrongOutputError(
        f"The rewritten code does not behave like the original, so it was not written. {symptom} Assembly that "
        "computes the addresses of its own instructions, or keeps data below the stack pointer, cannot be repaired."
    )


def _code(original: Original, mender: Mender) -> dict[str, str]:
    architecture, files, differences = mender.program.architecture, {}, []
    for old, new in zip(mender.unchanged, mender.program.modules(mender.notes()), strict=True):
        files[new.name] = assembly(new, architecture, original.sites)
        differences.append(difference(new.name, old, new, architecture, original.sites))
    return files | {"repair.diff": "".join(differences)}


def _stuck_on_time(timing: TimingResult, mender: Mender) -> Iterator[Stuck]:
    for use in timing.secret_uses() if timing.verdict == "leak" else ():
        at = mender.site(use.address) or use
        if use.confirmed:
            yield Stuck.at(at, "timing", at.instruction, use.kind, _SECRET_TIME[use.kind])


def _as_measurement(stuck: Stuck) -> Measurement:
    """What the repair has seen stands, also if the evaluation's own inputs miss it."""
    if stuck.kind == "shares-in-one-word":
        return Measurement("power", doubt=f"Related shares lie in one word at {stuck.place()}.")
    test = "timing" if stuck.kind == "timing" else "power"
    return Measurement(test, leak=f"No insertion mends the leak at {stuck.place()}, in {stuck.function}.")


def _overhead(old: CostResult, new: CostResult | None) -> Overhead:
    if new is None:
        return Overhead(None, None)
    before, after = (sum(way.cycles_per_byte for way in one.directions().values()) for one in (old, new))
    return Overhead(
        after / before, new.rom_bytes / old.rom_bytes if new.rom_bytes and old.rom_bytes else None
    )
