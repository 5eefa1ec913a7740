"""The result of `explain`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leakbench.analysis.bars import bar_plot
from leakbench.analysis.document import Block, Heading, Listing, Paragraph, Plot, Table
from leakbench.analysis.explain.causes import Cause, Changes, cause_blocks
from leakbench.analysis.result import INTERNAL, Judged
from leakbench.base.traces import Source

_TABLE_ROWS = 25


@dataclass(frozen=True)
class Earlier:
    """The instruction whose value a leaking one met."""

    file: str
    line: int
    function: str
    instruction: str
    address: int


@dataclass(frozen=True, kw_only=True)
class Finding(ABC):
    """One source line leaking through one component, with all its repeats."""

    file: str
    line: int
    component: str
    depends_on: Literal["secret", "public"]
    effect: float  # the largest difference of the class means, in the traces' units
    effect_size: float  # that difference over the deviation of the whole sample
    max_abs_t: float
    sample: int  # where the effect is largest
    count: int  # leaking samples
    remedy: str

    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else "no source"

    @abstractmethod
    def subject(self) -> str:
        """Name what leaks on that line."""

    @abstractmethod
    def cause(self) -> str:
        """Say briefly what the value met, or when it switched."""


@dataclass(frozen=True, kw_only=True)
class InstructionFinding(Finding):
    function: str
    instruction: str
    address: int
    called_from: tuple[str, ...]  # "file:line" of the calls that the line was inlined at
    earlier: Earlier | None

    def place(self) -> str:
        return _place(self)

    def subject(self) -> str:
        return f"{self.instruction} in {self.function}"

    def cause(self) -> str:
        met = self.earlier
        if met and met.address == self.address:
            return "its own words meet, or those of its last run"
        return f"meets {met.instruction} ({_place(met)})" if met else ""


@dataclass(frozen=True, kw_only=True)
class Explanation(Judged):
    """`leaks` has the findings that depend on a secret first, then by falling effect."""

    target: str
    board: str
    n_traces: int
    source: Source
    leaks: tuple[Finding, ...]
    causes: tuple[Cause, ...] = ()  # of masked software on the simulator
    changes: Changes | None = None
    noise: float | None = None
    traces_at_default_noise: int | None = None  # estimated, for a test that ran without noise
    listings: tuple[Listing, ...] = field(default=(), metadata=INTERNAL, repr=False)

    def _figures(self) -> Sequence[Plot]:
        bars = [(f"{one.place()} {one.component}", 0.0, abs(one.effect)) for one in self.leaks]
        return [bar_plot("The strongest leaks", self.source, "Difference of the means", bars)] if bars else []

    def summary(self) -> Sequence[Block]:
        return [
            *self.verdict_blocks(),
            *(self.cause_blocks() if self.causes or self.changes else self.tables()),
        ]

    def blocks(self) -> Sequence[Block]:
        return [*self.verdict_blocks(), *self.details()]

    def details(self) -> Sequence[Block]:
        """Describe the findings, with annotated code, for a report that has already given the verdict."""
        blocks = [*self.cause_blocks(), *self.tables()]
        if self.listings:
            blocks += [Heading("Annotated code", 3), *self.listings]
        return blocks

    def cause_blocks(self) -> list[Block]:
        return [*(self.changes.blocks() if self.changes else ()), *cause_blocks(self.causes)]

    def tables(self) -> list[Block]:
        shown = self.leaks[:_TABLE_ROWS]
        if not shown:
            return []
        rows = [
            (
                f.place(),
                f.subject(),
                f.component,
                f.cause(),
                f.depends_on,
                f"{f.effect:.3g}",
                f"{f.effect_size:.2f}",
                f"{f.count:,}",
            )
            for f in shown
        ]
        caption = (
            f"{len(shown)} of {len(self.leaks):,} findings ({self.source}); the JSON has them all. Effect is the "
            "difference of the class means in the traces' units, and d the same over the sample's deviation."
        )
        columns = ("Line", "What", "Component", "Cause", "Depends on", "Effect", "d", "Samples")
        remedies = {finding.remedy: finding.component for finding in shown}
        return [
            Table(columns, rows, caption),
            *(Paragraph(f"{name}: {text}") for text, name in remedies.items()),
        ]


def _place(at: InstructionFinding | Earlier) -> str:
    return f"{Path(at.file).name}:{at.line}" if at.file else f"{at.address:#x}"
