"""Speed, size and energy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leakbench import accepted_settings
from leakbench.analysis.cost import CostResult
from leakbench.captures.settings import MAX_INPUT_BYTES, Settings
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName, each_direction
from leakbench.workflows._software_cost import software_cost


def cost(
    target: TargetName,
    *,
    lengths: Sequence[int] | None = None,
    ad_lengths: Sequence[int] | None = None,
    **options: Any,
) -> CostResult:
    """Measure speed, size and energy in each direction.

    Speed is the mean over messages of 1 to 8 blocks without AD, key set-up included. `lengths` and
    `ad_lengths` choose the points of the separate `by_length` curve.
    """
    settings = Settings.from_options(options, accepted_settings.COST)
    if settings.message_bytes is not None and settings.bench != "fobos":
        raise LeakbenchError(
            "For cost, message_bytes is the message that FOBOS reads power over. Choose lengths with --length."
        )
    return run_cost(target, settings, cost_sizes(lengths, ad_lengths))


def cost_sizes(lengths: Sequence[int] | None, ad_lengths: Sequence[int] | None) -> list[tuple[int, int]]:
    """Return every pair of a message and an AD length."""
    if ad_lengths and not lengths:
        raise LeakbenchError("AD lengths need message lengths to go with them. Add --length.")
    for length in (*(lengths or ()), *(ad_lengths or ())):
        if length not in range(MAX_INPUT_BYTES + 1):
            raise LeakbenchError(
                f"{length!r} is not a length. Give whole numbers from 0 to {MAX_INPUT_BYTES:,}."
            )
    return [
        (int(length), int(ad))
        for ad in sorted(set(ad_lengths or [0]))
        for length in sorted(set(lengths or ()))
    ]


def run_cost(target: TargetName, settings: Settings, sizes: Sequence[tuple[int, int]] = ()) -> CostResult:
    """Do the work of `cost`."""
    parts = []
    for bench, directed in each_direction(target, settings.but(rounds=None)):
        if bench.build.board.architecture == "fpga":
            from leakbench.workflows._core_cost import core_cost

            return core_cost(bench, settings, sizes)
        parts.append(software_cost(bench, directed, sizes))
    warnings = tuple(dict.fromkeys(warning for part in parts for warning in part.warnings))
    return replace(parts[0], decrypt=parts[-1].decrypt, warnings=warnings)
