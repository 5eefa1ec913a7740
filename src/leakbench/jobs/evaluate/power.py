"""The power test of `evaluate`: chooses the cases, measures each, and hands all to the judge."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from leakbench._engine import emulator
from leakbench.analysis.assessment import Assessment, CaseResult, bit_measurement, overall_measurement
from leakbench.analysis.bits.findings import BitFinding, one_per_line
from leakbench.analysis.bits.probe import BitTest, probe_bits
from leakbench.analysis.bits.suspects import screen
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.explain.listings import source_listings
from leakbench.analysis.judge import Control, Measurement, judge
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.probing.options import DEFAULT_SIMULATIONS, ProofOptions, Simulations
from leakbench.base.notices import Notice, merged
from leakbench.base.progress import progress
from leakbench.base.traces import UnusableTracesError
from leakbench.base.validation import within
from leakbench.captures.campaigns.cases import Case
from leakbench.captures.campaigns.choice import (
    choose_cases,
    coverage_notices,
    coverage_of,
    directions,
    first_case,
)
from leakbench.captures.campaigns.probing import OutOfTimeError, ProbedCase, Tallies
from leakbench.captures.coverage import search_of
from leakbench.captures.options import PlanOptions
from leakbench.captures.subject import Subject
from leakbench.jobs.evaluate.probing import with_proof
from leakbench.jobs.explain import explain_result
from leakbench.jobs.explain.causes import causes_of, has_causes
from leakbench.jobs.prove import is_masked_core, run_proof
from leakbench.jobs.shared.leakage import Observer, tvla_of_set, tvla_of_subject, with_controls
from leakbench.jobs.shared.sets import Repeats
from leakbench.jobs.timing.followed import not_covered

DEFAULT_TIME_LIMIT = 600.0
_FEW_TRACES = 512  # enough for a leak that the summed traces have shown already, and for a control
_CONTROL_THRESHOLD = 8.0
_NAMED_CASES = 3
# The probe on each bit has no noise and aligns itself, so these limits of summed traces are not its own.
_ONLY_OF_SUMS = ("noise", "padded-traces", "faulty-traces", "unusable", "two-set-rule", "failed-check")


class Extent(Repeats):
    """How far an assessment goes."""

    time_limit: Annotated[float | None, within(0.0, 1e9)] = None
    """Seconds for the cases after the first; 600 on a simulator, 1,800 for a proof, and else no limit."""
    simulations: Simulations = DEFAULT_SIMULATIONS
    """Simulations of each view of a masked core that no proof reaches."""


def assess_power(
    subject: Subject,
    plan: PlanOptions,
    test: TvlaOptions,
    extent: Extent,
    *observers: Observer,
    leaks_already: bool = False,
) -> Assessment:
    """Test every case. The observers see the summed traces of the first, which gets half of the error rate."""
    if not subject.as_release_1 and plan.plan != "same" and is_masked_core(subject.build(plan.direction)):
        half = test.but(alpha=test.alpha / 2)
        summed = _first_campaign(
            subject, plan, half, extent.but(delay_sets=extent.delay_sets or 1), observers
        )
        limits = {"time_limit": extent.time_limit, "memory_limit": test.memory_limit}
        options = ProofOptions.of({**limits, "simulations": extent.simulations}).but(alpha=half.alpha)
        return with_proof(summed, run_proof(subject, plan, options))
    alone = subject.as_release_1 or subject.build(plan.direction).board.kind == "fpga" or plan.plan == "same"
    half = test if alone else test.but(alpha=test.alpha / 2)
    first = _first_campaign(subject, plan, half, extent, observers)
    if alone or (leaks_already and first.tvla.unequal_lengths) or _settles_it(subject, plan, first):
        return first
    return _Assessor(subject, plan, half, extent, first).run()


def _first_campaign(
    subject: Subject, plan: PlanOptions, test: TvlaOptions, repeats: Repeats, observers: Sequence[Observer]
) -> Assessment:
    summed = tvla_of_subject(subject, plan, test, repeats, *observers)
    explanation = explain_result(subject, plan, summed)
    summed = with_controls(summed, subject, plan, test)
    return Assessment(
        cases=(CaseResult.of_sums(first_case(subject, plan), summed),),
        min_detectable_effect=summed.min_detectable_effect,
        findings=tuple(leak for leak in explanation.leaks if leak.depends_on == "secret"),
        tvla=summed,
        explain=explanation,
        measurements=summed.measurements,
        notices=summed.notices,
    )


def _settles_it(subject: Subject, plan: PlanOptions, first: Assessment) -> bool:
    """Whether the first campaign failed in a way that no look inside could change."""
    bench = subject.bench(plan.direction)
    if not bench.processor:
        return first.verdict in ("leak", "invalid")
    declares = bench.build.public or bench.processor.declarations.marker is not None
    if not first.findings or bench.build.masked or declares or first.tvla.unequal_lengths:
        return False
    search = search_of(subject, plan.but(plan="key", fixed={}, decrypt=plan.direction == "decrypt"))
    return bool(search.first_runs) and not search.runner.instructions["handled_mask"]


class _Assessor:
    """Measures the cases in turn, until one leaks."""

    def __init__(
        self, subject: Subject, plan: PlanOptions, test: TvlaOptions, extent: Extent, first: Assessment
    ) -> None:
        self._subject, self._plan, self._first, self._summed = subject, plan, first, first.tvla
        self._inside = subject.bench(plan.direction).processor is not None
        usual = DEFAULT_TIME_LIMIT if self._inside else math.inf
        self._limit = usual if extent.time_limit is None else extent.time_limit
        self._in_samples = bool(test.window or test.exclusions)  # these name samples of the first case
        self._cases, self._fixed_sets = [first_case(subject, plan)], extent.fixed_sets
        # The first case may be looked at twice, and the others divide the same share.
        self._test, self._alpha_of_others = test.but(alpha=test.alpha / 4), test.alpha / 2
        self._results: list[CaseResult] = []
        self._seen: list[Measurement] = []
        self._notices: list[Notice] = []
        self._findings: list[BitFinding] = []
        self._public: list[BitFinding] = []
        self._effect, self._tallies = 0.0, Tallies()
        self._deadline, self._last_with_findings = math.inf, 0

    def run(self) -> Assessment:
        self._attempt(self._measure_first, self._cases[0])
        if not (self._has_failed() or self._in_samples):
            self._measure_others()
        self._tallies.kept.clear()
        return self._assessment()

    def _measure_others(self) -> None:
        self._cases = cases = choose_cases(self._subject, self._plan, self._fixed_sets)
        self._test = self._test.but(alpha=self._alpha_of_others / len(cases))
        self._deadline = time.monotonic() + self._limit
        with progress(f"{len(cases) - 1:,} more cases", len(cases) - 1) as advance:
            try:
                while len(self._results) < len(cases) and not self._has_failed():
                    self._attempt(self._measure, cases[len(self._results)])
                    advance(1)
            except OutOfTimeError:
                self._notices.append(_out_of_time(cases[len(self._results) :], self._limit))

    def _attempt(self, measure: Callable[[Case], None], case: Case) -> None:
        try:
            measure(case)
        except UnusableTracesError as error:
            self._note_bits(case, None, Measurement("power", fault=str(error)))

    def _has_failed(self) -> bool:
        return self._results[-1].verdict in ("leak", "invalid")

    def _measure_first(self, case: Case) -> None:
        summed = self._summed
        if not self._inside:
            self._note_sums(case, summed)
            return
        probed = ProbedCase(self._subject.bench(case.options.direction), case, self._tallies)
        found = self._probe(probed, _FEW_TRACES) if summed.crossings[0].any() else None
        if not (found and found.of_kind("first-order")):
            found = self._probe(probed, self._plan.traces or (summed.n_traces if found else None))
        self._notices += [notice for notice in summed.notices if notice.code not in _ONLY_OF_SUMS]
        if not all(control.passed for control in summed.controls) and not self._touches_secrets():
            summed = summed.with_controls([control for control in summed.controls if not control.must_leak])
        self._summed = replace(summed, measurements=(_beside_bits(summed, found),))
        self._note_bits(case, found, *self._summed.measurements)

    def _measure(self, case: Case) -> None:
        subject, direction = self._subject, case.options.direction
        if time.monotonic() >= self._deadline:
            raise OutOfTimeError
        if not self._inside and case.is_campaign:
            self._note_sums(case, tvla_of_set(subject, case.options, {}, self._test))
            return
        bench = subject.bench(direction) if self._inside else subject.emulator(direction)
        probed = ProbedCase(bench, case, self._tallies, self._deadline)
        self._note_bits(case, self._probe(probed, self._plan.traces))
        self._notices += bench.code_notices()

    def _probe(self, probed: ProbedCase, traces: int | None) -> BitTest:
        direction = probed.case.options.direction
        coverage = coverage_of(self._subject, self._plan, direction) if probed.has_public_data else None
        return probe_bits(probed, coverage, self._test, traces)

    def _note_sums(self, case: Case, summed: TvlaResult) -> None:
        self._seen += [replace(seen, case=f"That is in the {case}.") for seen in summed.measurements]
        self._notices += summed.notices
        self._effect = max(self._effect, summed.min_detectable_effect)
        self._results.append(CaseResult.of_sums(case, summed))
        if summed.verdict in ("leak", "invalid"):
            self._summed = summed

    def _note_bits(self, case: Case, found: BitTest | None, *seen: Measurement) -> None:
        if found:
            seen = bit_measurement(found, case, self._test.effect), *seen
            self._findings += found.findings
            self._last_with_findings = len(self._results) if found.findings else self._last_with_findings
            self._public += found.public_findings
            self._effect = max(self._effect, found.min_detectable_effect)
        if found and found.unexamined:
            text = (
                f"{found.unexamined:,} more instructions and components seem to leak, and were not examined."
            )
            self._notices.append(Notice("unexamined", text))
        self._seen += seen
        self._results.append(CaseResult.of_bits(case, seen, found))

    def _assessment(self) -> Assessment:
        leaks = [finding for finding in self._findings if finding.kind == "first-order"]
        findings = tuple({(one.address, one.component): one for one in (leaks or self._findings)}.values())
        overall = overall_measurement(self._results, self._effect)
        if self._inside and judge(self._seen).verdict == "no-leak-detected":
            overall = replace(overall, controls=self._control())
        summed, explanation = self._deciding(leaks)
        case = self._cases[self._last_with_findings] if findings else None
        if case and has_causes(self._subject.bench(self._plan.direction)):
            explanation = replace(explanation, causes=causes_of(self._subject, case, findings))
        ways = directions(self._subject, self._plan) if self._searched() else []
        gaps = [gap for way in ways for gap in coverage_of(self._subject, self._plan, way).gaps]
        return Assessment(
            cases=tuple(self._results),
            min_detectable_effect=self._effect or math.inf,
            findings=findings or (self._first.findings if summed.verdict == "leak" else ()),
            public_findings=tuple(one_per_line(self._public)),
            not_covered=tuple(dict.fromkeys(not_covered(gaps))),
            case_of_findings=case,
            tvla=summed,
            explain=explanation,
            measurements=(overall, *self._seen),
            notices=merged(self._notices, self._limits()),
        )

    def _searched(self) -> bool:
        """A leak in the first case spares the search for paths, unless public data had to be told apart."""
        return len(self._results) > 1 or not self._has_failed() or bool(self._public)

    def _touches_secrets(self) -> bool:
        """Code that touches none has nothing to show with its masks off."""
        return bool(coverage_of(self._subject, self._plan, self._plan.direction).secret)

    def _control(self) -> tuple[Control, ...]:
        """With its masks off, a masked build must differ in some bit."""
        plan = self._cases[0].options.but(plan="secrets")
        if not (self._subject.build(plan.direction).masked and self._touches_secrets()):
            return ()
        probed = ProbedCase(self._subject.bench(plan.direction, masks=False), Case(plan))
        largest = float(screen(probed, _FEW_TRACES // 2, _CONTROL_THRESHOLD, ()).first_order.max(initial=0))
        seen = Measurement("power", leak="Bits differ." * (largest > 0), clear="No bit differs.")
        return (Control("masks off, bit by bit", True, judge([seen]).verdict, largest, _FEW_TRACES),)

    def _deciding(self, leaks: Sequence[BitFinding]) -> tuple[TvlaResult, Explanation]:
        """Return the summed traces of the case that decided, and their explanation."""
        summed, explanation, case = self._summed, self._first.explain, self._cases[len(self._results) - 1]
        if not self._inside and summed is not self._first.tvla:
            return summed, explain_result(self._subject, case.options, summed)
        if summed.verdict == "leak":
            return summed, explanation
        if leaks:
            if self._inside and case.is_campaign and case != self._cases[0]:
                summed = tvla_of_set(self._subject, case.options, {}, self._test).with_controls(
                    summed.controls
                )
            seen = next(seen for seen in self._seen if seen.leak)
            if summed.verdict != "leak" or summed.unequal_lengths:
                hidden = f"{seen.case} The summed traces do not show it."
                summed = replace(summed, measurements=(replace(seen, case=hidden, controls=summed.controls),))
        shown = one_per_line([*(leaks or self._findings), *self._public])
        explanation = replace(explanation, measurements=summed.measurements, notices=summed.notices)
        return summed, replace(explanation, leaks=tuple(shown), listings=tuple(source_listings(shown)))

    def _limits(self) -> Iterator[Notice]:
        subject, plan, first = self._subject, self._plan, self._cases[0]
        if self._in_samples:
            part = f"in {self._summed.n_samples_tested:,} of {self._summed.n_samples:,} samples"
            text = f"A window or an exclusion was given, so only the {first} was tested, {part}."
            yield Notice("chosen-cases", text, "narrows")
            yield from coverage_of(subject, plan, plan.direction).declarations
        elif self._searched():
            yield from coverage_notices(subject, plan)
        if self._inside and _goes_beyond_means(self._test):
            yield Notice(
                "higher-orders", f"The tests beyond the first order covered only the {first}.", "narrows"
            )
        processor = subject.bench(plan.direction).processor
        if processor and (left_out := [name for name in emulator.COMPONENTS if name not in processor.probed]):
            yield Notice("chosen-components", f"As asked, {', '.join(left_out)} went untested.", "narrows")
        if self._public:
            text = "Public data makes the classes differ at some instructions. They are listed apart, and are no leak."
            yield Notice("public-findings", text)


def _goes_beyond_means(test: TvlaOptions) -> bool:
    return test.order > 1 or test.bivariate or test.chi_squared


def _beside_bits(summed: TvlaResult, found: BitTest) -> Measurement:
    """Return what the summed traces of a case say, once its single bits are known."""
    seen = summed.measurements[0]
    if summed.unequal_lengths and _goes_beyond_means(summed.options):
        return Measurement(
            "power", doubt="The traces differ in length, so only the first order could be tested."
        )
    if summed.unequal_lengths:  # whether that is a leak is the timing test's to say
        return Measurement(
            "power", clear="The traces differ in length, so each bit was tested instead of their sum."
        )
    crossing = np.flatnonzero(summed.crossings.any(axis=0))
    further = any(test and test.n_crossings for test in (summed.pairs, summed.chi_squared))
    if seen.leak and len(crossing) and not further and np.isin(crossing, found.public_samples).all():
        text = f"Public data explains all {len(crossing):,} samples at which |t| crosses the threshold."
        return Measurement("power", clear=text, controls=seen.controls)
    return seen


def _out_of_time(left: Sequence[Case], limit: float) -> Notice:
    named = "; the ".join(map(str, left[:_NAMED_CASES])) + "; and more" * (len(left) > _NAMED_CASES)
    text = (
        f"The time limit of {limit:g} s left {len(left):,} cases untested: the {named}. "
        "Allow more with --time-limit."
    )
    return Notice("time-limit", text, "blocks")
