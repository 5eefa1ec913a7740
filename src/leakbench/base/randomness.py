"""Counter-based random bytes: row i depends only on the seed, the stream's name and i.

The generator is Philox4x64-10. Its key is (seed, the first 8 bytes of SHA-256 of the stream's name, read
little-endian). Bytes 32b to 32b + 31 of row i are its little-endian output for the counter (i + 1, b, 0, 0).
"""

import hashlib
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_BLOCK_BYTES = 32


def random_rows(seed: int, stream: str, indices: NDArray[np.uint64], length: int) -> NDArray[np.uint8]:
    """Return `length` bytes for each index. A longer request extends a shorter one."""
    name = int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8], "little")
    key = np.array([seed, name], dtype=np.uint64)
    blocks = -(-length // _BLOCK_BYTES)
    words = np.empty((len(indices), blocks, 4), dtype="<u8")
    generator = np.random.Philox(0)  # a new one for each block would take far longer than its numbers
    state = generator.state
    for first, stop in _consecutive_runs(indices):
        for block in range(blocks):
            # NumPy steps the counter before each output, hence the 1 in the definition.
            counter = np.array([indices[first], block, 0, 0], dtype=np.uint64)
            generator.state = {**state, "state": {"counter": counter, "key": key}}
            raw = generator.random_raw(4 * (stop - first))
            words[first:stop, block] = raw.reshape(-1, 4)
    rows = words.view(np.uint8).reshape(len(indices), blocks * _BLOCK_BYTES)
    return np.ascontiguousarray(rows[:, :length])


def _consecutive_runs(indices: NDArray[np.uint64]) -> list[tuple[int, int]]:
    edges = [0, *(np.flatnonzero(np.diff(indices) != 1) + 1).tolist(), len(indices)]
    return [(first, stop) for first, stop in pairwise(edges) if first < stop]
