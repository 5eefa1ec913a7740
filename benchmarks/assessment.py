"""Checks of the whole assessment on our masked builds: python -m benchmarks.assessment PART [options].

`mutation` plants seeded mistakes, `seeds` and `builds` assess the unchanged code, and `speed` times it beside
release 1. The exit status is 1 if a check fails.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import leakbench
from benchmarks.mutants import Mutant, copy_build, mutate
from leakbench.analysis.assessment import Assessment
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.subject import Subject
from leakbench.jobs.evaluate.power import Extent, assess_power

CLEAN = "no-leak-detected"
PAEF, ASCON = "paef-forkskinny-128-288:masked", "ascon-aead128:masked"
OTHERS = [("romulus-n:masked", "stm32f0"), (PAEF, "stm32f1"), (PAEF, "stm32f0")]
OTHERS_EVERY = 25  # mutants; the rest are of Ascon, whose operations are the shortest
MOST_DRAWS = 30
INDEPENDENT_TRACES = 16_000
_UNLIMITED = Extent(time_limit=1e6)
MOST_TIMES_RELEASE_1, MOST_MIB = 5, 1024


def assess(target: str | Path, seed: int = 0, **build: object) -> Assessment:
    with Subject(target, BuildOptions.of(build), BenchOptions(seed=seed)) as subject:
        return assess_power(subject, PlanOptions(seed=seed), TvlaOptions(), _UNLIMITED)


def mutation(numbers: range) -> bool:
    outcomes: Counter[tuple[str, str]] = Counter()
    seen: set[tuple[str, str]] = set()
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(numbers.stop):
            turn, place = divmod(number + 1, OTHERS_EVERY)
            target, board = (ASCON, "stm32f1") if place else OTHERS[turn % len(OTHERS)]
            folder = Path(scratch, target.partition(":")[0])
            drawn = _new_mutants(target, board, folder, number, seen)
            first = next(drawn)  # also outside the chosen numbers, so that parts of a run do not repeat it
            if number in numbers:
                mutant, outcome = _outcome(folder, itertools.chain([first], drawn), number)
                outcomes[mutant.kind, outcome] += 1
                print(f"{number} | {target} | {mutant.kind} | {outcome} | {mutant.description}", flush=True)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind}, {outcome}: {count}")
    return all(outcome != "MISSED" for _, outcome in outcomes)


def _new_mutants(
    target: str, board: str, folder: Path, seed: int, seen: set[tuple[str, str]]
) -> Iterator[tuple[Mutant, dict[str, object]]]:
    """Write mutants that were not seen before into the folder, and yield each with its build options."""
    chance = random.Random(seed)
    while True:
        build = {"board": board, "define": copy_build(target, board, folder)}
        mutant = mutate(folder, chance)
        if (target, mutant.description) not in seen:
            seen.add((target, mutant.description))
            yield mutant, build


def _outcome(
    folder: Path, drawn: Iterator[tuple[Mutant, dict[str, object]]], seed: int
) -> tuple[Mutant, str]:
    """A mistake that changes the answers, or that never runs, is of no interest, so another is drawn."""
    for mutant, build in itertools.islice(drawn, MOST_DRAWS):
        with Subject(folder, BuildOptions.of(build), BenchOptions(seed=seed)) as subject:
            if _runs_rightly(subject, mutant):
                result = assess_power(subject, PlanOptions(seed=seed), TvlaOptions(), _UNLIMITED)
                break
    else:
        raise RuntimeError(f"No mutant of {folder.name} runs rightly.")
    if result.findings:
        return mutant, "found"
    if any(
        leakbench.tvla(folder, **build, **options).verdict != CLEAN for options in _independent_runs(mutant)
    ):
        return mutant, "MISSED" if result.verdict == CLEAN else "leaks, and had no pass"
    return mutant, "harmless" if result.verdict == CLEAN else "harmless, but had no pass"


def _runs_rightly(subject: Subject, mutant: Mutant) -> bool:
    """Tell whether both directions undo each other, and whether a planted join runs on its path."""
    sizes = {"message_bytes": mutant.message_bytes, "ad_bytes": mutant.ad_bytes}
    ran: set[int] = set()
    try:
        for direction in mutant.directions:
            plan = PlanOptions(traces=2, decrypt=direction == "decrypt", **sizes)
            campaign = subject.campaign(plan, bench_option={"instruction_limit": 1_000_000})
            campaign.read(0, 2)
            ran.update(campaign.bench.processor.timeline(campaign.operations(0, 1)).addresses.tolist())
    except leakbench.LeakbenchError:
        return False
    join = subject.build().elf.symbols.get("mutant_join")
    return mutant.kind != "shares joined" or (join is not None and join.address & ~1 in ran)


def _independent_runs(mutant: Mutant) -> Iterator[dict[str, object]]:
    """T-tests of summed traces, with another seed and four times the traces, on the path of the mistake."""
    runs = [
        ("encrypt", "secrets", "zeros"),
        ("decrypt", "secrets", "seeded"),
        ("decrypt", "forgery", "zeros"),
    ]
    for direction, plan, values in runs:
        if direction in mutant.directions:
            yield {
                **{"plan": plan, "decrypt": direction == "decrypt", "fixed_values": values},
                **{"message_bytes": mutant.message_bytes, "ad_bytes": mutant.ad_bytes},
                **{"model": "strict", "weight": {"compare": 1, "flags": 1}, "noise": 0},
                **{"seed": 1 << 32, "traces": INDEPENDENT_TRACES},
            }


def _passes(target: str, seed: int = 0, **build: object) -> bool:
    result = assess(target, seed, **build)
    print(f"{target} {build} seed {seed}: {result.verdict} in {len(result.cases)} cases", flush=True)
    if result.verdict != CLEAN:
        print(f"    {result.reason}", flush=True)
    return result.verdict == CLEAN


def seeds(numbers: range, targets: list[str]) -> bool:
    passed = [_passes(target, seed) for seed in numbers for target in targets]
    return all(passed)


def builds(numbers: range) -> bool:
    ciphers = [
        f"{mode}-forkskinny-128-{bits}" for mode, bits in (("paef", 288), ("saef", 256), ("paef", 192))
    ]
    chosen = [
        (f"{name}:masked", board) for name in (*ciphers, "romulus-n") for board in ("stm32f0", "stm32f1")
    ]
    every = itertools.product([*chosen, (ASCON, "stm32f3")], ("gcc", "clang"))
    passed = [
        _passes(target, board=board, compiler=compiler)
        for number, ((target, board), compiler) in enumerate(every)
        if number in numbers
    ]
    return all(passed)


def speed(release_1: str, rounds: int = 3) -> bool:
    """Time the command that a user types, start-up included, in turn with that of release 1."""
    commands = {"release 1": [release_1], "now": [sys.executable, "-m", "leakbench"]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        for _, (name, command) in itertools.product(range(1 + rounds), commands.items()):
            kept = {key: value for key, value in os.environ.items() if key != "PYTHONPATH" or name == "now"}
            arguments = [*command, "evaluate", PAEF, "--out", str(Path(scratch, name))]
            child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=kept)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, arguments
            seconds[name].append(usage.ru_utime + usage.ru_stime)
            print(f"{name}: {seconds[name][-1]:.1f} CPU seconds, {usage.ru_maxrss >> 10} MiB", flush=True)
    before, now = (sorted(times[1:])[rounds // 2] for times in seconds.values())  # the first run builds
    print(f"median: {now:.1f} s against {before:.1f} s, {now / before:.1f} times")
    return now <= MOST_TIMES_RELEASE_1 * before and usage.ru_maxrss >> 10 < MOST_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("mutation", "seeds", "builds", "speed"))
    parser.add_argument("--only", help="START:STOP[:STEP] of the mutants, seeds or builds")
    parser.add_argument("--target", action="append", help="for seeds; three ciphers by default")
    parser.add_argument("--release-1", default="leakbench", help="the command of release 1, for speed")
    arguments = parser.parse_args()
    default = "0:200" if arguments.part == "mutation" else "0:20"
    numbers = range(*map(int, (arguments.only or default).split(":")))
    parts = {
        "mutation": lambda: mutation(numbers),
        "seeds": lambda: seeds(numbers, arguments.target or [PAEF, ASCON, "romulus-n:masked"]),
        "builds": lambda: builds(numbers),
        "speed": lambda: speed(arguments.release_1),
    }
    return 0 if parts[arguments.part]() else 1


if __name__ == "__main__":
    sys.exit(main())
