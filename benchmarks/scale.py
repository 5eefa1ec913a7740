"""Time and memory of whole commands, at a usual size and at ten times that: python -m benchmarks.scale [JOB ...]."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import leakbench
from tests.repair.functions import function

CIPHER = "paef-forkskinny-128-288"


def gadgets(count: int, folder: Path) -> Path:
    """A function of so many masked AND gadgets in a row, each with a fresh mask."""
    steps = (
        "randombytes((void *)&r, 4); "
        f"x[{at % 6}] = lb_xor(x[{at % 6}], lb_and(x[{(at + 1) % 6}], x[{(at + 2) % 6}], r));"
        for at in range(count)
    )
    start = "void randombytes(unsigned char *, unsigned long long); uint32_t r; lb_masked *x = out;\n"
    return function(folder, start + "for (int i = 0; i < 6; i++) x[i] = in[i];\n" + "\n".join(steps))


def store(traces: int, folder: Path, plan: str) -> Path:
    leakbench.capture(f"{CIPHER}:table4", plan=plan, rounds="0:4", traces=traces, out=folder / "run.zarr")
    return folder / "run.zarr"


# For each job: the usual size, what it counts, and the command's arguments.
JOBS: dict[str, tuple[int, str, Callable[[int, Path], list[object]]]] = {
    "tvla": (30_000, "traces", lambda size, _: [f"{CIPHER}:fixsliced", "--traces", size]),
    "evaluate": (16, "message bytes", lambda size, _: [f"{CIPHER}:masked", "--message-bytes", size]),
    "prove": (
        16,
        "bytes of AD and message",
        lambda size, _: [f"{CIPHER}:masked", "--case", f"encrypt-{size}-{size}"],
    ),
    "repair": (30, "gadgets", lambda size, folder: [gadgets(size, folder), "--out", "repaired"]),
    "cpa": (20_000, "stored traces", lambda size, folder: [store(size, folder, "random")]),
    "report": (
        20_000,
        "stored traces",
        lambda size, folder: [store(size, folder, "key"), "--out", "report.pdf"],
    ),
}


def measured(job: str, size: int) -> tuple[float, int]:
    """Return CPU seconds and peak MiB, start-up included. Builds come from the cache, if they are there."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "leakbench", job, *map(str, JOBS[job][2](size, Path(scratch)))]
        child = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main() -> None:
    print(
        "| Command | Usual size | CPU seconds | At ten times | Peak MiB | At ten times |\n" + "|---" * 6 + "|"
    )
    for job in sys.argv[1:] or JOBS:
        size, unit, _ = JOBS[job]
        (seconds, memory), (longer, more) = measured(job, size), measured(job, 10 * size)
        print(
            f"| `{job}` | {size:,} {unit} | {seconds:.1f} | {longer:.1f} | {memory:,} | {more:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
