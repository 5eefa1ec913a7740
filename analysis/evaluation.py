"""Everything that `evaluate` finds out about one build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.cost import CostResult
from leakbench.analysis.document import Banner, Block, Caution, Facts, Heading, Paragraph, Table, warning_once
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.known_answers import KatResult
from leakbench.analysis.result import INTERNAL, Result, Verdict, worst_verdict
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
    wrong_output: str | None = field(default=None, metadata=INTERNAL, repr=False)  # met while measuring cost

    def has_leak(self) -> bool:
        return any(test.has_leak() for test in (self.timing, self.tvla) if test)

    def has_wrong_answer(self) -> bool:
        return self.kat.has_wrong_answer() or self.wrong_output is not None

    def summary(self) -> Sequence[Block]:
        blocks: list[Block] = [Banner(self.verdict, self.reason), *self.kat.blocks()]
        for name, test in (("Timing", self.timing), ("Power", self.tvla)):
            if test:
                blocks += [Banner(test.verdict, f"{name}. {test.reason}"), *map(Caution, test.warnings)]
        if self.tvla:
            blocks += [Paragraph(text) for text in (self.tvla.scope(), self.tvla.noise_estimate()) if text]
        if self.explain and self.explain.leaks:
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
            ("Power leakage", self.tvla.blocks() if self.tvla else ()),
            ("Where it leaks", self.explain.details() if self.explain else ()),
            ("Cost", (self.cost.blocks() if cost_plot else self.cost.summary()) if self.cost else ()),
        )
        for title, content in sections:
            if content:
                blocks += [Heading(title), *demoted(content)]
        return warning_once(blocks)


def overall_verdict(
    kat: KatResult, timing: TimingResult | None, tvla: Assessment | None, wrong_output: str | None = None
) -> tuple[Verdict, str]:
    """Return the verdict on a build, and its sentence."""
    name = f"{kat.target} on {kat.board}"
    if kat.failed or not kat.passed:
        problem = f"failed {kat.failed:,} known answers" if kat.failed else "has no room for any known answer"
        return "invalid", f"{name} {problem}, so its leakage and cost were not tested."
    found = {"power": tvla.on_build()[0] if tvla else None, "timing": timing.verdict if timing else None}
    verdicts = [verdict or "inconclusive" for verdict in found.values()]
    phrases = {
        "leak": "leaks through {}",
        "no-leak-detected": "shows no {} leak",
        "inconclusive": "has an inconclusive {} test",
        "invalid": "has an invalid {} test",
    }
    parts = [phrases[one].format(kind) if one else f"had no {kind} test" for kind, one in found.items()]
    basis = f" ({tvla.n_traces:,} {tvla.source} traces{_sets(tvla)}{_part(tvla)})" if tvla else ""
    # A failed control voids the whole evaluation.
    verdict = "invalid" if tvla and tvla.failed_controls() else worst_verdict(verdicts)
    reason = f"{name} {parts[0]}{basis} and {parts[1]}."
    if wrong_output:
        return worst_verdict([verdict, "invalid"]), f"{reason} {wrong_output}"
    return verdict, reason


def _part(tvla: Assessment) -> str:
    partial = tvla.coverage is not None and tvla.coverage < 1
    return "; only part of the operation was tested" if partial else ""


def _sets(tvla: Assessment) -> str:
    if not (deciding := tvla.deciding_set):
        return ""
    if deciding.verdict == "no-leak-detected":
        return f" in each of {len(tvla.sets):,} sets"
    delays = f", with delays={deciding.delays}" if tvla.delay_sets() > 1 else ""
    return delays + (f", in fixed set {deciding.fixed_set}" if len(tvla.sets) > tvla.delay_sets() else "")


def build_facts(build: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return what identifies a build, for a table."""
    facts = [("Built by", build["tool"]), ("Flags", " ".join(build["flags"])), ("SHA-256", build["sha256"])]
    return facts + ([("Shares", str(build["shares"]))] if build.get("shares") else [])


def demoted(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks with their headings one level down."""
    return [replace(b, level=min(b.level + 1, 6)) if isinstance(b, Heading) else b for b in blocks]
