"""Evaluates and attacks the builds of a comparison."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from leakbench._engine import cores
from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.result import to_json_value
from leakbench.base.errors import LeakbenchError, UntrustedError
from leakbench.base.notices import Notice
from leakbench.base.progress import progress
from leakbench.base.validation import Options, within
from leakbench.captures.benches import is_simulator
from leakbench.captures.builds import cache
from leakbench.captures.builds.catalogue import Recipe, find_entry
from leakbench.captures.options import DEFAULT_TRACES, PlanOptions
from leakbench.captures.subject import Subject
from leakbench.jobs.attacks.builds import attack_effort
from leakbench.jobs.compare.kept import Kept
from leakbench.jobs.cost.energy import EnergyOptions
from leakbench.jobs.evaluate import run_evaluation
from leakbench.jobs.evaluate.power import Extent
from leakbench.jobs.shared.helper import Helper

_Caller = Callable[[Callable[[], list[Evaluation]]], list[Evaluation]]
_BUILDS_PER_WORKER = 3  # fewer would not repay its start
_MOST_WORKERS = 8  # each may take a gigabyte
_ATTACK_FACTOR = 2
_ATTACK_NOISE = 5.0  # more only scales the counts, and the time that they take


class Extras(Options):
    """What a comparison adds to the evaluation of each build."""

    attack_traces: Annotated[int | None, within(0, 10**9)] = None
    """Most traces for one attack on a simulator; by default twice as many as for a test. 0 attacks nothing."""
    attack_noise: Annotated[float | None, within(0, 1e6)] = None
    """Simulated noise of the attacks; by default `noise` if that is given, and else 5."""
    masks_off_twin: bool = False
    """Put beside each masked build the same one with its masks off."""


@dataclass(frozen=True)
class Tests:
    """All that is done with each build."""

    plan: PlanOptions
    test: TvlaOptions
    extent: Extent
    energy: EnergyOptions
    extras: Extras
    sizes: Sequence[tuple[int, int]]

    def run(self, subject: Subject) -> Evaluation:
        done = run_evaluation(
            subject, self.plan, self.test, self.extent, sizes=self.sizes, energy=self.energy
        )
        limit, simulated = self.extras.attack_traces, bool(done.tvla and done.tvla.record.bench.is_simulator)
        if limit is None:  # a board would take hours, so there it must be asked for
            limit = _ATTACK_FACTOR * (self.plan.traces or DEFAULT_TRACES) * simulated
        if not (limit and done.tvla) or done.verdict == "invalid" or "encrypt" not in subject.directions():
            return done
        noises = (self.extras.attack_noise, subject.bench_options.noise, _ATTACK_NOISE)
        noise = next(one for one in noises if one is not None) if done.tvla.source == "simulated" else None
        try:
            return replace(
                done,
                attack=attack_effort(subject, PlanOptions(traces=limit, seed=self.plan.seed), noise=noise),
            )
        except LeakbenchError as error:
            return done.noting(Notice("no-attack", f"It could not be attacked. {error}"))

    def key(self, subject: Subject) -> str:
        """Return a name that changes with anything that could change the result."""
        builds = [subject.build(direction) for direction in subject.directions()]
        facts = [
            (
                one.target,
                one.sha256,
                one.public,
                repr(one.generator),
                one.vectors and cache.file_digest(one.vectors),
            )
            for one in builds
        ]
        described = [cache.file_digest(path) for path in _descriptions(subject)]
        return cache.digest(
            facts, described, to_json_value([subject.build_options, subject.bench_options, self])
        )


@dataclass
class Sweep:
    builds: list[Evaluation] = field(default_factory=list)
    failures: list[LeakbenchError] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    interrupted: bool = False


class _Sweeper:
    """Works through the builds here, and through those of the catalogue in helper processes as well."""

    def __init__(self, subjects: Sequence[Subject], tests: Tests, kept: Kept | None) -> None:
        self._subjects, self._tests, self._kept = subjects, tests, kept
        shared = [subject for subject in subjects if _can_go_elsewhere(subject)]
        self._workers = min(cores(), len(shared) // _BUILDS_PER_WORKER, _MOST_WORKERS)
        # Masked builds take longest, so they start first.
        shared = sorted(shared, key=lambda subject: not _recipe(subject).shares) if self._workers > 1 else []
        self._own, self._shared = [one for one in subjects if one not in shared], iter(shared)
        self.outcomes: dict[Subject, list[Evaluation] | LeakbenchError] = {}

    def run(self) -> None:
        helpers = [Helper(cores() // self._workers) for _ in range(self._workers - 1)]
        with ExitStack() as stack:
            advance = stack.enter_context(progress("Builds", len(self._subjects)))
            for helper in helpers:
                stack.callback(helper.close)
            threads = stack.enter_context(ThreadPoolExecutor(_MOST_WORKERS))
            try:
                elsewhere = [threads.submit(self._work, self._shared, one.call, advance) for one in helpers]
                self._work(chain(self._own, self._shared), operator.call, advance)
                for future in elsewhere:
                    future.result()
            finally:
                self.outcomes = dict(self.outcomes)  # what fails from here on was only stopped
                for helper in helpers:
                    helper.stop()

    def _work(self, subjects: Iterator[Subject], call: _Caller, advance: Callable[[int], None]) -> None:
        outcomes = self.outcomes
        for subject in subjects:
            try:
                outcomes[subject] = call(partial(_with_twins, subject, self._tests, self._kept))
            except UntrustedError:
                raise
            except LeakbenchError as error:
                outcomes[subject] = error
            advance(1)


def run_sweep(subjects: Sequence[Subject], tests: Tests, kept: Kept | None) -> Sweep:
    """A build that fails spoils no other, and an interrupt keeps those that are finished."""
    subjects = _distinct(subjects, tests)
    sweeper, sweep = _Sweeper(subjects, tests, kept), Sweep()
    try:
        sweeper.run()
    except KeyboardInterrupt:
        sweep.interrupted = True
    for subject in filter(sweeper.outcomes.__contains__, subjects):
        if isinstance(outcome := sweeper.outcomes[subject], LeakbenchError):
            board = subject.build_options.board
            sweep.failures.append(outcome)
            sweep.left_out.append(f"{subject.target.name}{f' on {board}' * bool(board)}: {outcome}")
        else:
            sweep.builds += outcome
    if sweep.interrupted and not sweep.builds:
        raise KeyboardInterrupt
    return sweep


def _distinct(subjects: Sequence[Subject], tests: Tests) -> list[Subject]:
    """Options can differ and still give one build, as compilers do for a core."""
    first: dict[object, Subject] = {}
    for subject in subjects:
        which: object = subject
        boards = [one.build_options.board for one in subjects if one.target.name == subject.target.name]
        if len(boards) > 1 and (None in boards or boards.count(subject.build_options.board) > 1):
            with suppress(LeakbenchError):  # it shows again in the build's turn
                built = subject.build(tests.plan.direction)
                which = built.target, built.board.name, built.compiler, built.flags
        first.setdefault(which, subject)
    return list(first.values())


def _can_go_elsewhere(subject: Subject) -> bool:
    """A board serves one process, native timings want a quiet machine, and a user's files are watched here."""
    return subject.target.kind == "catalogue" and is_simulator(
        _recipe(subject).board.kind, subject.bench_options
    )


def _recipe(subject: Subject) -> Recipe:
    return find_entry(subject.target.name).recipe(subject.build_options.board)


def _with_twins(subject: Subject, tests: Tests, kept: Kept | None) -> list[Evaluation]:
    return [_evaluated(one, tests, kept) for one in (subject, *_twins(subject, tests))]


def _evaluated(subject: Subject, tests: Tests, kept: Kept | None) -> Evaluation:
    with subject:
        if kept and (earlier := kept.load(tests.key(subject))):
            return earlier
        done = tests.run(subject)
    subject.findings.clear()
    if kept:
        kept.save(tests.key(subject), done)
    return done


def _twins(subject: Subject, tests: Tests) -> list[Subject]:
    wanted = (
        tests.extras.masks_off_twin
        and subject.bench_options.masks
        and subject.build(tests.plan.direction).masked
    )
    return (
        [Subject(subject.target, subject.build_options, subject.bench_options.but(masks=False))]
        if wanted
        else []
    )


def _descriptions(subject: Subject) -> list[Path]:
    """A TOML file says things about a user's code that its binary does not."""
    if subject.target.kind == "catalogue":
        return []
    path = subject.target.path
    return sorted((path if path.is_dir() else path.parent).glob("*.toml"))
