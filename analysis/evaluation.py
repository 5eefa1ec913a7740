"""Everything that `evaluate` finds out about one build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.cost import CostResult
from leakbench.analysis.document import Banner, Block, Caution, Facts, Heading, Paragraph, Table
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.known_answers import KatResult
from leakbench.analysis.result import Result, Verdict, worst_verdict
from leakbench.analysis.timing import TimingResult


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """A test that could not run is `None`: all but `kat` after wrong answers, and `tvla` on the host."""

    target: str
    board: str
    verdict: Verdict
    reason: str
    build: Mapping[str, Any]
    options: Mapping[str, Any]  # the arguments of `evaluate` that give this result again
    kat: KatResult
    timing: TimingResult | None = None
    tvla: Assessment | None = None
    explain: Explanation | None = None
    cost: CostResult | None = None
    report: str | None = None

    def has_leak(self) -> bool:
        return any(test.has_leak() for test in (self.timing, self.tvla) if test)

    def has_wrong_answer(self) -> bool:
        return self.kat.has_wrong_answer()

    def summary(self) -> Sequence[Block]:
        blocks: list[Block] = [Banner(self.verdict, self.reason), *self.kat.blocks()]
        for name, test in (("Timing", self.timing), ("Power", self.tvla)):
            if test:
                blocks += [Banner(test.verdict, f"{name}. {test.reason}"), *map(Caution, test.warnings)]
        if self.explain and self.explain.leaks:
            rows = [(leak.place(), leak.subject(), leak.component) for leak in self.explain.leaks[:5]]
            blocks.append(Table(("Strongest leaks", "What", "Component"), rows))
        if self.cost:
            blocks += self.cost.blocks()[:1]
        return [*blocks, *([Paragraph(f"Report: {self.report}")] if self.report else [])]

    def blocks(self, *, cost_plot: bool = True) -> Sequence[Block]:
        blocks: list[Block] = [Banner(self.verdict, self.reason), Facts(build_facts(self.build))]
        sections = (
            ("Known answers", self.kat.blocks()),
            ("Timing", self.timing.blocks() if self.timing else ()),
            ("Power leakage", self.tvla.blocks() if self.tvla else ()),
            ("Where it leaks", self.explain.details() if self.explain else ()),
            ("Cost", (self.cost.blocks() if cost_plot else self.cost.summary()) if self.cost else ()),
        )
        for title, content in sections:
            if content:
                blocks += [Heading(title), *demoted(content)]
        return blocks


def overall_verdict(
    kat: KatResult, timing: TimingResult | None, tvla: Assessment | None
) -> tuple[Verdict, str]:
    """Return the verdict on a build, and its sentence."""
    name = f"{kat.target} on {kat.board}"
    if kat.failed or not kat.passed:
        problem = f"failed {kat.failed:,} known answers" if kat.failed else "has no room for any known answer"
        return "invalid", f"{name} {problem}, so its leakage and cost were not tested."
    tests = {"power": tvla, "timing": timing}
    verdicts = [test.verdict if test else "inconclusive" for test in tests.values()]
    phrases = {
        "leak": "leaks through {}",
        "no-leak-detected": "shows no {} leak",
        "inconclusive": "has an inconclusive {} test",
        "invalid": "has an invalid {} test",
    }
    parts = [
        phrases[test.verdict].format(kind) if test else f"had no {kind} test" for kind, test in tests.items()
    ]
    basis = f" ({tvla.n_traces:,} {tvla.source} traces)" if tvla else ""
    # A failed control voids the whole evaluation.
    verdict = "invalid" if tvla and tvla.failed_controls() else worst_verdict(verdicts)
    return verdict, f"{name} {parts[0]}{basis} and {parts[1]}."


def build_facts(build: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return what identifies a build, for a table."""
    facts = [("Built by", build["tool"]), ("Flags", " ".join(build["flags"])), ("SHA-256", build["sha256"])]
    return facts + ([("Shares", str(build["shares"]))] if build.get("shares") else [])


def demoted(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks with their headings one level down."""
    return [replace(b, level=min(b.level + 1, 6)) if isinstance(b, Heading) else b for b in blocks]
