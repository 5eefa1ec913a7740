"""The result of a known-answer test."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.analysis.document import Banner, Block, Caution, Table
from leakbench.analysis.result import Result


@dataclass(frozen=True)
class Failure:
    count: int  # the record's number in its file
    reason: str


@dataclass(frozen=True)
class KatResult(Result):
    """A record passes if every direction gives its answer and all its forgeries are refused."""

    target: str
    board: str
    reference: str  # where the answers came from
    directions: tuple[str, ...]
    passed: int
    failed: int
    skipped: int  # too long for the board's RAM
    forgeries: int
    failures: tuple[Failure, ...]  # the first few
    warnings: tuple[str, ...]

    def has_wrong_answer(self) -> bool:
        return self.failed > 0

    def blocks(self) -> Sequence[Block]:
        outcome = "failed" if self.failed else "passed" if self.passed else "inconclusive"
        sentence = (
            f"{self.target} on {self.board}: {self.passed:,} passed, {self.failed:,} failed and "
            f"{self.skipped:,} skipped against {self.reference} ({' and '.join(self.directions)}; "
            f"{self.forgeries:,} forgeries tried)."
        )
        blocks: list[Block] = [Banner(outcome, sentence), *map(Caution, self.warnings)]
        if self.failures:
            blocks.append(Table(("Record", "Failure"), [(str(f.count), f.reason) for f in self.failures]))
        return blocks
