"""Many cases under one error rate and one verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from leakbench.analysis.bits.findings import BitFinding, finding_blocks
from leakbench.analysis.bits.probe import BitTest
from leakbench.analysis.document import Block, Table
from leakbench.analysis.explain.findings import Explanation, Finding
from leakbench.analysis.judge import Measurement, Verdict, judge
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.probing.findings import ProbeLeak
from leakbench.analysis.probing.result import Proof
from leakbench.analysis.result import INTERNAL, Judged
from leakbench.analysis.timing.result import NotCovered
from leakbench.captures.campaigns.cases import Case


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    """One case, and the verdict that it would have alone."""

    plan: str
    direction: str
    message_bytes: int | None
    ad_bytes: int | None
    fixed_values: str
    fixed_set: int
    placement: str
    method: str  # bits; sums for a t-test of whole traces; or for a masked core proof or sampled
    source: str
    n_traces: int
    max_abs_t: float  # of the summed traces, or of the strongest bit; NaN if no bit differs
    verdict: Verdict

    @classmethod
    def of_sums(cls, case: Case, summed: TvlaResult) -> "CaseResult":
        return cls._of(case, summed.measurements, "sums", summed.source, summed.n_traces, summed.max_abs_t)

    @classmethod
    def of_bits(cls, case: Case, seen: Sequence[Measurement], found: BitTest | None) -> "CaseResult":
        """`found` is `None` if the traces were of no use."""
        strongest = (
            max((finding.max_abs_t for finding in found.findings), default=math.nan) if found else math.nan
        )
        return cls._of(case, seen, "bits", "simulated", found.n_traces if found else 0, strongest)

    @classmethod
    def _of(
        cls,
        case: Case,
        seen: Sequence[Measurement],
        method: str,
        source: str,
        n_traces: int,
        max_abs_t: float,
    ) -> "CaseResult":
        names = ("plan", "direction", "message_bytes", "ad_bytes", "fixed_values", "fixed_set")
        return cls(
            **{name: getattr(case.options, name) for name in names},
            placement=case.placement,
            method=method,
            source=source,
            n_traces=n_traces,
            max_abs_t=max_abs_t,
            verdict=judge(seen).verdict,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Assessment(Judged):
    """The power test of a build. `tvla` has the summed traces of the case that decided, or of the first."""

    cases: tuple[CaseResult, ...]
    min_detectable_effect: float  # in the weakest case
    findings: tuple[Finding | ProbeLeak, ...] = ()
    public_findings: tuple[BitFinding, ...] = ()
    not_covered: tuple[NotCovered, ...] = ()
    proof: Proof | None = None  # of a masked core
    case_of_findings: Case | None = field(default=None, metadata=INTERNAL, repr=False)
    tvla: TvlaResult = field(metadata=INTERNAL, repr=False)
    explain: Explanation = field(metadata=INTERNAL, repr=False)

    def finding_blocks(self) -> list[Block]:
        if self.proof:
            return self.proof.leak_table()
        own = [finding for finding in self.findings if isinstance(finding, BitFinding)]
        return finding_blocks(own, "Findings, bit by bit")

    def blocks(self) -> Sequence[Block]:
        """Describe the cases and what lies outside the verdict. The caller shows the verdict itself."""
        if self.proof:
            return self.proof.blocks()
        columns = ("Plan", "Direction", "Message", "AD", "Fixed values", "Test", "Traces", "Verdict")
        rows = [
            (
                case.plan,
                case.direction if case.placement == "apart" else f"{case.direction}, {case.placement}",
                f"{case.message_bytes:,}",
                f"{case.ad_bytes:,}",
                f"{case.fixed_values} {case.fixed_set or ''}".strip(),
                f"{case.method}, {case.source}",
                f"{case.n_traces:,}",
                case.verdict,
            )
            for case in self.cases
        ]
        caption = "The cases that ran, with their lengths in bytes. All share one error rate."
        blocks: list[Block] = [Table(columns, rows, caption), *self.finding_blocks()]
        blocks += finding_blocks(self.public_findings, "Public, so no leak")
        if self.not_covered:
            gaps = [
                (f"{row.file}:{row.line}", row.function, row.guard, "yes" if row.touches_secret else "no")
                for row in self.not_covered
            ]
            blocks.append(
                Table(("Never ran", "Function", "Behind the test at", "Could touch a secret"), gaps)
            )
        return blocks


def bit_measurement(found: BitTest, case: Case, effect: float) -> Measurement:
    """Say what the probe on each bit saw in one case."""
    which = f"That is in the {case}."
    if leaks := found.of_kind("first-order"):
        first = leaks[0]
        text = (
            f"A secret shows first at {first.where()}, on {first.component} "
            f"({found.n_traces:,} simulated traces, bit by bit)."
        )
        return Measurement("power", leak=text, case=which)
    if together := found.of_kind("shares-in-one-word"):
        text = (
            f"Related shares lie in one word at {together[0].where()}. No single bit leaks, but on real cores "
            "the bits of a word interact, and such code has leaked at first order."
        )
        return Measurement("power", doubt=text, case=which)
    if found.min_detectable_effect > effect:
        needed = int(found.n_traces * (found.min_detectable_effect / effect) ** 2) + 2
        text = (
            f"No bit differed, but {found.n_traces:,} traces are too few: finding an effect of {effect:g} "
            f"takes {needed:,}."
        )
        return Measurement("power", doubt=text)
    return Measurement("power", clear=f"No bit differed in the {case}.")


def overall_measurement(cases: Sequence[CaseResult], effect: float) -> Measurement:
    """Say what a pass of all these cases rules out."""
    directions = " and ".join(f"{name}ion" for name in dict.fromkeys(case.direction for case in cases))
    rejections = ", with right and wrong tags" * any(case.plan in ("tag", "forgery") for case in cases)
    sources = " and ".join(dict.fromkeys(case.source for case in cases))
    probe = " on any bit" * all(case.method == "bits" for case in cases)
    longest = [max(getattr(case, name) for case in cases) for name in ("message_bytes", "ad_bytes")]
    count = f"{len(cases):,} case{'s' * (len(cases) > 1)}"
    return Measurement(
        "power",
        clear=f"No leakage was detected{probe} in {count} of {directions}{rejections}, at up to {longest[0]:,} message "
        f"and {longest[1]:,} AD bytes ({sum(case.n_traces for case in cases):,} {sources} traces). A first-order "
        f"effect of {effect:.3g} deviations or more would have been found with 95% probability.",
    )
