"""AES-128 and LED-80 in NumPy, forwards only, vectorised over blocks."""

from functools import cache, partial

import numpy as np

from leakbench.captures.ciphers import Bytes
from leakbench.targets.common.aead_model import Note

_LED_SBOX = np.array([0xC, 5, 6, 0xB, 9, 0, 0xA, 0xD, 3, 0xE, 0xF, 8, 4, 7, 1, 2], np.uint8)
_LED_DOUBLE = np.array([(x << 1 ^ 0x13 * (x >> 3)) for x in range(16)], np.uint8)
_LED_SHIFT = [4 * row + (column + row) % 4 for row in range(4) for column in range(4)]
_AES_DOUBLE = np.array([(x << 1 ^ 0x11B * (x >> 7)) for x in range(256)], np.uint8)
_AES_SHIFT = [4 * ((column + row) % 4) + row for column in range(4) for row in range(4)]


def aes128(key: Bytes, block: Bytes, note: Note) -> Bytes:
    """Encrypt as in FIPS 197."""
    sbox, state, constant = _aes_sbox(), block ^ key, 1
    for number in range(10):
        state = sbox[state]
        note(f"round{number}.sbox", state.copy)
        columns = state[:, _AES_SHIFT].reshape(-1, 4, 4)
        if number < 9:
            total = np.bitwise_xor.reduce(columns, axis=2, keepdims=True)
            columns = columns ^ total ^ _AES_DOUBLE[columns ^ np.roll(columns, -1, axis=2)]
        carry = sbox[key[:, [13, 14, 15, 12]]] ^ np.array([constant, 0, 0, 0], np.uint8)
        key = (np.bitwise_xor.accumulate(key.reshape(-1, 4, 4), axis=1) ^ carry[:, None]).reshape(-1, 16)
        state, constant = columns.reshape(-1, 16) ^ key, int(_AES_DOUBLE[constant])
    note("output", state.copy)
    return state


def led80(key: Bytes, block: Bytes, note: Note) -> Bytes:
    """Encrypt with SILC's form of LED-80: the key is filled up with zeros, and its size is in the constants."""
    subkeys = np.split(_nibbles(np.pad(key, ((0, 0), (0, 6)))), 2, axis=1)
    state, constant = _nibbles(block), 0
    for number in range(48):
        if number % 4 == 0:
            state ^= subkeys[number // 4 % 2]
        constant = (constant << 1 | (constant >> 5 ^ constant >> 4 ^ 1) & 1) & 0x3F
        state[:, 0::4] ^= np.array([5, 4, 2, 3], np.uint8)
        state[:, 1::4] ^= np.array([constant >> 3, constant & 7] * 2, np.uint8)
        state = _LED_SBOX[state]
        note(f"round{number}.sbox", partial(_packed, state))
        a, b, c, d = np.split(state[:, _LED_SHIFT], 4, axis=1)
        for _ in range(4):
            a, b, c, d = b, c, d, b ^ _LED_DOUBLE[_LED_DOUBLE[a] ^ c ^ d]
        state = np.concatenate([a, b, c, d], axis=1)
    output = _packed(state ^ subkeys[0])
    note("output", output.copy)
    return output


@cache
def _aes_sbox() -> Bytes:
    powers = [1]  # of the generator 3
    while len(powers) < 255:
        powers.append(powers[-1] ^ int(_AES_DOUBLE[powers[-1]]))
    inverse = np.zeros(256, np.uint8)
    inverse[powers] = [powers[-exponent] for exponent in range(255)]
    table: Bytes = inverse ^ np.uint8(0x63)
    for turn in range(1, 5):
        table ^= inverse << np.uint8(turn) | inverse >> np.uint8(8 - turn)
    return table


def _nibbles(data: Bytes) -> Bytes:
    return np.stack([data >> 4, data & 0xF], axis=2).reshape(len(data), 2 * data.shape[1]).astype(np.uint8)


def _packed(nibbles: Bytes) -> Bytes:
    return nibbles[:, 0::2] << np.uint8(4) | nibbles[:, 1::2]
