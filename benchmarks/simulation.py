"""Simulation with noise plus first-order TVLA, beside rainbow tracing the same firmware.

python -m benchmarks.simulation [--traces 30000] [--builds N]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

from rainbow import HammingWeight, TraceConfig
from rainbow.generics import rainbow_cortexm

import leakbench
from leakbench._engine import cpu_paths, emulator
from leakbench.captures.benches.emulator.models import MODELS
from leakbench.captures.benches.emulator.program import Wide, argument_words, filled_region
from leakbench.captures.campaigns.campaign import Campaign
from leakbench.captures.firmware import FirmwareBuild
from tests.subjects import open_campaign

CIPHER = "paef-forkskinny-128-288"
BUILDS = [("portable", "stm32f0"), ("table4", "stm32f0"), ("fixsliced", "stm32f1"), ("masked", "stm32f1")]
ROUNDS = 3
PEER_TRACES = 2
BUFFERS = (
    0x3000_0000  # for the peer: key, nonce, message, output, its length and a return address, a page apart
)


def rate(job: Callable[[], int]) -> float:
    """Return the job's samples per CPU-second."""
    start = time.process_time()
    samples = job()
    return samples / (time.process_time() - start)


def tvla(target: str, board: str, traces: int, **options: object) -> int:
    """The whole command: inputs, masks, simulation, noise, the check of every output, and the test."""
    result = leakbench.tvla(target, board=board, traces=traces, **options)
    return result.n_traces * result.n_samples


def simulate(campaign: Campaign, *, record: bool) -> int:
    operations = campaign.operations(0, 512)
    return sum(int(campaign.bench.run(operations, record=record).cycles.sum()) for _ in range(8))


def peer(campaign: Campaign) -> Callable[[], int]:
    """rainbow's lightest trace: the Hamming weight of written registers, with no noise and no test."""
    build, operations = campaign.bench.build, campaign.operations(0, PEER_TRACES)
    assert isinstance(build, FirmwareBuild)
    expected = campaign.bench.run(operations).output
    # Unicorn prints a warning at each read of ITSTATE, which would count against the peer.
    machine = rainbow_cortexm(
        trace_config=TraceConfig(register=HammingWeight(), ignored_registers={"itstate"})
    )
    machine.setup()
    for section in build.elf.sections.values():
        if section.data:
            machine.map_space(section.address, section.address + len(section.data) + 8)
            machine.emu.mem_write(section.address, section.data)
    key, nonce, message, output, length, stop, stack = range(BUFFERS, BUFFERS + 0x7000, 0x1000)
    machine.map_space(BUFFERS, stack + 0x1000)
    size = Wide(operations.data.shape[1])
    words = argument_words("armv7m", [output, length, message, size, message, Wide(0), 0, nonce, key])

    def job() -> int:
        samples = 0
        for row in range(PEER_TRACES):
            machine.reset()
            for address, rows in (
                (key, operations.key),
                (nonce, operations.nonce),
                (message, operations.data),
            ):
                machine.emu.mem_write(address, rows[row].tobytes())
            machine.emu.mem_write(stack, b"".join(word.to_bytes(4, "little") for word in words[4:]))
            for name, value in zip(
                ("r0", "r1", "r2", "r3", "sp", "lr"), (*words[:4], stack, stop | 1), strict=True
            ):
                machine[name] = value
            machine.start(build.elf.address(build.entry_point("encrypt")), stop)
            assert machine.emu.mem_read(output, expected.shape[1]) == expected[row].tobytes()
            samples += len(machine.trace)
        return samples

    return job


def step(campaign: Campaign) -> int:
    """One processor of a virtual board, sampling the image's encryption."""
    build = campaign.bench.build
    assert isinstance(build, FirmwareBuild)
    start, image = build.elf.stored_image()
    words = argument_words(
        "armv7m", [BUFFERS, BUFFERS + 64, BUFFERS, Wide(16), BUFFERS, Wide(0), 0, BUFFERS, BUFFERS]
    )
    stack, entry = BUFFERS + 0x1004, build.elf.address(build.entry_point("encrypt")) | 1
    boot = bytes.fromhex("1fbca047fee7fee7")  # pop {r0-r4}; blx r4; b .
    frame = b"".join(word.to_bytes(4, "little") for word in (*words[:4], entry, *words[4:]))
    vectors = stack.to_bytes(4, "little") + (9).to_bytes(4, "little")
    regions = [emulator.Region(0, 16, "flash", vectors + boot), emulator.Region(BUFFERS, 0x2000)]
    regions.append(filled_region(start, len(image) + 8, "flash", [(start, image)]))
    machine, samples = emulator.Machine(build.board.core, regions), 0
    for _ in range(200):
        stepper = emulator.Stepper(machine, 0, MODELS["default"])
        stepper.write(stack, frame)
        stepper.recording = True
        stepper.run(campaign.info.n_samples)
        samples += len(stepper.take_samples())
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=30_000)
    parser.add_argument("--builds", type=int, default=len(BUILDS), help="only the first so many")
    arguments = parser.parse_args()
    traces = arguments.traces
    print(f"Millions of samples per CPU-second; the best of {ROUNDS} alternating rounds.\n")
    print(
        "| Build | Samples | No recording | With noise | With TVLA | rainbow | Ratio |\n" + "|---" * 7 + "|"
    )
    for strategy, board in BUILDS[: arguments.builds]:
        target = f"{CIPHER}:{strategy}"
        tvla(target, board, 512)  # compiles and imports
        with open_campaign(target, board=board) as campaign:
            jobs = [partial(simulate, campaign, record=record) for record in (False, True)]
            jobs.append(partial(tvla, target, board, traces))
            if not campaign.bench.build.masked:
                jobs.append(peer(campaign))
            rounds = [[rate(job) / 1e6 for job in jobs] for _ in range(ROUNDS)]
            best = [max(column) for column in zip(*rounds, strict=True)]
            cells = [f"{value:,.0f}" for value in (campaign.info.n_samples, *best[:3])]
            cells += [f"{best[3]:.4f}", f"{best[2] / best[3]:,.0f}"] if best[3:] else ["", ""]
            print(f"| `{strategy}` on `{board}` | {' | '.join(cells)} |", flush=True)
    strategy, board = BUILDS[0]
    print(f"\n`{strategy}` on `{board}`, with noise, by CPU path:")
    for path in cpu_paths():
        with open_campaign(f"{CIPHER}:{strategy}", board=board, bench_option={"cpu_path": path}) as campaign:
            best = max(rate(partial(simulate, campaign, record=True)) for _ in range(ROUNDS))
            print(f"- {path}: {best / 1e6:,.0f}")
    with open_campaign(f"{CIPHER}:{strategy}", board=board) as campaign:
        print(f"- one stepped processor, without noise: {rate(partial(step, campaign)) / 1e6:,.1f}")


if __name__ == "__main__":
    main()
