"""Speed, size and energy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leakbench.analysis.cost import CostResult
from leakbench.captures.settings import MAX_INPUT_BYTES, Settings
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName, each_direction
from leakbench.workflows._software_cost import software_cost


def cost(target: TargetName, *, lengths: Sequence[int] | None = None, **options: Any) -> CostResult:
    """Measure speed, size and energy in each direction.

    Speed is the mean over messages of 1 to 8 blocks without AD, key set-up included. `lengths` and
    `ad_bytes` choose the points of the separate `by_length` curve of software.
    """
    if lengths and not all(isinstance(length, int) and 0 <= length <= MAX_INPUT_BYTES for length in lengths):
        raise LeakbenchError(f"lengths is {list(lengths)}. Give whole numbers from 0 to {MAX_INPUT_BYTES:,}.")
    return run_cost(target, Settings.from_options(options), lengths or ())


def run_cost(target: TargetName, settings: Settings, lengths: Sequence[int] = ()) -> CostResult:
    """Do the work of `cost`."""
    parts = []
    for bench, directed in each_direction(target, settings.but(rounds=None)):
        if bench.build.board.architecture == "fpga":
            from leakbench.workflows.core_cost import core_cost

            return core_cost(bench, settings)
        parts.append(software_cost(bench, directed, lengths))
    warnings = tuple(dict.fromkeys(warning for part in parts for warning in part.warnings))
    return replace(parts[0], decrypt=parts[-1].decrypt, warnings=warnings)
