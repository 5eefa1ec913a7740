"""The `sim` bench for FPGA cores."""

from leakbench.captures.benches.netlist.bench import NetlistBench
from leakbench.captures.build import Build
from leakbench.captures.cores import CoreBuild
from leakbench.captures.settings import Settings


def open_bench(build: Build, settings: Settings) -> NetlistBench:
    assert isinstance(build, CoreBuild)
    return NetlistBench(build, settings)
