"""SPEEDY's tables and its inverse S-box circuit, from their definitions."""

import numpy as np

from leakbench.targets.block_cipher.generate import array, circuit
from leakbench.targets.speedy.model import (
    INVERSE_MIX,
    INVERSE_SBOX,
    MIX,
    SBOX,
    constants,
    rounds_of,
    row_values,
)


def headers(cipher: str) -> dict[str, str]:
    bits = constants(rounds_of(cipher))
    columns = np.ascontiguousarray(np.packbits(bits, axis=1).transpose(0, 2, 1)).view(">u4")
    # A circuit's wire 0 is the lowest bit, but column 0 is a row's highest.
    reverse = [int(f"{value:06b}"[::-1], 2) for value in range(64)]
    return {
        "speedy_offsets.h": array("uint8_t speedy_mix[]", MIX)
        + array("uint8_t speedy_inverse_mix[]", INVERSE_MIX),
        "speedy_row_tables.h": array("uint8_t speedy_sbox[64]", SBOX)
        + array("uint8_t speedy_inverse_sbox[64]", INVERSE_SBOX)
        + array("uint8_t speedy_constants[]", row_values(bits).ravel()),
        "speedy_column_constants.h": array("uint32_t speedy_constants[]", columns.ravel()),
        "speedy_inverse_sbox.h": circuit(
            "SPEEDY_INVERSE_SBOX", [reverse[INVERSE_SBOX[row]] for row in reverse], 6
        ),
    }
