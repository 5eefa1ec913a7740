"""The findings in masked code, by what has to be done about them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter

from leakbench.analysis.document import Block, Paragraph, Table
from leakbench.analysis.explain.remedies import BY_BLAME, ONE_WORD, TRANSITION
from leakbench.base.errors import LeakbenchError
from leakbench.base.text import parsed_json, read_text

if TYPE_CHECKING:
    from leakbench.analysis.bits.findings import BitFinding
    from leakbench.analysis.explain.origins import Origin

Kind = Literal["unmasked", "transition", "shares-in-one-word"]
# Who made a value unmasked. `input` is one that arrives so, and `unknown` is for a ready image.
Blame = Literal["source", "compiler", "input", "unknown"]
Line = tuple[str, int]
_TABLE_ROWS = 15
_NAMED_PLACES = 3
_WHO = {"source": "the source", "compiler": "the compiler", "input": "it arrives so", "unknown": "not known"}


@dataclass(frozen=True, kw_only=True)
class Cause:
    """One line to edit, which may lie in a macro or an inlined function. `used_at` has the lines that use it."""

    kind: Kind
    file: str
    line: int
    function: str
    text: str  # of the line, or else of the instruction
    used_at: tuple[str, ...]
    components: tuple[str, ...]
    findings: int  # of an unmasked value, with all that follow from it
    blame: Blame | None = None
    remedy: str

    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else "no source"


@dataclass(frozen=True)
class Changes:
    """The causes beside those of an earlier run. A line that has only moved counts as the same."""

    mended: tuple[Cause, ...]
    new: tuple[Cause, ...]
    remaining: tuple[Cause, ...]

    @classmethod
    def between(cls, earlier: Sequence[Cause], now: Sequence[Cause]) -> "Changes":
        remaining, new = _matched(now, earlier)
        return cls(_matched(earlier, now)[1], new, remaining)

    def blocks(self) -> list[Block]:
        counts = f"{len(self.mended):,} mended, {len(self.new):,} new and {len(self.remaining):,} remaining"
        rows = [
            (state, cause.kind, cause.place(), cause.function, cause.text)
            for state, causes in (("new", self.new), ("mended", self.mended))
            for cause in causes[:_TABLE_ROWS]
        ]
        table = [Table(("Since then", "Kind", "Line", "Function", "Code"), rows)] if rows else []
        return [Paragraph(f"Since the earlier run, the causes are {counts}."), *table]


def group_causes(
    origins: Sequence["Origin"],
    others: Sequence["BitFinding"],
    blame: Callable[["Origin"], Blame],
    inside_macros: Mapping[int, Line],
) -> tuple[Cause, ...]:
    """Return what is unmasked first, then the rest by function, the one with most findings first."""
    groups: dict[tuple[Kind, Blame | None, str, Line], list[BitFinding]] = defaultdict(list)
    followers: Counter[int] = Counter()
    rows: list[tuple[Kind, Blame | None, BitFinding]] = [
        ("unmasked", blame(one), one.finding) for one in origins
    ]
    rows += [("transition" if one.kind == "first-order" else one.kind, None, one) for one in others]
    followers.update({id(origin.finding): len(origin.consequences) for origin in origins})
    for kind, who, one in rows:
        line = inside_macros.get(one.address) or (one.file, one.line or one.address)
        groups[kind, who, one.function, line].append(one)
    source = cache(_lines_of)
    causes = [
        Cause(
            kind=kind,
            file=file,
            line=line * bool(file),
            function=function,
            text=source(file).get(line) or group[0].instruction,
            used_at=tuple(dict.fromkeys(place for one in group for place in _uses(one, (file, line)))),
            components=tuple(dict.fromkeys(one.component for one in group)),
            findings=sum(1 + followers[id(one)] for one in group),
            blame=who,
            remedy=BY_BLAME[who] if who else TRANSITION if kind == "transition" else ONE_WORD,
        )
        for (kind, who, function, (file, line)), group in groups.items()
    ]
    totals: Counter[str] = Counter()
    for cause in causes:
        totals[cause.function] += cause.findings * (cause.kind != "unmasked")
    rest = sorted(
        (cause for cause in causes if cause.kind != "unmasked"),
        key=lambda cause: (-totals[cause.function], cause.function, -cause.findings),
    )
    return (*(cause for cause in causes if cause.kind == "unmasked"), *rest)


def read_causes(path: Path) -> tuple[Cause, ...]:
    """Return the causes in the JSON of `explain` or `evaluate`."""
    try:
        earlier = parsed_json(read_text(path))
        return TypeAdapter(tuple[Cause, ...]).validate_python((earlier.get("explain") or earlier)["causes"])
    except (ValueError, KeyError, AttributeError, TypeError):
        raise LeakbenchError(
            f"'{path}' holds no causes. Give what `leakbench explain --json` printed, or an evaluation.json."
        ) from None


def cause_blocks(causes: Sequence[Cause]) -> list[Block]:
    unmasked = [cause for cause in causes if cause.blame]
    others = [cause for cause in causes if not cause.blame]
    blocks: list[Block] = []
    if unmasked:
        rows = [
            (_where(one), one.function, one.text, _WHO[str(one.blame)], f"{one.findings:,}")
            for one in unmasked
        ]
        columns = ("Unmasked at", "Function", "Code", "Done by", "Findings")
        blocks += _table(columns, rows, "places where a secret loses its mask. Mend these first", unmasked)
    if others:
        rows = [
            (_where(one), one.function, one.text, ", ".join(one.components), f"{one.findings:,}")
            for one in others
        ]
        columns = ("Shares meet at", "Function", "Code", "Components", "Findings")
        blocks += _table(columns, rows, "lines at which masked values meet", others)
    return blocks


def _table(
    columns: Sequence[str], rows: Sequence[Sequence[str]], what: str, causes: Sequence[Cause]
) -> list[Block]:
    count = f"{_TABLE_ROWS} of {len(rows):,}" if len(rows) > _TABLE_ROWS else "The"
    remedies = dict.fromkeys(cause.remedy for cause in causes)
    return [Table(columns, rows[:_TABLE_ROWS], f"{count} {what}."), *map(Paragraph, remedies)]


def _where(cause: Cause) -> str:
    names = list(dict.fromkeys(Path(place).name for place in cause.used_at))
    more = " and more" * (len(names) > _NAMED_PLACES)
    return cause.place() + f", used at {', '.join(names[:_NAMED_PLACES])}{more}" * bool(names)


def _uses(finding: "BitFinding", edited: Line) -> tuple[str, ...]:
    in_macro = finding.file and (finding.file, finding.line) != edited
    return (f"{finding.file}:{finding.line}",) if in_macro else finding.called_from[:1]


def _lines_of(file: str) -> dict[int, str]:
    with suppress(LeakbenchError):
        lines = read_text(Path(file)).split("\n") if file else []
        return {number: " ".join(text.rstrip("\\\r ").split())[:120] for number, text in enumerate(lines, 1)}
    return {}


def _matched(causes: Sequence[Cause], others: Sequence[Cause]) -> tuple[tuple[Cause, ...], tuple[Cause, ...]]:
    """Return the causes that have a partner among the others, and those that have none."""

    def identity(cause: Cause) -> tuple[str, ...]:
        return cause.kind, cause.function, Path(cause.file).name, cause.text

    left = Counter(map(identity, others))
    parts: tuple[list[Cause], list[Cause]] = [], []
    for cause in causes:
        left[identity(cause)] -= 1
        parts[left[identity(cause)] < 0].append(cause)
    return tuple(parts[0]), tuple(parts[1])
