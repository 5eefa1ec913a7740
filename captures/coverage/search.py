"""Searches lengths and public inputs until no branch is left that they could take another way."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from leakbench._engine import emulator
from leakbench.base.progress import progress
from leakbench.captures.benches.base import Bench, InputTooLongError
from leakbench.captures.campaigns.plans import Plan
from leakbench.captures.coverage.gaps import Cause, Guard, forced_gaps, jump_gaps
from leakbench.captures.coverage.result import Coverage, fewest_runs, summarise
from leakbench.captures.coverage.routes import Route
from leakbench.captures.coverage.runs import TESTS, VALUES, Run, Runner
from leakbench.captures.firmware.listing import FirmwareFaultError
from leakbench.captures.options import MAX_INPUT_BYTES, PlanOptions

if TYPE_CHECKING:
    from leakbench.captures.coverage.flips import Flipper

_SWEEP_INSTRUCTIONS = 600_000  # the sweep is cheaper than the solver only for quick code
_LONGEST_SWITCH = 65
_FURTHER_DRAWS = 8
_IT_BLOCK_BYTES = 18
_ATTEMPTS = 3  # at one branch

_Sighting = tuple[Run, emulator.Site]


class Search:
    """One direction of one build. `first_runs` come cheaply; `coverage` takes the whole search."""

    def __init__(self, bench: Bench, options: PlanOptions) -> None:
        self.runner, self._cipher = Runner(bench, options.seed), bench.build.cipher
        sized = options.but(plan="same", fixed={})
        lengths = Plan(self._cipher, sized).lengths
        self._usual = Route(options.direction, lengths["message"], lengths["ad"])
        given = options.message_bytes is not None or options.ad_bytes is not None
        self.lengths_vary = not given and self._cipher.kind != "block"
        self._tried: set[Route] = set()
        self._sightings: dict[int, list[_Sighting]] = defaultdict(list)
        self._outcomes: dict[int, set[int]] = defaultdict(set)
        self._sharing_runs: dict[int, list[Run]] = defaultdict(list)
        self._sharing_outcomes: dict[int, set[int]] = defaultdict(set)
        self._asked_choices: set[int] = set()
        self._faults: list[str] = []
        self._unfinished: list[Route] = []
        self._advance: Callable[[int], None] = lambda steps: None

    @cached_property
    def first_runs(self) -> list[Run]:
        """The usual length, and a ragged one with AD. A fault in either is an error."""
        ragged = self._usual.message_bytes + 3
        for route in (self._usual, *([self._sized(ragged, ragged)] if self.lengths_vary else [])):
            self._run(route, forge=True)
        return list(self.runner.runs)

    @cached_property
    def coverage(self) -> Coverage:
        longest = self.first_runs[-1].route
        name = f"Searching the paths of {longest.direction}ion"
        with progress(name, None) as self._advance:
            for placement in self.runner.processor.placements:
                self._try(replace(longest, placement=placement))
            if self.lengths_vary:
                self._try_lengths()
            for draw in range(1, 1 + _FURTHER_DRAWS):
                for route in {self._cheapest(address).route for address in self._open_on_values()}:
                    self._try(replace(route, draw=route.draw + 1000 * draw), anew=True)
            if self.lengths_vary:
                self._turn_tests_of_the_sharing()
            guards = self._turn_open_tests()
            while self._turn_steady_choices():  # which may lead to further tests
                guards = self._turn_open_tests()
            if self.lengths_vary:
                self._fill_empty_inputs()
                self._empty_each_input()
            gaps = [*forced_gaps(self.runner, guards), *jump_gaps(self.runner, self.lengths_vary)]
        return summarise(self.runner, gaps, self._unfinished, self._faults)

    def _sized(self, message: int, ad: int) -> Route:
        """Each size gets its own nonce and masks, so that chance too can take a branch both ways."""
        ad *= self._cipher.kind == "aead"
        return replace(self._usual, message_bytes=message, ad_bytes=ad, draw=len(self._tried))

    def _run(self, route: Route, *, forge: bool = False) -> None:
        """A wrong tag takes the same path as a right one, unless the bytes of some input decide a branch."""
        run = self.runner.run(replace(route, forged=False))
        self._note(run)
        forge |= any(
            "secret" in s.origins or "public" in s.origins for s in run.sites if self.runner.takes_time(s)
        )
        if forge and route.direction == "decrypt" and self._cipher.authenticates:
            self._note(self.runner.run(replace(route, forged=True)))
        self._tried.add(replace(route, forged=False, draw=0))

    def _try_lengths(self) -> None:
        block = self._cipher.block_bytes
        edges = ((0, 0), (0, block), (block - 1, 1), (4, block - 1), (2 * block + 1, 2 * block + 1))
        for sizes in (*edges, (3 * block, 3 * block)):
            self._try(self._sized(*sizes))
        # A solver cannot see into a switch's table, so then every length near a block must run.
        switches = any(site.kind == "jump" for site in self._sites() if "length" in site.origins)
        stop = self.runner.spent + _SWEEP_INSTRUCTIONS
        for length in range(1, max(2 * block + 1, _LONGEST_SWITCH * switches)):
            if switches or self.runner.spent < stop:
                self._try(self._sized(length, length))

    def _fill_empty_inputs(self) -> None:
        """Try to take each path with a message and with AD, so that their secrets go along it too."""
        block, runs = self._cipher.block_bytes, self.runner.runs
        for name in ("message_bytes", "ad_bytes")[: 1 + (self._cipher.kind == "aead")]:
            for run in [run for run in runs if not getattr(run.route, name)]:
                filled_ways = (self.runner.ways(other) for other in runs if getattr(other.route, name))
                if self.runner.ways(run).difference(*filled_ways):
                    filled: dict[str, Any] = {name: block}
                    self._try(replace(run.route, **filled))

    def _empty_each_input(self) -> None:
        """Try each path with one input left out, which moves the rest to other places in any count of calls."""
        for run in fewest_runs(self.runner) if self.runner.instructions["handled_mask"] else ():
            for emptied in (replace(run.route, ad_bytes=0), replace(run.route, message_bytes=0)):
                self._try(emptied)

    def _sites(self) -> Iterator[emulator.Site]:
        return (site for run in self.runner.runs for site in run.sites)

    def _try(self, route: Route, *, anew: bool = False) -> bool:
        """Run a route unless that was done. Tell whether it has run."""
        if not anew and replace(route, forged=False, draw=0) in self._tried:
            return True
        if max(route.message_bytes, route.ad_bytes) > (self._cipher.max_bytes or MAX_INPUT_BYTES):
            return False
        if route.size > (self.runner.bench.build.board.ram_bytes or MAX_INPUT_BYTES):
            return False
        if self.runner.spent + self._cost(route) > self.runner.processor.search_limit:
            self._unfinished.append(route)
            return False
        try:
            if not self._suits_placement(route):
                return False
            self._run(route)
        except InputTooLongError:
            return False
        except FirmwareFaultError as fault:
            if route.placement == "apart":  # `kat` reports the others
                self._faults.append(
                    f"With {route.message_bytes} message and {route.ad_bytes} AD bytes, {fault}"
                )
            return False
        return True

    def _suits_placement(self, route: Route) -> bool:
        """Code that goes wrong in place is not meant for it, and `kat` says so."""
        if route.placement == "apart":
            return True
        bench = self.runner.bench
        operations = route.operations(bench, self.runner.seed)
        return bool(bench.run(operations).gave(bench.run(replace(operations, placement="apart")).output)[0])

    def _cost(self, route: Route) -> int:
        longest = max(self.runner.runs, key=lambda run: run.route.size)
        block = self._cipher.block_bytes
        return longest.executed * (route.size + block) // (longest.route.size + block)

    def _note(self, run: Run) -> None:
        self._advance(1)
        for site in run.sites:
            if site.kind in TESTS and site.recorded:
                self._sightings[site.address].append((run, site))
                # What a condition skips is not run at all, so failing it hides nothing.
                self._outcomes[site.address].update(site.outcomes, [0] * (site.kind == "condition"))
            elif site.kind in TESTS and "secret" not in site.origins:
                self._sharing_runs[site.address].append(run)
                self._sharing_outcomes[site.address].update(site.outcomes)

    def _origins(self, address: int) -> frozenset[str]:
        return frozenset[str]().union(*(site.origins for _, site in self._sightings[address]))

    def _open(self) -> list[int]:
        """Return the tests that only ever went one way. One on a secret is the timing check's concern."""
        one_way = (address for address, outcomes in self._outcomes.items() if len(outcomes) < 2)
        return [address for address in one_way if "secret" not in self._origins(address)]

    def _open_on_values(self) -> list[int]:
        return [address for address in self._open() if self._origins(address) & VALUES]

    def _cheapest(self, address: int) -> Run:
        return min(self._sightings[address], key=lambda seen: (not seen[1].origins, seen[0].executed))[0]

    def _turn_open_tests(self) -> list[Guard]:
        """Try each open test in turn. Return those that an input could still turn."""
        causes: dict[int, Cause | None] = {}
        while waiting := [address for address in self._open() if address not in causes]:
            causes[waiting[0]] = self._turn(waiting[0])
        guards = []
        for address in self._open():
            cause = causes[address]
            if cause and not (cause in VALUES and self._is_ruled_out(address)):
                run = self._cheapest(address)
                site = next(site for other, site in self._sightings[address] if other is run)
                guards.append(Guard(run, site, cause))
        return guards

    def _turn_tests_of_the_sharing(self) -> None:
        """The sharing is not traced, but a mistake at one of its lengths leaves the traced call without masks."""
        asked: set[int] = set()
        while waiting := [address for address in self._open_in_sharing() if address not in asked]:
            asked.add(address := waiting[0])
            for run in _with_unlike_conditions(self._sharing_runs[address], address):
                if isinstance(route := self._flipper.flipping_route(run, address, is_traced=False), Route):
                    self._try(route)
                if len(self._sharing_outcomes[address]) == 2:
                    break

    def _turn_steady_choices(self) -> bool:
        """Return whether that took further runs."""
        choices, asked, runs_before = self.runner.choices, self._asked_choices, len(self.runner.runs)
        while waiting := [key for key in choices.steady() if key not in asked]:
            asked.add(key := waiting[0])
            is_public = key in choices.public
            if not is_public and not self.lengths_vary:
                continue
            runs = [run for run in self.runner.runs if key in run.choices]
            run = (
                self.first_runs[-1]
                if self.first_runs[-1] in runs
                else min(runs, key=lambda run: run.executed)
            )
            if not self._flipper.may_decide(run, key):
                continue
            # One that chance can turn needs no solver.
            for draw in range(len(runs), 2 * _FURTHER_DRAWS * is_public):
                if choices.is_steady(key):
                    self._try(replace(run.route, draw=run.route.draw + 1000 * draw), anew=True)
            if choices.is_steady(key) and (route := self._flipper.other_choice(run, key)):
                self._try(route, anew=bool(route.pins))
        return len(self.runner.runs) > runs_before

    def _open_in_sharing(self) -> list[int]:
        return [address for address, outcomes in self._sharing_outcomes.items() if len(outcomes) < 2]

    def _turn(self, address: int) -> Cause | None:
        """Return what could still turn the test, or None if it has turned or nothing can."""
        origins = self._origins(address) - (frozenset() if self.lengths_vary else {"length"})
        if "mask" in origins:
            return "mask"
        if origins & {"output", "declared"}:
            return "public"
        cause = self._solve(address, origins) if origins & {"length", "public"} else None
        if not cause and self.lengths_vary and not origins & {"length", "public"}:
            cause = self._follow_counter(address)
        return cause or ("state" if "state" in origins else None)

    @cached_property
    def _flipper(self) -> "Flipper":
        from leakbench.captures.coverage.flips import Flipper  # Z3 is slow to load

        return Flipper(self.runner, lengths_vary=self.lengths_vary)

    def _solve(self, address: int, origins: frozenset[str]) -> Cause | None:
        cause: Cause = "public" if "public" in origins else "length"
        runs = [run for run, site in self._sightings[address] if site.origins & origins]
        # The first is the ragged one if that comes here, which most tests can then share.
        ordered = sorted(runs, key=lambda run: run.route.size)
        first = next((run for run in runs if run is self.first_runs[-1]), runs[0])
        doubt = False
        for run in dict.fromkeys((first, ordered[-1], *_with_unlike_conditions(ordered, address))):
            if self.runner.spent + run.executed > self.runner.processor.search_limit:
                self._unfinished.append(run.route)
                return cause
            route = self._flipper.flipping_route(run, address)
            if route == "impossible":
                continue
            ran = route != "unknown" and self._try(route, anew=bool(route.pins))
            if len(self._outcomes[address]) == 2:
                return None
            # If lengths that should have turned it ran and did not, earlier tests rule that out.
            doubt |= not ran or cause == "public"
        return cause if doubt else None

    def _is_ruled_out(self, address: int) -> bool:
        """A test leads here if it went one way in all runs that came here, and the other way in others."""
        runs = [run for run, _ in self._sightings[address]]
        if self._origins(address) - VALUES or self.runner.spent > self.runner.processor.search_limit:
            return False
        leading = []
        for other, sightings in self._sightings.items():
            ways = [site.outcomes for run, site in sightings if run in runs]
            is_steady = len(ways) == len(runs) and all(way == ways[0] and len(way) == 1 for way in ways)
            if is_steady and len(self._outcomes[other]) == 2 and self._origins(other) & VALUES:
                leading.append(other)
        return all(self._flipper.is_ruled_out(run, address, leading) for run in runs[:_ATTEMPTS])

    def _follow_counter(self, address: int) -> Cause | None:
        """A test on a loop's counter names no length. It shows by what it compares as the inputs grow."""
        for _ in range(_ATTEMPTS):
            sightings = [seen for seen in self._sightings[address] if seen[0].route.placement == "apart"]
            if not sightings or len(self._outcomes[address]) == 2:
                return None
            last, latest = max(sightings, key=lambda seen: _longer_side(seen[0]))
            length = _longer_side(last)
            shorter = [seen for seen in sightings if 2 * _longer_side(seen[0]) <= length]
            if 2 * length <= max(map(_longer_side, self.runner.runs)):
                return None  # long inputs do not come here
            needed = 2 * length
            if shorter:
                before, earlier = max(shorter, key=lambda seen: _longer_side(seen[0]))
                if (gain := min(site.closest for _, site in shorter) - latest.closest) <= 0:
                    may_wrap = latest.farthest > max(site.farthest for _, site in shorter)
                    return "length" if may_wrap and latest.executions > earlier.executions else None
                needed = max(needed, length + 2 * latest.closest * (length - _longer_side(before)) // gain)
            sizes = ((needed, needed), (needed, last.route.ad_bytes), (last.route.message_bytes, needed))
            if not self._try(self._sized(*sizes[0])) and not all(
                self._try(self._sized(*s)) for s in sizes[1:]
            ):
                return "length"
        return "length"


def _with_unlike_conditions(runs: list[Run], address: int) -> list[Run]:
    """An IT block can decide what the next branch tests, as in `a && b`, and a graph shows only the way taken."""
    chosen: list[Run] = []
    seen: set[tuple[int, ...]] = set()
    for run in sorted(runs, key=lambda run: run.route.size):
        near = (site for site in run.sites if address - _IT_BLOCK_BYTES <= site.address < address)
        ways = {(site.address, *site.outcomes) for site in near if site.kind == "condition"}
        chosen += [run] * (not chosen or not ways <= seen)
        seen |= ways
    return chosen


def _longer_side(run: Run) -> int:
    return max(run.route.message_bytes, run.route.ad_bytes)
