"""The benches, and the choice between them. Each module here has `open_bench(build, settings)`."""

import importlib
from os import PathLike

from leakbench.captures.bench import Bench
from leakbench.captures.build import Build
from leakbench.captures.builder import build as build_target
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError

# For each kind of board: the benches that can run it, the default first, and their modules.
_MODULES = {
    "fpga": {"sim": "netlist", "fobos": "fobos"},
    "host": {"native": "native"},
    "processor": {"sim": "emulator", "chipwhisperer": "chipwhisperer"},
}


def bench_name(build: Build, settings: Settings) -> str:
    """Return the name of the bench that will run a build."""
    return settings.bench or next(iter(_modules(build)))


def open_bench(build: Build, settings: Settings) -> Bench:
    """Open the chosen bench, or the default one for the build's board."""
    name, modules = bench_name(build, settings), _modules(build)
    if name not in modules:
        raise LeakbenchError(
            f"The {name} bench cannot run a build for {build.board.name}. Use the bench "
            f"{' or '.join(modules)}, or choose another board."
        )
    if settings.virtual and name in ("sim", "native"):
        raise LeakbenchError(
            f"The {name} bench has no virtual board. Add --bench chipwhisperer or --bench fobos."
        )
    bench: Bench = importlib.import_module(f"{__name__}.{modules[name]}").open_bench(build, settings)
    return bench


def open_target(target: str | PathLike[str], settings: Settings) -> Bench:
    """Build a target and open its bench."""
    return open_bench(build_target(target, settings), settings)


def _modules(build: Build) -> dict[str, str]:
    return _MODULES.get(build.board.architecture, _MODULES["processor"])
