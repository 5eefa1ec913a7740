"""Everything that `evaluate` finds out about one build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from leakbench.analysis.assessment import Assessment, CaseResult
from leakbench.analysis.attacks.effort import Effort
from leakbench.analysis.cost.result import CostResult
from leakbench.analysis.document import Banner, Block, Caution, Facts, Heading, Paragraph, Table, warning_once
from leakbench.analysis.explain.findings import Explanation, Finding
from leakbench.analysis.known_answers import KatResult
from leakbench.analysis.leakage.display import noise_estimate, scope
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.probing.findings import ProbeLeak
from leakbench.analysis.probing.result import Proof
from leakbench.analysis.result import INTERNAL, Judged
from leakbench.analysis.timing.result import NotCovered, TimingResult


@dataclass(frozen=True)
class TimingFinding:
    """A line whose branch, address or operand lets a secret decide the time. `component` says which."""

    file: str
    line: int
    function: str
    component: str


@dataclass(frozen=True, kw_only=True)
class Evaluation(Judged):
    """A test that could not run is `None`: all but `kat` after wrong answers, and `tvla` on the host.

    `tvla` has the summed traces of the case that decided the power test, or else of its first case.
    """

    target: str
    board: str
    build: Mapping[str, Any]
    options: Mapping[str, Any]  # the arguments of `evaluate` that give this result again, but for a key
    fixed: Mapping[str, str] = field(default_factory=dict, metadata=INTERNAL, repr=False)
    kat: KatResult
    timing: TimingResult | None = None
    tvla: TvlaResult | None = field(init=False)
    explain: Explanation | None = field(init=False)
    proof: Proof | None = field(init=False, repr=False)  # of a masked core
    assessment: Assessment | None = field(default=None, metadata=INTERNAL, repr=False)
    cases: tuple[CaseResult, ...] = field(init=False, repr=False)
    findings: tuple[Finding | ProbeLeak | TimingFinding, ...] = field(init=False, repr=False)
    public_findings: tuple[Finding, ...] = field(init=False, repr=False)
    not_covered: tuple[NotCovered, ...] = field(init=False, repr=False)
    cost: CostResult | None = None
    attack: Effort | None = None  # only `compare` attacks, and only ciphers that declare how
    report: str | None = None
    wrong_output: bool = field(default=False, metadata=INTERNAL, repr=False)  # met while measuring cost

    def __post_init__(self) -> None:
        super().__post_init__()
        power, timing = self.assessment, self.timing
        uses = timing.secret_uses() if timing and timing.verdict == "leak" else ()
        timed = [TimingFinding(use.file, use.line, use.function, use.kind) for use in uses if use.confirmed]
        gaps = [row for test in (power, timing) if test for row in test.not_covered]
        vars(self).update(
            tvla=power.tvla if power else None,
            explain=power.explain if power else None,
            proof=power.proof if power else None,
            cases=power.cases if power else (),
            findings=(*(power.findings if power else ()), *timed),
            public_findings=power.public_findings if power else (),
            not_covered=tuple(dict.fromkeys(gaps)),
        )

    def judged_subject(self) -> str:
        return f"{self.target} on {self.board}"

    def has_wrong_answer(self) -> bool:
        return (
            self.kat.has_wrong_answer()
            or self.wrong_output
            or bool(self.proof and self.proof.has_wrong_answer())
        )

    def summary(self) -> Sequence[Block]:
        blocks = [
            *self.verdict_blocks(),
            *(block for block in self.kat.blocks() if not isinstance(block, Caution)),
        ]
        for name, test in (("Timing", self.timing), ("Power", self.assessment)):
            if test and test.verdict != self.verdict:
                blocks.append(Banner(test.verdict, f"{name}. {test.reason}"))
        if self.tvla:
            only_case = scope(self.tvla) if len(self.cases) == 1 else None
            blocks += [Paragraph(text) for text in (only_case, noise_estimate(self.tvla)) if text]
        if self.explain and self.explain.causes:
            blocks += self.explain.cause_blocks()
        elif self.assessment and (by_bit := self.assessment.finding_blocks()):
            blocks += by_bit
        elif self.explain and self.explain.verdict == "leak" and self.explain.leaks:
            rows = dict.fromkeys(
                (leak.place(), leak.subject(), leak.component) for leak in self.explain.leaks
            )
            caption = "The report and `leakbench explain` say what to do about each."
            blocks.append(Table(("Strongest leaks", "What", "Component"), list(rows)[:5], caption))
        if self.cost:
            blocks += self.cost.blocks()[:1]
        return [*warning_once(blocks), *([Paragraph(f"Report: {self.report}")] if self.report else [])]

    def blocks(self, *, cost_plot: bool = True) -> Sequence[Block]:
        blocks: list[Block] = [Banner(self.verdict, self.reason), Facts(build_facts(self.build))]
        sections = (
            ("Known answers", self.kat.blocks()),
            ("Timing", self.timing.blocks() if self.timing else ()),
            ("Cases", self.assessment.blocks() if self.assessment else ()),
            ("Power leakage", self.tvla.blocks() if self.tvla else ()),
            ("Where it leaks", self.explain.details() if self.explain else ()),
            ("Cost", (self.cost.blocks() if cost_plot else self.cost.summary()) if self.cost else ()),
        )
        for title, content in sections:
            if content:
                blocks += [Heading(title), *demoted(content)]
        return warning_once(blocks)


def build_facts(build: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return what identifies a build, for a table."""
    facts = [("Built by", build["tool"]), ("Flags", " ".join(build["flags"])), ("SHA-256", build["sha256"])]
    return facts + ([("Shares", str(build["shares"]))] if build.get("shares") else [])


def demoted(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks with their headings one level down."""
    return [replace(b, level=min(b.level + 1, 6)) if isinstance(b, Heading) else b for b in blocks]
