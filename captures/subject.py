"""A target with its builds and its open bench, which the steps of a job share."""

from collections.abc import Hashable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

from leakbench.base.ciphers import DIRECTIONS, Direction
from leakbench.base.errors import LeakbenchError
from leakbench.captures.benches import implied_board, open_bench
from leakbench.captures.benches.base import Bench
from leakbench.captures.builds.boards import all_boards
from leakbench.captures.builds.build import Build, BuildRequest, MissingDirectionError
from leakbench.captures.builds.catalogue import find_entry
from leakbench.captures.builds.trust import Trust
from leakbench.captures.campaigns.campaign import Campaign
from leakbench.captures.cores.core_build import build_core
from leakbench.captures.cores.design_build import build_design
from leakbench.captures.firmware.build import build_firmware
from leakbench.captures.foreign import build_foreign
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.sources import Resolved, TargetName, resolve

_NOT_TARGETS = {
    "store": "a store. To resume it, repeat the command that made it, with the target and --out",
    "campaign": "a campaign file. Give it to `leakbench capture` or `leakbench report`",
    "cases": "a folder of cases. To resume it, repeat the command that made it",
    "evaluation": "an evaluation. Give it to `leakbench report`",
}


class Subject:
    """`build` and `bench` are what the user gave, and alone decide what is allowed. `recorded` fills in the rest."""

    def __init__(
        self,
        target: TargetName | Resolved,
        build: BuildOptions,
        bench: BenchOptions,
        recorded: Mapping[str, Any] | None = None,
        *,
        as_release_1: bool = False,
    ) -> None:
        self.target = target = resolve(target)
        if not target.is_target:
            what = _NOT_TARGETS.get(
                target.kind, "no source folder, image, design or TOML description. Name one"
            )
            raise LeakbenchError(f"'{target.name}' is {what}.")
        self.build_options, self.bench_options = build.over(recorded or {}), bench.over(recorded or {})
        self.as_release_1 = as_release_1  # its evidence is checked by the narrower tests that made it
        self._trust = self._trust_from(build, bench)
        self._builds: list[Build] = []
        self.findings: dict[Hashable, Any] = {}  # what one test has learnt and another needs
        self._open: tuple[Bench, BenchOptions] | None = None

    def build(self, direction: Direction = "encrypt", *, whole: bool = False) -> Build:
        """Return a build that has the direction. A `whole` one ignores --rounds."""
        request = self.request(direction).but(**({"rounds": None} if whole else {}))
        for built in self._builds:
            if direction in built.directions and built.rounds == request.round_range:
                return built
        built = _build(self.target, request)
        if direction not in built.directions:
            raise MissingDirectionError(f"{built.target} cannot {direction}; it only {built.directions[0]}s.")
        self._builds.append(
            built := replace(built, target=self.target.label or built.target, trust=self._trust)
        )
        return built

    def varied(self, like: Build, **options: Any) -> "Subject":
        """Return the same target with other build options, for the board and compiler of one of its builds."""
        changed = self.build_options.but(board=like.board.name, compiler=like.compiler, **options)
        other = copy(self)  # which leaves out its builds and its bench
        other.build_options = changed
        other._trust = replace(self._trust, flags=self._trust.flags | {*options.get("cflag", ())})
        return other

    def request(self, direction: Direction = "encrypt") -> BuildRequest:
        """Return what the builders are told."""
        board = self.build_options.board or implied_board(self.bench_options)
        patience = self.bench_options.bench_option.get("patience")
        return BuildRequest.model_construct(
            **{**dict(self.build_options), "board": board},
            direction=direction,
            trust=self._trust,
            patience=patience,
            stalls=self.bench_options.bench_option.get("stalls"),
        )

    def bench(self, direction: Direction = "encrypt", *, whole: bool = False, **variant: Any) -> Bench:
        """Return the open bench, with some of its options changed. It closes the one before: a board serves one."""
        built, options = self.build(direction, whole=whole), self.bench_options.but(**variant)
        if self._open is None or self._open[0].build is not built or dict(self._open[1]) != dict(options):
            self.close()
            self._open = open_bench(built, options), options
        return self._open[0]

    def simulator(self, direction: Direction = "encrypt", *, whole: bool = False, **variant: Any) -> Bench:
        """Return a bench that simulates the build, beside whichever is open."""
        options = self.bench_options.but(bench=None, virtual=False, bench_option={}, **variant)
        return open_bench(self.build(direction, whole=whole), options)

    def emulator(self, direction: Direction = "encrypt", *, whole: bool = False) -> Bench:
        """Return a simulator of its own. If the user chose the simulator, it has the user's options."""
        if self.bench_options.bench in (None, "sim"):
            return open_bench(self.build(direction, whole=whole), self.bench_options)
        return self.simulator(direction, whole=whole)

    def directions(self, *, whole: bool = False) -> Iterator[Direction]:
        """Yield those that the target has. A small board may hold only one at a time."""
        for direction in DIRECTIONS:
            try:
                self.build(direction, whole=whole)
            except MissingDirectionError:
                continue
            yield direction

    def campaign(self, plan: PlanOptions, **variant: Any) -> Campaign:
        return Campaign(self.bench(plan.direction, **variant), plan, self.build_options)

    def close(self) -> None:
        if self._open:
            self._open[0].close()
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A worker of a cluster builds and opens its own."""
        return {**vars(self), "_builds": [], "_open": None, "findings": {}}

    def _trust_from(self, build: BuildOptions, bench: BenchOptions) -> Trust:
        origin, boards = self.target.origin, {build.board, implied_board(bench)}
        # Our own code, as the user alone asked for it, may run on its default board.
        if (
            origin == "user"
            and self.target.kind == "catalogue"
            and build.given() == self.build_options.given()
        ):
            boards |= all_boards().keys()
        if origin == "campaign":  # it may name flags and an instrument's commands, but never this machine
            build, bench = self.build_options, self.bench_options
            boards |= {build.board} - {"host"}
        instruments = bench.bench is not None and bench.bench_option == self.bench_options.bench_option
        return Trust(frozenset(filter(None, boards)), frozenset(build.cflag), instruments)


def _build(target: Resolved, request: BuildRequest) -> Build:
    if target.kind == "design":
        return build_design(target.path, request)
    if target.kind == "code":
        return build_foreign(target.path, request)
    recipe = find_entry(target.name).recipe(request.board)
    if request.direction not in recipe.directions:
        raise MissingDirectionError(
            f"{target.name} cannot {request.direction}; it only {recipe.directions[0]}s."
        )
    built = (build_core if recipe.board.kind == "fpga" else build_firmware)(recipe, request)
    return replace(built, strategy=recipe.strategy)
