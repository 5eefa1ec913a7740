"""Follows one route at a time, and keeps what the search needs of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leakbench._engine import emulator
from leakbench.captures.benches.base import Bench, Operations
from leakbench.captures.benches.inspection import Followed
from leakbench.captures.coverage.choices import Choices
from leakbench.captures.coverage.routes import Route

TESTS = ("branch", "condition")
EVERYTHING = ("secret", "mask", "public", "length", "output", "declared")
# What makes a value differ between operations of equal lengths, besides a secret.
VALUES = frozenset({"public", "mask"})


Key = tuple[int, str, bool]  # a site's address and kind, and whether it is in the traced call


def key_of(site: emulator.Site) -> Key:
    return site.address, site.kind, site.recorded


@dataclass(frozen=True, eq=False)
class Run:
    route: Route
    operations: Operations
    accepted: bool
    cycles: int
    executed: int  # instructions, with those before and after the traced call
    sites: Sequence[emulator.Site]
    choices: Mapping[int, emulator.Site]
    edges: frozenset[int]
    handled_secret: frozenset[int]
    public_output: bool  # its ciphertext was traced back

    @property
    def is_regular(self) -> bool:
        """Whether it ended as a campaign would expect."""
        return self.accepted != self.route.forged


class Runner:
    """`instructions` has, for each list of `Flow.instructions`, the addresses of all runs."""

    def __init__(self, bench: Bench, seed: int) -> None:
        assert bench.processor
        self.bench, self.processor, self.seed = bench, bench.processor, seed
        self.runs: list[Run] = []
        self.instructions: dict[str, set[int]] = defaultdict(set)
        self.markers: set[int] = set()
        self.choices = Choices()
        self.spent = 0
        self._public_output = False

    def takes_time(self, site: emulator.Site) -> bool:
        """A condition never does, and an address only behind a data cache."""
        return site.kind != "condition" and (site.kind != "address" or self.bench.build.board.data_cache)

    def secret_sites(self, sites: Sequence[emulator.Site]) -> list[emulator.Site]:
        return [site for site in sites if "secret" in site.origins and self.takes_time(site)]

    def ways(self, run: Run) -> frozenset[int]:
        """Return a hash of each way that its branches and choices went."""
        return run.edges.union(self.choices.ways(run.choices))

    def run(self, route: Route) -> Run:
        operations = route.operations(self.bench, self.seed)
        followed = self._follow(operations, public_output=self._public_output)
        # Tracing the ciphertext back takes a further pass, which most code gives no reason for.
        may_explain = route.direction == "encrypt" and self.bench.build.has_public_ciphertext
        if may_explain and not self._public_output and self.secret_sites(followed.flow.sites):
            self._public_output = True
            followed = self._follow(operations, public_output=True)
        flow, outcome = followed.flow, followed.outcome
        lists = flow.instructions()
        assert outcome.cycles is not None
        for name, addresses in lists.items():
            self.instructions[name].update(addresses)
        self.markers.update(flow.markers)
        self.choices.add(flow.choices, by_chance=not route.pins)
        run = Run(
            route,
            operations,
            bool(outcome.accepted[0]),
            int(outcome.cycles[0]),
            flow.executed,
            flow.sites,
            flow.choices,
            frozenset(flow.edges.tolist()),
            frozenset(lists["handled_secret"]),
            self._public_output,
        )
        self.runs.append(run)
        return run

    def again(
        self, run: Run, symbolic: Sequence[str] = (), forced: Sequence[tuple[int, int]] = ()
    ) -> Followed:
        """Repeat a run with a graph of its values, or with some tests turned round."""
        return self._follow(run.operations, symbolic, forced, public_output=run.public_output)

    def _follow(
        self,
        operations: Operations,
        symbolic: Sequence[str] = (),
        forced: Sequence[tuple[int, int]] = (),
        *,
        public_output: bool,
    ) -> Followed:
        followed = self.processor.follow(
            operations, symbolic=symbolic, public_output=public_output, forced=forced
        )
        self.spent += followed.flow.executed
        return followed
