"""The `sim` bench for processors: the lane emulator, running the image that would be flashed."""

from leakbench.captures.bench import Bench
from leakbench.captures.benches.emulator.bench import EmulatorBench
from leakbench.captures.benches.emulator.harness_program import HarnessProgram
from leakbench.captures.build import Build
from leakbench.captures.firmware import FirmwareBuild
from leakbench.captures.settings import Settings


def open_bench(build: Build, settings: Settings) -> Bench:
    assert isinstance(build, FirmwareBuild)
    return EmulatorBench(HarnessProgram(build, settings), settings)
