"""Traces per CPU-second of the gate-level simulator, beside Verilator on the same core's RTL without a dump.

python -m benchmarks.netlist_speed [TARGET...]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leakbench.captures.benches.base import Operations
from leakbench.captures.benches.netlist import NetlistBench
from leakbench.captures.cores import CoreBuild, lwc_words
from leakbench.captures.cores.core_build import random_operations
from leakbench.captures.options import BenchOptions
from tests.subjects import build

TARGETS = [f"paef-forkskinny-128-288:{strategy}" for strategy in ("parallel", "forkreg", "masked")]
MAIN = Path(__file__).parent / "verilator" / "stream_main.cpp"
ROUNDS = 5
SIMULATED_CYCLES = 3_000_000
VERILATOR_CYCLES = 400_000


def compile_with_verilator(core: CoreBuild, folder: Path) -> None:
    """Use the options that Verilator's manual gives for the fastest model."""
    core.sources.write(folder)
    command = ["verilator", "--cc", "--exe", "--build", "-O3", "--x-assign", "fast", "--x-initial", "fast"]
    command += ["--noassert", "-Wno-fatal", "--prefix", "Vcore", "--top-module", core.sources.top]
    command += ["-MAKEFLAGS", "OPT_FAST=-O3", "-CFLAGS", "-march=native" + " -DMASKED" * core.masked]
    subprocess.run([*command, *core.sources.units, str(MAIN)], cwd=folder, check=True, capture_output=True)


def verilator_rate(
    core: CoreBuild, operations: Operations, expected: NDArray[np.uint8], folder: Path
) -> float:
    word_bytes = core.interface.word_bytes * core.interface.pdi_shares
    streams = lwc_words.encode(operations, core.cipher, core.interface)
    for name, stream in (("pdi", streams.pdi), ("sdi", streams.sdi)):
        np.ascontiguousarray(stream).view(f">u{word_bytes}").astype(np.uint64).tofile(folder / name)
    command = ["obj_dir/Vcore", "pdi", "sdi", "do", str(len(operations))]
    seconds = float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
    do = (
        np.fromfile(folder / "do", np.uint64)
        .astype(f">u{word_bytes}")
        .view(np.uint8)
        .reshape(len(operations), -1)
    )
    assert np.array_equal(lwc_words.decode(do, operations, core.cipher, core.interface)[0], expected)
    return len(operations) / seconds


def simulator_rate(bench: NetlistBench, operations: Operations) -> Callable[[], float]:
    """Time all of `Bench.run`: sharing, encoding, simulation, toggle counts, noise and decoding."""
    for _ in range(2):  # the tape is made once a few thousand traces have asked for it
        bench.run(operations, record=True)

    def rate() -> float:
        start = time.process_time()
        bench.run(operations, record=True)
        return len(operations) / (time.process_time() - start)

    return rate


def compare(target: str) -> str:
    core = build(target, board="spartan6")
    assert isinstance(core, CoreBuild)
    benches = [NetlistBench(core, BenchOptions(glitches=glitches)) for glitches in (False, True)]
    operations = random_operations(
        core.cipher, 0, core.cipher.block_bytes, np.arange(1 << 15, dtype=np.uint64)
    )
    first = benches[0].run(operations.select(slice(1)))
    assert first.cycles is not None
    cycles = int(first.cycles[0])
    few = operations.select(slice(max(16, VERILATOR_CYCLES // cycles)))
    many = operations.select(slice(512 * max(2, SIMULATED_CYCLES // cycles // 512)))
    expected = benches[0].run(few).output
    with tempfile.TemporaryDirectory() as scratch:
        compile_with_verilator(core, Path(scratch))
        runs = [
            lambda: verilator_rate(core, few, expected, Path(scratch)),
            *(simulator_rate(b, many) for b in benches),
        ]
        peer, plain, glitching = np.max([[run() for run in runs] for _ in range(ROUNDS)], axis=0)
    cells = len(core.netlist.gates) + len(core.netlist.flip_flops)
    return (
        f"| `{target}` | {cells:,} | {cycles:,} | {peer:,.0f} | {plain:,.0f} | {plain / peer:.0f} | "
        f"{glitching:,.0f} | {glitching / peer:.1f} |"
    )


def main() -> None:
    print(
        "| Core | Cells | Cycles | Verilator | Toggles | Ratio | With glitches | Ratio |\n" + "|---" * 8 + "|"
    )
    for target in sys.argv[1:] or TARGETS:
        print(compare(target), flush=True)


if __name__ == "__main__":
    main()
