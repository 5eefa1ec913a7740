"""The cost of one direction of a software build, on any bench."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from leakbench.analysis.cost import BLOCK_COUNTS, FIGURES, CostResult, LengthCost, SoftwareCost
from leakbench.captures.bench import Bench, Operations
from leakbench.captures.ciphers import Cipher
from leakbench.captures.firmware import FirmwareBuild
from leakbench.captures.plans import Plan
from leakbench.captures.settings import Settings
from leakbench.captures.timeline import Inspector
from leakbench.captures.traces import Source
from leakbench.captures.two_cores import START_CYCLES, pincer_cycles
from leakbench.captures.workload import Workload

_REPEATS = {"simulated": 5, "measured": 9}
_HOST_REPEATS = 301


@dataclass(frozen=True, kw_only=True)
class PincerCost(SoftwareCost):
    """`on_two_cores` is derived from the simulated halves, for the lengths that are verified from both ends."""

    on_two_cores: tuple[LengthCost, ...]
    cycles_per_byte_on_two_cores: float | None  # at the longest of those lengths

    def captions(self) -> Mapping[str, tuple[str, str]]:
        return {
            **FIGURES,
            "cycles_per_byte_on_two_cores": (
                "Cycles per byte on two cores, longest message (derived)",
                ",.1f",
            ),
        }


def software_cost(bench: Bench, settings: Settings, sizes: Sequence[tuple[int, int]]) -> CostResult:
    """Measure `settings.direction`; the result's other direction is `None`."""
    build, board, cipher = bench.build, bench.build.board, bench.build.cipher
    standard = [cipher.block_bytes * count for count in ([1] if cipher.kind == "block" else BLOCK_COUNTS)]
    plain = [(length, 0) for length in standard]
    curve = (
        plain
        if cipher.kind == "block"
        else [size for size in sizes or plain if cipher.kind == "aead" or not size[1]]
    )
    runs = {size: _run(bench, settings, *size) for size in dict.fromkeys([*plain, *curve])}
    two_blocks = None
    if _reuses_round_keys(cipher):
        two_blocks, cycles = _run(bench, settings, cipher.block_bytes, 0, copies=2)
        runs = {size: (operations, cycles - first) for size, (operations, first) in runs.items()}
    cycles_per_byte = fmean(runs[length, 0][1] / length for length in standard)
    figures: dict[str, Any] = dict.fromkeys(
        ("instructions_per_byte", "ram_bytes", "stack_bytes", "random_bytes")
    )
    footprint = build.footprint(settings.direction)
    if isinstance(bench, Inspector):
        usages = [bench.usage(runs[length, 0][0]) for length in standard]
        figures.update(
            instructions_per_byte=fmean(u.instructions / n for u, n in zip(usages, standard, strict=True)),
            stack_bytes=max(usage.stack_bytes for usage in usages),
            random_bytes=usages[0].random_bytes + usages[0].sharing_random_bytes,
        )
        if two_blocks:
            instructions = bench.usage(two_blocks).instructions - usages[0].instructions
            figures["instructions_per_byte"] = instructions / cipher.block_bytes
        if footprint:
            figures["ram_bytes"] = footprint.static_ram_bytes + max(
                u.stack_bytes + u.heap_bytes for u in usages
            )
    cost = SoftwareCost(
        cycles_per_byte=cycles_per_byte,
        nj_per_bit=None if board.nj_per_cycle is None else cycles_per_byte * board.nj_per_cycle / 8,
        by_length=tuple(LengthCost(*size, runs[size][1]) for size in curve),
        rom_bytes=footprint.rom_bytes if footprint else None,
        **figures,
    )
    if _has_two_halves(bench):
        cost = _with_two_cores(cost, bench, {size: runs[size][0] for size in curve})
    return CostResult(
        target=build.target,
        board=board.name,
        encrypt=None if settings.decrypt else cost,
        decrypt=cost if settings.decrypt else None,
        sources=_sources(bench),
        method=_method(bench, settings),
        warnings=tuple(
            dict.fromkeys((*build.warnings, *(board.caveats if isinstance(bench, Inspector) else ())))
        ),
    )


def _run(
    bench: Bench, settings: Settings, message_bytes: int, ad_bytes: int, copies: int = 1
) -> tuple[Operations, float]:
    """Return some checked operations of one size, and their median cycle count. `copies` repeats a block."""
    settings = settings.but(plan="key", message_bytes=message_bytes, ad_bytes=ad_bytes)
    repeats = _HOST_REPEATS if bench.build.board.architecture == "host" else _REPEATS[bench.info.source]
    workload = Workload(bench, settings)
    job = workload.planned(Plan(bench.build.cipher, settings), 0, repeats)
    if copies > 1 and job.expected is not None:
        operations = replace(job.operations, data=np.tile(job.operations.data, copies))
        job = replace(job, operations=operations, expected=np.tile(job.expected, copies))
    return job.operations, float(np.median(workload.cycles(job)[0]))


def _reuses_round_keys(cipher: Cipher) -> bool:
    """The catalogue's block ciphers take further blocks under the same round keys. A user's image need not."""
    return cipher.kind == "block" and cipher.model_path is not None


def _has_two_halves(bench: Bench) -> bool:
    build = bench.build
    return (
        isinstance(bench, Inspector)
        and isinstance(build, FirmwareBuild)
        and "pincer_meet" in build.elf.symbols
    )


def _with_two_cores(
    cost: SoftwareCost, bench: Bench, runs: Mapping[tuple[int, int], Operations]
) -> PincerCost:
    halves = {size: pincer_cycles(bench, operations) for size, operations in runs.items()}
    points = tuple(LengthCost(*size, parts.on_two_cores()) for size, parts in halves.items() if parts)
    longest = max(points, key=lambda point: point.message_bytes, default=None)
    per_byte = longest.cycles / longest.message_bytes if longest else None
    return PincerCost(**vars(cost), on_two_cores=points, cycles_per_byte_on_two_cores=per_byte)


def _sources(bench: Bench) -> dict[str, Source]:
    # Only in-order cores without a cache are simulated cycle by cycle.
    rough = bench.info.source == "simulated" and bench.build.board.data_cache
    counted: Source = "simulated"
    estimated: Source = "estimated"
    return {
        "cycles_per_byte": "estimated" if rough else bench.info.source,
        "nj_per_bit": "estimated",
        "rom_bytes": "measured",
        **dict.fromkeys(["cycles_per_byte_on_two_cores"] if _has_two_halves(bench) else [], estimated),
        **dict.fromkeys(("instructions_per_byte", "ram_bytes", "stack_bytes", "random_bytes"), counted),
    }


def _method(bench: Bench, settings: Settings) -> str:
    build, board = bench.build, bench.build.board
    span = (
        "one block" if build.cipher.kind == "block" else "the mean over messages of 1 to 8 blocks without AD"
    )
    keys = "key set-up included"
    if _reuses_round_keys(build.cipher):
        keys = "round keys precomputed (what a second block adds to a call)"
    waits = f", with {settings.wait_states} flash wait states" if isinstance(bench, Inspector) else ""
    method = (
        f"Speed is {span}, {keys}{waits}; built by {build.tool} at -O{settings.opt}. ROM is the code "
        "and constants that the direction reaches in the linked image; RAM adds the deepest stack to its data."
    )
    if _has_two_halves(bench):
        method += (
            f" Two cores are derived: the longer half, the serial rest, and {START_CYCLES:,} cycles to start."
        )
    if board.nj_per_cycle is not None:
        method += f" Energy is cycles times {board.nj_per_cycle:g} nJ: {board.energy_basis.rstrip('.')}."
    return method
