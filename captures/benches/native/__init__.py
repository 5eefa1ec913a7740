"""The `native` bench: a host build, run and timed in a child process."""

from leakbench.captures.bench import Bench
from leakbench.captures.benches.native.bench import NativeBench
from leakbench.captures.build import Build
from leakbench.captures.firmware import FirmwareBuild
from leakbench.captures.settings import Settings


def open_bench(build: Build, settings: Settings) -> Bench:
    assert isinstance(build, FirmwareBuild)
    return NativeBench(build, settings)
