"""The benches, and the choice between them. Each is a module with `open_bench(build, options)`."""

import importlib
from functools import cache
from importlib.metadata import entry_points

from leakbench.base.errors import LeakbenchError, unknown_name
from leakbench.base.notices import Notice
from leakbench.base.record import SetupRecord
from leakbench.captures.benches.base import Bench
from leakbench.captures.builds.build import Build
from leakbench.captures.options import BenchOptions

# For each kind of board: the benches that can run it, its own first, and their modules.
_MODULES = {
    "fpga": {"sim": "netlist", "fobos": "fobos"},
    "host": {"native": "native"},
    "processor": {"sim": "emulator", "chipwhisperer": "chipwhisperer"},
}


def open_bench(build: Build, options: BenchOptions) -> Bench:
    """Open the chosen bench, or the board's own."""
    modules = _modules(build.board.kind)
    own = next(iter(modules))
    name = options.bench or own
    if name not in modules:
        if name not in (known := [other for kind in _MODULES for other in _modules(kind)]):
            raise unknown_name("bench", name, known)
        raise LeakbenchError(
            f"The {name} bench cannot run a build for {build.board.name}. Use the bench "
            f"{' or '.join(modules)}, or choose another board."
        )
    if name != own:
        build.trust.check_instrument(name)
    elif options.virtual:
        raise LeakbenchError(
            f"The {name} bench has no virtual board. Add --bench chipwhisperer or --bench fobos."
        )
    bench: Bench = importlib.import_module(modules[name]).open_bench(build, options)
    bench.setup = SetupRecord(bench=name, virtual=options.virtual, masks=options.masks)
    # They are no errors, since `compare` gives one set of options to unlike builds.
    for option in options.changed().keys() & bench.ignored_options:
        bench.notify(Notice("idle-option", f"The option {option} has no effect on this bench."))
    return bench


def implied_board(options: BenchOptions) -> str | None:
    """Return the board of a bench that runs only one."""
    return "host" if options.bench in _MODULES["host"] else None


def is_simulator(board_kind: str, options: BenchOptions) -> bool:
    """Tell, without a build, whether the options choose a simulator."""
    return (options.bench or next(iter(_MODULES[board_kind]))) == "sim"


@cache
def _modules(kind: str) -> dict[str, str]:
    added = {entry.name: entry.value for entry in entry_points(group=f"leakbench.benches.{kind}")}
    return {name: f"{__name__}.{module}" for name, module in _MODULES[kind].items()} | added
