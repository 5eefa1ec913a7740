"""What `repair` costs and how long it takes: python -m benchmarks.repair [TARGET ...] [options].

Each repair is timed beside one assessment of its result, and that result must leak with its masks off. `--programs N`
runs the tests' random programs instead, for N seeds on each processor. The exit status is 1 if a check fails.
"""

import argparse
import itertools
import math
import sys
import tempfile
import time
from pathlib import Path

import leakbench
from benchmarks.assessment import CLEAN, assess
from tests.repair.test_equivalence import BOARDS, check

MOST_CYCLES = {"stm32f0": 1.7, "stm32f1": 1.3, "neorv32": 1.3}  # of ForkAE
MOST_ASSESSMENTS = 10


def repairs_well(target: str, board: str, compiler: str, seed: int, folder: Path) -> bool:
    start = time.process_time()
    result = leakbench.repair(target, board=board, compiler=compiler, seed=seed, out=folder)
    repaired = time.process_time()
    again = assess(folder, seed + 100).verdict
    times = (repaired - start) / (time.process_time() - repaired)
    control = leakbench.tvla(folder, masks=False, traces=500).verdict
    print(
        f"{target} on {board}, {compiler}: {result.verdict}, and {again} with another seed; {control} without masks; "
        f"{result.overhead.cycles:.3f} times the cycles, {result.overhead.rom:.3f} times the ROM, "
        f"{len(result.fixes)} fixes; {repaired - start:.0f} CPU seconds, or {times:.1f} assessments",
        flush=True,
    )
    is_cheap = (
        result.overhead.cycles <= (MOST_CYCLES[board] if "fork" in target else math.inf)
        and times < MOST_ASSESSMENTS
    )
    return is_cheap and (result.verdict, again, control) == (CLEAN, CLEAN, "leak")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="*", default=["paef-forkskinny-128-288:masked-c"])
    parser.add_argument("--board", action="append", choices=MOST_CYCLES)
    parser.add_argument("--compiler", action="append", choices=("clang", "gcc"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", type=int, metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.programs:
            for seed, board in itertools.product(range(arguments.programs), BOARDS):
                check(board, arguments.seed + seed, Path(scratch))
            print(f"{arguments.programs * len(BOARDS)} programs gave the same results with their fixes.")
            return 0
        builds = itertools.product(
            arguments.target, arguments.board or MOST_CYCLES, arguments.compiler or ["clang"]
        )
        passed = [
            repairs_well(*build, arguments.seed, Path(scratch, str(number)))
            for number, build in enumerate(builds)
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
