"""Settles each place where a secret reaches the running time: it is shown, explained, or left in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from leakbench._engine import emulator
from leakbench.captures.benches.base import Operations
from leakbench.captures.coverage.routes import Route
from leakbench.captures.coverage.runs import Key, Run, Runner, key_of
from leakbench.captures.firmware.listing import FirmwareFaultError

if TYPE_CHECKING:
    from leakbench.captures.coverage.proofs import Proof, Prover

FEW_SECRETS = 32
_FEWEST_SECRETS = 6
_MANY_SECRETS = 4096
_MOST_SAMPLED_INSTRUCTIONS = 2_000_000_000  # of all lanes together, for one attempt
_WITNESS_DEPTHS = (150, 1200)
_RUNS_TRIED = 2  # for one site
_COMPARED_AS = {"jump": "branch"}


@dataclass(frozen=True)
class Comparison:
    """The cycles of operations that differ in their secrets alone."""

    route: Route
    count: int
    fewest: int
    most: int
    is_explained: bool  # public data differs between them, and decides their time


class SecretTime:
    """`shown` has the sites that two inputs took differently, with the number of executions that differed."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.shown: dict[Key, int] = {}
        self.comparisons: dict[Run, Comparison] = {}
        self.by_status: set[Key] = set()  # they only tell whether the tag was accepted
        self.doubtful: dict[Key, emulator.Site] = {}

    @cached_property
    def _prover(self) -> "Prover":
        from leakbench.captures.coverage.proofs import Prover  # Z3 is slow to load

        return Prover(self._runner)

    @property
    def leaks(self) -> bool:
        cached = self._runner.bench.build.board.data_cache
        return any(kind != "address" or cached for _, kind, _ in self.shown)

    def compare(self, run: Run, count: int) -> None:
        """Run many secrets along a route. This also checks the tracking, since it does not rest on it."""
        sites = self._runner.secret_sites(run.sites)
        branches = [key_of(site) for site in sites if site.kind in ("branch", "jump")]
        # Lanes that branch apart run one by one, so what is already certain is not worth them all.
        fewer = [few for few in (_FEWEST_SECRETS, FEW_SECRETS) if branches and few < count]
        for secrets in (*fewer, count):
            self._audit(run, run.route.operations(self._runner.bench, self._runner.seed, secrets))
            shown = [key in self.shown for key in branches]
            if all(shown) or (any(shown) and secrets >= FEW_SECRETS):
                return

    def settle(self, runs: Sequence[Run]) -> None:
        """Decide every site in these runs that a secret reaches."""
        runs = sorted(runs, key=lambda run: run.executed)
        sampled: set[Key] = set()
        for run in runs:
            if fresh := set(map(key_of, self._suspects(run))) - sampled:
                sampled |= fresh
                if run not in self.comparisons:
                    self.compare(run, FEW_SECRETS)
        for key, failures in self._unproved(runs).items():
            rare = [seen for seen in failures if self._runner.choices.has_rare_public(seen[0].choices)]
            for run, _ in (*failures[:_RUNS_TRIED], *rare[:_RUNS_TRIED]):
                self._look_for_inputs(run, key)
            if key not in self.shown:
                self.doubtful[key] = failures[0][1]
        self.by_status -= self.shown.keys() | self.doubtful.keys()
        self.doubtful = {key: site for key, site in self.doubtful.items() if key not in self.shown}

    def _suspects(self, run: Run) -> list[emulator.Site]:
        return [site for site in self._runner.secret_sites(run.sites) if key_of(site) not in self.shown]

    def _unproved(self, runs: Sequence[Run]) -> dict[Key, list[tuple[Run, emulator.Site]]]:
        proofs: dict[Route, Proof] = {}
        failures = defaultdict(list)
        failed: set[Key] = set()
        for run in runs:
            # One failure is enough for a doubt, so further runs need no proof.
            if (keys := set(map(key_of, self._suspects(run)))) - failed:
                proof = proofs[run.route] = self._prover.prove(run, {key for key in keys if key[2]})
                failed |= keys - proof.constant - proof.by_status
        for run in runs:
            own, other = (
                proofs.get(replace(run.route, forged=run.route.forged ^ flip)) for flip in (False, True)
            )
            by_status = own.by_status if own and _is_the_status(run, own, other) else frozenset()
            self.by_status |= by_status
            for site in self._suspects(run):
                if not own or key_of(site) not in own.constant | by_status:
                    failures[key_of(site)].append((run, site))
        return failures

    def _look_for_inputs(self, run: Run, key: Key) -> None:
        if key in self.shown or key[1] == "escape" or not key[2]:
            return
        depths = _WITNESS_DEPTHS[
            : 1 if self.leaks else None
        ]  # once the verdict is certain, little is worth a wait
        for pair in (pair for depth in depths for pair in self._prover.witnesses(run, key, depth)):
            try:
                self._audit(run, pair, counts=False)
            except FirmwareFaultError:
                continue
            if key in self.shown:
                return
        count = min(_MANY_SECRETS, _MOST_SAMPLED_INSTRUCTIONS // run.executed)
        if not self.leaks and count > (
            self.comparisons[run].count if run in self.comparisons else FEW_SECRETS
        ):
            self.compare(run, count)

    def _audit(self, run: Run, operations: Operations, *, counts: bool = True) -> None:
        audit = self._runner.processor.audit(operations)
        timed = [site for site in run.sites if self._runner.takes_time(site)]
        public = any("public" in site.origins for site in timed)
        decided = any(
            site.kind in ("branch", "jump") and site.origins & {"secret", "public"} for site in timed
        )
        fewest, most = int(audit.cycles.min()), int(audit.cycles.max())
        marked = {
            (site.address, _COMPARED_AS.get(site.kind, site.kind)): site
            for site in run.sites
            if site.recorded
        }
        for found in audit.dependences:
            site = marked.get((found.address, found.kind))
            if site and "secret" in site.origins:
                self.shown.setdefault(key_of(site), found.count)
            elif not decided and not (site and "public" in site.origins):
                self.shown.setdefault((found.address, found.kind, True), found.count)
            # An address takes time of its own if it is unaligned, or in slow memory.
            slow = marked.get((found.address, "variable-time"))
            if found.kind == "address" and slow and "secret" in slow.origins and fewest < most:
                self.shown.setdefault(key_of(slow), found.count)
        if counts:
            self.comparisons[run] = Comparison(run.route, len(operations), fewest, most, public)


def _is_the_status(run: Run, own: "Proof", other: "Proof | None") -> bool:
    """A branch tells no more than the status if one way always accepts and the other always rejects."""
    if own.decision is None:
        return True
    if other is None or other.decision is None or not run.is_regular:
        return False
    (key, execution, outcome), (*elsewhere, other_outcome) = own.decision, other.decision
    return key[1] == "branch" and elsewhere == [key, execution] and outcome != other_outcome
