"""What the search of one direction found: a few routes that take every path, and what none took."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from leakbench.base.notices import Notice, Notices
from leakbench.captures.benches.inspection import Site
from leakbench.captures.coverage.gaps import Gap
from leakbench.captures.coverage.routes import Route
from leakbench.captures.coverage.runs import Run, Runner

_WAITS_FOR = {
    "length": "a length that was not run",
    "public": "public data that was not found",
    "mask": "a rare mask",
    "state": "a variable that no operation sets",
}
_NAMED_PLACES = 3


@dataclass(frozen=True)
class Coverage:
    """Sets hold the addresses of instructions in the traced call."""

    cases: tuple[Route, ...]  # together they take each way of each branch, under each chain of calls
    gaps: tuple[Gap, ...]
    ran: frozenset[int]
    secret: frozenset[int]  # read, computed or overwrote a secret
    declared: frozenset[int]  # ran only on behalf of a function that was declared public
    uses_masks: bool
    random_time: tuple[Site, ...]  # where masks decide the time
    declarations: Notices
    limits: Notices  # why the search is not whole

    def notices(self) -> Notices:
        """Return what a test of power must say: code that touches a secret and never ran leaves no pass."""
        gaps = (gap_notice(gap, "blocks" if gap.touches_secret else "note") for gap in self.gaps)
        return (*self.declarations, *self.limits, *gaps)


def gap_notice(gap: Gap, effect: Literal["note", "narrows", "blocks"]) -> Notice:
    verb = "could touch a secret" if gap.touches_secret else "touches no secret"
    where = f" at {places(gap.instructions)}" if gap.instructions else ""
    text = (
        f"Code{where} never ran, and {verb}: the test at {gap.guard.place} waits for {_WAITS_FOR[gap.cause]}."
    )
    return Notice("not-covered", text, effect)


def places(sites: Sequence[Site]) -> str:
    names = list(dict.fromkeys(site.place for site in sites))
    more = len(names) - _NAMED_PLACES
    return ", ".join(names[:_NAMED_PLACES]) + (f" and {more:,} more places" if more > 0 else "")


def summarise(
    runner: Runner, gaps: list[Gap], unfinished: Sequence[Route], faults: Sequence[str]
) -> Coverage:
    lists, at = runner.instructions, runner.processor.site
    regular = [run for run in runner.runs if run.is_regular]
    sites = [site for run in runner.runs for site in run.sites if runner.takes_time(site)]
    random = sorted(
        {site.address for site in sites if "mask" in site.origins and "secret" not in site.origins}
    )
    limits = [Notice("fault-on-path", text, "blocks") for text in faults[:1]]
    if unfinished:
        text = (
            f"The search for paths stopped after {runner.spent:,} instructions, before it tried "
            f"'{unfinished[0]}'. Allow more with --bench-option search_limit=N."
        )
        limits.append(Notice("search-limit", text, "blocks"))
    return Coverage(
        cases=tuple(_with_public_values(runner, run) for run in fewest_runs(runner)),
        gaps=(*gaps, *_only_in_refusals(runner, regular)),
        ran=frozenset(lists["ran"]),
        secret=frozenset(lists["handled_secret"] | lists["replaced_secret"]),
        declared=frozenset(lists["ran"] - lists["undeclared"]),
        uses_masks=bool(lists["handled_mask"]),
        random_time=tuple(map(at, random)),
        declarations=declarations(runner),
        limits=tuple(limits),
    )


def declarations(runner: Runner) -> Notices:
    listing = runner.processor.listing
    named = [f"the function {name}" for name in runner.bench.build.public]
    lines = dict.fromkeys(listing.call_site(back).place for back in sorted(runner.markers))
    named += [f"the bytes marked at {line}" for line in lines]
    return tuple(Notice("declared-public", f"Declared public: {name}.", "narrows") for name in named)


def fewest_runs(runner: Runner) -> list[Run]:
    """Cover all that the runs show at a low cost in cycles. A rejection is kept even if it takes the same path."""
    chosen: list[Run] = []
    runs = [run for run in runner.runs if run.is_regular]
    shown = {run: _shown_by(runner, run) for run in runs}
    for forged in sorted({run.route.forged for run in runs}):
        some = [run for run in runs if run.route.forged == forged]
        first = min(some, key=lambda run: (not run.route.ad_bytes, not run.route.message_bytes, run.cycles))
        picked = [first]
        left = (
            frozenset[int]().union(*(shown[run] for run in some)).difference(*(shown[run] for run in chosen))
        )
        while left := left - shown[picked[-1]]:
            picked.append(max(some, key=lambda run: len(shown[run] & left) / run.cycles))
        for run in sorted(picked, key=lambda run: -run.cycles):
            others = [other for other in picked if other is not run]
            if _carries_all(others, run) and not shown[run].difference(
                *(shown[one] for one in others + chosen)
            ):
                picked.remove(run)
        chosen += picked
    return chosen


def _shown_by(runner: Runner, run: Run) -> frozenset[int]:
    """An empty input can take the same path as a short one, but it carries no secret along it.

    Nor does a short block show what a loop does with the rest of its words, so two whole blocks count too.
    """
    lengths = run.route.message_bytes, run.route.ad_bytes
    block_bytes = runner.bench.build.cipher.block_bytes
    carried = [0, *(number for number, length in enumerate(lengths, 1) if length)]
    long = [-number for number, length in enumerate(lengths, 1) if length >= 2 * block_bytes]
    return frozenset(
        [*(edge ^ number for edge in runner.ways(run) for number in carried), *run.handled_secret, *long]
    )


def _carries_all(others: Sequence[Run], run: Run) -> bool:
    """Tell whether the others have each input that this run has."""
    return bool(others) and all(
        any(getattr(other.route, name) for other in others) or not getattr(run.route, name)
        for name in ("message_bytes", "ad_bytes")
    )


def _with_public_values(runner: Runner, run: Run) -> Route:
    """A path that the nonce or AD chose by chance must be taken again."""
    branches = any(site.kind in ("branch", "jump") and "public" in site.origins for site in run.sites)
    if not branches and not runner.choices.has_rare_public(run.choices):
        return run.route
    pins = [
        (name, place, value)
        for name in ("nonce", "ad")
        if name not in runner.bench.build.secret_inputs(run.route.direction)
        for place, value in enumerate(getattr(run.operations, name)[0].tolist())
    ]
    return replace(run.route, pins=(*pins, *(pin for pin in run.route.pins if pin[0] == "data")))


def _only_in_refusals(runner: Runner, regular: Sequence[Run]) -> list[Gap]:
    """No campaign can run what only follows a failure of valid inputs, such as a length that is too great."""
    left = runner.instructions["handled_secret"].difference(*(run.handled_secret for run in regular))
    sites = tuple(map(runner.processor.site, sorted(left)))
    return [Gap(sites[0], "length", sites, True)] if sites else []
