"""The result of `repair`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from leakbench.analysis.document import Block, Heading, Paragraph, Table
from leakbench.analysis.evaluation import Evaluation, demoted
from leakbench.analysis.result import Judged
from leakbench.base.notation import counted

Obstacle = Literal["unmasked", "timing", "shares-in-one-word", "no-free-register", "persists", "fixed-code"]
_TABLE_ROWS = 15


@dataclass(frozen=True, kw_only=True)
class Fix:
    """What was done at one instruction of the original, or to one file."""

    kind: Literal["wipe", "split", "recompiled"]
    file: str
    line: int
    function: str
    instruction: str
    components: tuple[str, ...]
    reason: str
    code: tuple[str, ...]  # that stands for the instruction now


class _Place(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def function(self) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Stuck:
    """A leak that no insertion mends."""

    kind: Obstacle
    file: str
    line: int
    function: str
    instruction: str
    component: str
    remedy: str

    @classmethod
    def at(cls, place: _Place, kind: Obstacle, instruction: str, component: str, remedy: str) -> "Stuck":
        source = {"file": place.file, "function": place.function, "instruction": instruction}
        return cls(kind=kind, line=place.line, component=component, remedy=remedy, **source)

    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else "no source"


@dataclass(frozen=True)
class Overhead:
    """The repaired build's figures over the original's. Cycles are simulated, and summed over its directions."""

    cycles: float | None
    rom: float | None


@dataclass(frozen=True, kw_only=True)
class Repair(Judged):
    """The verdict is that of `evaluation`, which tested the code in `folder` with a seed that repair never saw."""

    target: str
    board: str
    folder: str
    fixes: tuple[Fix, ...]
    stuck: tuple[Stuck, ...]
    overhead: Overhead
    needless: int  # fixes that were taken out again
    evaluation: Evaluation = field(repr=False)

    def judged_subject(self) -> str:
        return f"{self.folder} on {self.board}"

    def has_wrong_answer(self) -> bool:
        return self.evaluation.has_wrong_answer()

    def summary(self) -> Sequence[Block]:
        ratios = {"cycles": self.overhead.cycles, "ROM": self.overhead.rom}
        cost = " and ".join(f"{ratio:.2f} times the {name}" for name, ratio in ratios.items() if ratio)
        made = f"{self.target} was rewritten at {counted(len(self.fixes), 'place')}."
        blocks = [*self.verdict_blocks(), Paragraph(made + f" It takes {cost} (simulated)." * bool(cost))]
        blocks += [Paragraph(fix.reason) for fix in self.fixes if fix.kind == "recompiled"]
        blocks += self._stuck_blocks() or self._fix_blocks()
        return [
            *blocks,
            Paragraph(f"The code is in {self.folder}. repair.diff gives the reason for each insertion."),
        ]

    def blocks(self) -> Sequence[Block]:
        return [
            *self.summary(),
            Heading("The evaluation of the repaired code"),
            *demoted(self.evaluation.blocks()),
        ]

    def _stuck_blocks(self) -> list[Block]:
        shown = self.stuck[:_TABLE_ROWS]
        rows = [(one.place(), one.function, one.instruction, one.kind, one.component) for one in shown]
        caption = f"{len(shown)} of the {len(self.stuck):,} that no insertion mends."
        remedies = {one.remedy: one.kind for one in shown}
        table = Table(("Stuck at", "Function", "Instruction", "Why", "Component"), rows, caption)
        return [table, *(Paragraph(f"{kind}: {text}") for text, kind in remedies.items())] if shown else []

    def _fix_blocks(self) -> list[Block]:
        by_function: dict[str, list[Fix]] = defaultdict(list)
        for fix in (fix for fix in self.fixes if fix.kind != "recompiled"):
            by_function[fix.function].append(fix)
        rows = [
            (
                function,
                f"{len(fixes):,}",
                f"{sum(len(fix.code) - 1 for fix in fixes):,}",
                ", ".join(
                    name
                    for name, _ in Counter(name for fix in fixes for name in fix.components).most_common(3)
                ),
            )
            for function, fixes in sorted(by_function.items(), key=lambda item: -len(item[1]))[:_TABLE_ROWS]
        ]
        return [Table(("Function", "Places", "Added instructions", "Mostly for"), rows)] if rows else []
