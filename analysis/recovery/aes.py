"""AES-128 (FIPS 197), attacked at the S-boxes of its first round."""

from collections.abc import Sequence

import numpy as np

from leakbench.analysis.recovery.attack import INPUT_NAMES, OUTPUT_NAMES, Fields, byte_field, missing_inputs
from leakbench.captures.ciphers import Bytes

_SHIFT_ROWS = 5 * np.arange(16) % 16


def _double(values: Bytes) -> Bytes:
    return np.asarray(values << 1 ^ (values >> 7) * 0x1B, np.uint8)


def _make_sbox() -> Bytes:
    powers = [np.ones(1, np.uint8)]  # of the generator 3
    while len(powers) < 256:
        powers.append(powers[-1] ^ _double(powers[-1]))
    inverse = np.zeros(256, np.uint8)
    inverse[np.concatenate(powers)] = np.concatenate(powers[::-1])
    rotations = [inverse << count | inverse >> (8 - count) for count in range(1, 5)]
    return np.asarray(inverse ^ np.bitwise_xor.reduce(rotations) ^ 0x63, np.uint8)


SBOX = _make_sbox()


def encrypt(keys: Bytes, block: Bytes) -> Bytes:
    """Encrypt one block under each row of `keys`."""
    state, words, constant = block ^ keys, keys.reshape(-1, 4, 4), np.ones(1, np.uint8)
    for remaining in reversed(range(10)):
        added = SBOX[np.roll(words[:, 3], -1, axis=1)]
        added[:, 0] ^= constant
        words, constant = np.bitwise_xor.accumulate(words, axis=1) ^ added[:, None], _double(constant)
        columns = SBOX[state[:, _SHIFT_ROWS]].reshape(-1, 4, 4)
        if remaining:
            total = np.bitwise_xor.reduce(columns, axis=2, keepdims=True)
            columns = columns ^ total ^ _double(columns ^ np.roll(columns, -1, axis=2))
        state = (columns ^ words).reshape(-1, 16)
    return np.asarray(state, np.uint8)


class AesAttack:
    name = "aes-128"
    key_bytes, stages, sbox, nearly_linear = 16, 1, SBOX, False
    cell_of_box: Sequence[int] = range(16)
    target = "the S-box outputs of the first round"

    def __init__(self, fields: Fields) -> None:
        data, output = byte_field(fields, INPUT_NAMES), byte_field(fields, OUTPUT_NAMES)
        if data is None or data.shape[1] not in (16, 32, 48):
            raise missing_inputs(fields, "the 16 bytes of plaintext")
        if output is None and data.shape[1] > 16:  # TRS files keep input and output as one value
            output = data[:, 16:32]
        self._plaintexts = data[:, :16]
        self.output = output[0] if output is not None and output.shape[1] == 16 else None

    def known(self, earlier: Sequence[Bytes]) -> Bytes:
        return self._plaintexts

    def keys(self, cells: Bytes) -> Bytes:
        return cells

    def cells(self, key: Bytes) -> Bytes:
        return key[None]

    def encrypt_first(self, keys: Bytes) -> Bytes:
        return encrypt(keys, self._plaintexts[0])
