"""Asks a solver for the lengths and public bytes that take a branch the other way."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import z3

from leakbench._engine import emulator
from leakbench.captures.benches.inspection import Followed
from leakbench.captures.coverage.formulas import Formula, Formulas, is_impossible, satisfy, value_in
from leakbench.captures.coverage.routes import Route
from leakbench.captures.coverage.runs import TESTS, Run, Runner

_KEPT_GRAPHS = 3
_LONGEST = 2**30  # so that sums of lengths do not wrap round
_MOST_NODES = 1500
_EXECUTIONS_TRIED = 8  # at each end
_EARLIER_TESTS = 16
_CHOICE_NODES = 160
_PASSING_ON = {"Length", "Opaque", "Add", "Subtract", "SubtractFrom", "Xor", "ShiftLeft", "RotateRight"}
_SHORT = 256  # an idiom such as `(x - 1) >> 8` is a truth value only below this

_Outcome = tuple[int, int]  # a node and its value


class Flipper:
    def __init__(self, runner: Runner, *, lengths_vary: bool) -> None:
        self._cipher, self._lengths_vary = runner.bench.build.cipher, lengths_vary
        self._context = z3.Context()
        self._graph_of = lru_cache(_KEPT_GRAPHS)(lambda run: runner.again(run, ("length", "public", "mask")))

    def flipping_route(
        self, run: Run, address: int, *, is_traced: bool = True
    ) -> Route | Literal["impossible", "unknown"]:
        """Change a run's route as little as possible, so that the test at an address comes out the other way.

        The tests before it keep their outcomes where they can, since some of them lead to it.
        """
        followed = self._graph_of(run)
        sites = {
            site.address: site
            for site in followed.flow.sites
            if site.kind in TESTS and site.recorded == is_traced
        }
        site = sites.pop(address)
        own = site.events()
        if not own or followed.flow.graph_is_full:
            return "unknown"
        # A loop repeats the same question about a length, but each turn may read other bytes.
        chosen = list(dict.fromkeys(own[:_EXECUTIONS_TRIED] + own[-_EXECUTIONS_TRIED:]))
        is_certain = len(chosen) == site.executions or "public" not in site.origins
        formulas, solver = self._problem(followed, run.route, [event[1] for event in chosen])
        for moment, node, value, _ in chosen:
            if not is_impossible(solver, formulas[node] != value):
                earlier = _latest_before(moment, sites.values())
                if route := self._solved(followed, run.route, (node, value), earlier):
                    return route
                is_certain = False
        return "impossible" if is_certain else "unknown"

    def may_decide(self, run: Run, key: int) -> bool:
        return bool(self._deciding_events(run, key))

    def other_choice(self, run: Run, key: int) -> Route | None:
        """Return a route on which one of the run's choices gives its other value, if it has just two."""
        followed = self._graph_of(run)
        is_traced = followed.flow.choices[key].recorded
        tests = [site for site in followed.flow.sites if site.kind in TESTS and site.recorded == is_traced]
        for moment, node, value in self._deciding_events(run, key):
            if self._has_two_values(followed, run.route, (node, value)):
                return self._solved(followed, run.route, (node, value), _latest_before(moment, tests))
        return None

    def _deciding_events(self, run: Run, key: int) -> list[tuple[int, int, int]]:
        """A long computation is the cipher's own work, or only passes on an earlier choice."""
        flow = self._graph_of(run).flow
        own = flow.choices[key].events()
        return [
            event[:3]
            for event in dict.fromkeys(own[:_EXECUTIONS_TRIED] + own[-_EXECUTIONS_TRIED:])
            if len(nodes := flow.slice([event[1]], _CHOICE_NODES, lengths_vary=True)) < _CHOICE_NODES
            and nodes[-1][1] not in _PASSING_ON
        ]

    def _has_two_values(self, followed: Followed, route: Route, seen: _Outcome) -> bool:
        formulas, solver = self._problem(followed, route, [seen[0]])
        solver.add((word := formulas[seen[0]]) != seen[1])
        for bounds in (self._short(formulas, route), []):
            if solver.check(*bounds) == z3.sat:
                return is_impossible(solver, word != value_in(solver.model(), word), *bounds)
        return False

    def is_ruled_out(self, run: Run, address: int, leading: Collection[int]) -> bool:
        """Tell whether the tests that lead to a test leave it only one outcome, as in an unrolled loop."""
        followed = self._graph_of(run)
        sites = {site.address: site for site in followed.flow.sites if site.kind in TESTS and site.recorded}
        own = sites[address].events()
        if len(own) < sites[address].executions or len(own) > _EARLIER_TESTS or followed.flow.graph_is_full:
            return False
        for moment, node, value, _ in own:
            earlier = _latest_before(moment, (sites[other] for other in leading))
            formulas, solver = self._problem(followed, run.route, [node, *(test[0] for test in earlier)])
            if not is_impossible(
                solver, formulas[node] != value, *(formulas[at] == way for at, way in earlier)
            ):
                return False
        return True

    def _problem(self, followed: Followed, route: Route, nodes: list[int]) -> tuple[Formulas, Formula]:
        formulas = Formulas(self._context, followed, nodes, _MOST_NODES, lengths_vary=self._lengths_vary)
        solver, longest = formulas.solver(), min(self._cipher.max_bytes or _LONGEST, _LONGEST)
        message, ad = self._lengths(formulas, route)
        solver.add(z3.ULE(message, longest), z3.ULE(ad, longest * (self._cipher.kind == "aead")))
        return formulas, solver

    def _lengths(self, formulas: Formulas, route: Route) -> tuple[Formula, Formula]:
        tag = self._cipher.tag_bytes * (route.direction == "decrypt")
        return formulas.lengths["data"] - tag, formulas.lengths["ad"]

    def _short(self, formulas: Formulas, route: Route) -> list[Formula]:
        return [z3.ULT(length, _SHORT) for length in self._lengths(formulas, route)]

    def _solved(
        self, followed: Followed, route: Route, test: _Outcome, earlier: list[_Outcome]
    ) -> Route | None:
        formulas, solver = self._problem(followed, route, [node for node, _ in (test, *earlier)])
        solver.add(formulas[test[0]] != test[1])
        wishes = [formulas[node] == value for node, value in earlier]
        if (model := satisfy(solver, wishes)) is None:
            # Z3 gives up on a remainder of any length, but not on that of a short one.
            solver.add(self._short(formulas, route))
            if (model := satisfy(solver, wishes)) is None:
                return None
        if self._lengths_vary:
            solver.add(*(wish for wish in wishes if z3.is_true(model.eval(wish, model_completion=True))))
            message, ad = self._lengths(formulas, route)
            bounds = [z3.ULE(message + ad, 2**power) for power in (20, 14, 12, 11, 10, 9, 8, 7, 6, 5)]
            model = satisfy(solver, [*bounds, ad == route.ad_bytes, message == route.message_bytes]) or model
            route = replace(route, message_bytes=value_in(model, message), ad_bytes=value_in(model, ad))
        pins = {pin[:2]: pin[2] for pin in route.pins}
        pins |= {
            place: value_in(model, byte) for place, byte in formulas.bytes.items() if place[0] != "masks"
        }
        return replace(route, pins=tuple((*place, byte) for place, byte in sorted(pins.items())))


def _latest_before(moment: int, sites: Iterable[emulator.Site]) -> list[_Outcome]:
    """Return the last execution of each test, the nearest first."""
    last = (max((event[:3] for event in site.events() if event[0] <= moment), default=None) for site in sites)
    return [event[1:] for event in sorted(filter(None, last), reverse=True)[:_EARLIER_TESTS]]
