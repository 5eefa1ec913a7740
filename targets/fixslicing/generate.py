"""Round constants in the layout of fixslice.h's round keys."""

import numpy as np

from leakbench.targets.forkae.forkskinny import primitive
from leakbench.targets.skinny.rounds import Cells, constant_cells, round_constants

_MOST_SKINNY_ROUNDS = 56


def forkskinny_constants(cipher: str) -> dict[str, str]:
    """Return fixslice_constants.h for an instance of ForkAE."""
    return _header(primitive(cipher).constants[:, :, 0], "FORKSKINNY_ROUNDS")


def skinny_constants(_cipher: str) -> dict[str, str]:
    """Return fixslice_constants.h for SKINNY, whose variants all use a prefix of one sequence."""
    cells = np.array([constant_cells(constant) for constant in round_constants(_MOST_SKINNY_ROUNDS, 6)])
    return _header(cells, str(_MOST_SKINNY_ROUNDS))


def _header(constants: Cells, rounds: str) -> dict[str, str]:
    keys = [_round_key(cells, index) for index, cells in enumerate(constants)]
    rows = "".join(f"    0x{even:08x}, 0x{odd:08x},\n" for even, odd in keys)
    return {
        "fixslice_constants.h": f"static const uint32_t fixslice_constants[2 * {rounds}] = {{\n{rows}}};\n"
    }


def _round_key(cells: Cells, round_index: int) -> tuple[int, int]:
    """Return the even and the odd bit planes of the top two rows."""
    phase = round_index % 4
    top, second = (
        int.from_bytes(
            np.roll(cells[4 * row : 4 * row + 4], phase * (phase + 1) // 2 - phase * row), "little"
        )
        for row in (0, 1)
    )
    even_bits = 0x55555555
    return top & even_bits | (second & even_bits) << 1, top >> 1 & even_bits | second & even_bits << 1
