from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

_Rows = NDArray[np.uint8]
_Words = NDArray[np.uint32]

RESET_CYCLES: int

class _Results(TypedDict):
    output: _Rows
    progress: _Words  # (operations, 4): cycles, or 0 if unfinished; words moved on pdi, sdi and do
    samples: NDArray[np.int16]  # (cycles, operations)
    probed: NDArray[np.bool_]  # (cycles, probes, operations)
    active: NDArray[np.bool_]  # (operations, nets): it left the value that it has in reset
    moments: NDArray[np.uint64]  # (attributed cycles, nets, classes, 2): sums of toggles and of their squares
    taped: bool

class Simulator:
    def __init__(
        self,
        inputs: int,
        flip_flops: Sequence[Sequence[int]],  # data, enable, reset, reset value, initial value, falling
        gates: Sequence[Sequence[int]],  # kind and three inputs
        weights: Sequence[int],
        reset: tuple[int, bool],  # net and active level
        channels: Sequence[tuple[Sequence[int], int, int]],  # data, valid and ready of pdi, sdi, rdi and do
        last: int,
    ) -> None: ...
    def run(
        self,
        pdi: tuple[_Rows, _Words],
        sdi: tuple[_Rows, _Words],
        output_words: _Words,
        *,
        stop_at_last: bool,
        patience: int,
        mask_seeds: _Rows | None = None,
        stall_seeds: _Rows | None = None,
        rdi_period: int = 1,  # rdi offers a new word only in every so many cycles
        noise_seeds: _Rows | None = None,  # samples are recorded if these are given
        glitches: bool = False,
        noise: float = 0.0,
        scale: float = 1.0,
        attributed_cycles: Sequence[int] = (),
        labels: Sequence[int] = (),
        probes: Sequence[int] = (),
        activity: bool = False,
        cpu_path: str | None = None,
        tapes: bool | None = None,  # force or forbid the fast path
    ) -> _Results: ...
