"""The constant-time verdict, from exact comparisons on a simulator or from dudect's test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from leakbench.analysis.document import Banner, Block, Caution, Heading, Table
from leakbench.analysis.dudect import DudectResult
from leakbench.analysis.rarity import LEAST_SECRETS, rarest_share, ruled_out
from leakbench.analysis.result import Result, Verdict, worst_verdict
from leakbench.captures.boards import Board
from leakbench.captures.timing_jobs import EDGE_SECRETS
from leakbench.captures.traces import Source

_TABLE_ROWS = 12


@dataclass(frozen=True)
class SecretUse:
    """An instruction whose branch, address or running time depends on a secret."""

    kind: str
    file: str
    line: int
    function: str
    instruction: str
    address: int
    count: int  # executions in which it differed

    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else f"{self.address:#x}"


@dataclass(frozen=True)
class CycleRange:
    """The cycles taken by operations that differ only in their secrets."""

    operation: str
    runs: int
    min_cycles: int
    max_cycles: int


@dataclass(frozen=True, kw_only=True)
class TimingResult(Result):
    """`exact` fills `cycles` and the lists of instructions, and `dudect` fills `tests`."""

    target: str
    board: str | None
    verdict: Verdict
    reason: str
    method: str
    source: Source
    runs: int  # in the smallest test that counts towards a pass
    min_detectable_share: float | None = None  # of all secrets, if equal cycle counts found no leak
    constant_cycles: bool | None = None
    cycles: tuple[CycleRange, ...] = ()
    secret_branches: tuple[SecretUse, ...] = ()
    secret_addresses: tuple[SecretUse, ...] = ()
    variable_time: tuple[SecretUse, ...] = ()
    tests: Mapping[str, DudectResult] = field(default_factory=dict)
    max_abs_t: float | None = None
    control: DudectResult | None = None
    warnings: tuple[str, ...] = ()

    def secret_uses(self) -> tuple[SecretUse, ...]:
        return (*self.secret_branches, *self.variable_time, *self.secret_addresses)

    def summary(self) -> Sequence[Block]:
        if len(self.tests) < 2:
            return [block for block in self.blocks() if not isinstance(block, Heading)][bool(self.tests) :]
        tests = {**self.tests, **({"control": self.control} if self.control else {})}
        rows = [
            (
                name,
                test.verdict,
                f"{test.max_abs_t:,.1f}",
                test.difference.describe(test.unit) if test.difference else "-",
            )
            for name, test in tests.items()
        ]
        table = Table(
            ("Test", "Verdict", "|t|", "Difference of the means"), rows, f"Times are {self.source}."
        )
        return [Banner(self.verdict, self.reason), *map(Caution, self.warnings), table]

    def blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [Banner(self.verdict, self.reason), *map(Caution, self.warnings)]
        if self.cycles:
            rows = [
                (c.operation, f"{c.runs:,}", f"{c.min_cycles:,}", f"{c.max_cycles:,}") for c in self.cycles
            ]
            blocks.append(
                Table(
                    ("Operation", "Secrets tried", "Fewest cycles", "Most cycles"),
                    rows,
                    f"Cycles are {self.source}.",
                )
            )
        if uses := _by_line(self.secret_uses()):
            shown = [(use.kind, use.place(), use.function, use.instruction) for use in uses[:_TABLE_ROWS]]
            caption = f"{len(shown)} of {len(uses)} source lines; the JSON has every instruction."
            blocks.append(Table(("Secret in", "Line", "Function", "Instruction"), shown, caption))
        for name, test in self.tests.items():
            blocks += [Heading(name.capitalize(), 3), *test.blocks()]
        if self.control:
            blocks += [Heading("Control: the same input in both classes", 3), *self.control.blocks()]
        return blocks


def judge_exact(
    target: str,
    board: Board,
    cycles: Sequence[CycleRange],
    further: Sequence[CycleRange],
    uses: Sequence[SecretUse],
    warnings: Sequence[str],
) -> TimingResult:
    """Give the verdict on simulated runs. Secret addresses change the time only behind a data cache.

    `further` are sizes that were tried with a few secrets: they can show a leak, but do not count towards a pass.
    """
    branches, addresses, variable = (
        tuple(use for use in uses if use.kind == kind) for kind in ("branch", "address", "variable-time")
    )
    spread = max(item.max_cycles - item.min_cycles for item in (*cycles, *further))
    causes = [
        f"{what} at {found[0].place()}" + (f", in {found[0].function}" if found[0].function else "")
        for what, found in (
            ("a branch depends on a secret", branches),
            ("a variable-time instruction has a secret operand", variable),
            ("the data cache sees a secret address", addresses if board.data_cache else ()),
        )
        if found
    ]
    causes += [f"the running time varies by {spread:,} cycles"] if spread else []
    runs = min(item.runs for item in cycles)
    verdict: Verdict = "leak" if causes else "no-leak-detected" if runs >= LEAST_SECRETS else "inconclusive"
    if causes:
        reason = f"Not constant-time: {'; '.join(causes)}."
    else:
        reason = f"Every operation took the same cycles for all {runs:,} secrets tried"
        too_few = f", but so few can miss a rare branch. A pass takes --traces {LEAST_SECRETS} or more."
        reason += too_few if verdict == "inconclusive" else f". {ruled_out(runs - EDGE_SECRETS)}"
        if addresses:
            reason += (
                f" Addresses depend on a secret at {len(addresses):,} instructions: that takes no time on "
                f"{board.name}, which has no data cache, but would on a part with one."
            )
    return TimingResult(
        target=target,
        board=board.name,
        verdict=verdict,
        reason=reason,
        method="exact",
        source="simulated",
        runs=runs,
        min_detectable_share=None if causes else rarest_share(runs - EDGE_SECRETS),
        constant_cycles=not spread,
        cycles=(*cycles, *further),
        secret_branches=branches,
        secret_addresses=addresses,
        variable_time=variable,
        warnings=tuple(warnings),
    )


def judge_measured(
    target: str,
    board: str | None,
    tests: Mapping[str, DudectResult],
    control: DudectResult | None = None,
    warnings: Sequence[str] = (),
) -> TimingResult:
    """Give the verdict of several dudect tests, which a failed control makes invalid."""
    verdict = worst_verdict(test.verdict for test in tests.values())
    name, worst = max(
        ((name, test) for name, test in tests.items() if test.verdict == verdict),
        key=lambda item: item[1].max_abs_t,
    )
    reason = (
        worst.reason
        if len(tests) == 1
        else f"{worst.reason} That is the worst of {len(tests)} tests: {name}."
    )
    if control and control.verdict in ("leak", "invalid"):
        verdict = "invalid"
        reason = (
            f"The control failed: equal inputs gave |t| = {control.max_abs_t:,.1f}. Use a quieter machine."
        )
    secrets = min(min(test.class_counts) for test in tests.values())
    all_equal = verdict == "no-leak-detected" and all(
        test.exact and np.ptp(test.ranges) == 0 for test in tests.values()
    )
    return TimingResult(
        target=target,
        board=board,
        verdict=verdict,
        reason=reason,
        method="dudect",
        source=cast(Source, worst.source),
        runs=min(test.n_measurements for test in tests.values()),
        min_detectable_share=rarest_share(secrets) if all_equal else None,
        tests=dict(tests),
        max_abs_t=worst.max_abs_t,
        control=control,
        warnings=tuple(warnings),
    )


def _by_line(uses: Sequence[SecretUse]) -> list[SecretUse]:
    first: dict[tuple[str, str], SecretUse] = {}
    for use in uses:
        first.setdefault((use.kind, use.place()), use)
    return list(first.values())
