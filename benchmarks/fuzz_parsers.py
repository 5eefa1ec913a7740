"""Fuzzes each parser in a child process, under caps on memory and time. Exits with 1 if it finds a fault.

python -m benchmarks.fuzz_parsers [TARGET...] [--inputs 1500] [--seed 0] [--keep FOLDER]

A fault is an exception other than LeakbenchError, a crash, passing a cap, or a misread: fewer or other records,
with no warning, where the format lets a reader notice. tests/fuzz/ has the valid files and the mutations.
"""

import argparse
import shutil
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fuzz.harness import KINDS, Caps, Fault, damage, fuzz
from tests.fuzz.targets import TARGETS

COLUMNS = ("read", "refused", *KINDS)
# These run a whole test for each input, so they get a smaller share.
SHARES = {"evidence": 0.3, "report": 0.03, "store-provenance": 0.1}


def first_of_each_cause(faults: list[Fault]) -> list[Fault]:
    return list({fault.cause.partition(": ")[0]: fault for fault in reversed(faults)}.values())


def print_row(name: str, outcomes: Counter[str], seconds: float) -> None:
    counts = " | ".join(f"{count:,}" for count in (outcomes.total(), *(outcomes[key] for key in COLUMNS)))
    print(f"| {name} | {counts} | {seconds:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"all by default: {', '.join(TARGETS)}")
    parser.add_argument("--inputs", type=int, default=1500, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mebibytes", type=int, default=Caps.mebibytes, help="cap on added address space")
    parser.add_argument("--seconds", type=float, default=Caps.seconds, help="cap on CPU time for one input")
    parser.add_argument("--keep", type=Path, help="save an input for each cause of a fault here")
    options = parser.parse_args()
    caps, total, began = Caps(options.mebibytes, options.seconds), Counter[str](), time.monotonic()
    print(f"| target | inputs | {' | '.join(COLUMNS)} | seconds |\n|{'---|' * (len(COLUMNS) + 3)}")
    with TemporaryDirectory() as scratch:
        for name in options.targets or TARGETS:
            target, valid, start = TARGETS[name], Path(scratch, name), time.monotonic()
            valid.mkdir()
            target.write(valid)
            tally = fuzz(target, valid, round(options.inputs * SHARES.get(name, 1)), caps, options.seed)
            print_row(name, tally.outcomes, time.monotonic() - start)
            total += tally.outcomes
            for fault in first_of_each_cause(tally.faults):
                print(f"    input {fault.number}: {fault.kind}, {fault.cause}", flush=True)
                if options.keep:
                    kept = options.keep / f"{name}-{options.seed}-{fault.number}"
                    damage(
                        target, shutil.copytree(valid, kept, dirs_exist_ok=True), options.seed, fault.number
                    )
    print_row("all", total, time.monotonic() - began)
    raise SystemExit(any(total[kind] for kind in KINDS))


if __name__ == "__main__":
    main()
